//! Finds where one statement ends and the next begins when no semicolon says so.

use super::cursor::{Cursor, closing};
use super::token::{Token, TokenKind, starts_query};
use crate::sql::Dialect;

/// Words that begin a statement anywhere in T-SQL, which reserves them.
const TSQL_STARTERS: &[&str] = &[
    "BEGIN",
    "BREAK",
    "BULK",
    "CLOSE",
    "COMMIT",
    "CONTINUE",
    "DBCC",
    "DEALLOCATE",
    "DECLARE",
    "ELSE",
    "END",
    "GOTO",
    "OPEN",
    "PRINT",
    "RAISERROR",
    "RETURN",
    "ROLLBACK",
    "THROW",
    "WAITFOR",
    "WHILE",
];

/// Words that frame other statements in a script.
pub const CONTROL_WORDS: &[&str] = &[
    "BEGIN",
    "ELSE",
    "ELSEIF",
    "ELSIF",
    "END",
    "EXCEPTION",
    "IF",
    "LOOP",
    "REPEAT",
    "UNTIL",
    "WHILE",
];

const OBJECT_KINDS: &[&str] = &[
    "COLUMN",
    "CONSTRAINT",
    "DATABASE",
    "FUNCTION",
    "INDEX",
    "PROC",
    "PROCEDURE",
    "ROLE",
    "SCHEMA",
    "SEQUENCE",
    "SYNONYM",
    "TABLE",
    "TRIGGER",
    "TYPE",
    "USER",
    "VIEW",
];

const SET_OPERATORS: &[&str] = &["UNION", "EXCEPT", "INTERSECT", "MINUS"];
const WRITES: &[&str] = &["INSERT", "UPDATE", "DELETE", "MERGE"];

/// The number of tokens in the statement that `tokens` begins with.
pub fn statement_length(tokens: &[Token], dialect: Dialect) -> usize {
    let mut statement = Statement::new(tokens, dialect);
    let mut position = usize::from(!tokens[0].is("("));
    while let Some(token) = tokens.get(position) {
        if token.is("(") {
            let Some(end) = closing(tokens, position) else { break };
            statement.pass_group(position);
            position = end;
        } else if token.kind == TokenKind::Word && !tokens[position - 1].is(".") {
            if statement.open_cases == 0 && statement.ends_before(position) {
                return position;
            }
            statement.pass_word(position);
        }
        position += 1;
    }
    tokens.len()
}

struct Statement<'t, 'a> {
    tokens: &'t [Token<'a>],
    dialect: Dialect,
    /// The word that says what the statement does, once past any CTEs.
    verb: &'t Token<'a>,
    /// A query, or the write that CTEs lead to, has yet to come.
    awaits_body: bool,
    /// `GRANT SELECT, INSERT …` up to its `TO`.
    lists_privileges: bool,
    has_set: bool,
    open_cases: u32,
}

impl<'t, 'a> Statement<'t, 'a> {
    fn new(tokens: &'t [Token<'a>], dialect: Dialect) -> Self {
        let verb = &tokens[0];
        let creates_table =
            verb.is("CREATE") && tokens.iter().take(3).any(|token| token.is("TABLE"));
        Self {
            tokens,
            dialect,
            verb,
            awaits_body: verb.is_any(&["INSERT", "REPLACE", "WITH", "EXPLAIN", "FROM", "CACHE"])
                || creates_table
                    && matches!(dialect, Dialect::MySql | Dialect::Generic | Dialect::Spark),
            lists_privileges: verb.is_any(&["GRANT", "REVOKE", "DENY", "AUDIT"])
                || Cursor::new(tokens).at("ALTER DEFAULT"),
            has_set: false,
            open_cases: 0,
        }
    }

    fn is_frame(&self) -> bool {
        self.verb.is_any(CONTROL_WORDS) || self.verb.is("FOR")
    }

    fn pass_group(&mut self, position: usize) {
        let is_cte_body = position > 0 && self.tokens[position - 1].is_any(&["AS", "MATERIALIZED"]);
        let is_query =
            starts_query(&self.tokens[position..]) && !is_cte_body && !self.verb.is("FROM");
        // Only MySQL follows a column list with a query and no `AS`.
        if is_query || self.verb.is("CREATE") && self.dialect != Dialect::MySql && !is_cte_body {
            self.awaits_body &= self.verb.is("CREATE") && self.has_ctes_before(position);
        }
    }

    fn has_ctes_before(&self, position: usize) -> bool {
        (0..position).any(|earlier| starts_ctes(&self.tokens[earlier..]))
    }

    fn pass_word(&mut self, position: usize) {
        let token = &self.tokens[position];
        if token.is("CASE") && !self.tokens[position - 1].is("END") {
            self.open_cases += 1;
        } else if token.is("END") {
            self.open_cases = self.open_cases.saturating_sub(1);
        } else if token.is_any(&["TO", "FROM"]) && self.lists_privileges {
            self.lists_privileges = false;
        } else if token.is("SET") {
            self.has_set = true;
            self.awaits_body &= self.verb.is("CREATE");
        } else if starts_ctes(&self.tokens[position..]) {
            self.awaits_body = true;
        } else if self.verb.is("WITH")
            && (token.is_any(WRITES) || token.is_any(&["FROM", "SELECT"]))
        {
            self.verb = token;
            self.awaits_body = token.is_any(&["INSERT", "FROM"]);
        } else if token.is_any(WRITES) && self.tokens[position - 1].is("AS") {
            // The body of a task or prepared statement.
            self.verb = token;
            self.awaits_body = token.is("INSERT");
        } else if token.is_any(&["SELECT", "VALUES", "VALUE", "EXEC", "EXECUTE"]) {
            self.awaits_body = !token.is("SELECT")
                && Cursor::new(self.tokens).eat_any(&["INSERT ALL", "INSERT FIRST"]);
        } else if token.is("INSERT") && self.verb.is_any(&["FROM", "EXPLAIN"]) {
            self.awaits_body = true;
        }
    }

    fn ends_before(&self, position: usize) -> bool {
        let (previous, token) = (&self.tokens[position - 1], &self.tokens[position]);
        let next = self.tokens.get(position + 1);
        let next_is = |words: &[&str]| next.is_some_and(|next| next.is_any(words));
        let follows_operator =
            previous.kind == TokenKind::Symbol && !previous.is_any(&[")", "]", "*", ":"]);
        if self.lists_privileges || follows_operator || previous.is_any(&["AS", "FOR", "SHOW"]) {
            return false;
        }
        if token.is("SELECT") || starts_ctes(&self.tokens[position..]) {
            let is_quantifier = previous.is_any(&["ALL", "DISTINCT", "NAME"]);
            let is_arm = self.tokens[..position]
                .iter()
                .rev()
                .take(if is_quantifier { 4 } else { 1 })
                .any(|word| word.is_any(SET_OPERATORS));
            return !self.awaits_body && !is_arm;
        }
        if token.is_any(WRITES) || token.is("REPLACE") && next_is(&["INTO"]) {
            return next.is_some_and(Token::is_name)
                && !next_is(&["JOIN", "WHERE"])
                && self.write_begins(position);
        }
        if token.is_any(&["CREATE", "ALTER", "DROP", "TRUNCATE"]) {
            let names_object = next_is(&[
                "TABLE",
                "VIEW",
                "MATERIALIZED",
                "PROC",
                "PROCEDURE",
                "FUNCTION",
                "TRIGGER",
                "SCHEMA",
                "DATABASE",
                "SESSION",
            ]);
            let may_be_clause = self.verb.is("ALTER") && !token.is("CREATE")
                || !token.starts_line && self.dialect != Dialect::TSql;
            return !previous.is_any(&["OR", "COMMIT", "AFTER", "BEFORE"]) && names_object
                || previous.is("COMMIT") && self.verb.is("COMMIT")
                || !may_be_clause
                    && !token.is("TRUNCATE")
                    && !previous.is("OR")
                    && next.is_some_and(|next| next.kind == TokenKind::Word);
        }
        if token.is("SET") {
            let is_clause = self.verb.is("UPDATE") && !self.has_set
                || previous.is_any(&["UPDATE", "DELETE", "CHARACTER", "FIRST"]);
            let follows_simple = self.is_frame()
                || token.starts_line
                    && !self.awaits_body
                    && !self.verb.is_any(&["ALTER", "CREATE", "LOAD"]);
            return !is_clause
                && (follows_simple
                    || self.dialect == Dialect::TSql
                        && (token.starts_line || !self.verb.is("ALTER")));
        }
        if self.dialect == Dialect::TSql && self.tsql_statement_begins(position) {
            return true;
        }
        let is_framed = self.is_frame() && token.is_any(&["DECLARE", "EXECUTE", "CALL"]);
        let is_keyword_of_query = previous.is_any(&[
            "SELECT", "DISTINCT", "FROM", "JOIN", "WHERE", "AND", "OR", "ON", "BY", "TABLE",
        ]);
        let begins_line_as_verb = token.starts_line
            && (token.is_any(&["GRANT", "REVOKE", "USE", "CALL"])
                && next.is_some_and(Token::is_name)
                || token.is("COMMIT")
                || token.is("COPY") && !self.verb.is("CREATE") && next.is_some_and(Token::is_name)
                || token.is("LOAD") && next_is(&["DATA"]));
        is_framed
            || begins_line_as_verb
                && (!is_keyword_of_query || self.verb.is("SET"))
                && !next_is(&["INDEX", "KEY", "FROM", "AS"])
    }

    fn write_begins(&self, position: usize) -> bool {
        let (previous, token) = (&self.tokens[position - 1], &self.tokens[position]);
        let is_clause = previous.is_any(&["KEY", "OR", "NO", "AFTER", "BEFORE", "BULK"])
            || previous.is("DO") && !self.is_frame()
            || previous.is("ON") && !self.verb.is("SET")
            || previous.is("THEN") && self.verb.is("MERGE")
            || self.verb.is("ALTER")
                && (!token.starts_line
                    || self.tokens[position + 1].is_any(&[
                        "INDEXES",
                        "GLOBAL",
                        "PARTITIONS",
                        "SUBPARTITIONS",
                        "RANGE",
                    ]));
        !is_clause && !self.verb.is_any(&["WITH", "FROM", "EXPLAIN"])
    }

    fn tsql_statement_begins(&self, position: usize) -> bool {
        let (previous, token) = (&self.tokens[position - 1], &self.tokens[position]);
        let is_label =
            token.starts_line && self.tokens.get(position + 1).is_some_and(|next| next.is(":"));
        is_label
            || token.is_any(TSQL_STARTERS) && !previous.is("WITH")
            || token.is("IF") && !previous.is_any(OBJECT_KINDS)
            || token.is_any(&["EXEC", "EXECUTE"]) && !self.awaits_body && !previous.is("WITH")
            || token.is("FETCH") && !previous.is_any(&["ROW", "ROWS"])
    }
}

/// `WITH [RECURSIVE] name [(columns)] AS (`, unlike `WITH (NOLOCK)` or `WITH DATA`.
fn starts_ctes(tokens: &[Token]) -> bool {
    let mut cursor = Cursor::new(tokens);
    if !cursor.eat("WITH") {
        return false;
    }
    cursor.eat("RECURSIVE");
    if cursor.take_if(|token| token.is_name()).is_none() {
        return false;
    }
    cursor.group();
    cursor.eat_any(&["AS (", "AS MATERIALIZED", "AS NOT MATERIALIZED"])
}

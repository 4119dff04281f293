//! Queries and the statements that write rows.

use super::{Read, Reader};
use crate::sql::Unreadable;
use crate::sql::ir::{Action, Body, Insert, Query, Rows, Usage, WriteKind};
use crate::sql::lower::{ident, multi_insert_arms, split_select_into};
use crate::sql::script::{Cursor, Token, TokenKind, outermost, source_text, split_list};

impl Reader<'_> {
    pub(super) fn read_query_or_write(&mut self, tokens: &[Token]) -> Read {
        if self.read_literal_insert(tokens).is_some() {
            return Ok(());
        }
        if tokens[0].is("INSERT")
            && outermost(tokens).any(|(_, token)| token.is_any(&["EXEC", "EXECUTE"]))
        {
            return Err(Unreadable::new(
                self.line,
                "the rows that a procedure returns are not followed",
            ));
        }
        if let Some((target, query)) = split_select_into(tokens) {
            return self.read_select_into(Cursor::new(target), &query);
        }
        let arms = multi_insert_arms(tokens);
        let statements =
            if arms.is_empty() { vec![tokens] } else { arms.iter().map(Vec::as_slice).collect() };
        for statement in statements {
            let query = self.query(statement)?;
            self.push(verb_of(&query), Action::Run(query));
        }
        Ok(())
    }

    /// `INSERT INTO t (a, b) VALUES (1, 'x')` needs no parser, whatever its dialect's literals look like.
    fn read_literal_insert(&mut self, tokens: &[Token]) -> Option<()> {
        let mut cursor = Cursor::new(tokens);
        cursor.eat_any(&["INSERT", "REPLACE"]).then_some(())?;
        while cursor.eat_any(&["IGNORE", "OR REPLACE", "OR IGNORE", "INTO", "TABLE"]) {}
        let name = cursor.dotted_name()?;
        let columns = cursor.group().map(split_list).unwrap_or_default();
        let head = &tokens[..tokens.len() - cursor.rest.len()];
        cursor.eat_any(&["VALUES", "VALUE"]).then_some(())?;
        let width = split_list(cursor.group()?).len();
        let reads_something =
            |token: &Token| token.kind == TokenKind::Variable || token.is("SELECT");
        let is_literal = !tokens[head.len()..].iter().any(reads_something)
            && !tokens
                .windows(2)
                .skip(head.len())
                .any(|pair| pair[0].kind == TokenKind::Word && pair[1].is("."))
            && (cursor.rest.is_empty() || cursor.eat("ON CONFLICT") && !cursor.seek("DO UPDATE"));
        let columns: Vec<_> =
            columns.iter().filter_map(|column| column.last()).map(ident).collect();
        is_literal.then_some(())?;
        let table = self.tables.add(&name, Usage::Write);
        let signature = format!(
            "{:?} {width} {}",
            self.tables.names[table.0].parts,
            source_text(head, self.source)
        );
        if self.literal_inserts.insert(signature) {
            let insert = Insert { columns, ..Insert::new(table, Rows::Literal(width)) };
            self.push("INSERT", Action::Run(insert.into()));
        } else {
            self.tables.names.pop();
        }
        Some(())
    }

    /// `SELECT … INTO` a table, a file or variables.
    fn read_select_into(&mut self, mut target: Cursor, query: &[Token]) -> Read {
        if target.eat_any(&["OUTFILE", "DUMPFILE"]) {
            let path = target.text().ok_or_else(|| self.malformed(target))?;
            let query = self.query(query)?;
            let file = self.tables.add_file(&path.text, Usage::Define, path.line);
            self.push("SELECT INTO", Action::Run(Insert::new(file, Rows::Query(query)).into()));
            return Ok(());
        }
        let is_one_name = outermost(target.rest).all(|(_, token)| !token.is(","));
        let is_variable = target.rest.len() == 1 && target.rest[0].kind == TokenKind::Variable;
        let query = self.query(query)?;
        if is_one_name && !is_variable {
            return self.create_from_query("SELECT INTO", target, query);
        }
        self.assign_row(split_list(target.rest), query);
        Ok(())
    }
}

fn verb_of(query: &Query) -> &'static str {
    let Body::Write(write) = &query.body else { return "SELECT" };
    match &write.kind {
        WriteKind::Insert(_) => "INSERT",
        WriteKind::Update(update) if update.assignments.is_empty() => "DELETE",
        WriteKind::Update(_) => "UPDATE",
        WriteKind::Merge(_) => "MERGE",
    }
}

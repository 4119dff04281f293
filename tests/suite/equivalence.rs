//! Rewriting a query without changing its meaning leaves its hops' ends as they were.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use crate::repository::{Repository, end, items, text};

const SEED: u64 = 20_261_225;
const QUERIES: usize = 120;
/// `open` has no definition.
const SCHEMA: &str =
    "CREATE TABLE one (a int, b int, c int); CREATE TABLE two (a int, b int, c int);";
const TABLES: [&str; 3] = ["one", "two", "open"];
const COLUMNS: [&str; 3] = ["a", "b", "c"];

/// Writes queries that yield `a`, `b` and `c`. Every alias has a `~` before its number.
struct Writer {
    random: Rng,
    aliases: usize,
}

impl Writer {
    fn pick<'a>(&mut self, options: &[&'a str]) -> &'a str {
        options[self.random.usize(..options.len())]
    }

    fn alias(&mut self) -> String {
        self.aliases += 1;
        format!("~{}", self.aliases)
    }

    fn column(&mut self, tables: &[String]) -> String {
        format!("{}.{}", tables[self.random.usize(..tables.len())], self.pick(&COLUMNS))
    }

    fn expression(&mut self, tables: &[String], depth: u32) -> String {
        let form = if depth == 0 { 0 } else { self.random.u32(..8) };
        let mut part = || self.expression(tables, depth - 1);
        match form {
            1 => format!("{} + {}", part(), part()),
            2 => format!("coalesce ( {} , {} )", part(), part()),
            3 => format!("case when {} > 0 then {} else 1 end", part(), part()),
            4 => format!("cast ( {} as int )", part()),
            5 => format!(
                "sum ( {} ) over ( partition by {} )",
                self.column(tables),
                self.column(tables)
            ),
            6 => {
                let inner = self.alias();
                format!(
                    "( select max ( {inner}.b ) from two {inner} where {inner}.a = {} )",
                    self.column(tables)
                )
            }
            _ => self.column(tables),
        }
    }

    fn query(&mut self, depth: u32) -> String {
        if depth > 0 && self.random.u32(..5) == 0 {
            return format!("{} union all {}", self.query(depth - 1), self.query(depth - 1));
        }
        let tables: Vec<String> = (0..self.random.usize(1..3)).map(|_| self.alias()).collect();
        let mut from = Vec::new();
        for alias in &tables {
            let source = if depth > 0 && self.random.bool() {
                format!("( {} )", self.query(depth - 1))
            } else {
                self.pick(&TABLES).to_owned()
            };
            from.push(format!("{source} {alias}"));
        }
        let on = if from.len() > 1 {
            format!(" on {} = {}", self.column(&tables[..1]), self.column(&tables[1..]))
        } else {
            String::new()
        };
        let filter = if self.random.bool() {
            format!(" where {} > 1", self.column(&tables))
        } else {
            String::new()
        };
        let list = COLUMNS.map(|name| format!("{} as {name}", self.expression(&tables, 2)));
        format!("select {} from {}{on}{filter}", list.join(" , "), from.join(" join "))
    }

    fn respelled(&mut self, query: &str) -> String {
        let word = |word: &str| {
            let word: String = word
                .chars()
                .map(|letter| if self.random.bool() { letter.to_ascii_uppercase() } else { letter })
                .collect();
            word + self.pick(&[" ", "\n", "\t ", "\r\n", " /* select */ ", " -- from;\n"])
        };
        query.split(' ').map(word).collect()
    }
}

#[test]
fn wrapping_renaming_and_respelling_keep_the_ends() {
    let mut writer = Writer { random: Rng::with_seed(SEED), aliases: 0 };
    let repository = Repository::new(&[("schema.sql", SCHEMA)]);
    let mut queries = Vec::new();
    for number in 0..QUERIES {
        let query = writer.query(2);
        let plain = query.replace('~', "t");
        let forms = [
            plain.clone(),
            format!("with wrapped as ( {plain} ) select * from wrapped"),
            format!(
                "with wrapped ( x , y , z ) as ( {plain} ) select x as a , y as b , z as c from wrapped"
            ),
            format!("select w.a , b , c from ( select * from ( {plain} ) inside ) w"),
            query.replace('~', "renamed_"),
            writer.respelled(&plain),
        ];
        for (form, sql) in forms.iter().enumerate() {
            repository.write(
                &format!("q{number}_{form}.sql"),
                format!("create view v{number}_{form} as {sql};"),
            );
        }
        queries.push(forms);
    }
    let export = repository.json(&["export"]);
    assert_eq!(export["diagnostics"], serde_json::json!([]));
    let mut ends: BTreeMap<&str, BTreeSet<String>> = BTreeMap::new();
    for hop in items(&export["hops"]) {
        let link = format!("{} {} {}", end(&hop["source"]), hop["role"], hop["target"]["column"]);
        ends.entry(text(&hop["evidence"][0]["file"])).or_default().insert(link.to_lowercase());
    }
    for (number, forms) in queries.iter().enumerate() {
        let of_form = |form: usize| &ends[format!("q{number}_{form}.sql").as_str()];
        for (form, sql) in forms.iter().enumerate() {
            assert_eq!(of_form(form), of_form(0), "{sql}");
        }
    }
}

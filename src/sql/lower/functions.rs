//! The table of SQL functions in `queries/sql/functions.txt`.

use std::collections::HashMap;
use std::sync::LazyLock;

#[derive(Default)]
struct Table {
    roles: HashMap<&'static str, Vec<&'static str>>,
    row_columns: HashMap<&'static str, Vec<&'static str>>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let mut table = Table::default();
    for row in crate::sql::rows(include_str!("../../../queries/sql/functions.txt")) {
        let words: Vec<&str> = row[1].split(' ').filter(|word| *word != "-").collect();
        match row[0].strip_prefix("rows ") {
            Some(names) => {
                table.row_columns.extend(names.split(' ').map(|name| (name, words.clone())))
            }
            None => words.iter().for_each(|name| table.roles.entry(name).or_default().push(row[0])),
        }
    }
    table
});

/// Whether `name`, in lower case, is listed under `role`.
pub fn has_role(name: &str, role: &str) -> bool {
    TABLE.roles.get(name).is_some_and(|roles| roles.contains(&role))
}

/// The default columns of a function that yields rows.
pub fn row_columns(name: &str) -> Option<&'static [&'static str]> {
    TABLE.row_columns.get(name).map(Vec::as_slice)
}

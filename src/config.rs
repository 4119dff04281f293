//! `lineage.toml`.

use std::collections::BTreeMap;

use globset::{Glob, GlobBuilder, GlobMatcher, GlobSet};
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::name::Name;
use crate::sql::Dialect;

pub const FILE_NAME: &str = "lineage.toml";

#[derive(Default)]
pub struct Config {
    pub exclude: GlobSet,
    /// Longest pattern first, so that the most particular one wins.
    dialects: Vec<(GlobMatcher, Dialect)>,
    /// From `--dialect`; overrides `dialects`.
    pub dialect: Option<Dialect>,
    pub variables: BTreeMap<String, String>,
    /// Another name, and the dataset that it means.
    pub aliases: Vec<(Name, Name)>,
    /// Valid keys that are set, and that this version does not act on.
    pub unused_keys: Vec<&'static str>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Written {
    exclude: Vec<String>,
    import: Vec<String>,
    protected: Vec<String>,
    dialects: BTreeMap<String, Dialect>,
    variables: BTreeMap<String, toml::Value>,
    aliases: BTreeMap<String, String>,
    wrapper: Vec<IgnoredAny>,
    openlineage: Option<toml::Table>,
}

impl Config {
    pub fn parse(text: &str) -> Result<Self, String> {
        // The library's own rendering quotes the line, which may hold a secret.
        let written: Written = toml::from_str(text).map_err(|error| {
            let offset = error.span().map_or(0, |span| span.start);
            let line = text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1;
            format!("line {line}: {}", error.message().trim_end())
        })?;
        let mut exclude = GlobSet::builder();
        for pattern in &written.exclude {
            for glob in globs(pattern)? {
                exclude.add(glob);
            }
        }
        let mut dialects = Vec::new();
        for (pattern, dialect) in &written.dialects {
            dialects.extend(globs(pattern)?.map(|glob| (glob.compile_matcher(), *dialect)));
        }
        dialects.sort_by_key(|(glob, _)| std::cmp::Reverse(glob.glob().glob().len()));
        let unused_keys = [
            ("import", !written.import.is_empty()),
            ("protected", !written.protected.is_empty()),
            ("wrapper", !written.wrapper.is_empty()),
            ("openlineage", written.openlineage.is_some()),
        ];
        Ok(Self {
            exclude: exclude.build().map_err(|error| error.to_string())?,
            dialects,
            dialect: None,
            variables: written.variables.into_iter().map(variable).collect::<Result<_, _>>()?,
            aliases: (written.aliases.iter())
                .map(|(alias, dataset)| (Name::new(alias), Name::new(dataset)))
                .collect(),
            unused_keys: (unused_keys.into_iter())
                .filter_map(|(key, is_set)| is_set.then_some(key))
                .collect(),
        })
    }

    pub fn dialect_of(&self, path: &str) -> Option<Dialect> {
        let configured = || self.dialects.iter().find(|(glob, _)| glob.is_match(path));
        self.dialect.or_else(|| configured().map(|(_, dialect)| *dialect))
    }
}

fn variable((name, value): (String, toml::Value)) -> Result<(String, String), String> {
    match value {
        toml::Value::String(text) => Ok((name, text)),
        toml::Value::Integer(number) => Ok((name, number.to_string())),
        _ => Err(format!("the variable `{name}` must be a string or an integer")),
    }
}

/// As in `.gitignore`: a pattern with no inner `/` matches at any depth, and a folder covers its files.
fn globs(pattern: &str) -> Result<[Glob; 2], String> {
    if pattern.starts_with('!') {
        return Err(format!("the pattern `{pattern}` is wrong: `!` cannot take a path back"));
    }
    let trimmed = pattern.trim_end_matches('/');
    let anchored = match trimmed.strip_prefix("./").or(trimmed.strip_prefix('/')) {
        Some(rest) => rest.to_owned(),
        None if trimmed.contains('/') => trimmed.to_owned(),
        None => format!("**/{trimmed}"),
    };
    let build = |text: &str| {
        let glob = GlobBuilder::new(text).literal_separator(true).build();
        glob.map_err(|error| format!("the pattern `{pattern}` is wrong: {}", error.kind()))
    };
    Ok([build(&anchored)?, build(&format!("{anchored}/**"))?])
}

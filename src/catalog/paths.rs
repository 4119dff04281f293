//! The name of a dataset that is a file or folder.

use crate::graph::redact_location;
use crate::name::Name;

/// Drops credentials, a trailing slash, a glob, and everything from a partition that changes between runs.
pub fn file_name(path: &str) -> Name {
    let path = redact_location(path.trim());
    let path = path.strip_prefix("./").unwrap_or(&path);
    let kept: Vec<&str> = path.split('/').take_while(|segment| !varies(segment)).collect();
    let kept = kept.join("/");
    let name = kept.trim_end_matches('/');
    Name::new(if name.is_empty() { path } else { name })
}

fn varies(segment: &str) -> bool {
    let is_date = |value: &str| {
        value.chars().all(|letter| letter.is_ascii_digit() || letter == '-')
            && value.chars().filter(char::is_ascii_digit).count() >= 8
    };
    segment.contains(['*', '?'])
        || segment.split_once('=').is_some_and(|(_, value)| value.contains("${") || is_date(value))
}

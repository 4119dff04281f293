//! Keeps passwords and tokens out of the text that the graph quotes.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

const MASK: &str = "***";

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

static SECRET_WORD: LazyLock<Regex> = LazyLock::new(|| {
    regex(concat!(
        r"(?i-u)passw|passphrase|pwd|secrets?(?:\b|_)|token\b|credential|hmac|bearer|authorization",
        r"|(?:\b|en|de)crypt(?:\b|_|by)",
        r"|(?:api|access|private|account|license|signing)[_ -]?key|(?:\b|_)(?:pass|pw)\b|[?&]sig=",
    ))
});
static LITERAL: LazyLock<Regex> =
    LazyLock::new(|| regex(r#"(?s)'(?:[^'\\]|\\.|'')*(?:'|\\?$)|"[^"]*"|\$\w*\$.*\$\w*\$"#));
static USER_INFO: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(://[^/@: ]*:|:thin:[^/@: ]*/)[^@ ]*@"));

/// Masks the literals of an expression that speaks of a secret, and the passwords in any other's URLs.
pub fn redact_expression(expression: &str) -> Cow<'_, str> {
    if !expression.contains(['\'', '"', '$']) {
        return expression.into();
    }
    if speaks_of_secret(expression) {
        return mask_literals(expression);
    }
    USER_INFO.replace_all(expression, format!("${{1}}{MASK}@"))
}

pub fn speaks_of_secret(text: &str) -> bool {
    SECRET_WORD.is_match(text)
}

pub fn mask_literals(expression: &str) -> Cow<'_, str> {
    LITERAL.replace_all(expression, |found: &Captures| {
        let literal = &found[0];
        let word = literal.trim_matches(['\'', '"']);
        // `"password"` and `->> 'token'` name the secret; they are not it.
        let names_it = SECRET_WORD.is_match(word)
            && word.chars().all(|letter| letter.is_ascii_alphabetic() || letter == '_')
            && (literal.starts_with('"') || follows_key_operator(expression, found));
        if names_it || word.is_empty() { literal.to_owned() } else { format!("'{MASK}'") }
    })
}

fn follows_key_operator(expression: &str, literal: &Captures) -> bool {
    let before = expression[..literal.get_match().start()].trim_end();
    ["->", "->>", "["].iter().any(|operator| before.ends_with(operator))
}

/// A path or URL without its password and its query string.
pub fn redact_location(location: &str) -> String {
    match location.split_once("://") {
        None => location.to_owned(),
        Some((scheme, rest)) => {
            let rest = rest.split(['?', ';']).next().unwrap_or(rest);
            // `abfss://container@account` holds no secret; `user:password@host` does.
            let is_login = |user: &str| {
                user.contains(':') || scheme.starts_with("http") && !user.contains('/')
            };
            let rest = rest
                .rsplit_once('@')
                .filter(|(user, _)| is_login(user))
                .map_or(rest, |(_, host)| host);
            format!("{scheme}://{rest}")
        }
    }
}

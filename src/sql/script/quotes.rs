//! Strings and quoted names, in each dialect's spellings.

use std::borrow::Cow;

use super::lexer::is_word_letter;
use super::token::TokenKind;
use super::variables::with_plain_placeholders;
use crate::sql::Dialect;

/// The kind, length and text of the quoted token that starts `rest`, if one does.
pub fn quoted(
    dialect: Dialect,
    rest: &str,
    first: char,
) -> Option<(TokenKind, usize, Cow<'_, str>)> {
    if first == '$' && dialect.quotes_with_dollars() {
        let tag = rest[1..]
            .trim_start_matches(is_word_letter)
            .strip_prefix('$')
            .filter(|body| !body.starts_with('{') || rest.starts_with("$$"))?;
        return Some(fenced(rest, rest.len() - tag.len(), &rest[..rest.len() - tag.len()]));
    }
    let prefix = &rest[..rest
        .bytes()
        .take(8)
        .take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_')
        .count()];
    let has_prefix =
        |known: &[&str]| known.iter().any(|letters| prefix.eq_ignore_ascii_case(letters));
    let body = &rest[prefix.len()..];
    let (kind, close) = match body.chars().next()? {
        '\'' => (TokenKind::Text, '\''),
        '"' if dialect.double_quotes_text() => (TokenKind::Text, '"'),
        '"' if prefix.is_empty() => (TokenKind::Quoted, '"'),
        '`' if prefix.is_empty() => (TokenKind::Quoted, '`'),
        '[' if prefix.is_empty() && dialect.brackets_names() => (TokenKind::Quoted, ']'),
        _ => return None,
    };
    if has_prefix(&["q", "nq"]) && close == '\'' {
        let open = body[1..].chars().next()?;
        let mirror = "[({<".find(open).map_or(open, |pair| b"])}>"[pair] as char);
        return Some(fenced(rest, prefix.len() + 1 + open.len_utf8(), &format!("{mirror}'")));
    }
    if !has_prefix(&[
        "", "n", "e", "b", "x", "r", "rb", "br", "_utf8", "_utf8mb4", "_binary", "_latin1",
    ]) {
        return None;
    }
    if dialect == Dialect::BigQuery && (body.starts_with("'''") || body.starts_with("\"\"\"")) {
        return Some(fenced(rest, prefix.len() + 3, &body[..3]));
    }
    let escapes =
        kind == TokenKind::Text && (dialect.escapes_with_backslash() || has_prefix(&["e"]));
    let content = &body[1..];
    // Writers of dumps and careless scripts disagree with their dialect about backslashes.
    let end =
        closing_quote(content, close, escapes).or_else(|| closing_quote(content, close, !escapes));
    Some(match end {
        Some(end) => (kind, prefix.len() + end + 2, unquoted(&content[..end], close)),
        None => (
            TokenKind::Unclosed,
            unclosed_length(rest),
            Cow::Borrowed(&rest[..unclosed_length(rest)]),
        ),
    })
}

/// A string that runs from `open` bytes in to the next `close`.
fn fenced<'a>(text: &'a str, open: usize, close: &str) -> (TokenKind, usize, Cow<'a, str>) {
    match text[open..].find(close) {
        Some(end) => (TokenKind::Text, open + end + close.len(), text[open..open + end].into()),
        None => (TokenKind::Unclosed, unclosed_length(text), text[..unclosed_length(text)].into()),
    }
}

/// Where the quote closes, unless what closes it is plainly the opening of a later statement's quote.
fn closing_quote(content: &str, close: char, escapes: bool) -> Option<usize> {
    let bytes = content.as_bytes();
    let mut position = 0;
    loop {
        match *bytes.get(position)? {
            b'\\' if escapes => position += 2,
            byte if byte != close as u8 => position += 1,
            byte if bytes.get(position + 1) == Some(&byte) => position += 2,
            _ => break,
        }
    }
    let (inside, after) = (&content[..position], &content[position + 1..]);
    let word_follows = after.starts_with(|letter| is_word_letter(letter) || letter == '%');
    let runs_on = word_follows
        && (inside.ends_with('\\') || inside.contains(";\n") || inside.contains("\nGO\n"));
    (!runs_on).then_some(position)
}

/// An unclosed quote costs its statement: up to the first `;` that ends a line, or a `GO`.
fn unclosed_length(text: &str) -> usize {
    let mut length = 0;
    for line in text.split_inclusive('\n') {
        if line.trim().eq_ignore_ascii_case("GO") {
            break;
        }
        if let Some(statement) = line.trim_end().strip_suffix(';') {
            return length + statement.len();
        }
        length += line.len();
    }
    length
}

fn unquoted(content: &str, quote: char) -> Cow<'_, str> {
    if content.contains(quote) {
        let single = quote.to_string();
        with_plain_placeholders(&content.replace(&single.repeat(2), &single)).into_owned().into()
    } else {
        with_plain_placeholders(content)
    }
}

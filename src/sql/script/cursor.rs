//! Small tools for reading a statement's tokens by hand.

use super::token::{Token, TokenKind};

#[derive(Clone, Copy)]
pub struct Cursor<'t, 'a> {
    pub rest: &'t [Token<'a>],
}

impl<'t, 'a> Cursor<'t, 'a> {
    pub fn new(rest: &'t [Token<'a>]) -> Self {
        Self { rest }
    }

    pub fn take(&mut self) -> Option<&'t Token<'a>> {
        self.rest.split_off_first()
    }

    pub fn take_if(&mut self, wanted: impl Fn(&Token) -> bool) -> Option<&'t Token<'a>> {
        self.rest.first().filter(|token| wanted(token)).and_then(|_| self.take())
    }

    /// Whether the words of `phrase` come next.
    pub fn at(&self, phrase: &str) -> bool {
        let mut tokens = self.rest.iter();
        phrase.split(' ').all(|word| tokens.next().is_some_and(|token| token.is(word)))
    }

    /// Steps over `phrase` if it comes next.
    pub fn eat(&mut self, phrase: &str) -> bool {
        let found = self.at(phrase);
        if found {
            self.rest = &self.rest[phrase.split(' ').count()..];
        }
        found
    }

    pub fn eat_any(&mut self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.eat(phrase))
    }

    /// Steps to just after the first `phrase` outside parentheses, or stays where it is.
    pub fn seek(&mut self, phrase: &str) -> bool {
        let found = outermost(self.rest)
            .find(|(position, _)| Self::new(&self.rest[*position..]).at(phrase));
        found.is_some_and(|(position, _)| {
            self.rest = &self.rest[position..];
            self.eat(phrase)
        })
    }

    /// What stands within the parentheses that come next.
    pub fn group(&mut self) -> Option<&'t [Token<'a>]> {
        let end = closing(self.rest, 0).filter(|_| self.at("("))?;
        let inside = &self.rest[1..end];
        self.rest = &self.rest[end + 1..];
        Some(inside)
    }

    /// Steps over one token, or one group in parentheses.
    pub fn skip(&mut self) {
        if self.group().is_none() {
            self.take();
        }
    }

    pub fn text(&mut self) -> Option<&'t Token<'a>> {
        self.take_if(|token| token.kind == TokenKind::Text)
    }

    /// The parts of `a.b.c`.
    pub fn dotted_name(&mut self) -> Option<Vec<&'t Token<'a>>> {
        let is_part = |token: &Token| token.is_name() || token.kind == TokenKind::Text;
        let mut parts = vec![self.take_if(is_part)?];
        while self.eat(".") {
            parts.extend(self.take_if(is_part));
        }
        Some(parts)
    }
}

/// The position of the `)` that closes the `(` at `open`.
pub fn closing(tokens: &[Token], open: usize) -> Option<usize> {
    if !tokens.get(open)?.is("(") {
        return None;
    }
    let mut depth = 0;
    (open..tokens.len()).find(|&position| {
        depth += i32::from(tokens[position].is("(")) - i32::from(tokens[position].is(")"));
        depth == 0
    })
}

/// The tokens outside all parentheses, with their positions. A group shows as its `(`.
pub fn outermost<'t, 'a>(tokens: &'t [Token<'a>]) -> impl Iterator<Item = (usize, &'t Token<'a>)> {
    let mut depth = 0u32;
    tokens.iter().enumerate().filter(move |(_, token)| {
        let is_outside = depth == 0;
        depth = (depth + u32::from(token.is("("))).saturating_sub(u32::from(token.is(")")));
        is_outside
    })
}

/// The items of a list, split at commas outside parentheses, brackets and `STRUCT<…>`.
pub fn split_list<'t, 'a>(tokens: &'t [Token<'a>]) -> Vec<&'t [Token<'a>]> {
    let (mut items, mut start) = (Vec::new(), 0);
    let (mut angles, mut brackets) = (0usize, 0usize);
    for (position, token) in outermost(tokens) {
        if token.is("<") && (angles > 0 || tokens[..position].last().is_some_and(opens_type)) {
            angles += 1;
        } else if token.is_any(&[">", ">>"]) {
            angles = angles.saturating_sub(token.text.len());
        } else if token.is_any(&["[", "]"]) {
            brackets = if token.is("[") { brackets + 1 } else { brackets.saturating_sub(1) };
        } else if token.is(",") && angles + brackets == 0 {
            items.push(&tokens[start..position]);
            start = position + 1;
        }
    }
    items.push(&tokens[start..]);
    items.retain(|item| !item.is_empty());
    items
}

fn opens_type(token: &Token) -> bool {
    token.is_any(&["STRUCT", "ARRAY", "MAP", "ROW", "UNIONTYPE", "FROZEN", "LIST", "TUPLE"])
}

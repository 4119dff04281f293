//! The column under an editor's cursor. It needs only the mentions that each reader records.

use crate::graph::{End, Graph, Mention};
use crate::name::Name;
use crate::wording::distinct;

/// What an editor counts along a line.
#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum ColumnUnit {
    #[default]
    Char,
    Byte,
    Utf16,
}

impl ColumnUnit {
    /// The byte offset in `line` of the 1-based `column`, or the line's end if it lies beyond.
    pub fn offset(self, line: &str, column: usize) -> usize {
        let mut counted = 0;
        let holds_it = |(_, letter): &(usize, char)| {
            counted += match self {
                Self::Char => 1,
                // An editor holds a stray Latin-1 byte as a letter of two bytes.
                Self::Byte if *letter == char::REPLACEMENT_CHARACTER => 2,
                Self::Byte => letter.len_utf8(),
                Self::Utf16 => letter.len_utf16(),
            };
            counted >= column
        };
        line.char_indices().find(holds_it).map_or(line.len(), |(offset, _)| offset)
    }
}

/// The stored columns that `line` names at `offset`, or with no offset anywhere. `text` is that line.
pub fn columns_at(
    graph: &Graph,
    file: &str,
    line: u32,
    text: &str,
    offset: Option<usize>,
) -> Vec<End> {
    let mut mentions: Vec<&Mention> = graph
        .mentions
        .iter()
        .filter(|mention| &*mention.file == file && mention.span.line == line)
        .collect();
    mentions.retain(|mention| mention.span.start < mention.span.end);
    mentions.sort_by_key(|mention| mention.span);
    if let Some(offset) = offset {
        // A cursor between letters belongs to the name that it ends, unless it starts another.
        let range = |mention: &Mention| mention.span.start as usize..mention.span.end as usize;
        let is_within = mentions.iter().any(|mention| range(mention).contains(&offset));
        mentions.retain(|mention| {
            if is_within { range(mention).contains(&offset) } else { range(mention).end == offset }
        });
    }
    distinct(mentions.into_iter().flat_map(|mention| meant_by(mention, text)))
}

/// Of the columns that a name feeds, those of the same name are the ones that it stands for.
fn meant_by(mention: &Mention, text: &str) -> Vec<End> {
    let written = text.get(mention.span.start as usize..mention.span.end as usize).unwrap_or("");
    let name =
        Name::new(written.rsplit('.').next().unwrap_or("").trim_matches(['"', '`', '[', ']']));
    let namesakes: Vec<End> =
        mention.columns.iter().filter(|end| end.column.as_ref() == Some(&name)).cloned().collect();
    if namesakes.is_empty() { mention.columns.clone() } else { namesakes }
}

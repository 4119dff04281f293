//! The plain search that stands behind the analysis.

use rayon::prelude::*;
use regex::Regex;

use crate::source::{Place, SourceFile};

/// Larger JSON and XML files are taken for data.
const MAX_CONFIGURATION_BYTES: u64 = 1 << 20;
/// Ends the line on which the job that `init` writes lists the columns to trace.
pub const CI_JOB_MARK: &str = "# lineage: columns";
/// `getTotalAmount` names `total_amount`; `subtotalAmount` does not.
const ACCESSORS: &[&str] = &["get", "set", "is", "with", "Get", "Set", "With"];

/// A column's name and, if given, its dataset's, in snake or camel case.
pub struct Phrase {
    dataset: Option<Word>,
    column: Word,
}

struct Word(Option<Regex>);

impl Word {
    fn new(name: &str) -> Self {
        let mut pattern = String::from(if name.is_ascii() { "(?i-u)" } else { "(?i)" });
        let mut previous = ' ';
        for letter in name.chars() {
            if letter.is_uppercase() && previous.is_lowercase() {
                pattern.push_str("_?");
            }
            match letter {
                '_' | ' ' if previous.is_alphanumeric() => pattern.push_str("[_ ]?"),
                _ => pattern.push_str(&regex::escape(letter.encode_utf8(&mut [0; 4]))),
            }
            previous = letter;
        }
        let pattern = if name.contains(' ') { pattern } else { pattern.replace("[_ ]?", "_?") };
        Self(Regex::new(&pattern).ok().filter(|_| !name.is_empty()))
    }

    /// The offsets at which it stands as a whole name.
    fn offsets<'t>(&'t self, text: &'t str) -> impl Iterator<Item = usize> + 't {
        let is_letter = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
        let found = self.0.iter().flat_map(move |regex| regex.find_iter(text));
        let is_whole = move |found: &regex::Match| {
            let before = &text[..found.start()];
            let accessor = ACCESSORS
                .iter()
                .find_map(|accessor| before.strip_suffix(accessor))
                .filter(|_| found.as_str().starts_with(char::is_uppercase));
            !accessor.unwrap_or(before).ends_with(is_letter)
                && !text[found.end()..].starts_with(is_letter)
        };
        found.filter(is_whole).map(|found| found.start())
    }
}

impl Phrase {
    pub fn new(dataset: Option<&str>, column: &str) -> Self {
        Self { dataset: dataset.map(Word::new), column: Word::new(column) }
    }

    /// The line of the column's mention that is nearest to one of the dataset.
    fn line_in(&self, text: &str) -> Option<u32> {
        let offset = match &self.dataset {
            None => self.column.offsets(text).next()?,
            Some(dataset) => {
                let anchors: Vec<usize> = dataset.offsets(text).collect();
                anchors.first()?;
                let distance = |offset: &usize| {
                    let next = anchors.partition_point(|anchor| anchor < offset);
                    anchors[next.saturating_sub(1)..]
                        .iter()
                        .take(2)
                        .map(|anchor| anchor.abs_diff(*offset))
                        .min()
                };
                self.column.offsets(text).min_by_key(distance)?
            }
        };
        Some(text[..offset].matches('\n').count() as u32 + 1)
    }
}

/// Each phrase, by position, with one place in each file that has it.
pub fn search<'s>(
    files: impl Iterator<Item = &'s SourceFile>,
    phrases: &[Phrase],
) -> Vec<(usize, Place)> {
    let files: Vec<&SourceFile> = files.filter(|_| !phrases.is_empty()).collect();
    let in_file = |file: &&SourceFile| {
        let text = text_of(file).unwrap_or_default();
        let place = |(position, phrase): (usize, &Phrase)| {
            Some((position, Place { file: file.path.clone(), line: phrase.line_in(&text)? }))
        };
        phrases.iter().enumerate().filter_map(place).collect::<Vec<_>>()
    };
    files.par_iter().flat_map_iter(in_file).collect()
}

fn text_of(file: &SourceFile) -> Option<String> {
    let may_be_data = file.path.ends_with(".json") || file.path.ends_with(".xml");
    if may_be_data && file.size().ok()? > MAX_CONFIGURATION_BYTES {
        return None;
    }
    let text = file.read().ok()?;
    let is_our_output = text.trim_start_matches(['{', ' ', '\n']).starts_with("\"format_version\"");
    let without_our_job = |line: &str| {
        if line.trim_end().ends_with(CI_JOB_MARK) { "" } else { line }.to_owned() + "\n"
    };
    let text =
        if text.contains(CI_JOB_MARK) { text.lines().map(without_our_job).collect() } else { text };
    (!is_our_output).then_some(text)
}

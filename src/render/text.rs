//! Text that is safe to show on a terminal or within XML.

/// Replaces control codes, and the marks that reorder text on screen.
pub fn printable(text: &str) -> String {
    let replace = |letter: char| match letter {
        '\n' | '\t' | '\u{2028}' | '\u{2029}' => ' ',
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}' => '\u{fffd}',
        _ if letter.is_control() => '\u{fffd}',
        _ => letter,
    };
    text.chars().map(replace).collect()
}

/// Output built a line at a time, so that no name can break out of its line.
#[derive(Default)]
pub struct Lines {
    text: String,
    elided: String,
}

impl Lines {
    pub fn add(&mut self, line: impl AsRef<str>) {
        let line = printable(line.as_ref());
        let line = if self.elided.is_empty() { line } else { line.replace(&self.elided, " ") };
        self.text.push_str(line.trim_end());
        self.text.push('\n');
    }

    /// From now on, `words` are replaced by one space.
    pub fn elide(&mut self, words: String) {
        self.elided = words;
    }

    /// One empty line, unless there is one already.
    pub fn gap(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    /// Rows whose cells line up.
    pub fn table(&mut self, indent: &str, rows: &[Vec<String>]) {
        use unicode_width::UnicodeWidthStr;
        let widest = |column: usize| {
            rows.iter()
                .filter_map(|row| row.get(column))
                .map(|cell| cell.width())
                .max()
                .unwrap_or(0)
        };
        let widths: Vec<usize> =
            (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(widest).collect();
        for row in rows {
            let cells = row
                .iter()
                .zip(&widths)
                .map(|(cell, width)| format!("{cell}{}  ", " ".repeat(width - cell.width())));
            self.add(format!("{indent}{}", cells.collect::<String>()));
        }
    }

    pub fn finish(self) -> String {
        self.text
    }
}

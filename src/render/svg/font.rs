//! How wide text is. The reader's font is unknown, so boxes are sized for DejaVu Sans, the widest common one.

use unicode_width::UnicodeWidthChar;

#[derive(Clone, Copy)]
pub struct Font {
    /// The CSS class that sets it.
    pub class: &'static str,
    pub size: f64,
    pub is_bold: bool,
}

/// DejaVu Sans's ASCII advances in hundredths of an em, rounded up to fives; anything else is 65.
#[rustfmt::skip]
const REGULAR: &[(u8, &str)] = &[
    (30, "'IJijl"), (35, " ,./:;\\|"), (40, "()-[]ft"), (45, "!r"), (50, "\"*_`"), (55, "?csz"), (60, "FLkvxy"),
    (70, "ABCKRVXZ"), (75, "NU"), (80, "&DGHOQ"), (85, "#+<=>^w~"), (90, "M"), (100, "%@Wm"),
];

/// The same for bold; anything else is 70.
#[rustfmt::skip]
const BOLD: &[(u8, &str)] = &[
    (35, " 'ijl"), (40, ",./:;IJ\\|"), (45, "-f"), (50, "!()[]_`rt"), (55, "\"*"), (60, "?csz"), (65, "Lx"),
    (75, "CPSYZbdghnpqu{}"), (80, "ABKRVX"), (85, "#+<=>DGHNU^~"), (90, "&OQ"), (95, "w"), (100, "@M"), (105, "%m"), (115, "W"),
];

impl Font {
    fn advance(self, letter: char) -> f64 {
        let (table, usual) = if self.is_bold { (BOLD, 70) } else { (REGULAR, 65) };
        let hundredths = match letter.width() {
            _ if letter.is_ascii() => table
                .iter()
                .find(|(_, letters)| letters.contains(letter))
                .map_or(usual, |(width, _)| *width),
            _ if letter == '·' => 40,
            Some(0) => 0,
            Some(1) if letter.is_lowercase() => 90,
            _ => 115,
        };
        f64::from(hundredths) / 100.0 * self.size
    }

    pub fn width(self, text: &str) -> f64 {
        text.chars().map(|letter| self.advance(letter)).sum()
    }

    /// The text, with its end cut off if it is wider than `room`.
    pub fn fit(self, text: &str, room: f64) -> String {
        self.cut(text.chars(), text, room).map_or_else(
            || text.to_owned(),
            |kept| format!("{}…", kept.into_iter().collect::<String>().trim_end()),
        )
    }

    /// The text, with its start cut off if it is wider than `room`.
    pub fn fit_end(self, text: &str, room: f64) -> String {
        self.cut(text.chars().rev(), text, room).map_or_else(
            || text.to_owned(),
            |kept| format!("…{}", kept.into_iter().rev().collect::<String>()),
        )
    }

    fn cut(self, letters: impl Iterator<Item = char>, text: &str, room: f64) -> Option<Vec<char>> {
        let mut used = self.advance('…');
        let fits = |letter: &char| {
            used += self.advance(*letter);
            used <= room
        };
        (self.width(text) > room).then(|| letters.take_while(fits).collect())
    }
}

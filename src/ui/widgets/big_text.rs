//! Text in letters large enough to be read from a step away.

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::lines::Lines;

/// Five rows of dots for each character, from the top.
#[rustfmt::skip]
const GLYPHS: &[(char, &str)] = &[
    ('A', ".#./#.#/###/#.#/#.#"), ('B', "##./#.#/##./#.#/##."), ('C', ".##/#../#../#../.##"),
    ('D', "##./#.#/#.#/#.#/##."), ('E', "###/#../##./#../###"), ('F', "###/#../##./#../#.."),
    ('G', ".###/#.../#.##/#..#/.###"), ('H', "#.#/#.#/###/#.#/#.#"), ('I', "###/.#./.#./.#./###"),
    ('J', "..#/..#/..#/#.#/.#."), ('K', "#..#/#.#./##../#.#./#..#"), ('L', "#../#../#../#../###"),
    ('M', "#...#/##.##/#.#.#/#...#/#...#"), ('N', "#..#/##.#/#.##/#..#/#..#"),
    ('O', ".##./#..#/#..#/#..#/.##."), ('P', "##./#.#/##./#../#.."),
    ('Q', ".##./#..#/#..#/#.#./.#.#"), ('R', "##./#.#/##./#.#/#.#"), ('S', ".##/#../.#./..#/##."),
    ('T', "###/.#./.#./.#./.#."), ('U', "#.#/#.#/#.#/#.#/###"), ('V', "#.#/#.#/#.#/#.#/.#."),
    ('W', "#...#/#...#/#.#.#/##.##/#...#"), ('X', "#.#/#.#/.#./#.#/#.#"),
    ('Y', "#.#/#.#/.#./.#./.#."), ('Z', "###/..#/.#./#../###"),
    ('0', "###/#.#/#.#/#.#/###"), ('1', ".#./##./.#./.#./###"), ('2', "###/..#/###/#../###"),
    ('3', "###/..#/.##/..#/###"), ('4', "#.#/#.#/###/..#/..#"), ('5', "###/#../###/..#/###"),
    ('6', "###/#../###/#.#/###"), ('7', "###/..#/..#/..#/..#"), ('8', "###/#.#/###/#.#/###"),
    ('9', "###/#.#/###/..#/###"),
    (':', "./#/./#/."), ('.', "././././#"), ('_', ".../.../.../.../###"), ('-', "../../##/../.."),
    ('/', "..#/..#/.#./#../#.."), ('#', ".#.#./#####/.#.#./#####/.#.#."),
    ('>', "#../.#./..#/.#./#.."), (' ', "../../../../.."),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Size {
    /// A dot is half a cell.
    Small,
    /// A dot is two whole cells, which ASCII can show too.
    Large,
}

impl Size {
    /// Returns the height of a line of text, including the gap below it.
    pub fn height(self) -> u16 {
        if self == Self::Small { 3 } else { 6 }
    }
}

/// Returns the text in large letters, or `None` if a character has no glyph, or if the text is
/// wider than `width`.
pub fn lines(parts: &[(&str, Style)], size: Size, width: u16) -> Option<Lines> {
    let mut lines = vec![Line::default(); size.height().into()];
    for &(text, style) in parts {
        let glyph_of = |character: char| {
            GLYPHS.iter().find(|(letter, _)| *letter == character.to_ascii_uppercase())
        };
        let glyphs: Vec<_> = text.chars().map(glyph_of).collect::<Option<_>>()?;
        // Each glyph is followed by a gap, and the row below the last is empty.
        let dots = |row: usize| {
            glyphs.iter().flat_map(move |(_, glyph)| {
                let width = glyph.len() / 5;
                let start = row * (width + 1);
                (0..=width).map(move |column| glyph.as_bytes().get(start + column) == Some(&b'#'))
            })
        };
        for (row, line) in lines.iter_mut().enumerate() {
            let text: String = match size {
                Size::Large => dots(row).map(|is_set| if is_set { "██" } else { "  " }).collect(),
                Size::Small => (dots(2 * row).zip(dots(2 * row + 1)))
                    .map(|(upper, lower)| {
                        [' ', '▄', '▀', '█'][2 * usize::from(upper) + usize::from(lower)]
                    })
                    .collect(),
            };
            line.push_span(Span::styled(text, style));
        }
    }
    (lines[0].width() <= width.into()).then_some(lines)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_glyph_has_five_rows_of_one_width() {
        for (character, glyph) in GLYPHS {
            let widths: Vec<_> = glyph.split('/').map(str::len).collect();
            assert_eq!(widths, [widths[0]; 5], "{character}");
        }
    }
}

//! Text that people have saved or pasted, as it looks on their screen.

use std::borrow::Cow;

/// Decodes UTF-8, or UTF-16 with a byte order mark, and ends every line in `\n`.
///
/// Text from a web page or a chat brings characters that cannot be seen. They are removed, because
/// a host with one in its name would be another host.
pub fn as_seen(bytes: &[u8]) -> Cow<'_, str> {
    let text = encoding_rs::UTF_8.decode(bytes).0;
    if text.is_ascii() && !['\r', '\0', '\x1a'].iter().any(|&c| text.contains(c)) {
        return text;
    }
    let mut seen = String::with_capacity(text.len());
    let mut characters = text.chars().peekable();
    while let Some(c) = characters.next() {
        match c {
            '\r' if characters.peek() == Some(&'\n') => {}
            '\r' => seen.push('\n'),
            '\0' | '\x1a' => {}
            _ if c.is_ascii() => seen.push(c),
            // These are Unicode's Default_Ignorable_Code_Point.
            '\u{ad}'
            | '\u{34f}'
            | '\u{61c}'
            | '\u{115f}'
            | '\u{1160}'
            | '\u{180b}'..='\u{180f}' => {}
            '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}' => {}
            '\u{3164}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' | '\u{ffa0}' => {}
            '\u{e0000}'..='\u{e0fff}' => {}
            // Word processors put in these hyphens, which look like the plain one.
            '\u{2010}' | '\u{2011}' => seen.push('-'),
            _ if c.is_whitespace() => seen.push(' '),
            _ => seen.push(c),
        }
    }
    seen.into()
}

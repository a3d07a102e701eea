//! The TOML files that users write. Errors name the line.

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::model::text::printable;

/// Parsing can take several hundred times the file's size in memory.
const MAX_MEBIBYTES: usize = 1;

/// Parses a TOML file. `newest` is the highest `schema` that this release reads.
pub fn parse<T: DeserializeOwned>(bytes: &[u8], newest: u32) -> Result<T, String> {
    // The version comes first: a newer file's keys would be refused as mistyped.
    #[derive(Deserialize)]
    struct Version {
        schema: Option<u32>,
    }
    if bytes.len() > MAX_MEBIBYTES << 20 {
        return Err(format!(
            "it is larger than {MAX_MEBIBYTES} MiB; check that it is the right file"
        ));
    }
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    match deserialize::<Version>(&text)?.schema {
        Some(schema) if schema > newest => {
            Err(format!("schema {schema} needs a newer hcatop; this one reads {newest}"))
        }
        _ => deserialize(&text),
    }
}

fn deserialize<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    toml::from_str(text).map_err(|error| {
        let before = text.bytes().take(error.span().map_or(0, |span| span.start));
        let line = 1 + before.filter(|&byte| byte == b'\n').count();
        let pasted = text.split('\n').nth(line - 1).and_then(pasting_mistake);
        let message = match error.message().rsplit_once("expected ") {
            Some((found, "u8" | "u16" | "u32" | "u64")) => {
                format!("{found}expected a whole number that fits, without quotes")
            }
            Some((found, "f64")) => format!("{found}expected a number, without quotes"),
            _ => error.message().to_owned(),
        };
        let hint = pasted.map_or(String::new(), |mistake| format!("; {mistake}"));
        format!("line {line}: {}{hint}", printable(message.as_bytes()))
    })
}

/// Finds characters that were pasted from a web page or a chat, and returns advice. The parser's
/// message does not name them, and on a screen the line looks right.
fn pasting_mistake(line: &str) -> Option<&'static str> {
    let code = line.split('#').next().unwrap_or_default();
    let is_unseen = |c: char| !c.is_ascii() && c.is_whitespace() || "\u{200b}\u{feff}".contains(c);
    if code.trim_start().starts_with("```") {
        Some("delete the lines with ```")
    } else if code.contains(is_unseen) {
        Some("the line has a no-break or invisible space, so type it again")
    } else if code.contains(['“', '”', '„', '‘', '’']) {
        Some("use straight quotes (\")")
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_huge_file_is_refused_unparsed() {
        let comment = |bytes| parse::<toml::Table>("#".repeat(bytes).as_bytes(), 1);
        assert_eq!(comment(1 << 20), Ok(toml::Table::new()));
        assert!(comment((1 << 20) + 1).unwrap_err().contains("larger than 1 MiB"));
    }
}

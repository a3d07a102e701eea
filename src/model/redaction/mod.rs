//! The one rule by which `--redact` passes text, for tickets and for captures.
//!
//! | Text | Passes |
//! |---|---|
//! | The name of a device, a netdev or a slot | If the kernel or udev gave it. Else it gets an alias. |
//! | A label that the card's maker has written | Without the names that the node is known to have |
//! | Anything else | Only if every word of it is known to be safe |
//!
//! So text from a source that nobody has thought of is left out.

mod names;
mod secrets;
mod tokens;
mod words;

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use self::names::is_generic;
pub use self::secrets::REDACTED;
use self::secrets::Secrets;
use self::tokens::{is_part_of_word, without_punctuation};

/// A clause ends at each of these. Two spaces stand between the columns of a table.
const CLAUSE_ENDS: [&str; 11] = ["\n", "  ", ": ", "; ", ", ", ". ", "(", ")", "[", "]", "\""];

pub struct Redactor {
    secrets: Secrets,
    /// The number given to each value. Numbers are given out in order and are not hashes, so
    /// nothing can be recovered from them.
    numbers: HashMap<String, u64>,
    aliases: HashMap<String, String>,
    /// The words of the labels that have passed, which may then stand in any sentence.
    makers_words: HashSet<String>,
}

impl Redactor {
    /// The `secrets`, such as the host's names, are taken out wherever they stand.
    pub fn new(secrets: &[String]) -> Self {
        let (numbers, aliases, makers_words) = Default::default();
        Self { secrets: Secrets::new(secrets), numbers, aliases, makers_words }
    }

    /// Equal values get equal numbers.
    pub fn number(&mut self, value: impl ToString) -> u64 {
        let next = self.numbers.len() as u64 + 1;
        *self.numbers.entry(value.to_string()).or_insert(next)
    }

    /// Returns the name or its alias. [`Self::text`] then uses the same alias.
    pub fn name(&mut self, name: &str) -> String {
        if is_generic(name) && self.secrets.remove_from(name) == name {
            return name.to_owned();
        }
        let alias = format!("name{}", self.number(name));
        self.aliases.insert(name.to_owned(), alias.clone());
        alias
    }

    /// Returns what passes of a maker's label. [`Self::text`] then knows its words.
    pub fn makers_label(&mut self, label: &str) -> String {
        let label = self.secrets.remove_from(label);
        let words = label.split(|character| !is_part_of_word(character));
        self.makers_words.extend(words.map(|word| without_punctuation(word).to_owned()));
        label
    }

    /// Returns what passes of a version such as `6.8.0-45-generic`, to which a site may have added
    /// its own name.
    pub fn version(&mut self, version: &str) -> String {
        let parts = version.split_inclusive(['-', '.', '_', '+']);
        let known =
            parts.take_while(|part| words::is_known(part.trim_end_matches(['-', '.', '_', '+'])));
        match known.collect::<String>() {
            whole if whole == version => self.makers_label(&whole),
            start => self.makers_label(&(start + REDACTED)),
        }
    }

    /// Returns what passes of free text. A known name or an address is replaced alone. Any other
    /// unknown word takes its whole clause with it, since the known words around it may be a
    /// stranger's too.
    pub fn text(&self, text: &str) -> String {
        let (mut result, mut start) = (String::new(), 0);
        for (end, _) in text.char_indices().chain([(text.len(), '\n')]) {
            let rest = &text[end..];
            let separator = CLAUSE_ENDS.into_iter().find(|separator| rest.starts_with(separator));
            if let Some(separator) =
                separator.or(rest.is_empty().then_some("")).filter(|_| end >= start)
            {
                result += &self.clause(&text[start..end]);
                result += separator;
                start = end + separator.len();
            }
        }
        result
    }

    /// Replaces a name by its alias, also where a port follows it, as in `fabric:1`.
    fn with_alias(&self, word: &str) -> String {
        let before_colon = word.split(':').next().unwrap_or(word);
        let name = if self.aliases.contains_key(word) { word } else { before_colon };
        self.aliases.get(name).map_or(word.to_owned(), |alias| alias.clone() + &word[name.len()..])
    }

    fn clause(&self, clause: &str) -> String {
        let aliased = map_words(clause, |word| Some(self.with_alias(word))).unwrap_or_default();
        let checked = map_words(&self.secrets.remove_from(&aliased), |word| {
            if self.makers_words.contains(word) || words::is_known(word) {
                Some(word.to_owned())
            } else if word.contains(REDACTED) || words::is_identifier(word) {
                Some(REDACTED.to_owned())
            } else {
                None
            }
        });
        let indent = &clause[..clause.len() - clause.trim_start().len()];
        checked.unwrap_or_else(|| format!("{indent}{REDACTED}"))
    }
}

/// Replaces each word of `text`. Returns `None` if `replace` refuses any.
fn map_words(text: &str, replace: impl Fn(&str) -> Option<String>) -> Option<String> {
    let runs = text.chars().chunk_by(|&character| is_part_of_word(character));
    let replaced = runs.into_iter().map(|(is_word, run)| {
        let run: String = run.collect();
        match without_punctuation(&run) {
            word if is_word && !word.is_empty() => Some(replace(word)? + &run[word.len()..]),
            _ => Some(run),
        }
    });
    replaced.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_strangers_words_go_with_their_clause() {
        let redactor = Redactor::new(&[]);
        for (text, passed) in [
            (
                "the link tool says: carol is not in the sudoers file",
                "the link tool says: redacted",
            ),
            // "max" is a word of our own.
            ("the link tool says: max is not in the sudoers file", "the link tool says: redacted"),
            ("far end is switch12, link up", "redacted, link up"),
            ("cable-room.port: link up", "redacted: link up"),
            ("malformed: \"секрет\"", "malformed: \"redacted\""),
            (
                "to 10.1.2.3:22 or 2001::1 or 00:11:22:33:44:55 or /home/port",
                "to redacted or redacted or redacted or redacted",
            ),
        ] {
            assert_eq!(redactor.text(text), passed);
        }
    }

    #[test]
    fn figures_and_our_own_words_pass() {
        let text = "2026-12-28 03:12:01.500  mlx5_3:1  0000:3b:00.0 Gen5 x16, 400 Gb/s (4X NDR), \
                    raw 5e-10, -2.5 dBm [lane-dark]; symbol_error +148; Input/output error";
        assert_eq!(Redactor::new(&[]).text(text), text);
    }

    #[test]
    fn names_get_aliases_and_labels_lose_the_hosts_name() {
        let mut redactor = Redactor::new(&["node07.hpc.example".to_owned()]);
        assert_eq!([redactor.name("ib0"), redactor.name("fabric")], ["ib0", "name1"]);
        assert_eq!(redactor.makers_label("MCX75310AAS for NODE07"), "MCX75310AAS for redacted");
        assert_eq!(
            redactor.text("fabric:1 is a MCX75310AAS in node07"),
            "name1:1 is a MCX75310AAS in redacted"
        );
    }

    #[test]
    fn a_version_ends_where_a_site_has_added_to_it() {
        let mut redactor = Redactor::new(&[]);
        for version in ["6.8.0-45-generic", "5.14.0-427.13.1.el9_4.x86_64", "24.10-1.1.4"] {
            assert_eq!(redactor.version(version), version);
        }
        assert_eq!(redactor.version("6.1.0-acme-corp"), "6.1.0-redacted");
    }
}

//! Finds a host's name, or another known secret, in any text.

use std::cmp::Reverse;

use itertools::Itertools;

pub const REDACTED: &str = "redacted";
/// A shorter name, such as `n1`, is also a part of other words. It counts only as a word of its own.
const DISTINCTIVE_BYTES: usize = 4;

/// The secret names, in lower case and with the longest first.
pub struct Secrets(Vec<String>);

impl Secrets {
    pub fn new(names: &[String]) -> Self {
        let short = names.iter().filter_map(|name| Some(name.split_once('.')?.0));
        // The first part of an IP address is a small number, which occurs everywhere and is no
        // secret.
        let is_name = |name: &&str| !name.is_empty() && name.parse::<u8>().is_err();
        let all = names.iter().map(String::as_str).chain(short).filter(is_name);
        Self(all.map(str::to_ascii_lowercase).sorted_by_key(|name| Reverse(name.len())).collect())
    }

    /// Replaces each secret in `text`, in any letter case, together with any domain that follows
    /// it.
    pub fn remove_from(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, name| {
            let (lower, mut result, mut copied) = (text.to_ascii_lowercase(), String::new(), 0);
            for (start, _) in lower.match_indices(name) {
                let end = start + name.len();
                let is_word = !lower[..start].ends_with(char::is_alphanumeric)
                    && !lower[end..].starts_with(char::is_alphanumeric);
                if start >= copied && (is_word || name.len() >= DISTINCTIVE_BYTES) {
                    result.extend([&text[copied..start], REDACTED]);
                    copied = end + domain_length(&lower[end..]);
                }
            }
            result + &text[copied..]
        })
    }
}

/// Returns the length of the domain that `text` starts with. `.hpc.example` is a domain, and a
/// VLAN's `.100` is not.
fn domain_length(text: &str) -> usize {
    let is_outside = |c: char| !c.is_ascii_alphanumeric() && c != '.' && c != '-';
    let domain = text.split(is_outside).next().unwrap_or_default().trim_end_matches('.');
    let is_domain = domain.starts_with('.') && domain.contains(char::is_alphabetic);
    if is_domain { domain.len() } else { 0 }
}

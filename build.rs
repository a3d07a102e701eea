//! Collects the words of hcatop's own messages, which are the only words that `--redact` passes.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use heck::ToKebabCase;
use proc_macro2::{TokenStream, TokenTree};

#[path = "src/model/redaction/tokens.rs"]
mod tokens;

/// The text of these is in no ticket, and has examples of the very names that must not pass.
const LEFT_OUT: [&str; 8] =
    ["ui", "demo", "commands", "flags", "args.rs", "robustness.rs", "tests.rs", "tests"];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=src");
    let (mut words, mut paths) = (BTreeSet::new(), vec![PathBuf::from("src")]);
    while let Some(path) = paths.pop() {
        if LEFT_OUT.iter().any(|name| path.ends_with(name)) {
            continue;
        }
        if path.is_dir() {
            paths.extend(fs::read_dir(path)?.flatten().map(|entry| entry.path()));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            collect(fs::read_to_string(path)?.parse()?, &mut words);
        }
    }
    let list = words.into_iter().collect::<Vec<_>>().join("\n");
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("own-words.txt"), list)?)
}

/// Takes the words of string literals, and the names of enums' variants, which may be shown too.
fn collect(code: TokenStream, words: &mut BTreeSet<String>) {
    let mut is_enum = false;
    for token in code {
        match token {
            TokenTree::Ident(word) if word == "doc" || word == "tests" => return,
            TokenTree::Ident(word) => is_enum |= word == "enum",
            TokenTree::Literal(literal) => add_text(&literal.to_string(), words),
            TokenTree::Group(group) => {
                if std::mem::take(&mut is_enum) {
                    let names = group.stream().into_iter().map(|token| token.to_string());
                    let variants = names.filter(|name| name.starts_with(char::is_uppercase));
                    words.extend(
                        variants.flat_map(|name| [name.to_kebab_case(), name.to_lowercase()]),
                    );
                }
                collect(group.stream(), words);
            }
            TokenTree::Punct(_) => {}
        }
    }
}

/// Leaves out the placeholders in braces.
fn add_text(literal: &str, words: &mut BTreeSet<String>) {
    let Some((_, text)) = literal.split_once('"') else { return };
    let text = text.replace("\\n", " ").replace('\\', " ").to_lowercase();
    let fixed_parts = text.split(['{', '}']).step_by(2);
    let pieces =
        fixed_parts.flat_map(|part| part.split(|character| !tokens::is_part_of_word(character)));
    words.extend(pieces.map(|piece| tokens::without_punctuation(piece).to_owned()));
}

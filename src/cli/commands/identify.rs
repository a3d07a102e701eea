//! The `identify` command, which explains the words on a label or in a ticket. It reads no card.

use anyhow::ensure;
use itertools::Itertools;

use super::firmware_data::DataArgs;
use crate::cli::answer::Outcome;
use crate::cli::output::{print, print_json};
use crate::cli::settings::Settings;
use crate::formats::pasted;
use crate::report::identify::Identified;

/// The punctuation that comes along when a word is copied from a sentence or from a tool's output.
const PUNCTUATION: &str = "()[]<>,;:.'\"“”‘’`";

#[derive(clap::Args)]
pub struct IdentifyArgs {
    /// A PSID, a GUID, an HCA type, a PCI id, a part number or a firmware version
    #[arg(required = true, value_name = "WORD")]
    pub words: Vec<String>,
    #[command(flatten)]
    pub data: DataArgs,
}

pub fn run(settings: &Settings, args: IdentifyArgs) -> Outcome {
    let catalogue = args.data.load(settings)?;
    let text = args.words.join(" ");
    let text = pasted::as_seen(text.as_bytes());
    let words = text.split_whitespace().map(|word| word.trim_matches(|c| PUNCTUATION.contains(c)));
    let words = words.filter(|word| !word.is_empty()).collect_vec();
    ensure!(!words.is_empty(), "give a word to identify, such as MT_0000000838");
    let identified = Identified::of(words.into_iter(), &catalogue);
    match settings.json {
        true => print_json(settings, identified.document())?,
        false => print(settings, |out| identified.write(out))?,
    }
    Ok(identified.is_all_recognised().into())
}

//! The `identify` command, which explains the words on a label or in a ticket. It reads no card.

use anyhow::ensure;

use crate::cli::answer::Outcome;
use crate::cli::files::firmware_data::DataArgs;
use crate::cli::output::{print, print_json};
use crate::cli::settings::Settings;
use crate::formats::pasted;
use crate::report::identify::Identified;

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
    let identified = Identified::of(&text, &catalogue);
    ensure!(!identified.is_empty(), "give a word to identify, such as MT_0000000838");
    match settings.json {
        true => print_json(settings, identified.document())?,
        false => print(settings, |out| identified.write(out))?,
    }
    Ok(identified.is_all_recognised().into())
}

//! The firmware data: boards, chips, branches and security bulletins. hcatop's own file and a
//! site's file have this same form, which docs/firmware.md describes.

use std::collections::BTreeMap;

use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::version::{Release, Version};
use crate::model::psid;
use crate::model::text::printable;

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Catalogue {
    #[serde(rename = "schema")]
    _schema: Option<u32>,
    pub date: Option<Text>,
    pub sources: Vec<Text>,
    /// The newest release of each branch, by the branch's name.
    pub branches: BTreeMap<Text, Release>,
    /// The chips, by the first number of their versions.
    pub chips: BTreeMap<u32, Chip>,
    /// The flaws of each security bulletin, by the bulletin's number.
    pub advisories: BTreeMap<Text, Vec<Flaw>>,
    pub boards: BTreeMap<Psid, Board>,
    /// The owners of PSID prefixes, beyond those that [`psid::prefix_owner`] knows.
    pub makers: BTreeMap<Prefix, Text>,
    #[serde(skip)]
    pub site_file: Option<SiteFile>,
}

/// The site's file that was added to the data.
#[derive(Clone)]
pub struct SiteFile {
    pub path: String,
    pub date: Option<Text>,
    pub sources: Vec<Text>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Chip {
    pub name: Text,
    /// The chip's PCI device ids, under Mellanox's vendor id.
    #[serde(default)]
    pub pci: Vec<u16>,
    /// The part numbers of the chip's cards start with one of these.
    #[serde(default)]
    pub parts: Vec<Text>,
    /// The lowest number of a branch that the chip has. A chip without it has its own numbering.
    pub first_branch: Option<u32>,
    pub last_branch: Option<u32>,
    /// The last release of a chip that is on none of the branches.
    pub last: Option<Release>,
    /// What `identify` adds about a version of this chip.
    pub note: Option<Text>,
}

/// What a bulletin says about some chips.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Flaw {
    pub chips: Vec<u32>,
    /// The first release with the fix, in each branch that got it. Every branch after the last of
    /// these has the fix too.
    pub fixed: Vec<Release>,
    #[serde(default)]
    pub cves: Vec<Text>,
    /// The highest CVSS score among the CVEs.
    pub score: Option<f64>,
    pub note: Option<Text>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Board {
    /// The first number of the card's versions.
    pub chip: Option<u32>,
    /// The company that sells the card, if that is not the owner of the PSID's prefix.
    pub maker: Option<Text>,
    pub part: Option<Text>,
    /// The other part numbers on the card's label.
    pub also: Vec<Text>,
    pub about: Option<Text>,
    /// The newest version that the card's maker offers for it.
    pub newest: Option<Version>,
}

impl Catalogue {
    /// Adds a site's data. Where both have a value, the site's is used.
    pub fn with_site_file(mut self, site: Self, path: String) -> Self {
        self.branches.extend(site.branches);
        self.chips.extend(site.chips);
        self.advisories.extend(site.advisories);
        self.makers.extend(site.makers);
        for (psid, added) in site.boards {
            let known = self.boards.remove(&psid).unwrap_or_default();
            let board = Board {
                chip: added.chip.or(known.chip),
                maker: added.maker.or(known.maker),
                part: added.part.or(known.part),
                also: [added.also, known.also].concat(),
                about: added.about.or(known.about),
                newest: added.newest.or(known.newest),
            };
            self.boards.insert(psid, board);
        }
        Self { site_file: Some(SiteFile { path, date: site.date, sources: site.sources }), ..self }
    }

    pub fn board(&self, psid: &str) -> Option<&Board> {
        self.boards.get(&Psid(psid.to_ascii_uppercase()))
    }

    /// Returns the chip whose part numbers start most like this one, which is in capitals.
    pub fn chip_of_part(&self, part_number: &str) -> Option<u32> {
        let starts = self.chips.iter().flat_map(|(number, chip)| {
            chip.parts.iter().map(move |start| (start.as_str().to_ascii_uppercase(), *number))
        });
        let fitting = starts.filter(|(start, _)| part_number.starts_with(start));
        fitting.max_by_key(|(start, _)| start.len()).map(|(_, number)| number)
    }

    pub fn prefix_owner(&self, psid: &str) -> Option<&str> {
        let of_site = self.makers.get(&Prefix(psid::prefix(psid).to_ascii_uppercase()));
        of_site.map(Text::as_str).or_else(|| psid::prefix_owner(psid))
    }
}

/// Printable text from a data file. A date or a number may stand without quotes.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Text(String);

impl Text {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(file: D) -> Result<Self, D::Error> {
        match toml::Value::deserialize(file)? {
            toml::Value::String(text) if text.trim().is_empty() => {
                Err(D::Error::custom("the text is empty; fill it in, or leave the key out"))
            }
            toml::Value::String(text) => Ok(Self(printable(text.trim().as_bytes()))),
            toml::Value::Integer(number) => Ok(Self(number.to_string())),
            toml::Value::Datetime(date) => Ok(Self(date.to_string())),
            _ => Err(D::Error::custom("give text in quotes")),
        }
    }
}

/// A PSID in capitals.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct Psid(pub String);

impl TryFrom<String> for Psid {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let psid = Some(text.trim().to_ascii_uppercase()).filter(|word| psid::is_well_formed(word));
        psid.map(Self).ok_or("give a PSID as `hcatop list` prints it, such as MT_0000000838")
    }
}

/// The first three characters of a PSID, in capitals.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct Prefix(String);

impl TryFrom<String> for Prefix {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        match text.trim().to_ascii_uppercase() {
            prefix if prefix.len() == 3 => Ok(Self(prefix)),
            _ => Err("give the first three characters of a PSID, such as DEL"),
        }
    }
}

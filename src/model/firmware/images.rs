//! A site's firmware files, and what flashing one would do to a card.

use super::catalogue::Catalogue;
use super::standing::merit;
use super::version::Version;

pub struct Image {
    /// The file's absolute path.
    pub file: String,
    pub psid: String,
    pub version: Version,
}

pub struct Images {
    /// The program that read the files, and that would flash them.
    pub tool: String,
    pub usable: Vec<Image>,
    /// The other files, each with the reason why it is not used.
    pub unusable: Vec<(String, String)>,
}

/// What a site's images mean for one card.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Change {
    Upgrade,
    /// The card runs the image's version.
    Installed,
    /// The image's version is flashed, and does not run yet.
    NeedsReset,
    Downgrade,
    NoImage,
    /// The card's PSID or version could not be read.
    Unknown,
}

impl Images {
    /// Returns the image that lacks the fewest fixes, and of those the newest. A downgrade is taken
    /// only if there is nothing else. An image fits only a card with the very same PSID.
    pub fn best_for(
        &self,
        psid: &str,
        is_downgrade: impl Fn(Version) -> bool,
        catalogue: &Catalogue,
    ) -> Option<&Image> {
        // The first of several equal images is taken.
        let fitting = || self.usable.iter().rev().filter(|image| image.psid == psid);
        let allowed = fitting().filter(|image| !is_downgrade(image.version));
        let best = allowed.max_by_key(|image| merit(image.version, catalogue));
        best.or_else(|| fitting().max_by_key(|image| image.version))
    }
}

impl Change {
    pub fn of(image: Version, running: Version, pending: Option<Version>) -> Self {
        match pending {
            Some(pending) if pending == image => Self::NeedsReset,
            Some(pending) if pending > image => Self::Downgrade,
            _ if running > image => Self::Downgrade,
            None if running == image => Self::Installed,
            _ => Self::Upgrade,
        }
    }
}

//! A site's firmware files, and what flashing one would do to a card.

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
    /// Returns the newest image for a PSID. An image fits only a card with the very same PSID.
    pub fn newest_for(&self, psid: &str) -> Option<&Image> {
        let fitting = self.usable.iter().filter(|image| image.psid == psid);
        fitting.min_by_key(|image| std::cmp::Reverse(image.version))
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

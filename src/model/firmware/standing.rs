//! Where a version stands: its branch, whether a newer one is known, and the fixes that it lacks.
//!
//! Versions are compared within their branch. 39.8002 has a fix that 45.1020 lacks.

use std::cmp::Ordering;

use itertools::Itertools;

use super::catalogue::{Catalogue, Chip, Flaw};
use super::version::Version;
use crate::model::driver::Driver;
use crate::model::pcie::PciId;

#[derive(Clone)]
pub struct Standing<'a> {
    pub version: Version,
    pub chip: &'a Chip,
    pub branch: Option<Branch<'a>>,
    /// The version to go to: the newest that the card's maker offers, else the newest of the
    /// branch, else that of the next branch.
    pub newest: Option<Version>,
    /// The fixes that the version lacks. This is `None` for a chip that no bulletin covers.
    pub lacks: Option<Vec<Advisory<'a>>>,
}

#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
pub enum Branch<'a> {
    #[strum(to_string = "{0}")]
    Named(&'a str),
    /// The last branch of a chip that is on none of the named ones.
    #[strum(to_string = "final")]
    Final,
    /// A branch that got no more releases once the next one came out.
    #[strum(to_string = "ended")]
    Ended,
}

#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Age {
    Current,
    Behind,
    NewerThanData,
    Unknown,
}

/// A security fix that a version lacks.
#[derive(Clone, Copy)]
pub struct Advisory<'a> {
    pub bulletin: &'a str,
    pub flaw: &'a Flaw,
    /// The lowest higher version that has the fix.
    pub fixed_in: Version,
}

impl<'a> Standing<'a> {
    /// Judges the version of a card with the PCI id `id`. Other makers number their firmware in
    /// their own ways, and ConnectX-2 shares its first number with ConnectX-3.
    pub fn of_card(
        id: PciId,
        psid: Option<&str>,
        version: Version,
        catalogue: &'a Catalogue,
    ) -> Option<Self> {
        let mut standing = Self::of(version, catalogue)?;
        let is_listed = id.vendor == PciId::MELLANOX && standing.chip.pci.contains(&id.device);
        if let Some(newest) = psid.and_then(|psid| catalogue.board(psid)?.newest) {
            standing.newest = Some(newest);
        }
        (is_listed || Driver::of_chip(id) == Some(Driver::Mlx5)).then_some(standing)
    }

    /// Returns `None` if the data has no chip for the version.
    pub fn of(version: Version, catalogue: &'a Catalogue) -> Option<Self> {
        let chip = catalogue.chips.get(&version.chip)?;
        let named = catalogue.branches.iter().filter(|(_, newest)| {
            chip.first_branch.is_some_and(|first| newest.branch >= first)
                && chip.last_branch.is_none_or(|last| newest.branch <= last)
        });
        let named = named.map(|(name, newest)| (Branch::Named(name.as_str()), *newest));
        let branches = named.chain(chip.last.map(|last| (Branch::Final, last)));
        let own = version.release.branch;
        let nearest = branches
            .filter(|(_, newest)| newest.branch >= own)
            // If two names have one branch, the higher release is the later news.
            .min_by_key(|(_, newest)| (newest.branch, std::cmp::Reverse(newest.build)));
        Some(Self {
            version,
            chip,
            branch: nearest
                .map(|(branch, newest)| if newest.branch == own { branch } else { Branch::Ended }),
            newest: nearest.map(|(_, newest)| version.with(newest)),
            lacks: lacking_fixes(version, chip, catalogue),
        })
    }

    pub fn age(&self) -> Age {
        let has_known_releases = self.chip.first_branch.is_some() || self.chip.last.is_some();
        match self.newest.map(|newest| self.version.cmp(&newest)) {
            Some(Ordering::Less) => Age::Behind,
            Some(Ordering::Equal) => Age::Current,
            Some(Ordering::Greater) => Age::NewerThanData,
            None if has_known_releases => Age::NewerThanData,
            None => Age::Unknown,
        }
    }
}

fn lacking_fixes<'a>(
    version: Version,
    chip: &Chip,
    catalogue: &'a Catalogue,
) -> Option<Vec<Advisory<'a>>> {
    let all = catalogue.advisories.iter();
    let flaws = all.flat_map(|(bulletin, flaws)| flaws.iter().map(move |flaw| (bulletin, flaw)));
    let of_chip = flaws.filter(|(_, flaw)| flaw.chips.contains(&version.chip)).collect_vec();
    // Bulletins leave out a chip whose support has ended, whether or not it has the flaw.
    let is_covered = chip.first_branch.is_some() || !of_chip.is_empty();
    let lowest_branch = version.release.branch.max(chip.first_branch.unwrap_or(0));
    let lacking = of_chip.into_iter().filter_map(|(bulletin, flaw)| {
        let nearest = flaw.fixed.iter().filter(|fix| fix.branch >= lowest_branch).min()?;
        let fixed_in = version.with(*nearest);
        (version < fixed_in).then_some(Advisory { bulletin: bulletin.as_str(), flaw, fixed_in })
    });
    is_covered.then(|| lacking.collect())
}

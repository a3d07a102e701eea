//! Where a version stands: its branch, whether a newer one is known, and the fixes that it lacks.
//!
//! Versions are compared within their branch. 39.8002 has a fix that 45.1020 lacks.

use std::cmp::Ordering;

use itertools::Itertools;

use super::catalogue::{Catalogue, Chip, Flaw};
use super::origin::Origin;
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
    /// The name of the card's maker, if `newest` is that maker's own.
    pub newest_of: Option<&'a str>,
    /// A version that has all the lacking fixes. Where `newest` has them, it is that one.
    pub remedy: Option<Version>,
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
        if let Some(psid) = psid
            && let Some(newest) = catalogue.board(psid).and_then(|board| board.newest)
            && newest.chip == version.chip
        {
            standing.newest_of = Some(Origin::of(psid, catalogue).maker.unwrap_or("its maker"));
            standing.set_newest(newest, catalogue);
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
        let lacks = lacking_fixes(version, chip, catalogue);
        let mut standing = Self {
            version,
            chip,
            branch: nearest
                .map(|(branch, newest)| if newest.branch == own { branch } else { Branch::Ended }),
            newest: None,
            newest_of: None,
            remedy: lacks.iter().flatten().map(|advisory| advisory.fixed_in).max(),
            lacks,
        };
        if let Some((_, newest)) = nearest {
            standing.set_newest(version.with(newest), catalogue);
        }
        Some(standing)
    }

    fn set_newest(&mut self, newest: Version, catalogue: &Catalogue) {
        self.newest = Some(newest);
        let has_all_fixes =
            || lacking_fixes(newest, self.chip, catalogue).is_some_and(|lacks| lacks.is_empty());
        if self.remedy.is_some() && newest > self.version && has_all_fixes() {
            self.remedy = Some(newest);
        }
    }

    /// Returns the bulletins whose fixes this version lacks, and the other one has.
    pub fn lacks_beside(&self, other: &Standing) -> Vec<&'a str> {
        let is_fixed_in_other = |bulletin: &&str| {
            other.lacks.iter().flatten().all(|advisory| advisory.bulletin != *bulletin)
        };
        let lacking = self.lacks.iter().flatten().map(|advisory| advisory.bulletin);
        lacking.filter(is_fixed_in_other).unique().collect()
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

/// Returns a key by which a better version sorts higher: it lacks fewer fixes, or else is newer.
pub fn merit(version: Version, catalogue: &Catalogue) -> impl Ord + use<> {
    (std::cmp::Reverse(count_lacking_fixes(version, catalogue)), version)
}

pub fn count_lacking_fixes(version: Version, catalogue: &Catalogue) -> usize {
    let chip = catalogue.chips.get(&version.chip);
    chip.and_then(|chip| lacking_fixes(version, chip, catalogue)).map_or(0, |lacking| lacking.len())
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

//! The version numbers of NVIDIA's and Mellanox's firmware.

use std::fmt;

use itertools::Itertools;
use serde::Deserialize;

/// A version such as 28.39.1002. Its first number names the chip.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct Version {
    pub chip: u32,
    pub release: Release,
}

/// The part of a version that several chips share, such as 39.1002.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct Release {
    pub branch: u32,
    pub build: u32,
}

fn numbers<const N: usize>(text: &str) -> Option<[u32; N]> {
    let numbers: Vec<u32> = text.trim().split('.').map(str::parse).try_collect().ok()?;
    numbers.try_into().ok()
}

/// Compares versions of any maker, number by number.
pub fn is_at_least(version: &str, least: &str) -> bool {
    let parts =
        |text: &str| text.trim().split('.').map(|part| part.parse::<u64>().ok()).collect_vec();
    match Version::parse(version).zip(Version::parse_typed(least)) {
        Some((version, least)) => version >= least,
        None => parts(version) >= parts(least),
    }
}

/// Returns whether a typed version is one of another chip than `own`, or lacks the chip's number,
/// as `43.8002` does.
pub fn is_of_other_chip(typed: &str, own: Version) -> bool {
    /// No branch has so high a number.
    const LOWEST_BUILD: u32 = 100;
    match Version::parse_typed(typed) {
        Some(version) => version.chip != own.chip,
        None => numbers(typed).is_some_and(|[_, second]| second >= LOWEST_BUILD),
    }
}

impl Version {
    pub fn parse(text: &str) -> Option<Self> {
        let [chip, branch, build] = numbers(text)?;
        Some(Self { chip, release: Release { branch, build } })
    }

    /// Also reads Dell's spelling, in which 28.39.1002 is `28.39.10.02`.
    pub fn parse_typed(text: &str) -> Option<Self> {
        Self::parse(text).or_else(|| {
            let [chip, branch, high, low] = numbers(text)?;
            let is_in_pairs = text.trim().split('.').skip(2).all(|part| part.len() == 2);
            is_in_pairs.then(|| Self { chip, release: Release { branch, build: 100 * high + low } })
        })
    }

    /// Returns another release for the same chip.
    pub fn with(self, release: Release) -> Self {
        Self { release, ..self }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{:04}", self.chip, self.release.branch, self.release.build)
    }
}

impl TryFrom<String> for Version {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Self::parse_typed(&text).ok_or("give a whole version, such as \"28.39.1002\"")
    }
}

impl TryFrom<String> for Release {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let release = numbers(&text).map(|[branch, build]| Self { branch, build });
        release.ok_or("give a version without the chip's number, such as \"39.1002\"")
    }
}

//! Selectors: whatever a user has at hand to name an adapter or a port.

use std::str::FromStr;

use super::adapter::{Identity, PortIdentity};
use super::ids::{Guid, PciAddress, PortNumber};
use super::key::{Key, Match};
use super::pcie::PciFunction;
use super::reading::Known;

/// A name, perhaps with wildcards.
#[derive(Clone, Debug)]
pub enum Pattern {
    Exact(String),
    Glob(String),
}

impl FromStr for Pattern {
    type Err = fast_glob::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Ok(if text.contains(['*', '?', '[', '{']) {
            fast_glob::validate(text).map(|()| Self::Glob(text.to_owned()))?
        } else {
            Self::Exact(text.to_owned())
        })
    }
}

impl Pattern {
    pub fn text(&self) -> &str {
        let (Self::Exact(text) | Self::Glob(text)) = self;
        text
    }

    pub fn matches(&self, name: &str) -> bool {
        match self {
            Self::Exact(exact) => exact == name,
            // fast-glob would take a leading `!` for "all others".
            Self::Glob(glob) => !glob.starts_with('!') && fast_glob::glob_match(glob, name),
        }
    }

    /// Matches a PCI address with or without its domain, in either letter case.
    pub fn matches_address(&self, address: PciAddress) -> bool {
        let full = address.to_string();
        let short = full.split_once(':').map_or("", |(_, short)| short);
        match self {
            Self::Exact(text) => {
                PciAddress::parse(text) == Some(address) || text.eq_ignore_ascii_case(short)
            }
            Self::Glob(glob) => glob.contains(':') && (self.matches(&full) || self.matches(short)),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Selector {
    pub text: String,
    /// The key that the text stands for if nothing has that name. A device may be called `gpu`.
    pub key: Option<Key>,
    target: Target,
}

#[derive(Clone, Debug)]
enum Target {
    Guid(Guid),
    Named(Pattern, Option<PortNumber>),
}

impl FromStr for Selector {
    type Err = fast_glob::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let with_port = text.rsplit_once([':', '/']);
        let with_port = with_port.and_then(|(name, port)| Some((name, port.parse().ok()?)));
        let key = Key::parse(text);
        let target = match (Guid::parse(text), with_port) {
            _ if matches!(key, Some(Key::Address(_))) => {
                Target::Named(Pattern::Exact(text.to_owned()), None)
            }
            (Some(guid), _) => Target::Guid(guid),
            (None, Some((name, port))) => Target::Named(name.parse()?, Some(port)),
            (None, None) => Target::Named(text.parse()?, None),
        };
        let key = key.filter(|_| !matches!(target, Target::Guid(_)));
        Ok(Self { text: text.to_owned(), key, target })
    }
}

impl Selector {
    /// Selects the device that has exactly this name, whatever characters are in it.
    pub fn of_device(name: &str) -> Self {
        let target = Target::Named(Pattern::Exact(name.to_owned()), None);
        Self { text: name.to_owned(), key: None, target }
    }

    pub fn without_key(self) -> Self {
        Self { key: None, ..self }
    }

    fn exact_name(&self) -> Option<&str> {
        match &self.target {
            Target::Named(Pattern::Exact(name), _) => Some(name),
            _ => None,
        }
    }

    /// Whether the selector might match a device that is not there, whatever that device's name
    /// was.
    pub fn may_take_any(&self) -> bool {
        self.is_glob() || self.key.is_some()
    }

    pub fn is_glob(&self) -> bool {
        matches!(self.target, Target::Named(Pattern::Glob(_), _))
    }

    /// Whether the selector names this very adapter. A glob, a slot or a serial number does not.
    pub fn names(&self, name: &str, adapter: &Identity) -> bool {
        let is_named = |port| self.target_matches(name, adapter, port);
        !self.is_glob() && adapter.ports.iter().any(is_named)
            || self.key_matches(adapter).any(|found| found.port.is_some())
    }

    fn key_matches<'a>(&self, adapter: &'a Identity) -> impl Iterator<Item = &'a Match> {
        adapter.matches.iter().filter(|found| Some(&found.key) == self.key.as_ref())
    }

    pub fn matches_name(&self, name: &str) -> bool {
        matches!(&self.target, Target::Named(pattern, _) if pattern.matches(name))
    }

    pub fn matches_function(&self, function: &PciFunction) -> bool {
        self.matches_address(function.address)
    }

    pub fn matches_address(&self, address: PciAddress) -> bool {
        matches!(&self.target, Target::Named(pattern, _) if pattern.matches_address(address))
    }

    pub fn matches_port(&self, name: &str, adapter: &Identity, port: &PortIdentity) -> bool {
        self.key_matches(adapter).any(|found| found.port.is_none_or(|number| number == port.number))
            || self.target_matches(name, adapter, port)
    }

    fn target_matches(&self, name: &str, adapter: &Identity, port: &PortIdentity) -> bool {
        match &self.target {
            Target::Guid(guid) => {
                [adapter.node_guid.known(), adapter.sys_image_guid.known(), port.guid.as_ref()]
                    .contains(&Some(guid))
            }
            Target::Named(pattern, number) => {
                let on_no_port = |netdev: &&String| {
                    !adapter.ports.iter().any(|other| other.netdevs.contains(netdev))
                };
                let mut netdevs =
                    port.netdevs.iter().chain(adapter.netdevs.iter().filter(on_no_port));
                number.is_none_or(|number| number == port.number)
                    && (pattern.matches(name)
                        || adapter.pci.as_ref().is_some_and(|pci| self.matches_function(pci))
                        || netdevs.any(|netdev| pattern.matches(netdev)))
            }
        }
    }
}

/// Which adapters a command is about. With no selectors, it is about all that are not excluded.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub selectors: Vec<Selector>,
    pub excluded: Vec<Pattern>,
    /// True if the cards that no selector takes are read too, to compare the selected ports with.
    pub compares: bool,
}

impl Selection {
    pub fn excludes(&self, name: &str, address: Option<PciAddress>) -> bool {
        self.excluded.iter().any(|pattern| {
            pattern.matches(name) || address.is_some_and(|address| pattern.matches_address(address))
        })
    }

    /// The devices asked for, if every selector spells one out: no other needs to be looked at.
    pub fn exact_names(&self, existing: &[&str]) -> Option<Vec<&str>> {
        let names = self
            .selectors
            .iter()
            .map(|selector| selector.exact_name().filter(|name| existing.contains(name)));
        names.collect::<Option<Vec<_>>>().filter(|names| !names.is_empty() && !self.compares)
    }

    pub fn wants(&self, matches: impl Fn(&Selector) -> bool) -> bool {
        self.selectors.is_empty() || self.selectors.iter().any(matches)
    }

    /// Drops the ports that no selector names, with their netdevs, and returns them.
    pub fn narrow(&self, name: &str, adapter: &mut Identity) -> Vec<PortIdentity> {
        let (kept, dropped): (Vec<_>, Vec<_>) = (adapter.ports.iter().cloned())
            .partition(|port| self.wants(|selector| selector.matches_port(name, adapter, port)));
        adapter.netdevs.retain(|netdev| !dropped.iter().any(|port| port.netdevs.contains(netdev)));
        adapter.ports = kept;
        dropped
    }
}

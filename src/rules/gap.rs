//! What a verdict does not cover, and why. `report::gaps` puts it into words.

use strum::Display;

use crate::model::reading::Missing;
use crate::probe::registry::Probe;

#[derive(Clone, Debug, PartialEq)]
pub struct Gap {
    pub what: Topic,
    /// These cards or ports have the gap. The list is empty if all of them have it.
    pub whose: Vec<String>,
    pub reason: Reason,
    /// If the check is required, a verdict that finds no fault is unknown and not OK.
    pub is_required: bool,
    /// True if the gap does not matter on this host, or if the user can do nothing about it.
    pub is_minor: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Topic {
    /// Nothing that this probe reads was checked.
    Probe(Probe),
    Named(String),
}

/// A reason is displayed in the words of `check`.
#[derive(Clone, Debug, Display, PartialEq)]
pub enum Reason {
    /// A read gave no value.
    #[strum(transparent)]
    Unread(Missing),
    /// More time would close the gap. The text is the advice of a command that has `--for`.
    #[strum(transparent)]
    NeedsTime(String),
    #[strum(to_string = "pass --link")]
    SignalNotRead,
    #[strum(to_string = "needs root")]
    NeedsRoot,
    /// The user has left this out on purpose.
    #[strum(transparent)]
    LeftOut(&'static str),
    /// The hardware or its driver does not offer the value.
    #[strum(transparent)]
    NotOffered(&'static str),
    #[strum(transparent)]
    Other(String),
}

impl From<Probe> for Topic {
    fn from(probe: Probe) -> Self {
        Self::Probe(probe)
    }
}

impl<Name: Into<String>> From<Name> for Topic {
    fn from(name: Name) -> Self {
        Self::Named(name.into())
    }
}

impl Reason {
    pub fn other(why: impl ToString) -> Self {
        Self::Other(why.to_string())
    }
}

impl Gap {
    pub fn new(what: impl Into<Topic>, reason: Reason) -> Self {
        let is_minor = matches!(
            reason,
            Reason::NotOffered(_)
                | Reason::Unread(Missing::Unsupported | Missing::Blank | Missing::LinkDown)
        );
        Self { what: what.into(), whose: Vec::new(), reason, is_required: false, is_minor }
    }

    pub fn minor(self) -> Self {
        Self { is_minor: true, ..self }
    }

    pub fn matters(&self) -> bool {
        self.is_required || !self.is_minor
    }

    pub fn required(what: impl Into<Topic>, reason: Reason) -> Self {
        Self { is_required: true, ..Self::new(what, reason) }
    }

    /// Asks about each of the named cards or ports, and returns one gap for each reason.
    pub fn of_each<T>(
        what: impl Into<Topic>,
        all: &[(String, T)],
        reason_of: impl Fn(&T) -> Option<Reason>,
    ) -> Vec<Self> {
        Self::required_of_each(what, all, |owner| Some((false, reason_of(owner)?)))
    }

    /// Works as [`Self::of_each`] does, but `reason_of` also says whether the check is required.
    pub fn required_of_each<T>(
        what: impl Into<Topic>,
        all: &[(String, T)],
        reason_of: impl Fn(&T) -> Option<(bool, Reason)>,
    ) -> Vec<Self> {
        let what = what.into();
        let mut found: Vec<_> =
            all.iter().filter_map(|(name, owner)| Some((reason_of(owner)?, name))).collect();
        found.sort_by_cached_key(|((is_required, reason), _)| (*is_required, reason.to_string()));
        let gap = |alike: &[((bool, Reason), &String)]| {
            let (is_required, reason) = alike[0].0.clone();
            let whose = match alike.len() == all.len() && all.len() > 1 {
                true => Vec::new(),
                false => alike.iter().map(|&(_, name)| name.clone()).collect(),
            };
            Self { whose, is_required, ..Self::new(what.clone(), reason) }
        };
        found.chunk_by(|(a, _), (b, _)| a == b).map(gap).collect()
    }
}

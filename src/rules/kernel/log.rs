//! Findings from the kernel's messages since the last boot.

use std::cell::LazyCell;
use std::time::Duration;

use enumset::enum_set;
use itertools::Itertools;

use crate::model::finding::{FindingId as Id, Scope};
use crate::model::kernel::{Kind, Message};
use crate::model::text::count;
use crate::probe::registry::Probe;
use crate::rules::criteria::Criteria;
use crate::rules::finding::evidence::Detail;
use crate::rules::finding::list::Findings;
use crate::rules::finding::subject::Subject;
use crate::rules::finding::{Finding, Severity};
use crate::rules::gap::{Gap, Reason};
use crate::rules::node::advice::{mellanox_tool, with_command};
use crate::rules::node::link_log::logged;
use crate::rules::node::ports::real_cards;
use crate::rules::node::sight::is_pod;
use crate::rules::node::spark;
use crate::rules::rule::{Inputs, Rule};
use crate::state::State;
use crate::state::adapter::Adapter;

/// NVSentinel takes this many warnings within [`RECENT`] for a fault.
const MIN_REPEATS: usize = 3;
pub const RECENT: Duration = Duration::from_secs(3600);
const MAX_WARNING_AGE: Duration = Duration::from_secs(24 * 3600);

pub const RULE: Rule = Rule::new(enum_set!(Probe::KernelLog), judge).with_gaps(gaps);

/// A message with its place in the log.
type Entry<'a> = &'a (u64, Message);

fn judge(Inputs { state, criteria, .. }: &Inputs, findings: &mut Findings) {
    let log = &state.kernel_log;
    // Every Spark logs that its slot has too little power, and none has another slot.
    let is_spark = LazyCell::new(|| spark::is_spark(state));
    let mut troubles = log.unacknowledged(|_, kind| match kind {
        Kind::SlotPowerLow => !*is_spark,
        _ => kind.is_fatal() || kind.is_warning(),
    });
    // The driver complains when its card is switched off under it.
    if !troubles.is_empty() && spark::is_card_switched_off(state) {
        troubles
            .retain(|(_, message)| message.sender.address.is_none() || !message.kind.is_fatal());
    }
    let Some(&&(first, _)) = troubles.first() else { return };
    let kinds = troubles.iter().map(|(_, message)| message.kind).unique().collect_vec();
    let mut ends = log.unacknowledged(|_, kind| kinds.iter().any(|&trouble| kind.ends(trouble)));
    ends.retain(|(place, _)| *place > first);
    let ends = by_subject(state, ends);
    for (subject, troubles) in by_subject(state, troubles) {
        let ends =
            ends.iter().find(|(other, _)| *other == subject).map_or(&[][..], |(_, ends)| ends);
        let card = Card { state, criteria, subject, ends };
        let (fatal, warnings): (Vec<_>, Vec<_>) =
            troubles.into_iter().partition(|(_, message)| message.kind.is_fatal());
        if !card.fatal(&fatal, findings) {
            for kind in warnings.iter().map(|(_, message)| message.kind).unique() {
                let alike = warnings
                    .iter()
                    .filter(|entry @ (_, message)| message.kind == kind && !card.is_over(entry));
                card.warnings(&alike.map(|(_, message)| message).collect_vec(), findings);
            }
        }
    }
}

fn by_subject<'a>(state: &State, all: Vec<Entry<'a>>) -> Vec<(Subject, Vec<Entry<'a>>)> {
    let mut groups: Vec<(Subject, Vec<_>)> = Vec::new();
    for (_, run) in &all.into_iter().chunk_by(|(_, message)| &message.sender) {
        let run = run.collect_vec();
        for subject in subjects(state, &run[0].1) {
            match groups.iter_mut().find(|(other, _)| *other == subject) {
                Some((_, group)) => group.extend(&run),
                None => groups.push((subject, run.clone())),
            }
        }
    }
    groups
}

/// Returns the adapters that a message is about, or else the card without a device that sent it.
fn subjects(state: &State, Message { sender, .. }: &Message) -> Vec<Subject> {
    let adapters = state.adapters_of(sender);
    if !adapters.is_empty() {
        return adapters
            .into_iter()
            .filter(|adapter| adapter.is_judged())
            .map(Subject::from)
            .collect();
    }
    let mut idle = state.unregistered();
    let is_card =
        match (idle.find(|card| Some(card.function.address) == sender.address), sender.address) {
            (Some(idle), _) => !idle.is_spare(),
            // A card has at most two physical functions. The others are virtual, and log a fatal
            // error when they are removed.
            (None, Some(address)) => address.device == 0 && address.function < 2,
            (None, None) => true,
        };
    let device = sender.address.map(|address| address.to_string()).or_else(|| sender.name.clone());
    let stray = Subject::without_device(device);
    (is_card && state.shows_unmatched_message(sender)).then_some(stray).into_iter().collect()
}

struct Card<'a> {
    state: &'a State,
    criteria: &'a Criteria,
    subject: Subject,
    /// The messages that may have ended a trouble.
    ends: &'a [Entry<'a>],
}

impl Card<'_> {
    fn ends_of(&self, (place, trouble): Entry) -> impl Iterator<Item = &Message> {
        // The functions of a bond are one device, and yet each fails and recovers by itself.
        let later = self.ends.iter().filter(move |(end_place, end)| {
            end_place > place
                && end.kind.ends(trouble.kind)
                && !end.sender.is_other_function_than(&trouble.sender)
        });
        later.map(|(_, end)| end)
    }

    fn is_over(&self, trouble: Entry) -> bool {
        self.ends_of(trouble).next().is_some()
    }

    fn is_within(&self, window: Duration, message: &Message) -> bool {
        self.state.age_of(message).is_some_and(|age| age < window)
    }

    /// Returns a sentence such as "The kernel logged 5 h ago: …".
    fn describe(&self, message: &Message) -> String {
        format!("The {}", logged(self.state, message))
    }

    /// Returns whether the card works, a day or more after a trouble whose end is never logged.
    fn has_outlived(&self, trouble: &Message) -> bool {
        let answers = |adapter: &Adapter| {
            adapter.gone_since.is_none()
                && adapter.error().is_none()
                && !adapter.is_slow()
                && adapter.ports.iter().all(|port| port.link.state.is_ok())
        };
        let works = || match self.subject.adapter_in(self.state) {
            Some(adapter) => answers(adapter) && adapter.is_healthy_by_devlink(),
            // The watchdog repeats its report for as long as the processor is stuck.
            None => trouble.kind == Kind::DriverLockup && self.state.adapters().all(answers),
        };
        trouble.kind.may_pass_in_silence()
            && self.state.age_of(trouble) >= Some(MAX_WARNING_AGE)
            && works()
    }

    /// Reports the fatal messages, and returns whether the card is still down.
    fn fatal(&self, all: &[Entry], findings: &mut Findings) -> bool {
        let unended = all.iter().filter(|entry| !self.is_over(entry));
        let (outlived, open): (Vec<&Entry>, Vec<_>) =
            unended.partition(|(_, message)| self.has_outlived(message));
        // A reload of the driver is someone's repair, so it needs no warning. A recovery does.
        let recovered = all.iter().find(|entry| {
            self.ends_of(entry).any(|end| end.kind.is_recovery() && self.is_within(RECENT, end))
        });
        let (severity, (_, told), outcome, action) = match (
            open.first(),
            recovered,
            outlived.last(),
        ) {
            (Some(&&first), ..) => {
                (Severity::Critical, first, "The log shows no recovery since", self.reset(&first.1))
            }
            (None, Some(&first), _) => {
                let action = "Jobs that used it have failed. If it happens again, send `hcatop report` to the vendor.";
                (Severity::Warning, first, "It has recovered", action.to_owned())
            }
            (None, None, Some(&&last)) => {
                let action =
                    "Nothing to do. If it happens again, send `hcatop report` to the vendor.";
                (Severity::Info, last, "It works now", action.to_owned())
            }
            (None, None, None) => return false,
        };
        let message = format!("{}. {outcome}.", self.describe(told));
        let finding =
            findings.add((Id::KernelFatal, severity), self.subject.clone(), message, action);
        add_evidence(finding, told, if open.is_empty() { all.len() } else { open.len() })
            .with("recovered", open.is_empty());
        !open.is_empty()
    }

    fn reset(&self, first: &Message) -> String {
        let repair = match first.kind {
            Kind::PcieFatal => "Then reseat the card and its riser",
            Kind::DriverLockup => "Then reboot the node, and update its driver",
            _ => "Then reboot the node, or reset the card",
        };
        let adapter = self.subject.adapter_in(self.state);
        let reset = adapter.and_then(|adapter| mellanox_tool("mlxfwreset", adapter, "query"));
        let repair = with_command(repair, reset.filter(|_| first.kind != Kind::PcieFatal));
        format!("{} {repair}", self.criteria.save_the_evidence())
    }

    /// Reports warnings, which must all be of one kind.
    fn warnings(&self, all: &[&Message], findings: &mut Findings) {
        let Some(&last) = all.last() else { return };
        // A slot's low power is logged once, and stays low. So that message does not grow old.
        if last.kind != Kind::SlotPowerLow && self.state.age_of(last) >= Some(MAX_WARNING_AGE) {
            return;
        }
        // Each reset ends the jobs on the card, so even a few in a day are too many.
        let (window, period) = match last.kind {
            Kind::EngineReset => (MAX_WARNING_AGE, "a day"),
            _ => (RECENT, "an hour"),
        };
        // One report of the firmware has two lines, so the line with the syndrome is not counted.
        let counted = all.iter().copied();
        let counted = counted
            .filter(|message| {
                self.is_within(window, message) && !message.original.contains("synd 0x")
            })
            .collect_vec();
        let (last, recent) = match last.kind {
            Kind::EngineReset => most_repeated(&counted).unwrap_or((last, 0)),
            _ => (last, counted.len()),
        };
        let often = if recent > 1 {
            format!(", {} within {period}", count(recent, "time"))
        } else {
            String::new()
        };
        let in_last_hour = counted.iter().filter(|message| self.is_within(RECENT, message)).count();
        let (scope, action) = match last.kind {
            Kind::HighTemperature => (Scope::Node, "Check the fans and the airflow over the card."),
            Kind::SlotPowerLow => (
                Scope::Node,
                "Many servers log this and work. If links or modules fail, use a slot with more power.",
            ),
            Kind::CableError => {
                (Scope::Link, "Reseat the cable; then try one that the card supports.")
            }
            Kind::EngineReset => (
                Scope::Node,
                "Each reset ends the jobs on this card. Update its firmware and driver; then send `hcatop report` to the vendor.",
            ),
            _ => (Scope::Node, "If it keeps coming, send `hcatop report` to the vendor."),
        };
        let severity = Severity::warning_if(recent >= MIN_REPEATS);
        let message = format!("{}{often}.", self.describe(last));
        let finding =
            findings.add((Id::KernelWarning, severity), self.subject.clone(), message, action);
        add_evidence(finding.scoped(scope), last, all.len())
            .with("in_last_hour", in_last_hour.min(recent));
    }
}

/// Returns the last of the messages that came most often, and how often that was. One reset has
/// several lines, and the first of them tells why.
fn most_repeated<'a>(all: &[&'a Message]) -> Option<(&'a Message, usize)> {
    let repeats = |message: &&Message| {
        let alike = all.iter().copied().filter(|other| other.plain_words == message.plain_words);
        alike.zip(1..).last()
    };
    all.iter().rev().filter_map(repeats).max_by_key(|(_, times)| *times)
}

fn add_evidence<'a>(finding: &'a mut Finding, message: &Message, count: usize) -> &'a mut Finding {
    finding
        .detailed(Detail::KernelMessage(message.kind))
        .with("kind", <&str>::from(message.kind))
        .with("original", &*message.original)
        .with("time", message.time.map(|time| format!("{time:.3}")))
        .with("messages", count)
}

fn gaps(Inputs { state, .. }: &Inputs, gaps: &mut Vec<Gap>) {
    if !real_cards(state).is_empty() || is_pod(state) {
        let reason = match &state.kernel_log.access {
            None => Reason::other("it was not read"),
            Some(Err(why)) => Reason::other(why),
            Some(Ok(())) => return,
        };
        gaps.push(Gap::new(Probe::KernelLog, reason));
    }
}

//! Findings about pause. It is judged by time: a healthy busy port sends hundreds of pause frames
//! that hold it up for microseconds. docs/roce.md has the limits' sources.

use std::borrow::Cow;

use enumset::enum_set;
use itertools::iproduct;

use crate::model::cable::Direction;
use crate::model::finding::{FindingId as Id, Scope};
use crate::model::reading::Missing;
use crate::model::roce::congestion::Quantity;
use crate::model::roce::lossless::Priority;
use crate::model::text::count;
use crate::model::time::Moment;
use crate::model::units::{age, percent};
use crate::probe::registry::Probe;
use crate::rules::finding::Severity;
use crate::rules::finding::evidence::Detail;
use crate::rules::finding::list::Findings;
use crate::rules::gap::{Gap, Reason};
use crate::rules::node::netdev::Netdev;
use crate::rules::node::ports::{ethernet_netdevs, roce_netdevs};
use crate::rules::rule::{Inputs, Rule};
use crate::state::counters::NoComparison;
use crate::state::lasting::Lasting;
use crate::state::roce::periods::{Period, Periods};

const MIN_REPORTED_SHARE: f64 = 0.001;
const LIMIT_PERCENT: f64 = 5.0;
/// Pause for this share of the time is a storm: next to nothing gets through.
const STORM_SHARE: f64 = 0.8;

pub const RULE: Rule = Rule::over_time(enum_set!(Probe::Statistics), judge).with_gaps(gaps);

fn judge(Inputs { state, criteria, .. }: &Inputs, findings: &mut Findings) {
    let limit =
        criteria.expectations.as_ref().and_then(|expectations| expectations.max_paused_percent);
    let limit = limit.unwrap_or(LIMIT_PERCENT) / 100.0;
    for netdev in roce_netdevs(state) {
        let Some(periods) = netdev.periods() else { continue };
        let has_given_up = storm_events(netdev, periods, state.now, findings);
        let judged = periods.sustained(state.now, criteria.is_last_look);
        for direction in Direction::BOTH {
            if !(has_given_up && direction == Direction::Out) {
                paused(netdev, &judged, direction, limit, findings);
            }
        }
    }
}

fn slow_host_action(netdev: Netdev, period: &Period) -> String {
    let stalls = [Quantity::StalledWriteSeconds, Quantity::StalledReadSeconds];
    match stalls.iter().any(|stall| period.rise(stall.of(Direction::Out, None)) > 0) {
        true => {
            "PCIe stalled meanwhile. Check the slot, ACS, the IOMMU and the job's NUMA node with \
                 `hcatop check --gpudirect` and `hcatop topo`."
                .to_owned()
        }
        false => format!(
            "Check the card's PCIe link and the job's NUMA node with `hcatop topo`, and look for \
             {} in `dmesg`.",
            netdev.name()
        ),
    }
}

/// Reports what the adapter's own watchdog has counted, which trips within a tenth of a second.
/// Returns whether the adapter gave up pausing.
fn storm_events(netdev: Netdev, periods: &Periods, now: Moment, findings: &mut Findings) -> bool {
    let rises = |quantity: Quantity| {
        let rises = periods
            .recent(now)
            .map(move |period| (period, period.rise(quantity.of(Direction::Out, None))));
        rises.filter(|(_, rise)| *rise > 0).collect::<Vec<_>>()
    };
    let errors = rises(Quantity::StormErrors);
    let is_fault = !errors.is_empty();
    let rises = if is_fault { errors } else { rises(Quantity::StormWarnings) };
    let Some(((first, _), (last, _))) = rises.first().zip(rises.last()) else { return false };
    let events = rises.iter().fold(0, |sum: u64, (_, rise)| sum.saturating_add(*rise));
    let (what, name) = match is_fault {
        true => (
            "Pause storm from this host: the card could not receive for so long that it gave \
             up pausing",
            "storm_errors",
        ),
        false => (
            "This host came close to a pause storm: the card could not receive for a moment",
            "storm_warnings",
        ),
    };
    let message = format!("{what} ({}).", count(events, "time"));
    let kind = (Id::PauseStorm, Severity::warning_if(is_fault));
    (findings.add_of_netdev(kind, netdev, message, slow_host_action(netdev, last)))
        .detailed(Detail::Pause { direction: Direction::Out, limit: None })
        .lasts(Lasting::UntilRepair)
        .with("direction", "sent")
        .with(name, events)
        .seen(first.end, last.end);
    is_fault
}

/// Reports the period with the most pause. `limit` is a share of the time.
fn paused(
    netdev: Netdev,
    judged: &[Cow<Period>],
    direction: Direction,
    limit: f64,
    findings: &mut Findings,
) {
    let shares = iproduct!(judged, Priority::each_and_none())
        .map(|(period, priority)| (period.paused_share(direction, priority), priority, period));
    let Some((share, priority, period)) = shares.clone().max_by(|(a, ..), (b, ..)| a.total_cmp(b))
    else {
        return;
    };
    if share < MIN_REPORTED_SHARE.min(limit) || share == 0.0 {
        return;
    }
    let (is_fault, is_storm) = (share >= limit, share >= STORM_SHARE.max(limit));
    let what = priority.map_or("the link".to_owned(), |priority| format!("priority {priority}"));
    let how_long = format!("{what} for {} of {}", percent(share), age(period.span));
    let (id, scope, message, action) = match direction {
        Direction::In => (
            Id::PauseReceived,
            Scope::Network,
            match (is_storm, is_fault) {
                (true, _) => format!("Pause storm from the network: the switch paused {how_long}."),
                (_, true) => format!("The network is congested: the switch paused {how_long}."),
                _ => format!("The switch paused {how_long}: within the limit."),
            },
            "Follow the switches' PFC counters to the port that pauses first, or run \
             `hcatop check --for 10s` on the peers."
                .to_owned(),
        ),
        Direction::Out => (
            Id::PauseSent,
            Scope::Node,
            match (is_storm, is_fault) {
                (true, _) => format!("Pause storm from this host: it paused {how_long}."),
                (_, true) => format!("This host is slow to receive: it paused {how_long}."),
                _ => format!("This host paused {how_long}: within the limit."),
            },
            slow_host_action(netdev, period),
        ),
    };
    let action = if is_fault { action } else { "Some pause is normal under load.".to_owned() };
    let kind = (if is_storm { Id::PauseStorm } else { id }, Severity::warning_if(is_fault));
    let finding = findings.add_of_netdev(kind, netdev, message, action).scoped(scope);
    let mut ends =
        shares.filter(|(paused, ..)| *paused >= limit.min(share)).map(|(.., period)| period.end);
    let first = ends.next().unwrap_or(period.end);
    (finding.with("direction", if direction == Direction::In { "received" } else { "sent" }))
        .detailed(Detail::Pause { direction, limit: Some(limit) })
        .lasts(Lasting::Briefly)
        .with("priority", priority.map(Priority::number))
        .with("paused_share", (share * 1e6).round() / 1e6)
        .with("limit_share", limit)
        .with_span(period.span)
        .seen(first, ends.last().unwrap_or(first));
}

fn gaps(Inputs { state, .. }: &Inputs, gaps: &mut Vec<Gap>) {
    let mut all = ethernet_netdevs(state);
    gaps.extend(Gap::of_each("pause and discards", &all, |netdev| why_no_statistics(*netdev)));
    all.retain(|(_, netdev)| why_no_statistics(*netdev).is_none());
    gaps.extend(Gap::of_each("time paused", &all, |netdev| {
        lacks_time(netdev.periods()?).then_some(Reason::NotOffered("the driver counts only frames"))
    }));
}

pub fn why_no_statistics(netdev: Netdev) -> Option<Reason> {
    let counts_pause =
        netdev.periods().is_some_and(|periods| periods.counts(Quantity::PauseFrames));
    Some(match (netdev.statistics(), netdev.port.counters.no_comparison) {
        _ if !netdev.is_real() && !counts_pause => {
            Reason::NotOffered("a virtual function does not count them; check its host")
        }
        _ if netdev.periods().is_some_and(|periods| periods.has_rates()) => return None,
        (Ok(_), None) => Reason::NeedsTime(
            "there are no two readings to compare, a second or more apart".to_owned(),
        ),
        (Err(Missing::NoAnswer), _) | (Ok(_), Some(NoComparison::OneLook)) => {
            Reason::NeedsTime("they need two readings, 2 s apart".to_owned())
        }
        (Err(why), _) => Reason::Unread(why.clone()),
        (Ok(_), Some(why)) => Reason::other(why),
    })
}

/// Returns whether the driver counts pause frames without their time. bnxt_en counts the time for
/// PFC, and only the frames for pause of the whole link.
fn lacks_time(periods: &Periods) -> bool {
    // `gained` has only what rose during this run. What rose since the previous run is in `kept()`.
    let amounts = periods.kept().iter().map(|period| &period.amount).chain(&periods.gained);
    let risen = || amounts.clone().flat_map(|amount| amount.keys());
    let is_untimed = |way| {
        risen().any(|&statistic| statistic == Quantity::PauseFrames.of(way, None))
            && !periods.totals.contains_key(&Quantity::PausedMicroseconds.of(way, None))
            && !risen().any(|statistic| statistic.quantity == Quantity::PausedMicroseconds)
    };
    periods.counts(Quantity::PauseFrames) && !periods.counts(Quantity::PausedMicroseconds)
        || Direction::BOTH.into_iter().any(is_untimed)
}

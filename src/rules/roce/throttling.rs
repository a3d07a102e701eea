//! One rail that congestion notices (CNPs) slow down. Notices are how RoCE shares a network, so
//! they are judged only beside the other rails'. docs/roce.md has the limits.

use std::time::Duration;

use enumset::enum_set;
use itertools::Itertools;

use crate::model::cable::Direction;
use crate::model::finding::FindingId as Id;
use crate::model::roce::congestion::Quantity;
use crate::model::units::{compact, percent};
use crate::probe::registry::Probe;
use crate::rules::finding::Severity;
use crate::rules::finding::list::Findings;
use crate::rules::node::like_rails::rail_sets;
use crate::rules::node::likeness::{DevicePort, Totals};
use crate::rules::node::ports::roce_ports;
use crate::rules::rule::{Inputs, Rule};
use crate::state::State;
use crate::state::roce::periods::Period;

const LEAST_PER_SECOND: u64 = 1000;
const TIMES_THE_OTHERS: u64 = 10;
/// Of what the other rails send.
const SLOWED_TO: f64 = 0.7;
/// In a collective every rail goes at the slowest one's pace, so notices for this share of the
/// full-sized packets count as slowing too.
const MANY_NOTICES: f64 = 0.01;
const PACKET_BYTES: f64 = 4096.0;
/// Of the link's rate. Rails below it are idle, and so no measure.
const BUSY: f64 = 0.01;
/// Periods that end this close together cover the same part of a job.
const SAME_TIME: Duration = Duration::from_millis(1500);

pub const RULE: Rule = Rule::new(enum_set!(Probe::Errors), judge);

/// Per second.
#[derive(Clone, Copy)]
struct Load {
    notices: u64,
    bytes: u64,
}

impl Load {
    fn of(period: &Period) -> Self {
        let rate = |quantity: Quantity, way| period.per_second(quantity.of(way, None)) as u64;
        Self {
            notices: rate(Quantity::Notices, Direction::In),
            bytes: rate(Quantity::RdmaBytes, Direction::Out),
        }
    }
}

fn judge(Inputs { state, criteria, .. }: &Inputs, findings: &mut Findings) {
    for ports in rails(state) {
        let judged = ports
            .iter()
            .map(|it| it.1.congestion.notices.sustained(state.now, criteria.is_last_look));
        let judged = judged.collect_vec();
        for (&port, own) in ports.iter().zip(&judged) {
            let busy = BUSY * port.1.rate().map_or(0.0, |it| it.usable().bytes_per_second());
            let noticed = own.iter().filter(|it| Load::of(it).notices >= LEAST_PER_SECOND);
            let odd = noticed.filter_map(|period| {
                let others = judged.iter().filter(|it| !std::ptr::eq(*it, own));
                let others =
                    others.filter_map(|all| all.iter().rfind(|it| is_same_time(it, period)));
                let others = others.map(|it| Load::of(it)).filter(|it| it.bytes as f64 > busy);
                Some((period, measure(Load::of(period), &others.collect_vec())?))
            });
            if let Some((period, usual)) =
                odd.max_by_key(|(it, usual)| is_slowed(Load::of(it), *usual))
            {
                report(port, period, usual, findings);
            }
        }
    }
}

fn rails(state: &State) -> Vec<Vec<DevicePort<'_>>> {
    if !roce_ports(state).any(|(_, port)| port.congestion.notices.has_rates()) {
        return Vec::new();
    }
    rail_sets(state, |(_, port)| {
        port.congestion.notices.latest.as_ref().map_or(0, |it| Load::of(it).notices as usize)
    })
}

/// What a rail is set against, if that gets far fewer notices: the middle of the others. Where
/// most are throttled too, it is one that is not.
fn measure(own: Load, others: &[Load]) -> Option<Load> {
    let is_calm = |it: &Load| own.notices >= it.notices.saturating_mul(TIMES_THE_OTHERS);
    let middle = |of: fn(&Load) -> u64| {
        others.iter().chain([&own]).map(of).collect::<Totals>().usual_beside(of(&own))
    };
    let middle = Load { notices: middle(|it| it.notices)?, bytes: middle(|it| it.bytes)? };
    let faster =
        others.iter().copied().filter(|it| (own.bytes as f64) < SLOWED_TO * it.bytes as f64);
    Some(middle).filter(is_calm).or(faster.filter(is_calm).max_by_key(|it| it.bytes))
}

fn is_same_time(a: &Period, b: &Period) -> bool {
    a.end.since(b.end).max(b.end.since(a.end)) < SAME_TIME && a.span.abs_diff(b.span) < SAME_TIME
}

/// Bytes that were not counted are zero, and a rail that sends nothing gets no notices.
fn is_slowed(own: Load, usual: Load) -> bool {
    let (sent, usual) = (own.bytes as f64, usual.bytes as f64);
    let has_many = own.notices as f64 >= MANY_NOTICES * sent / PACKET_BYTES;
    sent > 0.0 && (sent < SLOWED_TO * usual || has_many && SLOWED_TO * sent < usual)
}

fn report(port: DevicePort, period: &Period, usual: Load, findings: &mut Findings) {
    let own = Load::of(period);
    let is_fault = is_slowed(own, usual);
    let figures = format!(
        "{} CNPs a second, and unhindered rails {}. It sends {} as much as they do.",
        compact(own.notices as f64),
        compact(usual.notices as f64),
        percent(own.bytes as f64 / usual.bytes as f64)
    );
    let (message, action) = match is_fault {
        true => (
            format!("The network throttles this rail: it gets {figures}"),
            "Look for a slow, down or overloaded link on this rail's \
             switches, and compare their ECN settings with the others'.",
        ),
        false => (format!("It gets {figures}"), "Nothing to do while it keeps pace."),
    };
    (findings.add((Id::RailThrottled, Severity::warning_if(is_fault)), port, message, action))
        .with("cnps_per_second", own.notices)
        .with("usual_cnps_per_second", usual.notices)
        .with("tx_bytes_per_second", own.bytes)
        .with("usual_tx_bytes_per_second", usual.bytes)
        .with("seconds", period.span.as_millis() as f64 / 1e3)
        .seen(period.end, period.end);
}

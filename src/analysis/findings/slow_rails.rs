//! A rail that runs far below the others, and what holds it back. docs/jobs.md has the limits.

use std::time::Duration;

use enumset::enum_set;
use strum::Display;

use super::finding::{Finding, Severity};
use super::list::Findings;
use super::rule::{Inputs, Rule};
use crate::analysis::lag::{Lag, lags};
use crate::analysis::likeness::DevicePort;
use crate::model::cable::Direction;
use crate::model::counter::Group;
use crate::model::finding::{FindingId as Id, Scope};
use crate::model::units::{percent, quantity, whole_age};
use crate::probe::registry::{Probe, Probes};

/// Errors and pause are read less often than traffic, and judged over several readings.
const LATELY: Duration = Duration::from_secs(20);
/// A tick's length is the adapter's own, so waiting is judged only beside the other rails'.
const TIMES_THE_OTHERS: f64 = 10.0;
const LEAST_TICKS_PER_SECOND: f64 = 10_000.0;

/// `check --for` and the monitor read the traffic. One look, or two far apart, tell no pace.
pub const RULE: Rule =
    Rule { also_uses: enum_set!(Probe::Gpus), ..Rule::new(Probes::empty(), judge) };

/// The one that explains most comes first.
#[derive(Clone, Copy, Display, PartialEq, Eq, PartialOrd, Ord)]
#[strum(serialize_all = "lowercase")]
enum Hindrance {
    Link,
    Pcie,
    Pause,
    Errors,
    Cnps,
    Congestion,
}

impl Hindrance {
    fn told_by(finding: &Finding) -> Option<Self> {
        use Id::*;
        match finding.id {
            // That rule is content while the rail keeps pace over a longer time.
            RailThrottled => Some(Self::Cnps),
            _ if !finding.severity.is_fault() => None,
            LinkNarrow | LinkSlow | BondMemberDown | PlaneDown => Some(Self::Link),
            PcieDowngraded | PcieTooNarrow | PcieErrors | AcsRedirect => Some(Self::Pcie),
            PauseStorm | PauseSent | PauseReceived => Some(Self::Pause),
            ErrorsRising | BitErrors | RetriesRising | DropsRising | LosslessDiscards
            | NoReceiveBuffer => Some(Self::Errors),
            _ => None,
        }
    }

    /// A narrow link slows a rail down, but never stops it.
    fn can_stop(self) -> bool {
        self > Self::Pcie
    }

    fn words(self) -> &'static str {
        match self {
            Self::Link => "Its link is degraded",
            Self::Pcie => "Its PCIe path has a fault",
            Self::Pause => "It is held up by pause",
            Self::Errors => "Its errors are rising",
            Self::Cnps => "It gets far more CNPs than they do",
            Self::Congestion => "It waits far longer to transmit than they do",
        }
    }
}

struct Cause {
    hindrance: Hindrance,
    finding: Option<Id>,
    scope: Scope,
    action: String,
}

fn judge(Inputs { state, .. }: &Inputs, findings: &mut Findings) {
    for lags in lags(state) {
        let idle = lags.iter().filter(|lag| lag.is_idle()).count();
        for lag in &lags {
            let cause = earlier_finding(lag, findings).or_else(|| congestion(lag));
            // Several idle rails are those that a smaller job leaves. Many slow ones, or one of
            // two, may as well carry a second job.
            let stands_out = !lag.is_idle() && lags.len() * 3 <= lag.others.len() + 1;
            if cause.is_some() || !lag.is_idle() || idle == 1 {
                report(lag, Severity::warning_if(cause.is_some() || stands_out), cause, findings);
            }
        }
    }
}

fn earlier_finding(lag: &Lag, findings: &Findings) -> Option<Cause> {
    let is_about = |finding: &Finding, (adapter, port): DevicePort| {
        finding.subjects().any(|it| {
            it.adapter == Some(adapter.id) && it.port.is_none_or(|own| own == port.number())
        })
    };
    let own = findings.all.iter().filter(|it| is_about(it, lag.port));
    let timely = own.filter(|it| it.seen.is_none_or(|seen| seen.last + LATELY >= lag.from));
    // What the others have too does not set this one apart.
    let odd = timely.filter(|own| {
        let has_it = |port| findings.all.iter().any(|it| it.id == own.id && is_about(it, port));
        !lag.others.iter().copied().all(has_it)
    });
    let causes = odd.filter_map(|it| Some((Hindrance::told_by(it)?, it)));
    let (hindrance, finding) =
        causes.filter(|(it, _)| it.can_stop() || !lag.is_idle()).min_by_key(|(it, _)| *it)?;
    let action = match finding.severity.is_fault() {
        true => finding.action.clone(),
        false => ON_THE_SWITCHES.to_owned(),
    };
    Some(Cause { hindrance, finding: Some(finding.id), scope: finding.scope, action })
}

const ON_THE_SWITCHES: &str = "Look for a slow, down or overloaded link on this rail's switches.";

/// InfiniBand's pause: the port had data, and no credit to send it.
fn congestion(lag: &Lag) -> Option<Cause> {
    let waiting =
        |(_, port): DevicePort| port.counters.like(Group::Standard, "port_xmit_wait")?.rate;
    let own = waiting(lag.port).filter(|it| *it >= LEAST_TICKS_PER_SECOND)?;
    let calm =
        lag.others.iter().filter_map(|&it| waiting(it)).filter(|it| own >= TIMES_THE_OTHERS * it);
    (calm.count() * 2 > lag.others.len()).then(|| Cause {
        hindrance: Hindrance::Congestion,
        finding: None,
        scope: Scope::Network,
        action: format!("{ON_THE_SWITCHES} `hcatop fabric` lists them."),
    })
}

fn report(lag: &Lag, severity: Severity, cause: Option<Cause>, findings: &mut Findings) {
    let [own, usual] = [lag.own, lag.usual].map(|bytes| quantity(bytes * 8.0, "b/s"));
    let (span, share) = (lag.to.since(lag.from), percent(lag.share()));
    let (verb, time) =
        (if lag.direction == Direction::In { "Received" } else { "Sent" }, whole_age(span));
    let figures = match lag.is_idle() {
        true => format!("{verb} next to nothing for {time}, and the other rails {usual} each."),
        false => {
            format!("{verb} {share} as much as the other rails for {time}: {own} against {usual}.")
        }
    };
    let (why, action) = match &cause {
        Some(cause) => (cause.hindrance.words(), &*cause.action),
        None if lag.is_idle() => (
            "No cause is in sight",
            "If the job should use it, look at NCCL_IB_HCA or UCX_NET_DEVICES.",
        ),
        None => (
            "No cause is in sight",
            "See who uses it with `hcatop procs`. If it is the same job, check that rank's GPU and \
             CPU binding with `hcatop topo`, then this rail on the job's other nodes.",
        ),
    };
    (findings.add((Id::RailSlow, severity), lag.port, format!("{figures} {why}."), action))
        .scoped(cause.as_ref().map_or(Scope::Application, |it| it.scope))
        .with("direction", lag.direction.rx_or_tx())
        .with("bytes_per_second", lag.own as u64)
        .with("usual_bytes_per_second", lag.usual as u64)
        .with("seconds", span.as_secs())
        .with("cause", cause.as_ref().map(|it| it.hindrance.to_string()))
        .with("cause_finding", cause.and_then(|it| it.finding).map(|id| id.to_string()))
        .seen(lag.from, lag.to);
}

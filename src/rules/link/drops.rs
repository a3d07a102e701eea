//! Findings about a link that has gone down. One drop is information, since a leaf's reboot must
//! not drain its nodes.

use enumset::enum_set;

use crate::model::counters::{Class, Group, Limit};
use crate::model::finding::FindingId as Id;
use crate::model::text::count;
use crate::model::time::{DAY, Moment};
use crate::model::units::whole_age;
use crate::probe::registry::Probe;
use crate::rules::criteria::{Criteria, DROPS};
use crate::rules::finding::Severity;
use crate::rules::finding::list::Findings;
use crate::rules::node::likeness::DevicePort;
use crate::rules::node::ports::{age_of_totals, judged_ports};
use crate::rules::rule::{Inputs, Rule};
use crate::state::State;
use crate::state::lasting::{JudgedRise, Lasting};
use crate::state::link::drops::LinkDrop;
use crate::state::port::Port;

/// A boot may take the link down once, when the driver takes over from the card's boot code.
const DROPS_OF_A_BOOT: u64 = 1;
/// A netdev starts without a carrier, and loses it whenever its MTU, queues or bond are set.
const CARRIER_LOSSES_OF_A_BOOT: u64 = 6;

pub const RULE: Rule = Rule::new(enum_set!(Probe::Link | Probe::Errors), judge);

fn judge(Inputs { state, criteria, .. }: &Inputs, findings: &mut Findings) {
    let limit = criteria.limit_on_drops();
    for member @ (_, port) in judged_ports(state).filter(|(adapter, _)| adapter.is_judged()) {
        let is_over = |run: &LinkDrop| limit.is_passed_by(run.count, 1, run.span());
        let worst = runs(port, state.now).filter(is_over).max_by_key(|run| (run.at, run.count));
        match worst.or_else(|| since_boot(state, port).filter(is_over)) {
            Some(run) => flapping(member, run, &limit, findings),
            None => few_drops(state, criteria, member, findings),
        }
    }
}

/// Returns the drops of a link whose times are known, oldest first.
pub fn all_known(_: &State, (_, port): DevicePort) -> Vec<LinkDrop> {
    port.flaps.all().to_vec()
}

/// Returns every run of drops that follow each other, and that ended in the last day.
fn runs(port: &Port, now: Moment) -> impl Iterator<Item = LinkDrop> {
    let all = port.flaps.all();
    let lasts = all.len() - port.flaps.within(DAY, now).len()..all.len();
    lasts
        .flat_map(move |last| (0..=last).filter_map(move |first| LinkDrop::sum(&all[first..=last])))
}

/// Returns the drops that the counters already had at the first reading, without those of the boot.
fn since_boot(state: &State, port: &Port) -> Option<LinkDrop> {
    let counters = port.counters.errors().filter(|(_, counter)| {
        counter.spec.class == Class::LinkDown && counter.old_total > 0 && !counter.is_old_total_past
    });
    let totals = counters.filter_map(|(id, counter)| {
        let of_boot =
            if id.group == Group::Standard { DROPS_OF_A_BOOT } else { CARRIER_LOSSES_OF_A_BOOT };
        let total = id.link_downs(counter.old_total);
        Some((total.checked_sub(of_boot)?, counter.rises.started()?))
    });
    // A port that is down has a finding for that, or is a spare.
    let (count, at) = totals.max().filter(|&(count, _)| count > 1 && port.link.is_up())?;
    Some(LinkDrop { count, since: at.earlier_by(age_of_totals(state, port)?), at })
}

const RESEAT: &str = "If nobody touched it or its switch, reseat or swap the cable.";

fn flapping(member: DevicePort, run: LinkDrop, limit: &Limit, findings: &mut Findings) {
    let time = if run.span().as_secs() == 0 {
        String::new()
    } else {
        format!(" in {}", whole_age(run.span()))
    };
    let message = format!("Went down {}{time}.", count(run.count, "time"));
    (findings.add((Id::LinkFlapping, Severity::Warning), member, message, RESEAT))
        .with("flaps", run.count)
        .with("seconds", run.span().as_secs())
        .with("limit_at_least", limit.at_least)
        .lasts(Lasting::UntilRepair)
        .made_by(JudgedRise::new(DROPS, run.count, 1, run.span()))
        .seen(run.since, run.at);
}

fn few_drops(
    state: &State,
    criteria: &Criteria,
    member @ (_, port): DevicePort,
    findings: &mut Findings,
) {
    let Some((drops, [first, last])) = port.flaps.recent(state.now) else { return };
    // A link that has been down ever since has a finding for that.
    if drops == 1 && !port.link.is_up() && port.flaps.falls().is_empty() {
        return;
    }
    let has_own_limit = criteria.limit_on_drops() != Limit::LINK_DOWN;
    let was_watched = port.flaps.all().iter().any(|drop| drop.since >= Moment::START);
    let is_fault = criteria.is_about_a_period && was_watched && !has_own_limit;
    let back = if port.link.is_active() { " and came back" } else { "" };
    let message = format!("Went down{back} {}.", count(drops, "time"));
    let action = if is_fault { RESEAT } else { "Nothing to do unless it happens again." };
    (findings.add((Id::LinkFlapping, Severity::warning_if(is_fault)), member, message, action))
        .with("flaps", drops)
        .seen(first, last);
}

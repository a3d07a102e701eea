//! Tests faults that the last look alone would miss or misplace: full counters, what waits behind a
//! congestion, and what came and went.

use super::on_leaf;
use super::rig::Scenario;
use super::watching::{ALWAYS, SYMBOL_ERRORS, down_to, quiet, set_manager};
use crate::demo::cluster::{adapter, cable, leaf, unplug};
use crate::fabric::rules::Survey;
use crate::model::fabric::{End, Fabric};
use crate::model::manager::ManagerState::{Master, Silent, Standby};
use crate::model::port_errors::{DISCARDS, LINK_DOWNS, NOT_RELAYED, WAIT};
use crate::model::walk::{Attention, Goal};
use crate::rules::verdict::Status;
use crate::rules::{Criteria, FindingId};

const AT_NODE12: &str = "congestion: Congestion starts at the link from leaf02 port 12";

fn narrow() -> Scenario {
    let mut scenario = quiet();
    scenario.fabric.nodes.values_mut().for_each(|node| node.has_wide_counters = false);
    scenario
}

/// The counter has filled before the walk begins.
fn full(scenario: Scenario, end: End, counter: usize) -> Scenario {
    scenario.rise(end, counter, 1e10, [-1.0, 0.0])
}

#[test]
fn a_full_counter_that_could_hide_a_fault_keeps_a_period_from_being_ok() {
    let (port, card) = (on_leaf(2, 3), adapter(3, 2));
    let status = |scenario: Scenario| scenario.period(3).survey().verdict.status();
    let verdict = full(narrow(), port, DISCARDS).period(3).survey().verdict;
    assert_eq!(verdict.status(), Status::Unknown);
    assert_eq!(verdict.gaps[0].whose, ["leaf03 port 3 (1/2/1)"]);
    assert_eq!(status(full(narrow(), card, DISCARDS)), Status::Unknown);
    assert_eq!(status(full(full(narrow(), port, LINK_DOWNS), card, LINK_DOWNS)), Status::Unknown);
    let gaps = full(narrow(), port, SYMBOL_ERRORS).period(3).survey().verdict.gaps;
    assert!(gaps[0].is_required && gaps[0].what == "symbol_error".into(), "{gaps:?}");

    assert_eq!(full(narrow(), port, DISCARDS).once().survey().verdict.status(), Status::Ok);
    assert_eq!(status(full(quiet(), port, DISCARDS)), Status::Ok);
    let counters = [WAIT, NOT_RELAYED, LINK_DOWNS].into_iter();
    assert_eq!(
        status(counters.fold(narrow(), |old, counter| full(old, port, counter))),
        Status::Ok
    );
}

#[test]
fn congestion_stays_when_it_fills_the_counter_of_waiting() {
    // 32 bits of ticks hold 275 Gb, so these counters fill quickly. The links begin to wait once each
    // has been read.
    let waiting = |ticks: f64, gbps: f64| {
        let ends = down_to(1).into_iter().chain([on_leaf(1, 12)]);
        ends.fold(narrow(), |scenario, end| {
            let scenario = scenario.load([end], gbps, 0.0);
            scenario.rise(end, WAIT, ticks, [4.0, 1e6])
        })
    };
    let root = format!("warning {AT_NODE12}");
    let watched = waiting(3e9, 50.0).run(Goal::Watch, Attention::default(), 40.0);
    for outcome in [waiting(3e9, 50.0).period(30), watched] {
        let fabric = &outcome.walked.fabric;
        assert!(fabric.nodes[&leaf(1)].is_stuck(fabric.port(on_leaf(1, 12)).unwrap(), WAIT));
        outcome.finds([&root]);
        assert!(outcome.findings()[0].contains("at least"));
    }
    // A little waiting fills the counter too, and a link that sends at its full rate does not wait.
    waiting(2e8, 50.0).period(40).finds([]);
    waiting(3e9, 398.0).period(30).finds([]);
}

#[test]
fn discards_behind_a_hung_card_are_part_of_its_congestion() {
    let hung = || {
        let scenario = quiet().load([on_leaf(1, 12)], 0.0, 395.0).load(down_to(1), 5.0, 350.0);
        let ends = down_to(1).into_iter().chain([on_leaf(1, 12)]);
        ends.fold(scenario, |scenario, end| scenario.rise(end, DISCARDS, 500.0, ALWAYS))
    };
    let (root, outcome) = (format!("warning {AT_NODE12}"), hung().period(5));
    outcome.finds([&root]);
    assert!(outcome.findings()[0].ends_with("packets, at 5 ports."), "{:?}", outcome.findings());
    let criteria = Criteria { ignored: [FindingId::Congestion].into(), ..Criteria::default() };
    assert_eq!(Survey::of(&outcome.walked, &criteria).verdict.status(), Status::Warning);

    let discarding = |scenario: Scenario| scenario.rise(on_leaf(2, 3), DISCARDS, 500.0, ALWAYS);
    let own = "warning drops-rising: leaf03 port 3";
    discarding(hung()).period(5).finds([&root, own]);
    discarding(quiet().load([on_leaf(2, 3)], 0.0, 395.0)).period(5).finds([own, "info congestion"]);
}

#[test]
fn a_slow_link_that_is_mostly_idle_is_not_blamed_for_what_waits_behind_a_full_one() {
    let beside_full_link = |lost| {
        let scenario = quiet().load([on_leaf(1, 12)], 392.0, 0.0).load(down_to(1), 50.0, 200.0);
        scenario.load([on_leaf(1, 2)], 50.0, lost).period(5)
    };
    let slow = "congestion: Congestion starts at the link from leaf02 port 2 ";
    beside_full_link(50.0).finds([&format!("warning {AT_NODE12}"), &format!("info {slow}")]);
    beside_full_link(340.0).finds([&format!("warning {slow}")]);
}

#[test]
fn a_time_without_a_manager_fails_a_period_and_a_handover_does_not() {
    let away = |state, until| {
        let alone = quiet().at(0.0, set_manager(1, None));
        alone.at(5.0, set_manager(0, state)).at(until, set_manager(0, Some(Master))).period(30)
    };
    let outage = "warning manager-lost: No subnet manager ran for about 1";
    away(None, 19.0).finds([outage]);
    away(Some(Silent), 21.0).finds([outage]);
    away(Some(Silent), 10.0).finds([]);
    quiet()
        .at(5.0, set_manager(0, Some(Standby)))
        .at(8.0, set_manager(1, Some(Master)))
        .period(12)
        .finds(["info manager-changed: leaf02 took over as master subnet manager from leaf01."]);
}

#[test]
fn a_card_that_came_back_on_another_port_fails_a_period_and_a_new_one_does_not() {
    let plug = |fabric: &mut Fabric| cable(fabric, [adapter(3, 2), on_leaf(2, 20)], 4);
    let pulled = |second| quiet().at(second, |fabric| unplug(fabric, adapter(3, 2)));
    let moved = "warning link-flapping: node03 mlx5_2 lost its link to leaf03 port 3 (1/2/1), and came back on leaf03 port 20";
    pulled(4.0).at(9.0, plug).period(12).finds([moved]);
    quiet().at(4.0, plug).period(12).finds([moved]);
    pulled(0.0).at(4.0, plug).period(12).finds([]);
}

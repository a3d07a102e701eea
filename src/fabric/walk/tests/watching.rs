//! Tests what a whole walk concludes over time: counters, congestion, managers and silence.

use itertools::Itertools;

use super::on_leaf;
use super::rig::Scenario;
use crate::demo::cluster::{adapter, cable, healthy, leaf, spine, unplug};
use crate::host::mad::Attribute;
use crate::model::fabric::{End, Fabric, Lanes};
use crate::model::ids::Guid;
use crate::model::link_load::{LinkLoad, gbps};
use crate::model::manager::{Manager, ManagerState};
use crate::model::port_errors::{DISCARDS, NOT_RELAYED};
use crate::model::rate::{Speed, Width};
use crate::model::switch_chip::QUANTUM_3;
use crate::model::walk::{Attention, Destination, Goal, Walk};
use crate::rules::verdict::Status;

pub const ALWAYS: [f64; 2] = [0.0, 1e6];
pub const SYMBOL_ERRORS: usize = 0;
const WRONG_PARTITION: usize = 8;

pub fn quiet() -> Scenario {
    Scenario::of(healthy())
}

/// Every link carries all that it can, and waits a little.
fn busy() -> Scenario {
    quiet().load(healthy().cables().flatten().collect_vec(), 392.0, 4.0)
}

/// Returns the ports of the four spines that lead first to a leaf.
pub fn down_to(rail: u8) -> [End; 4] {
    [0, 1, 2, 3].map(|index| End { node: spine(index), port: 1 + 4 * rail })
}

fn hide_counters(guid: Guid, is_hidden: bool) -> impl FnOnce(&mut Fabric) + Send {
    move |fabric| fabric.nodes.get_mut(&guid).unwrap().hides_counters = is_hidden
}

pub fn set_manager(rail: u8, state: Option<ManagerState>) -> impl FnOnce(&mut Fabric) + Send {
    move |fabric| {
        let port = fabric.port_mut(on_leaf(rail, 0)).unwrap();
        port.status.has_manager = state.is_some();
        port.manager = state.map(|state| Manager { state, priority: Some(8) });
    }
}

#[test]
fn a_busy_fabric_that_loses_nothing_is_healthy() {
    // A few discards among so many packets are no fault, and nor are those of multicast.
    let scenario = busy().rise(on_leaf(2, 3), DISCARDS, 30.0, ALWAYS);
    let outcome = scenario.rise(on_leaf(2, 4), NOT_RELAYED, 1e5, ALWAYS).period(30);
    outcome.finds([]);
    assert_eq!(outcome.survey().verdict.gaps, []);
    for end in [on_leaf(2, 3), adapter(3, 2)] {
        let sent = gbps(LinkLoad::at(&outcome.walked.fabric, end).sent_bytes.unwrap());
        assert!((sent - 392.0).abs() < 4.0, "{sent}");
    }
}

#[test]
fn discards_are_a_fault_in_wide_and_in_narrow_counters() {
    for is_wide in [true, false] {
        let mut scenario = quiet().rise(on_leaf(2, 3), DISCARDS, 4000.0, ALWAYS);
        scenario.fabric.nodes.get_mut(&leaf(2)).unwrap().has_wide_counters = is_wide;
        scenario.period(30).finds(["warning drops-rising: leaf03 port 3 (1/2/1) discards packets"]);
    }
    let outcome = busy().rise(on_leaf(2, 3), DISCARDS, 4000.0, ALWAYS).period(5);
    outcome.finds(["warning drops-rising"]);
    let rate = LinkLoad::at(&outcome.walked.fabric, on_leaf(2, 3)).discards.unwrap();
    assert!((rate - 4000.0).abs() < 2.0, "{rate}");
}

#[test]
fn wrong_keys_are_a_fault_once_there_are_many() {
    let with = |before: u16, after: u16| {
        let set = |count| {
            move |fabric: &mut Fabric| {
                fabric.port_mut(adapter(3, 2)).unwrap().status.key_violations = Some([0, count, 0])
            }
        };
        quiet().at(0.0, set(before)).at(4.0, set(after)).period(5)
    };
    with(5000, 5000).finds([]);
    with(5000, 5003).finds(["info key-violations"]);
    with(0, 400).finds([
        "warning key-violations: node03 mlx5_2 refuses packets that have a wrong key: P_Key +400.",
    ]);
    let refused = quiet().rise(on_leaf(2, 3), WRONG_PARTITION, 500.0, ALWAYS).period(5);
    refused.finds(["warning drops-rising"]);
    assert!(refused.survey().verdict.findings.all[0].action.contains("P_Key"));
}

#[test]
fn congestion_is_told_once_where_it_starts() {
    let behind = |scenario: Scenario| {
        scenario.load(down_to(1), 60.0, 200.0).load([on_leaf(0, 33), on_leaf(5, 37)], 20.0, 90.0)
    };
    let root = "warning congestion: Congestion starts at the link from leaf02 port 12 (1/6/2) to node12 mlx5_1";
    behind(busy().load([on_leaf(1, 12)], 100.0, 290.0)).period(10).finds([&format!(
        "{root}: the card takes its data too slowly, and 6 links behind it wait."
    )]);
    behind(quiet().load([on_leaf(1, 12)], 395.0, 0.0))
        .period(10)
        .finds([&format!("{root}: the link is full, and 6 links behind it wait.")]);
    // No link out of the leaf is full on average, and its uplink is not where the data goes.
    behind(quiet().load([on_leaf(1, 48)], 395.0, 0.0))
        .period(10)
        .finds(["warning congestion: Congestion starts at the link from spine0"]);
    quiet().load([on_leaf(1, 12)], 100.0, 290.0).period(5).finds(["info congestion"]);
}

#[test]
fn a_switch_that_was_silent_for_four_seconds_hides_no_errors() {
    let with_errors = || quiet().rise(on_leaf(3, 5), SYMBOL_ERRORS, 50.0, [8.0, 1e6]);
    let rising = "warning errors-rising: leaf04 port 5";
    with_errors()
        .at(3.0, hide_counters(leaf(3), true))
        .at(7.0, hide_counters(leaf(3), false))
        .run(Goal::Watch, Attention::default(), 25.0)
        .finds([rising]);
    let set_alive = |is_alive| {
        move |fabric: &mut Fabric| fabric.nodes.get_mut(&leaf(3)).unwrap().is_reached = is_alive
    };
    let dead_for_a_while = || with_errors().at(3.0, set_alive(false)).at(7.0, set_alive(true));
    dead_for_a_while().run(Goal::Watch, Attention::default(), 30.0).finds([rising]);
    dead_for_a_while().period(20).finds([rising]);
}

#[test]
fn counters_that_stay_away_are_not_clean_and_are_asked_for_ever_more_rarely() {
    let outcome = quiet().at(3.0, hide_counters(leaf(3), true)).period(120);
    assert_eq!(outcome.survey().verdict.status(), Status::Unknown);
    assert_eq!(outcome.walked.fabric.port(on_leaf(3, 5)).unwrap().errors, None);
    let asked = outcome.sent.iter().filter(|(at, query)| *at > 3.0 && query.lid() == Some(4));
    let tries = asked.map(|(at, _)| *at).dedup_by(|a, b| b - a < 2.5).count();
    assert!((4..=8).contains(&tries), "{tries}");
    assert_eq!(
        quiet().at(0.0, hide_counters(leaf(3), true)).once().survey().verdict.status(),
        Status::Unknown
    );
    // A host in its BIOS has a link, and gives no counters.
    assert_eq!(
        quiet()
            .at(0.0, hide_counters(adapter(3, 2).node, true))
            .period(5)
            .survey()
            .verdict
            .status(),
        Status::Ok
    );
}

#[test]
fn a_fabric_needs_one_master() {
    use ManagerState::*;
    let managers = quiet().once().walked.fabric.managers();
    let told = managers.iter().map(|(end, manager)| (end.node, manager.state, manager.priority));
    assert_eq!(told.collect_vec(), [(leaf(0), Master, Some(15)), (leaf(1), Standby, Some(8))]);
    quiet()
        .at(0.0, set_manager(1, Some(Master)))
        .once()
        .finds(["critical managers-clash: 2 subnet managers"]);
    let alone = || quiet().at(0.0, set_manager(1, None));
    alone().period(5).finds([]);
    let died =
        "critical no-subnet-manager: The subnet manager on leaf01 has died, and none stands by.";
    alone().at(0.0, set_manager(0, None)).once().finds([died]);
    alone().at(4.0, set_manager(0, None)).period(5).finds([died]);
    alone().at(4.0, set_manager(0, Some(Silent))).period(5).finds([died]);
    quiet().at(4.0, set_manager(0, None)).period(5).finds([
        "warning no-subnet-manager: The subnet manager on leaf01 has died, and leaf02 has not",
    ]);
}

#[test]
fn a_failover_is_in_the_timeline() {
    let outcome = quiet()
        .at(4.0, set_manager(0, None))
        .at(8.0, set_manager(1, Some(ManagerState::Master)))
        .period(10);
    let events = outcome.events.iter().map(|(_, event)| event).collect_vec();
    assert_eq!(
        events,
        [
            "leaf01: its subnet manager is gone",
            "leaf02: failover: took over as master subnet manager from leaf01"
        ]
    );
    outcome.finds([
        "warning manager-lost: The subnet manager on leaf01 has died. The master is leaf02.",
        "info manager-changed: leaf02 took over as master subnet manager from leaf01.",
    ]);
}

#[test]
fn a_guid_or_a_lid_that_two_nodes_have_is_a_fault() {
    let claim = |node: Guid, guid| {
        move |fabric: &mut Fabric| fabric.nodes.get_mut(&node).unwrap().ports[0].guid = Some(guid)
    };
    quiet()
        .at(0.0, claim(adapter(4, 2).node, adapter(3, 2).node))
        .once()
        .finds(["critical duplicate-guid: What is beyond leaf03 port 4"]);
    let twins = quiet().at(0.0, claim(leaf(5), leaf(4))).once().findings();
    assert!(twins[0].starts_with("critical duplicate-guid: What is beyond spine01"), "{twins:#?}");
    assert!(twins[0].contains("has the same GUID as the switch leaf05, 0x"), "{twins:#?}");
    let same_lid = |fabric: &mut Fabric| fabric.port_mut(adapter(4, 2)).unwrap().status.lid = 126;
    quiet()
        .at(0.0, same_lid)
        .once()
        .finds(["critical duplicate-lid: node03 mlx5_2, node04 mlx5_2 have the same LID, 126."]);
    // A card that is moved answers in two places, but not at once.
    let moved = |fabric: &mut Fabric| cable(fabric, [adapter(3, 2), on_leaf(2, 20)], 4);
    quiet().at(3.0, moved).run(Goal::Watch, Attention::default(), 15.0).finds([]);
}

#[test]
fn links_of_one_lane_are_planes_only_on_an_xdr_switch() {
    let with_one_lane = |is_xdr: bool| {
        let mut fabric = healthy();
        for node in fabric.nodes.values_mut() {
            node.device_id = if is_xdr && node.is_switch() { QUANTUM_3 } else { node.device_id };
            let lanes = Lanes { width: Width(1), speed: Speed::Ndr };
            node.ports.iter_mut().for_each(|port| port.status.lanes = Some(lanes.clone()));
        }
        Scenario::of(fabric).once()
    };
    with_one_lane(true).finds([]);
    with_one_lane(false).finds(["warning link-narrow: 256 links"]);
}

#[test]
fn a_card_of_two_lanes_is_at_fault_only_among_whole_cards_in_its_place() {
    let halve = |is_storage: bool| {
        move |fabric: &mut Fabric| {
            cable(fabric, [adapter(3, 2), on_leaf(2, 3)], 2);
            for rail in (0..8).filter(|_| is_storage) {
                fabric.nodes.get_mut(&adapter(3, rail).node).unwrap().description =
                    format!("store1 mlx5_{rail}");
            }
        }
    };
    quiet()
        .at(0.0, halve(false))
        .once()
        .finds(["warning link-narrow: The link from node03 mlx5_2"]);
    quiet().at(0.0, halve(true)).once().finds(["info link-narrow"]);
}

#[test]
fn queries_go_to_what_is_shown_and_are_gets_within_the_rate() {
    let readings = |attention| {
        let sent = busy().run(Goal::Watch, attention, 30.0).sent;
        // Method 1 is Get.
        assert!(sent.iter().all(|(_, query)| query.encode()[3] == 1));
        assert!(
            sent.windows(Walk::USUAL_PER_SECOND as usize + 1)
                .all(|run| run[run.len() - 1].0 - run[0].0 > 0.999)
        );
        [3, 4].map(|lid| {
            let of_port = sent.iter().filter(|(_, query)| {
                query.attribute == Attribute::ExtendedCounters { lid, port: 1 }
            });
            of_port.filter(|(at, _)| *at >= 10.0).count()
        })
    };
    let [usual, _] = readings(Attention::default());
    let [on_top, _] = readings(Attention { is_on_traffic: true, open: None });
    let [open, other] = readings(Attention { is_on_traffic: false, open: Some(on_leaf(2, 0)) });
    assert!(
        usual < 10 && on_top >= 17 && open >= 20 && other < 10,
        "{usual} {on_top} {open} {other}"
    );
}

#[test]
fn a_path_may_join_two_other_hosts() {
    let [from, to] = ["node03 mlx5_2", "node12"].map(|name| Destination::Name(name.to_owned()));
    let goal = Goal::Path { from: Some(from), to };
    let path = quiet().run(goal, Attention::default(), f64::MAX).walked.status.path.unwrap();
    assert_eq!(
        [Some(path.from), path.there.end, path.back.end],
        [(3, 2), (12, 2), (3, 2)].map(|(host, rail)| Some(adapter(host, rail)))
    );
    assert_eq!(path.there.hops.iter().map(|hop| hop.switch).collect_vec(), [leaf(2)]);
}

#[test]
fn a_cable_that_was_read_only_once_is_listed_as_not_checked() {
    let with_late_host = |second| {
        let mut scenario =
            quiet().at(second, |fabric| cable(fabric, [adapter(3, 2), on_leaf(2, 3)], 4));
        unplug(&mut scenario.fabric, adapter(3, 2));
        let gaps = scenario.period(1).survey().verdict.gaps;
        gaps.into_iter().map(|gap| gap.what).collect_vec()
    };
    assert_eq!(with_late_host(0.0), []);
    assert_eq!(with_late_host(3.0), ["new errors on 1 cable".into()]);
}

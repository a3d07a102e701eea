//! Tests the walk on a simulated fabric that changes under it. The integration tests compare it
//! with the real tools.

mod periods;
pub mod rig;
mod watching;

use std::sync::{Arc, Mutex};
use std::time::Instant;

use super::channel::{Channel, MAX_IN_FLIGHT};
use super::walker::Walker;
use crate::demo::cluster::{OWN_HOST, adapter, cable, healthy, leaf, spine, unplug};
use crate::demo::wire::{Changing, Simulator};
use crate::fabric::rules::Survey;
use crate::host::mad::{Attribute, Query};
use crate::host::wire::Wire;
use crate::model::fabric::{End, Fabric, Stage};
use crate::model::port_errors::PortErrors;
use crate::model::port_traffic::PortTraffic;
use crate::rules::Criteria;
use crate::state::walked::Walked;

#[derive(Default)]
struct Shared {
    changed: Option<Fabric>,
    sent: Vec<Query>,
    in_flight: usize,
    unanswered: usize,
}

struct Mirror(Arc<Mutex<Shared>>, Fabric);

impl Changing for Mirror {
    fn now(&mut self) -> &Fabric {
        if let Some(changed) = self.0.lock().unwrap().changed.take() {
            self.1 = changed;
        }
        &self.1
    }

    fn counters(&mut self, _: End) -> (PortErrors, PortTraffic) {
        Default::default()
    }
}

/// On this wire the time stands still.
struct Tap(Arc<Mutex<Shared>>, Simulator<Mirror>, Instant);

impl Wire for Tap {
    fn send(&mut self, query: &Query) -> std::io::Result<()> {
        self.1.send(query)?;
        let mut shared = self.0.lock().unwrap();
        shared.in_flight += 1;
        // Method 1 is Get.
        assert!(shared.in_flight <= MAX_IN_FLIGHT && query.encode()[3] == 1);
        shared.sent.push(query.clone());
        Ok(())
    }

    fn now(&self) -> Instant {
        self.2
    }

    fn receive(&mut self) -> std::io::Result<Option<Vec<u8>>> {
        let (packet, mut shared) = (self.1.receive()?, self.0.lock().unwrap());
        shared.in_flight -= 1;
        shared.unanswered += usize::from(packet.as_ref().is_some_and(|packet| packet[3] == 1));
        Ok(packet)
    }
}

struct Rig {
    truth: Fabric,
    shared: Arc<Mutex<Shared>>,
    walker: Walker,
}

impl Rig {
    fn of(truth: Fabric) -> Self {
        let shared = Arc::new(Mutex::new(Shared::default()));
        let simulator =
            Simulator::new(Mirror(Arc::clone(&shared), truth.clone()), adapter(OWN_HOST, 0));
        let walker = Walker::start(Channel::new(
            Box::new(Tap(Arc::clone(&shared), simulator, Instant::now())),
            0,
        ));
        let mut rig = Self { truth, shared, walker: walker.unwrap() };
        rig.round(|_| {});
        rig
    }

    /// Returns what was sent, and how much of it got no answer.
    fn round(&mut self, change: impl FnOnce(&mut Fabric)) -> (Vec<Query>, usize) {
        change(&mut self.truth);
        *self.shared.lock().unwrap() =
            Shared { changed: Some(self.truth.clone()), ..Shared::default() };
        while self.walker.step().unwrap() {}
        self.walker.map.find_routes();
        let shared = std::mem::take(&mut *self.shared.lock().unwrap());
        (shared.sent, shared.unanswered)
    }

    fn is_right(&self) -> bool {
        self.walker.map.fabric.cables().eq(self.truth.cables())
    }

    fn findings(&self) -> Vec<String> {
        let walked = Walked::of_file(self.walker.map.fabric.clone(), String::new());
        let survey = Survey::of(&walked, &Criteria::default());
        survey.verdict.faults().map(|fault| format!("{}: {}", fault.id, fault.message)).collect()
    }
}

fn on_leaf(rail: u8, port: u8) -> End {
    End { node: leaf(rail), port }
}

#[test]
fn a_quiet_fabric_is_asked_for_little_but_its_ports_states() {
    let mut rig = Rig::of(healthy());
    assert!(rig.is_right() && rig.findings().is_empty());
    let (sent, _) = rig.round(|_| {});
    let far_ends = sent.iter().filter(|query| query.attribute == Attribute::NodeInfo).count();
    // The walk asks once for each of the 12 switches, and about an eighth of the 256 cables.
    assert!(far_ends < 12 + 256 / 6, "{far_ends}");
}

#[test]
fn a_moved_cable_is_followed_in_one_round() {
    let mut rig = Rig::of(healthy());
    rig.round(|fabric| unplug(fabric, adapter(2, 4)));
    assert_eq!(
        rig.findings()[0],
        "port-down: leaf05 port 2 (1/1/2) has lost its link to node02 mlx5_4."
    );
    rig.round(|fabric| cable(fabric, [adapter(2, 4), on_leaf(4, 20)], 4));
    assert!(rig.is_right() && rig.findings().is_empty(), "{:?}", rig.findings());
    // This cable is on the route to every other leaf.
    rig.round(|fabric| cable(fabric, [on_leaf(0, 33), End { node: spine(3), port: 60 }], 4));
    assert!(rig.is_right());
}

#[test]
fn cables_that_are_swapped_unseen_are_found_at_once_without_a_manager_and_else_in_turn() {
    for (stage, rounds) in [(Stage::Init, 1), (Stage::Active, 8)] {
        let mut fabric = healthy();
        fabric
            .nodes
            .values_mut()
            .flat_map(|node| &mut node.ports)
            .for_each(|port| port.status.stage = stage);
        let mut rig = Rig::of(fabric);
        cable(&mut rig.truth, [adapter(2, 4), on_leaf(5, 2)], 4);
        cable(&mut rig.truth, [adapter(2, 5), on_leaf(4, 2)], 4);
        (0..rounds).for_each(|_| drop(rig.round(|_| {})));
        assert!(rig.is_right(), "{stage}");
        assert!(
            matches!(&rig.findings()[..], [finding] if finding.starts_with("rail-crossed: node02"))
        );
    }
}

#[test]
fn a_switch_that_dies_hides_only_its_own_and_is_not_asked_in_every_round() {
    let mut rig = Rig::of(healthy());
    let kill =
        |guid| move |fabric: &mut Fabric| fabric.nodes.get_mut(&guid).unwrap().is_reached = false;
    let (_, unanswered) = rig.round(kill(leaf(3)));
    assert_eq!(
        rig.findings(),
        ["node-silent: leaf04 has stopped answering, and hides 16 adapters."]
    );
    assert!(unanswered <= 12, "{unanswered}");
    rig.round(kill(spine(0)));
    assert_eq!(rig.walker.map.fabric.reached().count(), 12 + 128 - 2 - 16);
    assert_eq!(rig.findings().len(), 2, "{:?}", rig.findings());
    assert_eq!((0..9).map(|_| rig.round(|_| {}).1).sum::<usize>(), 0);

    // A restart takes its links down.
    rig.round(|fabric| (1..=64).for_each(|port| unplug(fabric, on_leaf(3, port))));
    rig.round(|fabric| (1..=64).for_each(|port| unplug(fabric, End { node: spine(0), port })));
    rig.round(|fabric| *fabric = healthy());
    assert!(rig.is_right() && rig.findings().is_empty(), "{:?}", rig.findings());
}

#[test]
fn a_switch_that_was_dead_from_the_start_blames_no_host() {
    let mut fabric = healthy();
    fabric.nodes.get_mut(&leaf(3)).unwrap().is_reached = false;
    let rig = Rig::of(fabric);
    assert!(
        matches!(&rig.findings()[..], [finding] if finding.starts_with("node-silent: What is beyond spine01"))
    );
}

#[test]
fn a_host_that_goes_off_or_a_cable_that_is_pulled_is_one_fault() {
    let changes: [fn(&mut Fabric); 3] = [
        |fabric| (0..8).for_each(|rail| unplug(fabric, adapter(3, rail))),
        |fabric| unplug(fabric, adapter(3, 2)),
        |fabric| unplug(fabric, on_leaf(2, 35)),
    ];
    for change in changes {
        let mut rig = Rig::of(healthy());
        rig.round(change);
        let findings = rig.findings();
        assert!(findings.len() == 1 && findings[0].starts_with("port-down"), "{findings:?}");
    }
}

#[test]
fn a_link_that_came_back_fails_a_period_in_its_old_place_and_in_a_new_one() {
    for port in [3, 20] {
        let mut rig = Rig::of(healthy());
        rig.round(|fabric| unplug(fabric, adapter(3, 2)));
        rig.round(|fabric| cable(fabric, [adapter(3, 2), on_leaf(2, port)], 4));
        assert_eq!(rig.findings(), [""; 0]);
        let mut walked = Walked::of_file(rig.walker.map.fabric.clone(), String::new());
        walked.period = Some(std::time::Duration::from_secs(7200));
        assert_eq!(Survey::of(&walked, &Criteria::default()).verdict.faults().count(), 1);
    }
}

//! Tests the findings that depend on what happened before. Those of a single look are tested on the
//! binary.

use strum::VariantNames;

use super::*;
use crate::formats::{expectations, firmware_data};
use crate::model::adapter::Vpd;
use crate::model::cable::{Abilities, Modes, Neighbor, RemotePort};
use crate::model::counters::{CounterId, Group, Sample};
use crate::model::link::Link;
use crate::model::rate::{Speed, Width};
use crate::model::reading::Missing;
use crate::probe::registry::{AdapterValue, PortValue};
use crate::probe::update::{AdapterNews, PortNews};
use crate::state::tests::{NDR, Rig};

fn faults(rig: &Rig) -> Vec<String> {
    let findings = Findings::of(&rig.state, &Criteria::default()).all.into_iter();
    let faults = findings.filter(|finding| finding.severity.is_fault());
    faults
        .map(|fault| format!("{} {}: {}", fault.subject.label(), fault.id, fault.message))
        .collect()
}

#[test]
fn a_port_is_compared_with_its_own_best_until_that_is_acknowledged() {
    let mut rig = Rig::new(1);
    rig.link(0, 4, 5, "200 Gb/sec (4X HDR)");
    assert_eq!(faults(&rig), ["hca_0:1 link-slow: Runs HDR; it earlier ran NDR."]);
    rig.state.acknowledge();
    assert_eq!(faults(&rig), [""; 0]);
}

#[test]
fn a_lone_port_that_was_up_is_missed() {
    let mut rig = Rig::new(2);
    rig.identify(1, |identity| identity.board_id = Ok("OTHER".into()));
    rig.link(1, 1, 2, "");
    let faults = faults(&rig);
    assert!(
        matches!(&faults[..], [fault] if fault.starts_with("hca_1:1 port-down") && fault.ends_with("up before."))
    );
}

#[test]
fn init_is_a_fault_only_once_the_port_is_stuck_in_it() {
    let mut rig = Rig::new(2);
    rig.link(0, 1, 2, "");
    rig.wait(400.0);
    rig.link(0, 2, 5, NDR);
    assert_eq!(faults(&rig), [""; 0]);
    rig.wait(15.0);
    assert!(faults(&rig)[0].starts_with("hca_0:1 no-subnet-manager"));
}

#[test]
fn a_return_to_polling_blames_the_cable() {
    let mut rig = Rig::new(2);
    for phys_state in [2, 4, 2] {
        rig.link(0, 1, phys_state, "");
    }
    assert!(faults(&rig)[0].starts_with("hca_0:1 port-training: Training failed"));
}

#[test]
fn a_link_that_is_caught_on_its_way_down_has_not_failed_to_train() {
    let mut rig = Rig::new(2);
    rig.link(0, 1, 5, "");
    rig.link(0, 1, 2, "");
    assert!(faults(&rig)[0].starts_with("hca_0:1 port-down"));
}

#[test]
fn errors_that_rose_are_a_fault_until_they_are_acknowledged() {
    let mut rig = Rig::new(1);
    rig.count(0, "symbol_error", Ok(100));
    assert_eq!(faults(&rig), [""; 0]);
    rig.wait(180.0);
    rig.count(0, "symbol_error", Ok(312));
    assert_eq!(faults(&rig), ["hca_0:1 errors-rising: Signal errors: symbol_error +212 in 3 min."]);
    rig.wait(3600.0);
    assert_eq!(faults(&rig).len(), 1);
    rig.state.acknowledge();
    assert_eq!(faults(&rig), [""; 0]);
}

/// Returns whether a counter that rises by these steps, `seconds` apart, is ever a fault. The port
/// moves `packets` a second, which are read with it.
fn is_ever_a_fault(name: &str, steps: &[u64], seconds: u64, packets: u64) -> bool {
    let (mut rig, group) = (Rig::new(1), CounterId::of_error(name).unwrap().group);
    let mut total = 0;
    (0..).zip([0].iter().chain(steps)).any(|(round, step)| {
        total += step;
        let packets = (Group::Standard, "port_xmit_packets", round * seconds * packets);
        rig.count_all(0, &[packets, (group, name, total)]);
        let is_fault = !faults(&rig).is_empty();
        rig.wait(seconds as f64);
        is_fault
    })
}

#[test]
fn errors_must_keep_coming_or_be_many() {
    let symbols = |steps: &[u64], seconds| is_ever_a_fault("symbol_error", steps, seconds, 0);
    assert!(symbols(&[1, 1, 1], 1) && symbols(&[0, 40, 0], 9));
    // Neither a burst nor one error a minute is a fault. That is half of what the specification
    // allows.
    assert!(!symbols(&[0, 6, 0], 1) && !symbols(&[1; 100], 60));
    let timeouts = |steps: &[u64]| is_ever_a_fault("local_ack_timeout_err", steps, 9, 0);
    assert!(timeouts(&[12, 12, 12]) && !timeouts(&[0, 21, 0, 0]) && !timeouts(&[4; 100]));
}

#[test]
fn a_long_quiet_time_does_not_hide_a_burst_of_loss() {
    let loss = |steps: &[u64]| is_ever_a_fault("packet_seq_err", steps, 9, 12_000_000);
    assert!(!loss(&[18; 200]));
    assert!(loss(&[vec![18; 200], vec![20_000]].concat()));
}

#[test]
fn loss_waits_for_the_packets_and_without_them_is_held_to_the_full_rate() {
    let (lost, sent) =
        ((Group::Hardware, "packet_seq_err"), (Group::Standard, "port_xmit_packets"));
    for (packets, is_fault) in [(100_000_000, false), (10_000, true)] {
        let mut rig = Rig::new(1);
        rig.count_all(0, &[(lost.0, lost.1, 0), (sent.0, sent.1, 0)]);
        rig.wait(9.0);
        rig.count_all(0, &[(lost.0, lost.1, 500)]);
        assert_eq!(faults(&rig), [""; 0]);
        rig.count_all(0, &[(sent.0, sent.1, packets)]);
        assert_eq!(!faults(&rig).is_empty(), is_fault);
    }
    // One packet in 10,000 at 400 Gb/s is 1,213 a second.
    for (per_second, is_fault) in [(1000, false), (1500, true)] {
        let mut rig = Rig::new(1);
        rig.count_all(0, &[(lost.0, lost.1, 0)]);
        rig.wait(1.0);
        rig.count_all(0, &[(lost.0, lost.1, per_second)]);
        assert_eq!(!faults(&rig).is_empty(), is_fault);
    }
}

#[test]
fn errors_while_a_cable_is_plugged_in_are_no_fault() {
    let mut rig = Rig::new(1);
    rig.link(0, 1, 2, "");
    rig.wait(400.0);
    rig.count(0, "symbol_error", Ok(0));
    rig.wait(2.0);
    rig.link(0, 4, 5, NDR);
    rig.count(0, "symbol_error", Ok(900));
    assert_eq!(faults(&rig), [""; 0]);
}

#[test]
fn an_adapter_that_hung_is_a_fault_for_five_minutes_after() {
    let mut rig = Rig::new(1);
    rig.tell(0, AdapterNews::Silent(rig.now));
    rig.wait(4.0);
    rig.tell(0, AdapterNews::Answered);
    assert_eq!(faults(&rig), ["hca_0 adapter-silent: Gave no answer for 4 s, and came back."]);
    rig.wait(300.0);
    assert_eq!(faults(&rig), [""; 0]);
}

/// Tells the state what the first port and its far end can do.
fn tell_ends(rig: &mut Rig, ends: Option<[Abilities; 2]>) {
    let neighbor =
        Neighbor { name: None, port: RemotePort::Number(3), guid: None, ends, panel_label: None };
    rig.tell_port(0, PortValue::Neighbor(Ok(neighbor)).into());
}

#[test]
fn the_cable_is_suspected_only_if_both_ends_have_the_faster_speed_enabled() {
    let mut rig = Rig::new(1);
    rig.link(0, 4, 5, "100 Gb/sec (4X EDR)");
    rig.state.acknowledge();
    let modes = |speeds: &[Speed]| Modes { widths: vec![Width(4)], speeds: speeds.to_vec() };
    let hdr = modes(&[Speed::Edr, Speed::Hdr]);
    let near = Abilities { supported: hdr.clone(), enabled: hdr.clone() };
    let mut faults_with = |enabled| {
        let ends = Some([near.clone(), Abilities { enabled, ..near.clone() }]);
        tell_ends(&mut rig, ends);
        faults(&rig)
    };
    let suspected = "hca_0:1 link-slow: Runs EDR; both ends can do HDR: suspect the cable.";
    assert_eq!(faults_with(hdr), [suspected]);
    assert_eq!(faults_with(modes(&[Speed::Edr])), [""; 0]);
}

#[test]
fn two_lanes_are_narrow_only_where_the_link_is_meant_to_have_four() {
    // The node has ports at these rates, and the first is on a card that lists 4X NDR.
    let faults_with = |rates: &[&str], label: Option<&str>, far_lanes: &[u8]| {
        let mut rig = Rig::new(rates.len() as u32);
        (0..).zip(rates).for_each(|(index, rate)| drop(rig.link(index, 4, 5, rate)));
        rig.state.acknowledge();
        let end = |lanes: &[u8]| {
            let widths = lanes.iter().copied().map(Width).collect();
            let modes = Modes { widths, speeds: vec![Speed::Hdr, Speed::Ndr] };
            Abilities { supported: modes.clone(), enabled: modes }
        };
        let ends = Some([end(&[1, 2, 4]), end(far_lanes)]);
        tell_ends(&mut rig, ends);
        if let Some(label) = label {
            let vpd = Vpd { product_name: Some(label.into()), ..Vpd::default() };
            rig.tell(0, AdapterValue::Vpd(Ok(vpd)).into());
        }
        faults(&rig).concat()
    };
    let (half, whole, split) = ("200 Gb/sec (2X NDR)", [1, 2, 4], [1, 2]);
    let narrow = "hca_0:1 link-narrow: Runs 2X; both ends can do 4X: suspect the cable.";
    assert_eq!(faults_with(&[half, NDR], None, &whole), narrow);
    assert_eq!(faults_with(&[half], Some("ConnectX-7, 400GbE / NDR IB"), &whole), narrow);
    assert_eq!(faults_with(&[half, NDR], None, &split), "");
    assert_eq!(faults_with(&[half, half], None, &whole), "");
    assert_eq!(faults_with(&[half], None, &whole), "");
    let label = Some("ConnectX-7, 200GbE / NDR200 IB");
    assert_eq!(faults_with(&[half], label, &whole), "");
    assert_eq!(faults_with(&["200 Gb/sec (4X HDR)"], label, &whole), "");
    assert!(faults_with(&["100 Gb/sec (1X NDR)"], label, &whole).contains("link-narrow"));
}

#[test]
fn a_failure_counts_also_if_it_began_as_a_missing_file() {
    let mut rig = Rig::new(1);
    let missing = Link { state: Err(Missing::Unsupported), ..Link::default() };
    rig.tell_port(0, PortNews::Link(Box::new(missing)));
    rig.fail(0);
    rig.wait(0.2);
    rig.link(0, 4, 5, NDR);
    assert!(faults(&rig).concat().starts_with("hca_0 adapter-failing"));
}

#[test]
fn a_silent_adapter_is_not_judged_on_its_last_values() {
    let mut rig = Rig::new(2);
    rig.link(0, 4, 5, "100 Gb/sec (1X NDR)");
    rig.tell(0, AdapterNews::Silent(rig.now));
    rig.wait(12.0);
    assert_eq!(
        faults(&rig),
        ["hca_0 adapter-silent: No answer for 12 s: a read is stuck in the driver."]
    );
}

#[test]
fn an_adapter_is_slow_only_while_call_after_call_is() {
    let mut rig = Rig::new(1);
    let mut faults_after = |call_times: &[f64]| {
        let read = |seconds: &f64| {
            rig.wait(*seconds);
            Sample {
                id: CounterId::new(Group::Standard, "port_rcv_data"),
                at: rig.now,
                value: Ok(0),
            }
        };
        let round = [1.0].iter().chain(call_times).map(read).collect();
        rig.tell_port(0, PortNews::Counters(round));
        faults(&rig)
    };
    assert_eq!(faults_after(&[0.001, 0.9, 0.9, 0.001, 0.9]), [""; 0]);
    assert_eq!(faults_after(&[0.8, 0.8]), [""; 0]);
    let slow = "hca_0 adapter-slow: Answers slowly: each counter takes 0.8 s to read.";
    assert_eq!(faults_after(&[0.8]), [slow]);
    assert_eq!(faults_after(&[0.001]), [""; 0]);
}

#[test]
fn when_time_runs_out_an_adapter_that_was_answering_is_slow_and_not_silent() {
    let mut rig = Rig::new(2);
    (0..2).for_each(|index| _ = rig.tell(index, AdapterNews::Found(format!("hca_{index}"))));
    rig.wait(20.0);
    rig.tell(1, AdapterNews::Answered);
    rig.state.give_up(rig.now, std::time::Duration::from_secs(2));
    let faults = faults(&rig);
    let named: Vec<_> = faults.iter().filter_map(|fault| fault.split(':').next()).collect();
    assert_eq!(named, ["hca_0 adapter-silent", "hca_1 adapter-slow"]);
}

#[test]
fn every_finding_is_documented() {
    let table = include_str!("../../docs/findings.md");
    let documented: Vec<_> =
        table.lines().filter_map(|line| line.strip_prefix("| `")?.split('`').next()).collect();
    assert_eq!(documented, FindingId::VARIANTS);
}

#[test]
fn the_least_firmware_is_judged_with_the_sites_own_advisories() {
    let mut rig = Rig::new(1);
    rig.identify(0, |identity| {
        identity.hca_type = Ok("MT4129".into());
        identity.board_id = Ok("MT_0000000838".into());
        identity.fw_ver = Ok("28.45.1020".into());
    });
    let least = expectations::parse(b"[firmware]\nMT_0000000838 = '28.39.3560'").unwrap();
    let mut criteria = Criteria { expectations: Some(least), ..Criteria::default() };
    let lacks_fixes = |criteria: &Criteria| {
        let findings = Findings::of(&rig.state, criteria).all;
        findings.iter().any(|finding| finding.id == FindingId::FirmwareLacksFixes)
    };
    assert!(!lacks_fixes(&criteria));
    let site = b"[advisories]\nSITE-1 = [{ chips = [28], fixed = ['39.3000', '46.1006'] }]";
    let (site, built_in) = (firmware_data::parse(site).unwrap(), criteria.firmware_data().clone());
    criteria.firmware_data = Some(built_in.with_site_file(site, "site".into()).into());
    assert!(lacks_fixes(&criteria));
}

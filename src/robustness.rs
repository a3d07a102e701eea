//! Runs every parser on random bytes and on damaged copies of good input.

use proptest::collection::vec;
use proptest::prelude::*;

use crate::fabric::saved;
use crate::host::ethtool::table::Table;
use crate::host::netlink::message::{self as netlink, Attributes, Payload};
use crate::host::nldev::message as nldev;
use crate::host::{attribute, mad};
use crate::model::cable::Direction;
use crate::plan;
use crate::probe::firmware::{devlink_reply, vpd_format};
use crate::probe::processes::limits;
use crate::probe::roce::{dcb_reply, statistic_names};
use crate::probe::signal::{driver_reply, eeprom, mlxlink};
use crate::testing::seeded;

/// Generates copies of `good` with some bytes changed and the end cut off.
fn damaged(good: Vec<u8>) -> impl Strategy<Value = Vec<u8>> {
    let length = good.len();
    (vec((0..length, any::<u8>()), 0..8), 0..=2 * length).prop_map(move |(changes, keep)| {
        let mut bytes = good.clone();
        changes.into_iter().for_each(|(index, byte)| bytes[index] = byte);
        bytes.truncate(keep);
        bytes
    })
}

fn random_or_damaged(good: impl Into<Vec<u8>>) -> impl Strategy<Value = Vec<u8>> {
    prop_oneof![vec(any::<u8>(), 0..600), damaged(good.into())]
}

fn is_plain<'a>(texts: impl IntoIterator<Item = &'a Option<String>>) -> bool {
    texts.into_iter().flatten().all(|text| !text.contains(char::is_control))
}

const LINK_REPORT: &str = r#"{"result":{"output":{"Operational Info":{"FEC":"RS (272,257+1)"},
"Troubleshooting Info":{"Status Opcode":"15","Recommendation":"a\u001bb"},
"Module Info":{"Vendor Name":"A","Rx Power Current [dBm]":"1,-2.5e1 [-10..5]"},
"Histogram of FEC Errors":{"Bin 0":{"values":["[0:1]","9"]}},
"Physical Counters and BER Info":{"Raw Physical BER":"4E-6","Time Since Last Clear [Min]":"1e9"}}}}"#;

const TOPOLOGY: &str = r#"Switch 8 "S-3" # "leaf" lid 6
[4] "H-1"[1](2) # "n1 HCA-1" lid 5 4xNDR
[5] "H-7"[1](8) # "n2 HCA-1" lid 9 4xNDR
Ca 1 "H-1" # "n1 HCA-1"
[1](2) "S-3"[4] # lid 5 "leaf" lid 6 4xNDR
Ca 1 "H-7" # "n2 HCA-1"
"#;

fn statistics_reply() -> Vec<u8> {
    let entry = Payload::default().with(82, b"sent_pkts\0").with(83, &9u64.to_ne_bytes());
    let table = Payload::default().with(81, &entry.0);
    let pair = Payload::default().with_u32(21, 17).with_u32(28, 4242);
    let pairs = Payload::default().with(20, &pair.0);
    Payload::default().with(12, &[4]).with(19, &pairs.0).with(80, &table.0).into_request(5137, 0)
}

proptest! {
    #![proptest_config(seeded(512))]

    #[test]
    fn vpd_yields_plain_text(bytes in random_or_damaged(vpd_format::tests::SAMPLE)) {
        if let Ok(vpd) = vpd_format::from_bytes(&bytes) {
            prop_assert!(is_plain([&vpd.product_name, &vpd.part_number, &vpd.serial_number]));
        }
    }

    #[test]
    fn eeproms_yield_plain_text_and_a_lane_count_that_exists(
        form in prop::sample::select(&[0x03, 0x0d, 0x11, 0x18, 0x19, 0xff][..]),
        rest in vec(any::<u8>(), 0..3000),
    ) {
        if let Ok(module) = eeprom::tests::from_dump(&[vec![form], rest].concat()) {
            prop_assert!(is_plain([&module.vendor, &module.part_number, &module.serial_number]));
            prop_assert!(module.lanes.len() <= 8);
        }
    }

    #[test]
    fn the_link_tools_output_yields_plain_text_and_real_numbers(bytes in random_or_damaged(LINK_REPORT)) {
        if let Ok(report) = mlxlink::report(&bytes) {
            let module = report.module.unwrap_or_default();
            prop_assert!(is_plain([&report.recommendation, &report.complaint, &module.vendor]));
            prop_assert!(module.light(Direction::In).iter().all(|level| level.is_finite()));
            let rates = report.totals.stages.into_iter().filter_map(|stage| stage.rate);
            prop_assert!(rates.into_iter().all(|rate| (0.0..=1.0).contains(&rate)));
        }
        let _ = (mlxlink::last_drop(&bytes), devlink_reply::firmware(Attributes(&bytes)));
        let _ = (driver_reply::live_link(Attributes(&bytes), Table(&bytes)), driver_reply::down_link(Attributes(&bytes)));
        prop_assert!(statistic_names::congestion(Table(&bytes)).counts.len() * 40 <= bytes.len());
        prop_assert!(dcb_reply::dscp_map(Attributes(&bytes)).unwrap_or_default().iter().all(|(dscp, _)| *dscp < 64));
        let _ = (dcb_reply::pfc(Attributes(&bytes)), limits::locked_memory(&bytes, &bytes));
    }

    #[test]
    fn a_mad_cut_inside_its_data_is_no_answer(
        bytes in random_or_damaged([&[1, 0x81, 1, 0x81][..], &[0; 13], &[0x15], &[0xff; 238]].concat()),
    ) {
        let query = mad::Query { attribute: mad::Attribute::PortInfo(1), route: Vec::new(), transaction: 0 };
        if let Some(data) = query.answer(&bytes) {
            prop_assert!(bytes.len() >= 128);
            prop_assert!(mad::node_info(&data).entry.port <= mad::node_info(&data).ports && mad::status(&data).lmc < 8);
            prop_assert!(mad::abilities(&data).supported.speeds.is_sorted());
        }
    }

    #[test]
    fn netlink_yields_no_more_than_was_sent(bytes in random_or_damaged(statistics_reply())) {
        let (mut counters, mut holders) = (0, Default::default());
        let _ = netlink::replies(&bytes, |payload| {
            let reply = Attributes(payload);
            let _ = (nldev::device(reply), nldev::port(reply), nldev::totals(reply));
            nldev::add_objects(reply, &mut holders);
            counters += nldev::statistics(reply).count();
        });
        prop_assert!(counters * 24 + holders.len() * 12 <= bytes.len());
    }

    #[test]
    fn plans_yield_plain_text(bytes in prop_oneof![
        random_or_damaged("host,device,port,switch,switch port\nn1,mlx5_0,1,\"leaf01\",3\n"),
        random_or_damaged("Ca 1 \"H-1\" # \"n1 HCA-1\"\n[1](2) \"S-3\"[4] # lid 5 \"leaf\" lid 6\n"),
    ]) {
        let shown = match plan::parse(&bytes) {
            Ok(plan) => plan.cables.iter().map(|cable| cable.far.to_string()).collect(),
            Err(error) => error.to_string(),
        };
        prop_assert!(is_plain([&Some(shown)]));
    }

    #[test]
    fn saved_fabrics_yield_plain_names_and_cables_that_lead_back(bytes in prop_oneof![
        random_or_damaged(TOPOLOGY),
        random_or_damaged(include_str!("../tests/formats/fabric-1.json")),
    ]) {
        if let Ok(fabric) = saved::parse(&bytes) {
            for node in fabric.nodes.values() {
                prop_assert!(!node.description.contains(char::is_control));
                for (end, port) in node.numbered_ports() {
                    let back = |far| fabric.port(far)?.far_end();
                    prop_assert!(port.far_end().is_none_or(|far| back(far) == Some(end)));
                }
            }
        }
    }

    #[test]
    fn a_parsed_rate_is_positive(bytes in random_or_damaged("100 Gb/sec (4X EDR)\n")) {
        if let Ok(rate) = attribute::parse(&bytes, attribute::rate) {
            prop_assert!(rate.nominal.0 > 0 && rate.usable() <= rate.nominal);
        }
    }
}

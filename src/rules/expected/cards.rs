//! Holds a card's model, firmware and PCIe link to an expectation file.

use itertools::Itertools;

use super::difference::{CHANGE_THE_FILE, differs};
use super::least_firmware;
use super::matching::is_same;
use crate::model::expectation::ExpectedAdapters;
use crate::model::finding::FindingId as Id;
use crate::model::firmware::catalogue::Catalogue;
use crate::model::reading::Known;
use crate::rules::finding::evidence::Detail;
use crate::rules::finding::list::Findings;
use crate::rules::node::likeness::pcie_link;
use crate::state::adapter::Adapter;

pub fn judge(
    adapter: &Adapter,
    group: &ExpectedAdapters,
    data: &Catalogue,
    findings: &mut Findings,
) {
    let (identity, firmware) = (&adapter.identity, adapter.identity.fw_ver.known());
    for (id, what, expected, actual) in [
        (Id::ModelUnexpected, "The model", &group.model, identity.model.as_ref()),
        (Id::ModelUnexpected, "The PSID", &group.board_id, identity.board_id.known()),
        (Id::FirmwareUnexpected, "Firmware", &group.fw_ver, firmware),
    ] {
        if let Some(text) = expected.as_ref().filter(|_| !is_same(expected.as_ref(), actual)) {
            let values = (actual.cloned(), text.clone());
            let finding = differs(findings, (id, adapter.into()), what, values, CHANGE_THE_FILE);
            if id == Id::FirmwareUnexpected {
                finding.detailed(Detail::WantedFirmware(text.clone()));
            }
        }
    }
    group.fw_min.iter().for_each(|least| least_firmware::hold(adapter, least, data, findings));
    let link = pcie_link(adapter);
    let is_slower =
        group.pcie_gts.is_some_and(|gts| link.is_none_or(|link| link.speed.gigatransfers() < gts));
    let is_narrower =
        group.pcie_lanes.is_some_and(|lanes| link.is_none_or(|link| link.lanes < lanes));
    if (is_slower || is_narrower) && adapter.is_settled {
        let expected = [
            group.pcie_gts.map(|gts| format!("{gts} GT/s")),
            group.pcie_lanes.map(|lanes| format!("x{lanes}")),
        ];
        let actual =
            link.map(|link| format!("{} GT/s x{}", link.speed.gigatransfers(), link.lanes));
        let values = (actual, expected.into_iter().flatten().join(" "));
        let action = "Reseat the card, or check its slot.";
        (differs(findings, (Id::PcieUnexpected, adapter.into()), "PCIe", values, action))
            .with("gts", link.map(|link| link.speed.gigatransfers()))
            .with("lanes", link.map(|link| link.lanes))
            .with("expected_gts", group.pcie_gts)
            .with("expected_lanes", group.pcie_lanes);
    }
}

//! Findings against an expectation file.

use std::collections::HashSet;

use super::{FindingId as Id, Findings, Severity, Subject};
use crate::analysis::likeness::pcie_link;
use crate::analysis::tools::with_mlxlink;
use crate::analysis::waiting::waiting_for;
use crate::model::expectation::{Expectations, ExpectedAdapters, ExpectedPort};
use crate::model::reading::Known;
use crate::state::State;
use crate::state::adapter::Adapter;

const COMPARE: &str = "If the node is right, change the expectation file.";

/// One adapter that there should be.
struct Seat<'a> {
    group: &'a ExpectedAdapters,
    name: Option<&'a str>,
    taken_by: Option<&'a Adapter>,
}

fn is_same(expected: Option<&String>, actual: Option<&String>) -> bool {
    expected
        .is_none_or(|expected| actual.is_some_and(|actual| actual.eq_ignore_ascii_case(expected)))
}

impl Seat<'_> {
    fn has_name(&self, adapter: &Adapter) -> bool {
        self.name.is_some_and(|name| name.eq_ignore_ascii_case(&adapter.name))
    }

    fn has_make(&self, adapter: &Adapter) -> bool {
        is_same(self.group.board_id.as_ref(), adapter.identity.board_id.known())
            && is_same(self.group.model.as_ref(), adapter.identity.model.as_ref())
    }
}

/// Names tell like adapters apart where they fit, but like nodes may name theirs differently.
fn seat<'a>(state: &'a State, expectations: &'a Expectations) -> (Vec<Seat<'a>>, Vec<&'a Adapter>) {
    let seats = expectations.adapters.iter().flat_map(|group| {
        (0..group.count()).map(move |index| Seat {
            group,
            name: group.names.get(index).map(|it| &**it),
            taken_by: None,
        })
    });
    let mut seats: Vec<_> = seats.collect();
    let mut standing: Vec<_> =
        state.adapters().filter(|it| it.is_physical() && it.gone_since.is_none()).collect();
    let rules: [fn(&Seat, &Adapter) -> bool; 3] = [
        |seat, it| seat.has_name(it) && seat.has_make(it),
        |seat, it| seat.has_make(it),
        |seat, it| seat.has_name(it),
    ];
    for fits in rules {
        for seat in seats.iter_mut().filter(|seat| seat.taken_by.is_none()) {
            seat.taken_by =
                standing.iter().position(|it| fits(seat, it)).map(|index| standing.remove(index));
        }
    }
    (seats, standing)
}

/// Must come last: it lowers the findings that the file accepts.
pub fn judge(state: &State, expectations: &Expectations, findings: &mut Findings) {
    let (seats, extra) = seat(state, expectations);
    let is_complete = !state.is_partial
        && state.scan.is_some()
        && state.devices().all(|it| it.is_settled || it.silent_since.is_some());
    let mut accepted: HashSet<_> = expectations.accept.iter().map(|&id| (None, None, id)).collect();
    for Seat { group, name, taken_by } in seats {
        if let Some(adapter) = taken_by {
            card(adapter, group, findings);
            group.ports.iter().for_each(|expected| port(state, adapter, expected, findings));
            accepted.extend(group.accept.iter().map(|&id| (Some(adapter.id), None, id)));
            for port in group.ports.iter().filter(|port| !port.must_be_active()) {
                let ids = [Id::PortDown, Id::PortDisabled, Id::LinkLayerDiffers];
                accepted.extend(ids.map(|id| (Some(adapter.id), Some(port.number), id)));
            }
        } else if is_complete {
            let make =
                group.model.as_ref().or(group.board_id.as_ref()).map_or("adapter", String::as_str);
            findings.add(
                (Id::AdapterMissing, Severity::Critical),
                Subject { device: name.map(str::to_owned), ..Subject::default() },
                format!("One {make} of {} expected is missing.", group.count()),
                "Look for it in `lspci` and `dmesg`.",
            );
        }
    }
    for adapter in extra.into_iter().filter(|_| !expectations.adapters.is_empty()) {
        findings.add(
            (Id::AdapterExtra, Severity::Info),
            adapter,
            "The expectation file does not list it.",
            COMPARE,
        );
    }
    limits(state, expectations, findings);
    for finding in &mut findings.all {
        let Subject { adapter, port, .. } = finding.subject;
        if [(None, None), (adapter, None), (adapter, port)]
            .iter()
            .any(|&(a, p)| accepted.contains(&(a, p, finding.id)))
        {
            finding.severity = Severity::Info;
        }
    }
}

fn differs(what: &str, actual: Option<impl ToString>, expected: impl std::fmt::Display) -> String {
    format!(
        "{what} is {}; expected {expected}.",
        actual.map_or("unknown".to_owned(), |it| it.to_string())
    )
}

fn card(adapter: &Adapter, group: &ExpectedAdapters, findings: &mut Findings) {
    let (identity, firmware) = (&adapter.identity, adapter.identity.fw_ver.known());
    let mut add =
        |id, message, action: &str| findings.add((id, Severity::Warning), adapter, message, action);
    for (id, what, expected, actual) in [
        (Id::ModelUnexpected, "The model", &group.model, identity.model.as_ref()),
        (Id::ModelUnexpected, "The PSID", &group.board_id, identity.board_id.known()),
        (Id::FirmwareUnexpected, "Firmware", &group.fw_ver, firmware),
    ] {
        if let Some(text) = expected.as_ref().filter(|_| !is_same(expected.as_ref(), actual)) {
            add(id, differs(what, actual, text), COMPARE);
        }
    }
    let parts =
        |version: &str| version.split('.').map(|part| part.parse::<u64>().ok()).collect::<Vec<_>>();
    if let Some(least) =
        group.fw_min.as_ref().filter(|least| firmware.is_none_or(|it| parts(it) < parts(least)))
    {
        add(
            Id::FirmwareUnexpected,
            differs("Firmware", firmware, format!("at least {least}")),
            "Update it.",
        );
    }
    let link = pcie_link(adapter);
    let is_slower =
        group.pcie_gts.is_some_and(|gts| link.is_none_or(|it| it.speed.gigatransfers() < gts));
    let is_narrower = group.pcie_lanes.is_some_and(|lanes| link.is_none_or(|it| it.lanes < lanes));
    if (is_slower || is_narrower) && adapter.is_settled {
        let expected = [
            group.pcie_gts.map(|it| format!("{it} GT/s")),
            group.pcie_lanes.map(|it| format!("x{it}")),
        ];
        let actual =
            link.map(|link| format!("{} GT/s x{}", link.speed.gigatransfers(), link.lanes));
        let expected = expected.into_iter().flatten().collect::<Vec<_>>().join(" ");
        add(
            Id::PcieUnexpected,
            differs("PCIe", actual, expected),
            "Reseat the card, or check its slot.",
        );
    }
}

fn port(state: &State, adapter: &Adapter, expected: &ExpectedPort, findings: &mut Findings) {
    let subject = Subject { port: Some(expected.number), ..adapter.into() };
    let mut add = |message, action: &str| {
        findings.add((Id::PortUnexpected, Severity::Warning), subject.clone(), message, action);
    };
    let Some(port) = adapter.ports.iter().find(|port| port.number() == expected.number) else {
        if !state.is_partial {
            add("The adapter has no such port.".to_owned(), COMPARE);
        }
        return;
    };
    let link_layer = port.info.link_layer.known().map(ToString::to_string);
    if let Some(layer) =
        expected.link_layer.as_ref().filter(|it| !is_same(Some(it), link_layer.as_ref()))
    {
        add(differs("The link layer", link_layer, layer), "Check the port type with mlxconfig.");
    }
    let rate = port.rate().ok().map(|rate| rate.nominal);
    if !expected.must_be_active() || !adapter.is_settled {
        return;
    }
    if !port.link.is_active() {
        let action = waiting_for(adapter, port).map_or(COMPARE.to_owned(), |wait| wait.action);
        add(differs("The state", Some(port.link.describe()), "Active"), &action);
    } else if let Some(gbps) =
        expected.rate_gbps.filter(|&gbps| rate.is_none_or(|rate| rate.gbps() < gbps))
    {
        let action = with_mlxlink("Check the cable and the far port", adapter, "-m");
        add(differs("The rate", rate, format!("{gbps} Gb/s")), &action);
    }
}

fn limits(state: &State, expectations: &Expectations, findings: &mut Findings) {
    for member @ (_, port) in
        super::judged_ports(state).filter(|(adapter, _)| adapter.is_physical())
    {
        for (id, track) in port.counters.errors() {
            let limit = expectations.error_limits.iter().find(|(counter, _)| counter.0 == id.name);
            if let Some(((_, limit), value)) =
                limit.zip(track.value).filter(|((_, limit), value)| value > limit)
            {
                findings.add(
                    (Id::ErrorsOverLimit, Severity::Warning),
                    member,
                    format!("{} is {value}; the limit is {limit}.", id.name),
                    "Mend the link, then reset its counters with `perfquery -R`.",
                );
            }
        }
    }
}

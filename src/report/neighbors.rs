//! `neighbors`: the far end of each cable, as a table, JSON or a plan.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde::Serialize;
use serde_json::{Value, json};

use super::far_errors::{self, Damage};
use super::style::{BAD, FAINT, GOOD, HEADING, WARNING, paint};
use super::table::{Cell, Table, or_dash};
use crate::fabric::saved::json::counters;
use crate::formats::sheet;
use crate::model::cable::RemotePort;
use crate::model::counters::Group;
use crate::model::plan::PlannedCable;
use crate::model::plan::notes::Location;
use crate::model::reading::{Known, Missing};
use crate::plan;
use crate::rules::cabling::{Cabling, Doubt, Verdict};
use crate::rules::node::likeness::DevicePort;
use crate::state::State;
use crate::state::port::Port;

/// Returns the ports that have a cable of their own.
pub fn cabled_ports(state: &State) -> impl Iterator<Item = DevicePort<'_>> {
    state.ports().filter(|(adapter, port)| adapter.is_physical() && !adapter.is_dormant(port))
}

pub fn why_unknown(port: &Port) -> Option<&Missing> {
    port.latest.neighbor.as_ref().err().map(|why| {
        match port.link.state.is_ok() && !port.link.is_up() {
            true => &Missing::LinkDown,
            false => why,
        }
    })
}

/// Returns the port's rate as a plan can give it. An Ethernet port's lanes say little about it.
fn runs(port: &Port) -> Option<String> {
    let rate = port.rate().ok()?;
    let has_lanes = rate.width.is_some() && rate.speed.is_some() && !port.info.is_ethernet();
    Some(if has_lanes { rate.lanes() } else { rate.nominal.to_string() })
}

fn both_support(port: &Port) -> Option<String> {
    port.latest.neighbor.known()?.common(false).map(|(width, speed)| format!("{width} {speed}"))
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Neighbors {
    host: String,
    neighbors: Vec<Entry>,
}

#[derive(Serialize, Default)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Entry {
    device: String,
    port: u32,
    remote_name: Option<String>,
    /// A number on InfiniBand; on Ethernet, usually a name.
    remote_port: Value,
    /// On the switch's front panel, where the model is known.
    remote_label: Option<String>,
    remote_guid: Option<String>,
    /// With `--counters`, as are the next three.
    remote_counters: Option<BTreeMap<String, u64>>,
    counters: Option<BTreeMap<String, u64>>,
    damage: Option<Damage>,
    counters_error: Option<String>,
    both_support: Option<String>,
    /// Why the far end is unknown.
    error: Option<String>,
    #[cfg_attr(test, schemars(with = "Option<String>"))]
    verdict: Option<Verdict>,
    planned: Option<String>,
    /// With a plan: the port's name on the node, such as "slot 4, port 2".
    printed_name: Option<String>,
    /// The cable's label in the plan.
    cable_label: Option<String>,
}

impl Neighbors {
    pub fn of(state: &State, cabling: &Cabling) -> Self {
        let label = |cable: &PlannedCable| cable.notes().label.as_ref().map(ToString::to_string);
        let present = cabled_ports(state).map(|(adapter, port)| {
            let (far, judged) = (port.latest.neighbor.known(), cabling.verdict(adapter, port));
            Entry {
                device: adapter.name.clone(),
                port: port.number(),
                remote_name: far.and_then(|far| far.name.clone()),
                remote_port: far.map_or(Value::Null, |far| match &far.port {
                    RemotePort::Number(number) => json!(number),
                    RemotePort::Name(name) => json!(name),
                }),
                remote_guid: far.and_then(|far| far.guid).map(|guid| guid.to_string()),
                remote_label: far.and_then(|far| far.panel_label.clone()),
                remote_counters: port.latest.far_errors.known().map(|errors| counters(*errors)),
                counters: port.latest.far_errors.known().map(|_| own_counters(port)),
                damage: Damage::of(port),
                counters_error: port
                    .latest
                    .far_errors
                    .as_ref()
                    .err()
                    .filter(|why| **why != Missing::NoAnswer)
                    .map(ToString::to_string),
                both_support: both_support(port),
                error: why_unknown(port).map(ToString::to_string),
                verdict: judged.map(|judged| judged.verdict),
                planned: judged.map(|judged| judged.cable.far.to_string()),
                printed_name: cabling.printed_name(state, (adapter, port)),
                cable_label: judged.and_then(|judged| label(judged.cable)),
            }
        });
        let missing = cabling
            .without_port
            .iter()
            .map(|cable| (cable, Verdict::Missing, "no such port".to_owned()));
        let unplaced = cabling
            .unplaced
            .iter()
            .map(|cable| (cable, Verdict::Unverified, Doubt::UnknownLabel.to_string()));
        let absent = missing.chain(unplaced).map(|(cable, verdict, error)| Entry {
            device: cable.near.device_and_port().0.to_owned(),
            port: cable.near.device_and_port().1,
            error: Some(error),
            verdict: Some(verdict),
            planned: Some(cable.far.to_string()),
            cable_label: label(cable),
            ..Entry::default()
        });
        Self { host: state.host.clone(), neighbors: present.chain(absent).collect() }
    }
}

pub fn write(state: &State, out: &mut impl Write) -> io::Result<()> {
    let mut table =
        Table::with_header(["PORT", "RUNS", "FAR END", "FAR PORT", "GUID", "BOTH SUPPORT"]);
    for (adapter, port) in cabled_ports(state) {
        let far: Vec<Cell> = match &port.latest.neighbor {
            Ok(far) => [
                far.short_name(),
                far.labelled_port(),
                or_dash(far.guid),
                or_dash(both_support(port)),
            ]
            .map(Cell::from)
            .into(),
            Err(_) => vec![Cell(FAINT, format!("- ({})", or_dash(why_unknown(port))))],
        };
        table.row([adapter.label(port).into(), or_dash(runs(port)).into()].into_iter().chain(far));
    }
    table.write(out, "")
}

fn own_counters(port: &Port) -> BTreeMap<String, u64> {
    let standard = port.counters.tracks.iter().filter(|(id, _)| id.group == Group::Standard);
    standard.filter_map(|(id, track)| Some((id.name.clone(), track.value()?))).collect()
}

pub fn write_counters(state: &State, out: &mut impl Write) -> io::Result<()> {
    for (adapter, port) in cabled_ports(state) {
        let Ok(far) = &port.latest.neighbor else { continue };
        let (near_name, far_name) =
            (adapter.label(port), format!("{} {}", far.short_name(), far.labelled_port()));
        match &port.latest.far_errors {
            Err(why) => {
                writeln!(out, "\n{near_name}  {}", paint(FAINT, format!("no far counters: {why}")))?
            }
            Ok(errors) => {
                writeln!(
                    out,
                    "\n{}  Damage: {}.",
                    paint(HEADING, near_name),
                    far_errors::damage(port)
                )?;
                let rows: Vec<_> = far_errors::side_by_side(port, *errors).collect();
                let mut table = Table::with_header(["", "here", &far_name]);
                for &(name, here, there) in &rows {
                    table.row([name.to_owned(), or_dash(here), there.to_string()].map(Cell::from));
                }
                if !rows.is_empty() {
                    table.write(out, "")?;
                }
            }
        }
    }
    Ok(())
}

pub fn write_verdicts(state: &State, cabling: &Cabling, out: &mut impl Write) -> io::Result<()> {
    let mut table = Table::with_header(["PORT", "VERDICT", "CABLE"]);
    for (adapter, port) in cabled_ports(state) {
        let [verdict, detail] = match cabling.verdict(adapter, port) {
            Some(judged) => {
                let style = match judged.verdict {
                    Verdict::Right if judged.shortfall.is_none() => GOOD,
                    Verdict::Right | Verdict::Unverified => WARNING,
                    Verdict::Wrong | Verdict::Missing => BAD,
                };
                let label = judged.cable.notes().label.iter().map(|label| format!("{label} "));
                let detail: String = label.chain([judged.to_string()]).collect();
                [Cell(style, judged.verdict.to_string()), detail.into()]
            }
            None => {
                let far = port.latest.neighbor.known().map(|far| format!("is on {far}"));
                [Cell(FAINT, "unplanned".into()), or_dash(far).into()]
            }
        };
        let name = Location::NONE
            .describe(adapter.label(port), cabling.printed_name(state, (adapter, port)).as_deref());
        table.row([name.into(), verdict, detail]);
    }
    for cable in &cabling.without_port {
        let (device, port) = cable.near.device_and_port();
        let detail =
            format!("no such port here; {} puts it on {}", cable.origin(), cable.destination());
        table.row([format!("{device}:{port}").into(), Cell(BAD, "missing".into()), detail.into()]);
    }
    for cable in &cabling.unplaced {
        let [_, label] = cable.near.node_and_port();
        let detail =
            format!("belongs on {}, not verified: {}", cable.destination(), Doubt::UnknownLabel);
        table.row([label.into(), Cell(WARNING, Verdict::Unverified.to_string()), detail.into()]);
    }
    table.write(out, "")
}

/// Writes the present cables as a plan.
pub fn write_plan(state: &State, out: &mut impl Write) -> io::Result<()> {
    let mut csv = csv::Writer::from_writer(out);
    csv.write_record(plan::HEADER.into_iter().chain([plan::RATE]))?;
    for (adapter, port) in cabled_ports(state) {
        if let Ok(far) = &port.latest.neighbor {
            let [number, schema] = [port.number(), plan::SCHEMA].map(|number| number.to_string());
            let cells = [
                &state.host,
                &adapter.name,
                &number,
                &far.short_name(),
                &far.port.to_string(),
                &schema,
                &runs(port).unwrap_or_default(),
            ];
            csv.write_record(cells.map(|cell| sheet::guarded(cell)))?;
        }
    }
    csv.flush()
}

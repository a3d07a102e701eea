//! The heat map of nodes by rails. A rail that is slow across a rack is a pale column.
//!
//! ```text
//!   NODE    mlx5_0 mlx5_1 mlx5_2 mlx5_3
//! ▸ node01  ██ 612 ██ 609 ▲  140 ██ 615
//!   median  ██ 610 ██ 611 ░░ 138 ██ 612
//! ```

use std::time::Duration;

use itertools::Itertools;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use crate::model::finding::Scope;
use crate::rules::gpu::lag::{link_rates, rails};
use crate::rules::node::likeness::DevicePort;
use crate::rules::{FindingId, Findings};
use crate::state::State;
use crate::ui::controls::Units;
use crate::ui::theme::{BAD_MARK, FAINT, GOOD, PLAIN, STRONG, WARNING_MARK};

const MEAN_PERIOD: Duration = Duration::from_secs(5);
const SHADES: [&str; 5] = ["·", "░", "▒", "▓", "█"];
/// A cell of this width holds a shade and a number. A narrower cell has only the shade.
const NARROWEST_WITH_NUMBER: usize = 6;
const MAX_CELL_WIDTH: usize = 14;
pub const MEDIAN: &str = "median";

#[derive(Clone, Copy, PartialEq)]
enum Load {
    Unknown,
    Down,
    /// The port's traffic in bytes a second, received and sent together.
    Moving(f64),
    /// The traffic of a port that has the finding `rail-slow`, and that finding's scope.
    Slow(f64, Scope),
}

impl Load {
    fn bytes(self) -> Option<f64> {
        match self {
            Self::Moving(bytes) | Self::Slow(bytes, _) => Some(bytes),
            Self::Unknown | Self::Down => None,
        }
    }
}

/// One port of one node.
pub struct PortLoad {
    name: String,
    is_rail: bool,
    load: Load,
}

impl PortLoad {
    pub fn all(state: &State, findings: &Findings) -> Vec<Self> {
        let links = state.links().filter(|(adapter, _)| adapter.is_judged()).collect_vec();
        let speed = |ports: &[DevicePort]| -> u32 {
            ports.iter().filter_map(|(_, port)| Some(port.rate().ok()?.usable().0)).sum()
        };
        // A node that has no set of similar ports shows its fastest ports as its rails.
        let sets = rails(state).into_iter().chain(links.iter().map(|&port| vec![port]));
        let rails = sets.max_set_by_key(|set| speed(set)).concat();
        let load_of_port = |&(adapter, port): &DevicePort| {
            let end = port
                .counters
                .bytes
                .latest()
                .filter(|_| adapter.staleness(port, state.now).is_none());
            let rates =
                end.and_then(|end| link_rates(state, (adapter, port), end, MEAN_PERIOD, 1).pop());
            let mut of_port = findings.about(adapter.id, Some(port.number()));
            let slow = of_port
                .find(|finding| finding.id == FindingId::RailSlow && finding.severity.is_fault());
            let load = match (rates.and_then(|[rx, tx]| Some(rx? + tx?)), slow) {
                _ if port.link.state.is_ok() && !port.link.is_active() => Load::Down,
                (None, _) => Load::Unknown,
                (Some(bytes), None) => Load::Moving(bytes),
                (Some(bytes), Some(finding)) => Load::Slow(bytes, finding.scope),
            };
            let name =
                if adapter.ports.len() == 1 { adapter.name.clone() } else { adapter.label(port) };
            Self { name, is_rail: rails.iter().any(|(_, rail)| std::ptr::eq(*rail, port)), load }
        };
        links.iter().map(load_of_port).collect()
    }
}

pub struct HeatMap<'a> {
    /// Columns are matched by port name, so that a node which lacks a card keeps its other ports in
    /// the right columns.
    columns: Vec<&'a str>,
    /// The number of columns that do not fit on the screen.
    left_out: usize,
    nodes: Vec<&'a [PortLoad]>,
    /// The highest load, in bytes a second.
    top: f64,
    width: usize,
    units: Units,
}

impl<'a> HeatMap<'a> {
    pub fn new(nodes: Vec<&'a [PortLoad]>, room: usize, units: Units) -> Self {
        let rails = nodes.iter().copied().flatten().filter(|port| port.is_rail);
        let top = rails.clone().filter_map(|port| port.load.bytes()).fold(0.0, f64::max);
        let names = rails.map(|port| &*port.name).unique().sorted_by(|a, b| natord::compare(a, b));
        let mut columns = names.collect_vec();
        let width = (room / columns.len().max(1)).clamp(3, MAX_CELL_WIDTH);
        let left_out = columns.drain((room / width).min(columns.len())..).count();
        Self { columns, left_out, nodes, top, width, units }
    }

    /// Returns the column titles. A long name is cut at its start, because names differ at their
    /// ends.
    pub fn titles(&self) -> Span<'static> {
        let title = |name: &&str| {
            let end = name.chars().tail(self.width - 1).collect::<String>();
            format!("{end:0$}", self.width)
        };
        Span::styled(self.columns.iter().map(title).collect::<String>(), STRONG)
    }

    pub fn row(&self, ports: &[PortLoad]) -> Vec<Span<'static>> {
        self.columns.iter().flat_map(|name| self.cell(load_of(ports, name))).collect()
    }

    /// Returns each rail's median load. Idle nodes are left out, unless all nodes are idle.
    pub fn medians(&self) -> Vec<Span<'static>> {
        let is_working =
            |port: &PortLoad| port.is_rail && self.shade(port.load.bytes().unwrap_or(0.0)) > 0;
        let working =
            self.nodes.iter().filter(|ports| self.top == 0.0 || ports.iter().any(is_working));
        let median = |name: &&str| {
            let loads = working.clone().filter_map(|ports| load_of(ports, name)?.bytes());
            let loads = loads.sorted_by(f64::total_cmp).collect_vec();
            self.cell(
                loads.get(loads.len().saturating_sub(1) / 2).map(|&bytes| Load::Moving(bytes)),
            )
        };
        self.columns.iter().flat_map(median).collect()
    }

    /// Describes each rail that is slow on several nodes with no cause on those nodes. That points
    /// to the rail's switch.
    pub fn shared_faults(&self) -> impl Iterator<Item = String> {
        self.columns.iter().filter_map(|name| {
            let is_slow = |ports: &&&[PortLoad]| {
                matches!(load_of(ports, name), Some(Load::Slow(_, Scope::Network | Scope::Application)))
            };
            let (slow, all) = (self.nodes.iter().filter(is_slow).count(), self.nodes.len());
            (slow > 1).then(|| {
                format!("{name} is slow on {slow} of {all} nodes. Look at what they share: that rail's switch.")
            })
        })
    }

    pub fn legend(&self) -> Line<'static> {
        let (unit, top) = (self.units.scale().1, self.units.giga(self.top));
        let more = if self.left_out > 0 {
            format!("  {} more do not fit", self.left_out)
        } else {
            String::new()
        };
        let shades = SHADES.concat();
        Span::styled(
            format!("  RX + TX in G{unit}, over 5 s: {shades} up to {top}  ▲ slow  ✖ down  ? unknown{more}"),
            FAINT,
        )
        .into()
    }

    fn shade(&self, bytes: f64) -> usize {
        let share = bytes / self.top;
        if share >= 0.01 { ((share * 4.0).ceil() as usize).min(4) } else { 0 }
    }

    fn cell(&self, load: Option<Load>) -> [Span<'static>; 2] {
        let has_number = self.width >= NARROWEST_WITH_NUMBER;
        let cells = self.width - if has_number { NARROWEST_WITH_NUMBER - 1 } else { 1 };
        let (symbol, style): (String, Style) = match load {
            None => (String::new(), PLAIN),
            Some(Load::Unknown) => ("?".to_owned(), FAINT),
            Some(Load::Down) => ("✖".to_owned(), BAD_MARK),
            Some(Load::Slow(..)) => ("▲".to_owned(), WARNING_MARK),
            Some(Load::Moving(bytes)) => match self.shade(bytes) {
                0 => (SHADES[0].to_owned(), FAINT),
                shade => (SHADES[shade].repeat(cells), GOOD),
            },
        };
        let number =
            load.and_then(Load::bytes).filter(|_| has_number).map(|bytes| self.units.giga(bytes));
        let rest = format!("{:>1$} ", number.unwrap_or_default(), self.width - cells - 1);
        [Span::styled(format!("{symbol:cells$}"), style), Span::raw(rest)]
    }
}

fn load_of(ports: &[PortLoad], name: &str) -> Option<Load> {
    ports.iter().find(|port| port.name == name).map(|port| port.load)
}

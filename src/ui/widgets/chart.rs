//! Bars, and traffic over time. A gap is "unknown", a dot is zero, and any traffic is a block.

use std::time::Duration;

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::lines::{Lines, beside, remark};
use crate::model::counters::traffic::Measure;
use crate::model::time::Moment;
use crate::model::units::{age, compact, quantity};
use crate::state::history::History;
use crate::state::port::Port;
use crate::ui::controls::ZOOMS;
use crate::ui::item::Item;
use crate::ui::scene::Scene;
use crate::ui::theme::{FAINT, FLOWS, STRONG};
use crate::ui::traffic;

const BLOCKS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
/// The width left of a plot: five characters of label, and the axis.
const MARGIN: u16 = 6;
/// The smallest chart has a title, two rows and the time axis.
pub const LEAST_HEIGHT: u16 = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Flow {
    Bytes,
    Packets,
}

impl Flow {
    /// Returns bytes if the port counts them, or else packets. Soft RoCE counts no bytes.
    pub fn best_of(port: &Port) -> Option<Self> {
        [Self::Bytes, Self::Packets].into_iter().find(|flow| flow.is_counted(port))
    }

    pub fn is_counted(self, port: &Port) -> bool {
        self.measures().into_iter().any(|measure| port.counters.measures(measure))
    }

    /// Returns the measures for receiving and for sending, in that order.
    pub fn measures(self) -> [Measure; 2] {
        match self {
            Self::Bytes => Measure::BYTES,
            Self::Packets => [Measure::RxPackets, Measure::TxPackets],
        }
    }

    fn history(self, port: &Port) -> &History {
        if self == Self::Bytes { &port.counters.bytes } else { &port.counters.packets }
    }
}

/// Returns the time at which a chart ends. That is the latest sample, so that the newest slice is
/// complete, or the present if samples have stopped.
fn end_of(scene: &Scene, history: &History) -> Moment {
    let is_fresh = |latest: &Moment| scene.state.now.since(*latest) < 2 * scene.options.interval;
    history.latest().filter(is_fresh).unwrap_or(scene.state.now)
}

/// Returns the sum of the ports' histories. The ports after the first may be sampled less often, so
/// their newest slices are filled with their latest rate.
fn slices(
    scene: &Scene,
    ports: &[&Port],
    flow: Flow,
    slice: Duration,
    count: u16,
) -> Vec<[Option<f64>; 2]> {
    let first_history = flow.history(ports[0]);
    let end = end_of(scene, first_history);
    let mut sums = first_history.slices(end, slice, count.into());
    for port in &ports[1..] {
        let mut slices = flow.history(port).slices(end, slice, count.into());
        let newest = slices.iter_mut().rev().take_while(|rates| **rates == [None; 2]);
        let latest = flow.measures().map(|measure| port.counters.rate(measure));
        newest.for_each(|rates| *rates = latest);
        for (sum, rate) in sums.iter_mut().flatten().zip(slices.into_iter().flatten()) {
            *sum = traffic::sum([*sum, rate].into_iter());
        }
    }
    sums
}

/// Draws the columns of one direction, `rows` lines tall, top line first.
fn plot(
    slices: &[[Option<f64>; 2]],
    direction: usize,
    top: f64,
    rows: u16,
) -> impl Iterator<Item = Span<'static>> + use<> {
    let eighths = |value: f64| {
        ((value / top * f64::from(rows) * 8.0).round() as usize).max((value != 0.0).into())
    };
    let heights: Vec<_> = slices.iter().map(|rates| rates[direction].map(eighths)).collect();
    (0..usize::from(rows)).rev().map(move |row| {
        let block = |height: &Option<usize>| match *height {
            None => ' ',
            Some(0) if row == 0 => '.',
            Some(eighths) => BLOCKS[eighths.saturating_sub(row * 8).min(8)],
        };
        Span::styled(heights.iter().map(block).collect::<String>(), FLOWS[direction])
    })
}

/// Draws a bar that fills `share` of `width` cells. Any share above zero is visible.
pub fn bar(share: f64, style: Style, width: u16) -> Line<'static> {
    let width = usize::from(width);
    let halves = (share.min(1.0) * 2.0 * width as f64).round() as usize;
    let halves = halves.max((share > 0.0).into());
    let filled = "■".repeat(halves / 2) + &"▪".repeat(halves % 2);
    let rest = "·".repeat(width.saturating_sub(halves.div_ceil(2)));
    Line::from_iter([Span::styled(filled, style), Span::styled(rest, FAINT)])
}

/// Returns the time that charts cover.
pub fn span(scene: &Scene) -> Duration {
    Duration::from_secs(60 * ZOOMS[scene.controls.zoom])
}

/// Draws charts of a row's bytes, received and sent, with no axes. `top` is in bytes a second.
pub fn strips(scene: &Scene, item: Item, top: f64, columns: u16, rows: u16) -> [Lines; 2] {
    let ports = traffic::sources(item, scene.state);
    if ports.is_empty() || columns == 0 {
        return Default::default();
    }
    let slices = slices(scene, &ports, Flow::Bytes, span(scene) / columns.into(), columns);
    // Full blocks would touch the strip above.
    let top = top / (1.0 - 1.0 / f64::from(8 * rows));
    [0, 1].map(|direction| plot(&slices, direction, top, rows).map(Line::from).collect())
}

/// Returns the highest rate of the ports on cards of the same kind, which share a scale.
fn peak_of_similar_ports(scene: &Scene, item: Item, flow: Flow) -> f64 {
    let board = item.adapter().map(|adapter| &adapter.identity.board_id);
    let similar =
        scene.state.ports().filter(|(adapter, _)| Some(&adapter.identity.board_id) == board);
    similar
        .map(|(_, port)| flow.history(port).peak(scene.state.now, span(scene)))
        .fold(0.0, f64::max)
}

/// Rounds up to a round number whose half is round too.
pub fn ceiling(value: f64) -> f64 {
    let decade = 10u64.pow((value.max(2.0) as u64).ilog10()) as f64;
    let steps = [1.0, 2.0, 4.0, 6.0, 8.0, 10.0].map(|step| step * decade);
    steps.into_iter().find(|step| *step >= value.max(2.0)).unwrap_or(10.0 * decade)
}

/// Draws the receive chart beside the transmit chart, on one scale, `height` lines tall.
pub fn pair(scene: &Scene, item: Item, flow: Flow, width: u16, height: u16) -> Lines {
    let ports = traffic::sources(item, scene.state);
    let Some(&port) = ports.first() else { return Vec::new() };
    let half = width.saturating_sub(2) / 2;
    let (columns, rows) = (half.saturating_sub(MARGIN), height.saturating_sub(2));
    if !flow.is_counted(port) {
        let what = if flow == Flow::Bytes { "bytes" } else { "packets" };
        return remark(&format!("This port has no readable count of {what}."), width);
    } else if columns < 12 || height < LEAST_HEIGHT {
        return Vec::new();
    }
    let (scale, unit) =
        if flow == Flow::Bytes { scene.options.units.scale() } else { (1.0, "pkt/s") };
    let span = span(scene);
    let slices = slices(scene, &ports, flow, span / columns.into(), columns);
    let capacity = port.rate().ok().map(|rate| rate.nominal.bytes_per_second());
    let capacity =
        capacity.or_else(|| traffic::fastest_link(scene.state)).filter(|_| flow == Flow::Bytes);
    let peak = slices
        .iter()
        .flatten()
        .flatten()
        .copied()
        .fold(peak_of_similar_ports(scene, item, flow), f64::max);
    let top = ceiling(Some(peak).filter(|&peak| peak > 0.0).or(capacity).unwrap_or(100.0) * scale);
    let present = flow.measures().map(|measure| match traffic::rate(&ports, measure) {
        Some(rate) => quantity(rate * scale, unit),
        None if port.counters.is_saturated(measure) => "unknown: counter at its maximum".to_owned(),
        None => format!("- {unit}"),
    });
    with_axes(&slices, present, (top, scale), span, rows)
}

/// Draws the charts of one history of bytes, as [`pair`] does. `present` has the latest rates.
pub fn of_history(
    scene: &Scene,
    history: &History,
    present: [Option<f64>; 2],
    width: u16,
    height: u16,
) -> Lines {
    let columns = (width.saturating_sub(2) / 2).saturating_sub(MARGIN);
    if columns < 12 || height < LEAST_HEIGHT {
        return Vec::new();
    }
    let ((scale, unit), span) = (scene.options.units.scale(), span(scene));
    let slices = history.slices(end_of(scene, history), span / columns.into(), columns.into());
    let top = ceiling(slices.iter().flatten().flatten().copied().fold(100.0, f64::max) * scale);
    let present =
        present.map(|rate| rate.map_or(format!("- {unit}"), |rate| quantity(rate * scale, unit)));
    with_axes(&slices, present, (top, scale), span, height - 2)
}

/// `top` is in the units that are shown, of which `scale` make one unit of the slices.
fn with_axes(
    slices: &[[Option<f64>; 2]],
    present: [String; 2],
    (top, scale): (f64, f64),
    span: Duration,
    rows: u16,
) -> Lines {
    let columns = slices.len() as u16;
    let [rx, tx] = [0, 1].map(|direction| {
        let now = present[direction].clone();
        let name = Span::styled(format!("{:>5} ", ["RX", "TX"][direction]), FLOWS[direction]);
        let ticks = (1..=rows).rev().map(|edge| match edge {
            _ if edge == rows => format!("{:>5}┤", format_round(top)),
            _ if edge * 2 == rows && rows > 2 => format!("{:>5}┤", format_round(top / 2.0)),
            _ => "     │".to_owned(),
        });
        let plot = ticks.zip(plot(slices, direction, top / scale, rows));
        let plot = plot.map(|(tick, blocks)| Line::from_iter([Span::styled(tick, FAINT), blocks]));
        let (start, fill) = (format!(" -{} ", age(span)), usize::from(columns) - 4);
        let axis = Span::styled(format!("    0└{start:─<fill$} now"), FAINT);
        [Line::from_iter([name, Span::styled(now, STRONG)])]
            .into_iter()
            .chain(plot)
            .chain([axis.into()])
            .collect()
    });
    beside(rx, tx, columns + MARGIN + 2)
}

/// Formats a round number without trailing zeros: "2G" rather than "2.00G".
pub fn format_round(round: f64) -> String {
    compact(round).replace(".00", "").replace(".0", "")
}

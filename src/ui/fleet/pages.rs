//! The fleet's pages.
//!
//! ```text
//!  hcatop  16 nodes: 14 healthy, 1 warning, 1 unreachable
//!  1 Nodes  2 Timeline  3 Findings  4 Rails  5 Firmware
//!    NODE    PORTS            RX Gb/s  TX Gb/s  WORST
//!    node07  ● ● ▲ ● ● ● ● ●     2710     2698  mlx5_2:1 Runs 1X; both ends can do 4X.
//! ```

use std::cmp::Reverse;

use itertools::Itertools;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use strum::Display;

use super::firmware;
use super::heat::{HeatMap, MEDIAN};
use super::summary::{Cell, NodeStatus, Summary};
use crate::fleet::remote::Remote;
use crate::model::counters::traffic::Measure;
use crate::model::kernel::Kind;
use crate::model::text::count;
use crate::rules::causes;
use crate::state::event::Event;
use crate::ui::controls::{Controls, Options};
use crate::ui::keymap::{self, Action};
use crate::ui::layout::{Layout, take_bottom, take_top};
use crate::ui::theme::{
    ACCENT, BAD, BAD_MARK, FAINT, GOOD, PLAIN, SELECTED, STRONG, WARNING, WARNING_MARK,
};
use crate::ui::widgets::lines::{self, Lines};
use crate::ui::widgets::panel::{EDGES, boxed, corner_note, page, position, stack};
use crate::ui::widgets::{findings, labels};

const MAX_EVENTS: usize = 500;
const MAX_SHARED_FAULTS: usize = 3;
const MAX_CELLS: usize = 32;
const KEYS: [(&[Action], &str, &str); 8] = [
    (&[Action::Open], "open", "open the node in the ordinary views; Esc comes back"),
    (&[Action::Filter], "filter", "filter by name or by text"),
    (&[Action::OnlyFaults], "faults", "only the nodes that have a fault"),
    (&[Action::Sort], "sort", "worst first, or by name"),
    (&[Action::Acknowledge], "acknowledge", "acknowledge alerts, on every node"),
    (&[Action::Units], "units", "bits or bytes"),
    (&[Action::Help], "help", "this help"),
    (&[Action::Quit], "quit", "quit, and stop hcatop on every node"),
];

#[derive(Clone, Copy, Default, Display, PartialEq)]
pub enum Page {
    #[default]
    Nodes,
    Timeline,
    Findings,
    Rails,
    Firmware,
    #[strum(to_string = "Keys")]
    Help,
}

impl Page {
    pub const TABS: &[Self] =
        &[Self::Nodes, Self::Timeline, Self::Findings, Self::Rails, Self::Firmware];

    pub fn lists_nodes(self) -> bool {
        matches!(self, Self::Nodes | Self::Rails)
    }
}

/// What a frame is drawn from.
pub struct FleetScene<'a> {
    pub nodes: &'a [Remote],
    pub summaries: &'a [Summary],
    /// The index of each row's node.
    pub order: &'a [usize],
    pub current: Option<usize>,
    pub page: Page,
    pub controls: &'a Controls,
    pub options: &'a Options,
    pub warning: Option<&'a str>,
}

impl NodeStatus {
    fn look(self) -> (&'static str, Style) {
        match self {
            Self::Unreachable => ("unreachable", BAD_MARK),
            Self::Silent => ("silent", BAD_MARK),
            Self::Critical => ("critical", BAD_MARK),
            Self::Warning => ("warning", WARNING_MARK),
            Self::Connecting => ("connecting", FAINT),
            Self::Healthy => ("healthy", GOOD),
        }
    }
}

/// Returns the screen line of the first node, if nodes are shown.
pub fn draw(scene: &FleetScene, layout: &mut Layout, buffer: &mut Buffer) -> Option<u16> {
    let mut area = buffer.area;
    stack([header(scene), tabs(scene)], take_top(&mut area, 2), buffer);
    stack([keys(scene)], take_bottom(&mut area, 1), buffer);
    if let Some(warning) = scene.warning {
        labels::warning(warning, &mut area, buffer);
    }
    let lines = match scene.page {
        Page::Nodes => return Some(grid(scene, layout, area, buffer)),
        Page::Rails => return Some(heat_map(scene, layout, area, buffer)),
        Page::Timeline => timeline(scene, MAX_EVENTS),
        Page::Findings => faults(scene, area.width.saturating_sub(EDGES)),
        Page::Firmware => {
            let nodes =
                scene.order.iter().map(|&node| (&scene.nodes[node], &scene.summaries[node]));
            firmware::lines(
                nodes.collect(),
                &scene.options.firmware_data,
                area.width.saturating_sub(EDGES),
            )
        }
        Page::Help => help(),
    };
    page(&[scene.page.to_string()], lines, layout, area, buffer);
    None
}

fn header(scene: &FleetScene) -> Line<'static> {
    let mut line = Line::from_iter([
        Span::styled(" hcatop  ", ACCENT),
        Span::styled(count(scene.nodes.len(), "node") + ":", STRONG),
    ]);
    let statuses = scene.summaries.iter().counts_by(|summary| summary.status);
    for (index, (status, nodes)) in statuses.into_iter().sorted().rev().enumerate() {
        let (word, style) = status.look();
        line.extend([
            Span::raw(if index == 0 { " " } else { ", " }),
            Span::styled(format!("{nodes} {word}"), style),
        ]);
    }
    if scene.options.is_simulated {
        line.extend([Span::raw("  "), Span::styled(" DEMO ", SELECTED)]);
    }
    line
}

fn tabs(scene: &FleetScene) -> Line<'static> {
    let current = Page::TABS.iter().position(|tab| *tab == scene.page);
    let titles = Page::TABS.iter().map(Page::to_string).collect_vec();
    let tabs = labels::tabs(&titles, current.unwrap_or(titles.len()), u16::MAX);
    tabs.into_iter().flat_map(|tab| tab.spans).collect()
}

fn keys(scene: &FleetScene) -> Line<'static> {
    if scene.controls.is_typing {
        return labels::prompt(&scene.controls.filter);
    }
    let filter = (!scene.controls.filter.is_empty())
        .then(|| labels::hint(&[Action::Back], &format!("clear \"{}\"", scene.controls.filter)));
    let all_nodes = || labels::hint(&[Action::OnlyFaults], "all nodes");
    let filter = filter.or_else(|| scene.controls.shows_only_faults.then(all_nodes));
    // The filter's hint takes the room of all but the last two.
    let keys = &KEYS[if filter.is_some() { KEYS.len() - 2 } else { 0 }..];
    let hints = keys.iter().map(|(actions, word, _)| labels::hint(actions, word));
    filter.into_iter().chain(hints).flat_map(|hint| hint.spans).collect()
}

fn help() -> Lines {
    let keys = KEYS.map(|(actions, _, help)| {
        Line::from_iter([
            Span::styled(format!("{:7}", keymap::label(actions)), ACCENT),
            Span::raw(help),
        ])
    });
    let legend = [
        "Each port has a symbol: ● up  ▲ degraded  ◐ coming up  ✖ down  ○ unused",
        "W on the wrong switch port  ? unknown, or no recent data",
        "",
    ];
    legend.map(Line::raw).into_iter().chain(keys).collect()
}

fn grid(scene: &FleetScene, layout: &mut Layout, mut area: Rect, buffer: &mut Buffer) -> u16 {
    let spare =
        area.height.saturating_sub(u16::try_from(scene.order.len().max(1) + 1).unwrap_or(u16::MAX));
    let below = take_bottom(&mut area, if spare >= 4 { spare } else { 0 });
    boxed(
        &["Timeline".to_owned()],
        timeline(scene, below.height.saturating_sub(2).into()),
        below,
        buffer,
    );
    let name_width = scene.nodes.iter().map(|node| node.state.host.len()).fold(4, usize::max);
    let cells_width = 2 * scene
        .summaries
        .iter()
        .map(|summary| summary.cells.len())
        .fold(3, usize::max)
        .min(MAX_CELLS);
    let (units, has_traffic) = (scene.options.units, area.width >= 110);
    let traffic = |[rx, tx]: [String; 2]| {
        if has_traffic { format!("{rx:>8} {tx:>8}  ") } else { " ".to_owned() }
    };
    let flows = traffic(["RX", "TX"].map(|name| format!("{name} G{}", units.scale().1)));
    let titles = format!("  {:name_width$}  {:cells_width$}{flows}WORST", "NODE", "PORTS");
    stack([Span::styled(titles, STRONG).into()], take_top(&mut area, 1), buffer);
    let rest = |node: &Remote, summary: &Summary| {
        let mut line = Line::default();
        let cells = summary
            .cells
            .iter()
            .map(|cell| if let Cell::Port(health) = cell { health.symbol() } else { ("W", BAD) });
        let cells = cells.pad_using(cells_width / 2, |_| (" ", PLAIN)).take(MAX_CELLS);
        line.extend(cells.map(|(symbol, style)| Span::styled(format!("{symbol} "), style)));
        line.push_span(traffic(Measure::BYTES.map(|measure| {
            let ports = node.state.ports().filter(|(adapter, port)| {
                let is_current = adapter.staleness(port, node.state.now).is_none();
                adapter.is_judged() && is_current && summary.status > NodeStatus::Silent
            });
            let total =
                ports.filter_map(|(_, port)| port.counters.rate(measure)).reduce(|a, b| a + b);
            total.map_or("-".to_owned(), |total| units.giga(total))
        })));
        line.push_span(summary.headline.clone());
        line.spans
    };
    node_rows(scene, layout, area, name_width, &rest, buffer)
}

fn heat_map(scene: &FleetScene, layout: &mut Layout, mut area: Rect, buffer: &mut Buffer) -> u16 {
    let name_width =
        scene.nodes.iter().map(|node| node.state.host.len()).fold(MEDIAN.len(), usize::max);
    let nodes =
        scene.order.iter().map(|&node| scene.summaries[node].loads(&scene.nodes[node])).collect();
    let room = usize::from(area.width).saturating_sub(name_width + 4);
    let map = HeatMap::new(nodes, room, scene.options.units);
    let named = |name: &str| Span::styled(format!("  {name:name_width$}  "), STRONG);
    let fault = |text| Line::from_iter([Span::styled("  ▲ ", WARNING), Span::raw(text)]);
    let medians = [named(MEDIAN)].into_iter().chain(map.medians()).collect();
    let faults = map.shared_faults().take(MAX_SHARED_FAULTS).map(fault);
    let below = [medians].into_iter().chain(faults).chain([map.legend()]).collect_vec();
    stack([Line::from_iter([named("NODE"), map.titles()])], take_top(&mut area, 1), buffer);
    let height = usize::from(area.height).saturating_sub(below.len()).min(scene.order.len().max(1));
    let rows = take_top(&mut area, height as u16);
    stack(below, area, buffer);
    let rest = |node: &Remote, summary: &Summary| match summary.loads(node) {
        [] => vec![Span::raw(summary.headline.clone())],
        loads => map.row(loads),
    };
    node_rows(scene, layout, rows, name_width, &rest, buffer)
}

/// Draws each node's name and the `rest` of its row. Returns the screen line of the first row.
fn node_rows(
    scene: &FleetScene,
    layout: &mut Layout,
    mut area: Rect,
    name_width: usize,
    rest: &dyn Fn(&Remote, &Summary) -> Vec<Span<'static>>,
    buffer: &mut Buffer,
) -> u16 {
    let overflows = scene.order.len() > area.height.into();
    let footer = take_bottom(&mut area, overflows.into());
    let current = scene.current;
    let shown = layout.window(
        scene.order.len(),
        scene.order.iter().position(|&node| Some(node) == current).unwrap_or(0),
        area.height,
    );
    corner_note(&position(shown.start, shown.len(), scene.order.len()), footer, buffer);
    let row = |&index: &usize| {
        let (node, summary, is_selected) =
            (&scene.nodes[index], &scene.summaries[index], Some(index) == current);
        let mut line = Line::from_iter([
            Span::styled(if is_selected { "▸ " } else { "  " }, ACCENT),
            Span::styled(
                format!("{:name_width$}", node.state.host),
                match summary.status {
                    _ if is_selected => SELECTED,
                    NodeStatus::Healthy => PLAIN,
                    status => status.look().1,
                },
            ),
            Span::raw("  "),
        ]);
        line.extend(rest(node, summary));
        line
    };
    stack(
        scene.order[shown].iter().map(row).pad_using(1, |_| "  Nothing matches.".into()),
        area,
        buffer,
    );
    area.y
}

/// Returns the events of all nodes, newest first by each node's own clock.
fn timeline(scene: &FleetScene, most: usize) -> Lines {
    let of_nodes = scene.nodes.iter().map(|node| {
        // Every card of every node has such a line from its boot.
        let is_of_the_boot = |event: &&Event| {
            event.change.is_earlier()
                && event.message().is_some_and(|message| message.kind == Kind::DriverStarted)
        };
        let events = node.state.timeline.newest_first().filter(move |event| !is_of_the_boot(event));
        events.map(move |event| (&node.state, event))
    });
    let events = of_nodes.kmerge_by(|(_, first), (_, second)| first.time > second.time).map(
        |(state, event)| {
            let mut line = lines::event(&scene.options.zone, state.wall_time(state.now), event);
            line.spans.insert(1, Span::styled(format!("{} ", state.host), STRONG));
            line
        },
    );
    let wanted = events.filter(|line| {
        scene.controls.filter.is_empty() || scene.controls.matches(&line.to_string())
    });
    wanted.take(most).pad_using(1, |_| Span::styled("No change yet.", FAINT).into()).collect()
}

fn faults(scene: &FleetScene, width: u16) -> Lines {
    let of_nodes = scene.nodes.iter().zip(scene.summaries);
    let all = of_nodes.flat_map(|(node, summary)| {
        let causes = causes::group(&summary.findings.all, &node.state, |_| true);
        causes.into_iter().map(|cause| (&node.state.host, cause))
    });
    let faults = all.filter(|(host, cause)| {
        cause.is_fault() && scene.controls.matches(&format!("{host} {}", findings::words(cause)))
    });
    let worst = faults.sorted_by_key(|(_, cause)| Reverse(cause.lead.severity)).take(MAX_EVENTS);
    let lines = worst.flat_map(|(host, cause)| {
        let subject = &cause.lead.subject;
        let name = subject.device().map_or(host.clone(), |_| format!("{host} {}", subject.label()));
        findings::brief_lines(&cause, Some(&name), None, width)
    });
    lines
        .pad_using(1, |_| Span::styled("● No fault on any node that answers.", GOOD).into())
        .collect()
}

//! The Map lens: the worst faults, then a symbol for each port of each switch.
//!
//! ```text
//! ▲ node03 has crossed rails: …
//! ╭ 5 faults ─ 12 switches, 127 adapters, 254 cables ─────────────────────────╮
//! │ leaf03  ●●▲●●●●● ●●●●●●●● ········ ········ ■■■■■■■■ ■■■■■■■■ ········ ·· │
//! ```

use std::collections::HashSet;

use itertools::Itertools;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::{faults, search, status};
use crate::fabric::rules::Survey;
use crate::model::fabric::{Fabric, Node};
use crate::model::ids::Guid;
use crate::report::fabric::{GROUP, Mark, outer_ports};
use crate::ui::layout::{Layout, take_bottom};
use crate::ui::scene::Scene;
use crate::ui::theme::{ACCENT, FAINT, GOOD, PLAIN, SELECTED, STRONG, WARNING_MARK};
use crate::ui::view::Lens;
use crate::ui::widgets::lines::{Lines, ellipsis};
use crate::ui::widgets::panel::{EDGES, long_page, put, stack};

pub const LENS: Lens = status::lens("Map", draw);
const LONGEST_NAME: usize = 28;
const CHANGES_SHOWN: usize = 2;

struct Rows<'a> {
    fabric: &'a Fabric,
    survey: &'a Survey,
    found: Option<HashSet<Guid>>,
    name_width: usize,
    /// How many ports fit on a line.
    per_line: usize,
}

fn draw(scene: &Scene, layout: &mut Layout, mut area: Rect, buffer: &mut Buffer) {
    let Some((walked, survey)) = status::fabric_or_notice(scene, area, buffer) else { return };
    let (fabric, found) = (&*survey.fabric, search::found(&survey.fabric, scene.controls));
    put(worst_faults(scene, survey, area), &mut area, buffer);
    let changes = faults::changes(scene).take(CHANGES_SHOWN);
    let legend = Line::styled(format!(" Ports from 1: {}", Mark::LEGEND), FAINT);
    let below = changes.chain([legend]).filter(|_| area.height > 8).collect_vec();
    stack(below.clone(), take_bottom(&mut area, below.len() as u16), buffer);

    let is_found = |switch: &&Node| {
        let mut near = switch.ports.iter().filter_map(|port| port.far_end()).map(|far| far.node);
        found.as_ref().is_none_or(|found| {
            found.contains(&switch.guid) || near.any(|guid| found.contains(&guid))
        })
    };
    let at_fault: HashSet<_> = survey
        .verdict
        .faults()
        .flat_map(|fault| fault.subject.ends())
        .flat_map(|&end| [Some(end), fabric.far_end(end)])
        .flatten()
        .map(|end| end.node)
        .collect();
    let switches = survey.switches.iter().map(|guid| &fabric.nodes[guid]).filter(is_found);
    let (first, rest): (Vec<_>, Vec<_>) =
        switches.partition(|switch| at_fault.contains(&switch.guid));
    let switches = [first, rest].concat();
    let name_width =
        switches.iter().map(|switch| switch.name().width()).max().unwrap_or(0).min(LONGEST_NAME);
    let room = usize::from(area.width.saturating_sub(EDGES)).saturating_sub(name_width + 1);
    // A line holds a power of two of port groups, because halves and quarters of a switch are easy
    // to count.
    let per_line = GROUP * (1 << (room / (GROUP + 1)).max(1).ilog2());
    let rows = Rows { fabric, survey, found, name_width, per_line };
    let heights = switches.iter().map(|switch| rows.height(switch)).collect_vec();
    let from = |skipped: usize| {
        let (mut hidden, mut start) = (0, 0);
        while let Some(height) = heights.get(hidden).filter(|&height| start + height <= skipped) {
            (hidden, start) = (hidden + 1, start + height);
        }
        switches[hidden..].iter().flat_map(|switch| rows.lines(switch)).skip(skipped - start)
    };
    long_page(&status::titles(walked, survey), heights.iter().sum(), from, layout, area, buffer);
}

/// Returns as many of the worst faults as fit completely in a third of the screen.
fn worst_faults(scene: &Scene, survey: &Survey, area: Rect) -> Lines {
    let (mut lines, mut shown) = (Lines::new(), 0);
    let wanted = || {
        survey.verdict.faults().filter(|finding| {
            scene.controls.filter.is_empty() || scene.controls.matches(&finding.message)
        })
    };
    for fault_lines in
        wanted().map(|finding| faults::finding_lines(finding, area.width.saturating_sub(1)))
    {
        if shown > 0 && lines.len() + fault_lines.len() > usize::from(area.height / 3) {
            lines.push(Line::styled(
                format!("  And {} more, in the Faults lens (←).", wanted().count() - shown),
                FAINT,
            ));
            break;
        }
        lines.extend(fault_lines);
        shown += 1;
    }
    lines
}

impl Rows<'_> {
    fn height(&self, switch: &Node) -> usize {
        // Only the last port can be inside the switch.
        let ports = switch.ports.len() - 1;
        (ports - usize::from(ports % 2 == 1)).div_ceil(self.per_line).max(1)
    }

    fn lines(&self, switch: &Node) -> Lines {
        let is_found = |guid| self.found.as_ref().is_some_and(|found| found.contains(&guid));
        let name = ellipsis(&switch.name(), self.name_width);
        let start = |name: &str| {
            let padding = " ".repeat(self.name_width.saturating_sub(name.width()) + 1);
            Line::from_iter([
                Span::styled(
                    name.to_owned(),
                    if is_found(switch.guid) { SELECTED } else { STRONG },
                ),
                Span::raw(padding),
            ])
        };
        let mut lines = (0..self.height(switch))
            .map(|row| start(if row == 0 { &name } else { "" }))
            .collect_vec();
        for (index, numbered_port @ (_, port)) in outer_ports(self.fabric, switch).enumerate() {
            let mark = Mark::of(self.fabric, self.survey, numbered_port);
            let style = match mark {
                _ if port.far_end().is_some_and(|far| is_found(far.node)) => SELECTED,
                Mark::Fault | Mark::Silent => WARNING_MARK,
                Mark::ToAdapter => GOOD,
                Mark::ToSwitch => ACCENT,
                Mark::Empty => FAINT,
            };
            let row = (index / self.per_line).min(lines.len() - 1);
            lines[row].extend((index % GROUP == 0).then(|| Span::styled(" ", PLAIN)));
            lines[row].push_span(Span::styled(mark.symbol(), style));
        }
        lines
    }
}

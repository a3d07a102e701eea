//! The Faults lens: every finding of the fabric, what was not checked, and the latest changes.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;

use super::status;
use crate::fabric::rules::Survey;
use crate::report::gaps::NotChecked;
use crate::rules::Finding;
use crate::rules::causes::Cause;
use crate::state::event::Change;
use crate::state::walked::Walked;
use crate::ui::layout::Layout;
use crate::ui::scene::Scene;
use crate::ui::view::Lens;
use crate::ui::widgets::findings;
use crate::ui::widgets::lines::{self, Lines, heading, remark, sections};
use crate::ui::widgets::panel::{EDGES, page};

pub const LENS: Lens = status::lens("Faults", draw);
/// The most findings, and the most changes, that are listed. A finding takes several lines, which
/// are built again for every frame.
const MAX_LISTED: usize = 500;

pub fn finding_lines(lead: &Finding, width: u16) -> Lines {
    findings::cause_lines(&Cause { lead, signs: Vec::new() }, None, None, width)
}

/// Returns a line for each change of cabling, newest first.
pub fn changes(scene: &Scene) -> impl Iterator<Item = Line<'static>> {
    let (state, zone) = (scene.state, &scene.options.zone);
    let events =
        state.timeline.newest_first().filter(|event| matches!(event.change, Change::Cabled(_)));
    events.map(|event| lines::event(zone, state.wall_time(state.now), event))
}

pub fn matches_filter(scene: &Scene, finding: &Finding) -> bool {
    scene.controls.filter.is_empty()
        || scene.controls.matches(&format!("{} {}", finding.id, finding.message))
}

/// Returns the lines of those findings that match the filter.
pub fn listed<'a>(scene: &Scene, findings: impl Iterator<Item = &'a Finding>, width: u16) -> Lines {
    let mut wanted = findings.filter(|finding| matches_filter(scene, finding));
    let mut lines: Lines = wanted
        .by_ref()
        .take(MAX_LISTED)
        .flat_map(|finding| finding_lines(finding, width))
        .collect();
    if let more @ 1.. = wanted.count() {
        lines.extend(remark(&format!("And {more} more; / filters them."), width));
    }
    lines
}

pub fn gaps(walked: &Walked, survey: &Survey, width: u16) -> Lines {
    let gaps = NotChecked::all(&survey.verdict).into_iter().filter(|_| walked.is_whole());
    gaps.flat_map(|gap| remark(&format!("Not checked: {gap}."), width)).collect()
}

fn draw(scene: &Scene, layout: &mut Layout, area: Rect, buffer: &mut Buffer) {
    let Some((walked, survey)) = status::fabric_or_notice(scene, area, buffer) else { return };
    let width = area.width.saturating_sub(EDGES);
    let found = listed(scene, survey.verdict.findings.all.iter(), width);
    let mut changes: Lines = changes(scene)
        .take(MAX_LISTED)
        .filter(|line| scene.controls.matches(&line.to_string()))
        .collect();
    changes.splice(..0, (!changes.is_empty()).then(|| heading("Changes, newest first")));
    page(
        &status::titles(walked, survey),
        sections([found, gaps(walked, survey, width), changes]),
        layout,
        area,
        buffer,
    );
}

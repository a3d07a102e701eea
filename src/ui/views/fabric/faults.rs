//! The Faults lens: every finding of the fabric, what was not checked, and the latest changes.

use itertools::Itertools;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;

use super::search::{self, Search};
use super::{blocks, sorts, status};
use crate::fabric::rules::Survey;
use crate::report::fabric::managers;
use crate::report::gaps::NotChecked;
use crate::rules::Finding;
use crate::rules::causes::Cause;
use crate::state::State;
use crate::state::event::{Change, Event};
use crate::ui::layout::Layout;
use crate::ui::scene::Scene;
use crate::ui::sort::Sort;
use crate::ui::spot::Spot;
use crate::ui::theme::{FAINT, SELECTED};
use crate::ui::view::{Lens, Listing};
use crate::ui::widgets::findings;
use crate::ui::widgets::lines::{self, Lines, heading, remark, wrap};
use crate::ui::widgets::panel::{EDGES, put};

pub const LENS: Lens = Lens { sorts: SORTS, ..status::lens("Faults", spots, draw) };
pub const SORTS: &[Sort] = &[sorts::STATE, sorts::MESSAGE, sorts::KIND];

pub fn finding_lines(lead: &Finding, width: u16) -> Lines {
    findings::cause_lines(&Cause { lead, signs: Vec::new() }, None, None, width)
}

/// Returns each change of cabling or of a manager, newest first.
pub fn changes(state: &State) -> impl Iterator<Item = &Event> {
    state
        .timeline
        .newest_first()
        .filter(|event| matches!(event.change, Change::Cabled(_) | Change::Manager(_)))
}

pub fn event_line(Scene { state, options, .. }: &Scene, event: &Event) -> Line<'static> {
    lines::event(&options.zone, state.wall_time(state.now), event)
}

/// Returns the findings that `is_wanted` accepts, and then what was not checked. A filter searches
/// the parts of a finding that stands for many.
pub fn findings_and_gaps(listing: &Listing, is_wanted: fn(&Finding) -> bool) -> Vec<Spot> {
    let Listing { state, survey, controls } = *listing;
    let is_filtered = !controls.filter.trim().is_empty();
    let keys = survey
        .finding_keys()
        .zip(&survey.verdict.findings.all)
        .filter(|(_, finding)| is_wanted(finding));
    let keys = keys.flat_map(|(key, finding)| match is_filtered && !finding.parts.is_empty() {
        true => survey.keys_of_parts(key).collect(),
        false => vec![key],
    });
    let mut spots = search::arrange(listing, keys.map(Spot::Finding));
    if !controls.shows_only_faults && state.walked.as_ref().is_some_and(|walked| walked.is_whole())
    {
        spots.extend((0..survey.verdict.gaps.len()).map(Spot::Gap));
    }
    spots
}

fn spots(listing: &Listing) -> Vec<Spot> {
    let (mut spots, search) = (
        findings_and_gaps(listing, |_| true),
        Search::new(&listing.survey.fabric, listing.controls),
    );
    let is_wanted = |event: &Event| {
        !listing.controls.shows_only_faults
            && search.takes_text(&format!("{} {}", event.subject(), event.change))
    };
    spots.extend(changes(listing.state).positions(is_wanted).map(Spot::Change));
    spots
}

/// Returns the lines of the row at `index`.
pub fn row_lines(scene: &Scene, survey: &Survey, index: usize, width: u16) -> Lines {
    let spot = scene.spots[index];
    let mut lines = match spot {
        Spot::Gap(gap) => {
            let gap = NotChecked::of(&survey.verdict.gaps[gap], survey.verdict.caller);
            remark(&format!("Not checked: {gap}."), width)
        }
        Spot::Change(change) => changes(scene.state)
            .nth(change)
            .map(|event| event_line(scene, event))
            .into_iter()
            .collect(),
        _ => spot.finding(survey).map(|finding| finding_lines(finding, width)).unwrap_or_default(),
    };
    if let Some(first) =
        lines.first_mut().and_then(|line| line.spans.get_mut(1)).filter(|_| index == scene.cursor)
    {
        first.style = SELECTED;
    }
    if spot.finding(survey).is_some_and(|finding| !finding.parts.is_empty()) {
        lines.push(Line::styled("    Enter lists them.", FAINT));
    }
    let is_change = |spot: &Spot| matches!(spot, Spot::Change(_));
    if is_change(&spot) && !scene.spots[..index].last().is_some_and(is_change) {
        lines.insert(0, heading("Changes, newest first"));
    }
    lines
}

fn draw(scene: &Scene, layout: &mut Layout, mut area: Rect, buffer: &mut Buffer) {
    let Some((walked, survey)) = status::fabric_or_notice(scene, area, buffer) else { return };
    let width = area.width.saturating_sub(EDGES);
    if let Some(managers) = managers(&survey.fabric).filter(|_| area.height > 8) {
        put(wrap(" ".into(), [(&*managers, FAINT)], area.width), &mut area, buffer);
    }
    let lines_of = |index| row_lines(scene, survey, index, width);
    blocks::draw(scene, &status::titles(walked, survey), lines_of, layout, area, buffer);
}

//! Findings as lines, each cause once: what is wrong, what to do, and its other signs.

use itertools::Itertools;
use ratatui::text::Span;

use super::lines::{Lines, remark, wrap};
use crate::report::findings::{related, time_seen};
use crate::rules::causes::Cause;
use crate::rules::{Finding, FindingId};
use crate::ui::item::Item;
use crate::ui::rows::row_about;
use crate::ui::scene::Scene;
use crate::ui::theme::{self, ACCENT, FAINT, GOOD, PLAIN, STRONG};

/// The findings' ids are shown where the subject is named, by `name` or by a fabric's message.
pub fn told(cause: &Cause, name: Option<&str>, seen: Option<String>, width: u16) -> Lines {
    let (lead, is_fault) = (cause.lead, cause.is_fault());
    let (symbol, style) = theme::of_severity(lead.severity);
    let is_in_fabric = lead.subject.is_in_fabric();
    let has_action_line = is_fault || is_in_fabric;
    let id_of = |id: FindingId| (name.is_some() || is_in_fabric).then(|| format!("[{id}]"));
    let id = id_of(lead.id);
    let parts = [
        name.map(|name| (name, STRONG)),
        Some((&*lead.message, if is_fault { STRONG } else { PLAIN })),
        (!has_action_line).then_some((&*lead.action, PLAIN)),
        seen.as_deref().map(|seen| (seen, FAINT)),
        id.as_deref().map(|id| (id, FAINT)),
    ];
    let mut lines =
        wrap(Span::styled(format!("{symbol} "), style), parts.into_iter().flatten(), width);
    if has_action_line {
        lines.extend(wrap(Span::styled("  → ", ACCENT), [(&*lead.action, PLAIN)], width));
    }
    for (text, sign) in related(cause) {
        let id = id_of(sign.id);
        let parts = [(&*text, PLAIN)].into_iter().chain(id.as_deref().map(|id| (id, FAINT)));
        lines.extend(wrap(Span::raw("    "), parts, width));
    }
    lines
}

/// What a filter searches.
pub fn words(cause: &Cause) -> String {
    cause.findings().map(|it| format!("{} {} {}", it.subject.label(), it.id, it.message)).join(" ")
}

fn seen(scene: &Scene, cause: &Cause) -> Option<String> {
    time_seen(scene.state, cause.lead, &scene.options.zone).filter(|_| cause.is_fault())
}

/// Each with the name of its subject.
pub fn named<'a>(
    scene: &Scene,
    causes: impl IntoIterator<Item = &'a Cause<'a>>,
    width: u16,
) -> Lines {
    let lines =
        |cause: &Cause| told(cause, Some(&cause.lead.subject.label()), seen(scene, cause), width);
    causes.into_iter().flat_map(lines).collect()
}

/// What is said of the node if it has no fault.
pub fn no_faults(scene: &Scene, width: u16) -> Lines {
    match () {
        () if scene.faults().next().is_some() => Vec::new(),
        () if scene.is_all_well() => vec![Span::styled("✔ No fault was found.", GOOD).into()],
        () => match scene.doubt() {
            Some(doubt) => {
                remark(&format!("No fault so far, but hcatop {}.", doubt.as_complaint()), width)
            }
            None => remark("No fault so far, but not every port is known to be up.", width),
        },
    }
}

/// A row's own. A brief account leaves out information about an Active port, and the lesser
/// signs of a fault.
pub fn of_row(scene: &Scene, item: Item, is_brief: bool, width: u16) -> Lines {
    let is_active = item
        .adapter()
        .is_some_and(|it| item.port().map_or(!it.ports.is_empty(), |port| port.link.is_active()));
    // The table says "full", which needs its explanation.
    let matters = |it: &Cause| it.is_fault() || it.lead.id == FindingId::CounterSaturated;
    let shown = scene.causes_of(item).filter(|cause| !is_brief || !is_active || matters(cause));
    let lines = |cause: &Cause| {
        let is_kept = |(index, sign): &(usize, &&Finding)| {
            !is_brief || *index == 0 || sign.severity.is_fault()
        };
        let signs = cause.signs.iter().enumerate().filter(is_kept).map(|(_, sign)| *sign).collect();
        told(&Cause { signs, ..*cause }, None, seen(scene, cause), width)
    };
    shown.flat_map(lines).collect()
}

/// The worst fault, if the cursor cannot reach it: a GPU has no row.
pub fn worst_without_row(scene: &Scene, width: u16) -> Lines {
    let worst = scene.faults().next();
    named(
        scene,
        worst.filter(|it| row_about(it, scene.rows, scene.state, scene.findings).is_none()),
        width,
    )
}

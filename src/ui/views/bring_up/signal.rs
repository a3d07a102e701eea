//! Rates the signal of a cable whose link has just come up.

use itertools::Itertools;
use ratatui::text::Span;

use crate::model::reading::Missing;
use crate::model::text::count;
use crate::model::units::whole_age;
use crate::probe::spec::TRIAL;
use crate::rules::FindingId as Id;
use crate::rules::node::cable::Cable;
use crate::ui::item::Item;
use crate::ui::scene::Scene;
use crate::ui::theme::{FAINT, GOOD, PLAIN, WARNING_MARK};

pub enum Quality {
    Poor,
    /// The number of errors that FEC did not correct, and the time in which they were counted. It
    /// says nothing about later errors.
    Counted(u64, String),
    Measuring,
    Unknown(String),
}

/// Returns `None` unless the link is poor, or was seen to come up.
pub fn quality(scene: &Scene, item: Item) -> Option<Quality> {
    let cable @ Cable { signal, .. } = item.cable().filter(|cable| cable.is_up())?;
    let faults = scene.findings.about_cable(cable).filter(|finding| finding.severity.is_fault());
    let ids = faults.map(|finding| finding.id).collect_vec();
    if ids.iter().any(|id| *id != Id::ModuleHot && Id::OF_SIGNAL.contains(id)) {
        return Some(Quality::Poor);
    }
    let is_new = scene.state.now.since(signal.came_up?) < TRIAL;
    let has_source = signal.tool.gap == Some(Missing::NoAnswer) || signal.totals().is_some();
    Some(match signal.errors_since_up() {
        _ if ids.contains(&Id::ErrorsRising) => Quality::Poor,
        Some((errors, covers)) => Quality::Counted(errors, whole_age(covers)),
        None if is_new && has_source => Quality::Measuring,
        None if signal.totals().is_some_and(|(_, totals)| totals.count_after_fec().is_some()) => {
            Quality::Unknown(
                "its counts are older than this link, so it takes a second reading".into(),
            )
        }
        None => Quality::Unknown(cable.why_tool_gave_nothing()),
    })
}

impl Quality {
    pub fn cell(&self) -> Span<'static> {
        match self {
            Self::Poor => Span::styled(" poor ", WARNING_MARK),
            Self::Counted(0, time) => Span::styled(format!(" no errors in {time}"), GOOD),
            Self::Counted(errors, time) => {
                Span::styled(format!(" {} in {time}", count(*errors, "error")), PLAIN)
            }
            Self::Measuring => Span::styled(" measuring", FAINT),
            Self::Unknown(_) => Span::styled(" unknown", FAINT),
        }
    }

    /// Describes the quality in a sentence. A poor link gets none, because its findings describe it
    /// better.
    pub fn sentence(&self) -> Option<String> {
        match self {
            Self::Poor | Self::Measuring => None,
            Self::Counted(..) => Some(format!("Signal:{}, after FEC.", self.cell().content)),
            Self::Unknown(why) => Some(format!("The signal is unknown: {why}.")),
        }
    }
}

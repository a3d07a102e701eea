//! A table of links, with the selected one in a panel. Several lenses are made of it.

use itertools::Itertools;
use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::{blocks, faults, sorts};
use crate::fabric::rules::Survey;
use crate::model::fabric::{End, Fabric, Far, Stage};
use crate::model::link_load::LinkLoad;
use crate::model::units::{compact, percent, quantity};
use crate::rules::FindingId as Id;
use crate::ui::layout::{Layout, Target, take_bottom};
use crate::ui::scene::Scene;
use crate::ui::sort::Sort;
use crate::ui::spot::Spot;
use crate::ui::theme::{self, ACCENT, FAINT, FLOWS, GOOD, PLAIN, SELECTED};
use crate::ui::widgets::chart::bar;
use crate::ui::widgets::grid::{self, List, or_faint_dash};
use crate::ui::widgets::lines::{Lines, ellipsis, remark};
use crate::ui::widgets::panel::{EDGES, boxed};

pub type Column<'a> = grid::ColumnOf<'a, Spot>;

const PANEL_HEIGHT: u16 = 6;
const USUAL_NAME_WIDTH: usize = 18;
/// The width that the cursor, the symbol and the first columns of numbers take together.
const OTHER_COLUMNS_WIDTH: u16 = 30;

/// Makes the columns of a table of links.
#[derive(Clone, Copy)]
pub struct Columns<'a> {
    pub scene: &'a Scene<'a>,
    pub survey: &'a Survey,
    pub width: u16,
}

/// Describes an end. If that is too wide, the node's name is shortened, so that the port stays.
pub fn end_name(fabric: &Fabric, end: End, width: usize) -> String {
    match fabric.name_and_port(end) {
        (name, Some(port)) => {
            format!("{} {port}", ellipsis(&name, width.saturating_sub(port.len() + 1)))
        }
        (name, None) => match name.rsplit_once(' ').filter(|(_, card)| 2 * card.width() < width) {
            Some((host, card)) => format!("{} {card}", ellipsis(host, width - card.width() - 1)),
            None => ellipsis(&name, width),
        },
    }
}

fn symbol(survey: &Survey, end: End) -> (&'static str, Style) {
    match (survey.fault_at(end), survey.fabric.port(end).map(|port| port.far)) {
        (Some(fault), _) => theme::of_severity(fault.severity),
        (_, Some(Far::Is(_))) => ("●", GOOD),
        (_, Some(Far::Silent)) => ("?", FAINT),
        _ => ("○", FAINT),
    }
}

impl<'a> Columns<'a> {
    pub fn of_end<L: Into<Line<'static>> + Default>(
        self,
        title: impl Into<String>,
        rank: u8,
        cell: impl Fn(End) -> L + 'a,
    ) -> Column<'a> {
        Column::new(
            title,
            rank,
            move |spot| if let Spot::Port(end) = *spot { cell(end) } else { L::default() },
        )
    }

    fn name_width(self) -> usize {
        usize::from(self.width.saturating_sub(OTHER_COLUMNS_WIDTH) / 2).max(8)
    }

    /// Returns the width that a column of names keeps, so that it stays still while rows change
    /// places.
    fn steady_width(self) -> u16 {
        self.name_width().min(USUAL_NAME_WIDTH) as u16
    }

    /// Makes the first column, which has the cursor, the symbol and the name that `name` gives.
    pub fn first(self, title: &str, name: impl Fn(End) -> String + 'a) -> Column<'a> {
        let cell = move |end| {
            let (symbol, style) = symbol(self.survey, end);
            let is_selected = self.scene.selected_spot() == Some(Spot::Port(end));
            Line::from_iter([
                Span::styled(if is_selected { "▸" } else { " " }, ACCENT),
                Span::styled(format!("{symbol} "), style),
                Span::styled(name(end), if is_selected { SELECTED } else { PLAIN }),
            ])
        };
        self.of_end(format!("   {title}"), 0, cell).sorted(Sort::NAME)
    }

    pub fn near_end(self) -> Column<'a> {
        self.first("FROM", move |end| end_name(&self.survey.fabric, end, self.name_width()))
            .at_least(3 + self.steady_width())
    }

    pub fn far_end(self) -> Column<'a> {
        let fabric = &*self.survey.fabric;
        self.of_end("TO", 0, move |end| match fabric.port(end).map(|port| port.far) {
            Some(Far::Is(far)) => Span::raw(end_name(fabric, far, self.name_width())),
            Some(Far::Silent) => Span::styled("no answer", FAINT),
            _ => Span::styled("no link", FAINT),
        })
        .at_least(self.steady_width())
    }

    pub fn rate(self, rank: u8) -> Column<'a> {
        let fabric = &*self.survey.fabric;
        let cell = move |end| {
            let lanes = fabric.far_end(end).and_then(|far| fabric.lanes([end, far]));
            or_faint_dash(lanes).patch_style(self.mark(end, &[Id::LinkNarrow, Id::LinkSlow]))
        };
        self.of_end("RATE", rank, cell)
    }

    /// Makes the column that names a link's fault, its verdict in the plan, or its state.
    pub fn note(self, rank: u8) -> Column<'a> {
        let survey = self.survey;
        let cell = move |end| {
            let port = survey.fabric.port(end).filter(|port| port.far_end().is_some());
            match (survey.fault_at(end), survey.planned_at(end), port.map(|port| port.status.stage))
            {
                (Some(fault), ..) => {
                    Span::styled(fault.id.to_string(), theme::mark_of(fault.severity))
                }
                (None, Some(planned), _) => Span::raw(planned.verdict.to_string()),
                (.., Some(_)) if !survey.planned.is_empty() => {
                    Span::styled("not in the plan", FAINT)
                }
                (.., None | Some(Stage::Unknown)) => Span::default(),
                (.., Some(stage)) => Span::styled(stage.to_string(), FAINT),
            }
        };
        self.of_end("STATE", rank, cell)
    }

    /// Returns the highlight for a value, if one of these faults starts at `end`.
    fn mark(self, end: End, ids: &[Id]) -> Style {
        let fault = self.survey.fault_at(end).filter(|fault| ids.contains(&fault.id));
        fault.map_or(PLAIN, |fault| theme::mark_of(fault.severity))
    }

    fn number(
        self,
        title: String,
        rank: u8,
        id: Option<Id>,
        text: impl Fn(LinkLoad) -> Option<(f64, String)> + 'a,
    ) -> Column<'a> {
        let cell = move |end| match text(LinkLoad::at(&self.survey.fabric, end)) {
            Some((0.0, zero)) => Span::styled(zero, FAINT),
            Some((_, text)) => Span::styled(text, self.mark(end, id.as_slice())),
            None => or_faint_dash(None::<u8>),
        };
        self.of_end(title, rank, cell).right().at_least(4)
    }

    /// Makes the columns of what a link sends, loses, discards and damages.
    pub fn loads(self) -> [Column<'a>; 5] {
        let (units, fabric) = (self.scene.options.units, &*self.survey.fabric);
        let giga = move |bytes: Option<f64>| bytes.map(|bytes| (bytes, units.giga(bytes)));
        let counted = |count: Option<f64>| count.map(|count| (count, compact(count)));
        let used = move |spot: &Spot, width| match *spot {
            Spot::Port(end) if fabric.far_end(end).is_some() => {
                let load = LinkLoad::at(fabric, end);
                load.sent_bytes.map(|_| bar(load.used_share(), FLOWS[1], width)).unwrap_or_default()
            }
            _ => Line::default(),
        };
        [
            self.number(format!("G{}", units.scale().1), 0, None, move |load| {
                giga(load.sent_bytes)
            })
            .sorted(sorts::TRAFFIC),
            Column::chart(4, 6, 30, used),
            self.number("LOST".into(), 1, Some(Id::Congestion), move |load| giga(load.lost_bytes))
                .sorted(sorts::LOST),
            self.number("DROPS".into(), 2, Some(Id::DropsRising), move |load| {
                counted(load.discards)
            })
            .sorted(sorts::DISCARDS),
            self.number("ERRORS".into(), 3, Some(Id::ErrorsRising), move |load| {
                counted(load.errors.map(|errors| errors as f64))
            })
            .sorted(sorts::ERRORS),
        ]
    }
}

pub fn draw<'a>(
    (scene, survey): (&'a Scene<'a>, &Survey),
    columns: Vec<Column<'a>>,
    layout: &mut Layout,
    mut area: Rect,
    buffer: &mut Buffer,
) {
    let Some(Spot::Port(end)) = scene.selected_spot() else {
        return blocks::say_why_empty(scene, area.inner(Margin::new(2, 1)), buffer);
    };
    if area.height >= 2 * PANEL_HEIGHT {
        let lines = story(scene, survey, end, area.width.saturating_sub(EDGES));
        let height = (lines.len() as u16 + 2).clamp(PANEL_HEIGHT, area.height / 2);
        boxed(&titles(scene, survey, end), lines, take_bottom(&mut area, height), buffer);
    }
    let place =
        |layout: &mut Layout, spot: &Spot, place| layout.targets.push((place, Target::Spot(*spot)));
    let list = List { rows: scene.spots, selected: scene.cursor, sort: scene.controls.sort, place };
    grid::draw_list(list, columns, layout, area, buffer);
}

/// Returns a link's ends, its rate, and what the plan says of its place.
pub fn titles(scene: &Scene, survey: &Survey, end: End) -> Vec<String> {
    let (fabric, far) = (&*survey.fabric, survey.fabric.far_end(end));
    let ends = [end].into_iter().chain(far).map(|end| fabric.describe_briefly(end)).join(" → ");
    let lanes = far.and_then(|far| fabric.lanes([end, far]));
    let rate = lanes.and_then(|lanes| Some(format!("{} {lanes}", lanes.nominal()?.gbps())));
    let planned = scene.criteria.plan.as_ref().zip(survey.planned_at(end));
    let notes =
        planned.and_then(|(plan, planned)| Some(plan.all_cables().nth(planned.index)?.notes()));
    let label = notes.and_then(|notes| Some(format!("cable {}", notes.label.as_ref()?)));
    let racks =
        notes.into_iter().flat_map(|notes| &notes.locations).filter_map(|end| end.rack.as_ref());
    [ends]
        .into_iter()
        .chain(rate)
        .chain(label)
        .chain(racks.dedup().map(|rack| format!("rack {rack}")))
        .collect()
}

/// Returns the findings of a link. If it has none, says what it carries.
pub fn story(scene: &Scene, survey: &Survey, end: End, width: u16) -> Lines {
    let findings =
        survey.findings_at(end).flat_map(|finding| faults::finding_lines(finding, width));
    let mut lines = findings.collect_vec();
    let (load, (scale, unit)) = (LinkLoad::at(&survey.fabric, end), scene.options.units.scale());
    let sent = load.sent_bytes.filter(|_| lines.is_empty()).map(|bytes| {
        format!(
            "It sends {}, which is {} of its rate.",
            quantity(bytes * scale, unit),
            percent(load.used_share())
        )
    });
    let root = survey.congestion_ahead_of(end).and_then(|root| root.subject.ends().first());
    let waits = root.map(|&root| {
        let lost = quantity(load.lost_bytes.unwrap_or(0.0) * scale, unit);
        format!("It loses {lost} to congestion that starts at {}.", survey.fabric.describe(root))
    });
    lines.extend(sent.iter().chain(&waits).flat_map(|text| remark(text, width)));
    lines
}

//! The Bring-up view: each port's ladder, and what it is waiting for.
//!
//! ```text
//!    PORT      Disabled Polling Training   Init   Armed  Active  Netdev  RATE
//!  ◐ mlx5_2:1  ──────── ─ 4.0s ─ 1.5s ─ [ 2.0s ]    ·       ·       ·    400 4X NDR
//!      Waiting for a subnet manager to assign a LID; the cable is fine.
//! ```

use std::time::Duration;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{List, ListItem, ListState, StatefulWidget};

use crate::analysis::cabling::Verdict;
use crate::analysis::findings::FindingId as Id;
use crate::analysis::waiting::waiting_for;
use crate::model::link::Step;
use crate::model::reading::Missing;
use crate::model::text::count;
use crate::model::units::age;
use crate::report::facts;
use crate::state::ladder::Span as Lasted;
use crate::state::port::Port;
use crate::ui::frame::{Layout, Scene, take_left, take_top};
use crate::ui::rows::{Health, Item, Row};
use crate::ui::theme::{BAD, FAINT, GOOD, PLAIN, STRONG, WARNING};
use crate::ui::widgets::grid;
use crate::ui::widgets::lines::{self, Lines};
use crate::ui::widgets::panel::{EDGES, boxed, corner_note, position};

/// How long a change lights up its whole row.
const FLASH: Duration = Duration::from_secs(4);
const RATE_WIDTH: usize = 11;
const NOTE_WIDTH: usize = 72;

type Rungs = &'static [(Step, &'static str)];

const INFINIBAND: Rungs = &[
    (Step::Disabled, "Disabled"),
    (Step::Polling, "Polling"),
    (Step::Training, "Training"),
    (Step::Init, "Init"),
    (Step::Armed, "Armed"),
    (Step::Active, "Active"),
    (Step::NetdevUp, "Net up"),
];
/// No subnet manager is involved, and the port is Active exactly when its netdev is up.
const ETHERNET: Rungs =
    &[(Step::Disabled, "Disabled"), (Step::Polling, "No link"), (Step::Active, "Active")];

struct Widths {
    name: usize,
    rung: usize,
    /// Whether a port's note fits after its ladder.
    has_inline_notes: bool,
    has_rate: bool,
    total: usize,
}

impl Widths {
    /// At 80 columns, the short titles lend the long ones a space.
    fn rung_for(&self, title: &str) -> usize {
        if self.rung == 8 { (title.len() + 1).max(7) } else { self.rung }
    }
}

pub fn draw(scene: &Scene, item: Item, layout: &mut Layout, mut area: Rect, buffer: &mut Buffer) {
    let total = usize::from(area.width);
    let name = scene.rows.iter().map(|row| grid::name(scene, row).width()).max().unwrap_or(0) + 1;
    let rung_beside = |rest| (total.saturating_sub(name + rest) / INFINIBAND.len()).min(10);
    // The rate gives way before the rungs' titles do.
    let has_rate = rung_beside(RATE_WIDTH) >= 8;
    let rung = rung_beside(if has_rate { RATE_WIDTH } else { 0 });
    let has_inline_notes = total >= name + rung * INFINIBAND.len() + RATE_WIDTH + NOTE_WIDTH;
    let widths = Widths { name, rung, has_inline_notes, has_rate, total };

    let mut heading = None;
    let entries: Vec<Lines> = (scene.rows.iter())
        .map(|row| {
            let rungs = row.item.port().map(rungs_of).or(heading).unwrap_or(INFINIBAND);
            let titles = (heading.replace(rungs) != Some(rungs)).then(|| titles(rungs, &widths));
            titles.into_iter().chain(entry(scene, row, &widths)).collect()
        })
        .collect();
    let heights: Vec<_> = entries.iter().map(|lines| lines.len() as u16).collect();
    let wanted = heights.iter().fold(0, |sum: u16, height| sum.saturating_add(*height));
    let room =
        if area.height >= 16 { area.height - 4.max(area.height / 4 - 1) } else { area.height };
    let mut list = take_top(&mut area, wanted.min(room));
    if wanted > room && list.height > 4 {
        list.height -= 1;
    }
    let mut cursor = ListState::default().with_offset(layout.first_row.min(scene.selected));
    cursor.select(Some(scene.selected));
    if wanted <= room {
        *cursor.offset_mut() = 0;
    }
    List::new(entries.into_iter().map(ListItem::new)).render(list, buffer, &mut cursor);
    let (mut rest, mut shown) = (list, 0);
    for (row, &height) in scene.rows.iter().zip(&heights).skip(cursor.offset()) {
        if height > rest.height {
            break;
        }
        layout.place_row(row.item, take_top(&mut rest, height));
        shown += 1;
    }
    (layout.first_row, layout.page) = (cursor.offset(), shown);
    if wanted > room && list.height > 3 {
        corner_note(
            &position(cursor.offset(), shown, scene.rows.len()),
            Rect { height: room, ..list },
            buffer,
        );
    }
    panels(scene, item, area, buffer);
}

fn panels(scene: &Scene, item: Item, mut area: Rect, buffer: &mut Buffer) {
    let is_wide = area.width >= 140;
    let width = if is_wide { area.width * 3 / 5 } else { area.width };
    let inside = width.saturating_sub(EDGES);
    let mut about = lines::findings_of(scene, item, true, inside);
    if let Some(port) = item.port() {
        let link = if is_wide { facts::link(port) } else { Vec::new() };
        about.extend(lines::facts([facts::cable(port), link].concat(), inside));
    }
    let place = match area.height {
        _ if is_wide => take_left(&mut area, width),
        height @ 7.. if !about.is_empty() => {
            take_top(&mut area, (about.len() as u16 + 2).min(height - 4))
        }
        _ => Rect::ZERO,
    };
    boxed(&super::titles(item), about, place, buffer);
    boxed(
        &["Timeline".to_owned()],
        lines::timeline(scene, area.height.saturating_sub(2).into()),
        area,
        buffer,
    );
}

fn rungs_of(port: &Port) -> Rungs {
    if port.info.is_ethernet() { ETHERNET } else { INFINIBAND }
}

fn titles(rungs: Rungs, widths: &Widths) -> Line<'static> {
    let Widths { name, rung, .. } = *widths;
    let steps = match rung {
        ..6 => "STATE".to_owned(),
        _ => {
            let centred = |(_, title): &(Step, &str)| {
                let width = widths.rung_for(title);
                format!("{:^width$}", &title[..title.len().min(width - 1)])
            };
            let steps: String = rungs.iter().map(centred).collect();
            format!(
                "{steps:0$} {1}",
                rung * INFINIBAND.len(),
                if widths.has_rate { "RATE" } else { "" }
            )
        }
    };
    Span::styled(
        format!("{:name$}{steps}", if rungs == ETHERNET { "   ETHERNET" } else { "   PORT" }),
        STRONG,
    )
    .into()
}

fn entry(scene: &Scene, row: &Row, widths: &Widths) -> Lines {
    let (now, health) = (scene.state.now, Health::of(row.item, scene.state, scene.findings));
    let style = health.symbol().1;
    let mut line = grid::name(scene, row);
    pad(&mut line, widths.name);
    let port = row.item.port().filter(|_| health != Health::Lost && widths.rung >= 6);
    match port.and_then(|port| Some((port, port.ladder.current?))) {
        Some((port, stay)) => {
            let rungs = rungs_of(port);
            let rung_of = |step| rungs.iter().rposition(|(rung, _)| *rung <= step).unwrap_or(0);
            line.extend((0..rungs.len()).map(|index| {
                let (width, passed) = (
                    widths.rung_for(rungs[index].1),
                    port.ladder.passed.iter().find(|(step, _)| rung_of(*step) == index),
                );
                match index.cmp(&rung_of(stay.step)) {
                    std::cmp::Ordering::Equal => Span::styled(
                        format!("{:^width$}", lasted(stay.span(now), true)),
                        style.reversed(),
                    ),
                    std::cmp::Ordering::Greater => Span::styled(format!("{:^width$}", "·"), FAINT),
                    std::cmp::Ordering::Less => match passed {
                        Some((_, span)) => {
                            Span::raw(format!("{:─^width$}", format!(" {} ", lasted(*span, false))))
                        }
                        None if rungs[index].0 == Step::Active => {
                            Span::styled(format!("{:^width$}", "Active"), GOOD)
                        }
                        None => Span::styled("─".repeat(width), FAINT),
                    },
                }
            }));
            pad(&mut line, widths.name + widths.rung * INFINIBAND.len() + 1);
            let rate = super::ports::rate(port);
            let down = || if port.link.is_up() { "-" } else { "Down" }.to_owned();
            line.extend(
                widths
                    .has_rate
                    .then(|| Span::raw(format!("{:RATE_WIDTH$}", rate.unwrap_or_else(down)))),
            );
        }
        None => line.push_span(Span::styled(format!("{} ", row.item.status(scene.state)), style)),
    }
    let mut lines = vec![line];
    let note = note(scene, row.item);
    let wrapped = |lead: &'static str, width| {
        lines::wrap(Span::raw(lead), note.iter().map(|(text, style)| (&**text, *style)), width)
    };
    if !note.is_empty() {
        let inline = wrapped(" ", widths.total.saturating_sub(lines[0].width()) as u16);
        match <[Line; 1]>::try_from(inline) {
            Ok([inline]) if widths.has_inline_notes => lines[0].extend(inline.spans),
            _ => lines.extend(wrapped("     ", widths.total as u16).into_iter().take(2)),
        }
    }
    let has_flapped =
        |port: &Port| port.flaps.recent(now).is_some_and(|(_, latest)| now.since(latest) < FLASH);
    if row.item.port().is_some_and(|port| port.ladder.moved_within(FLASH, now) || has_flapped(port))
    {
        for line in &mut lines {
            pad(line, widths.total);
            // The present rung, reversed already, stands out as a gap in the bar.
            let flash = |span: &Span| {
                if span.style == style.reversed() {
                    style.bold()
                } else {
                    style.not_dim().bold().reversed()
                }
            };
            line.spans.iter_mut().for_each(|span| span.style = flash(span));
        }
    }
    lines
}

fn pad(line: &mut Line, width: usize) {
    line.push_span(" ".repeat(width.saturating_sub(line.width())));
}

/// "1.5s", or ">12s" if it began before anyone looked. A time that is still running has no tenths.
fn lasted(Lasted { duration, is_whole }: Lasted, is_running: bool) -> String {
    let duration = if is_running { Duration::from_secs(duration.as_secs()) } else { duration };
    format!(
        "{}{}",
        if is_whole { "" } else { ">" },
        age(duration).replace(' ', "").replace("min", "m")
    )
}

/// The plan's verdict or the far end; then what the port waits for, or its worst fault.
fn note(scene: &Scene, item: Item) -> Vec<(String, Style)> {
    let mut parts: Vec<(String, Style)> = Vec::new();
    if let Item::Device(adapter, Some(port)) = item
        && adapter.lapse(port, scene.state.now).is_none()
    {
        parts.extend(match (scene.cabling.verdict(adapter, port), &port.neighbor) {
            (Some(Verdict::Right(planned)), _) => Some((format!("✔ right: {planned}"), GOOD)),
            (Some(verdict @ Verdict::Wrong(..)), _) => Some((format!("✖ wrong: {verdict}"), BAD)),
            (Some(Verdict::Missing(planned)), _) => {
                Some((format!("✖ missing: belongs on {planned}"), BAD))
            }
            (Some(verdict @ Verdict::Unverified(..)), _) => Some((format!("? {verdict}"), WARNING)),
            (None, Ok(neighbor)) => Some((format!("→ {neighbor}"), PLAIN)),
            (None, Err(Missing::NoAnswer | Missing::LinkDown)) => None,
            (None, Err(why)) => {
                scene.options.asks_neighbors.then(|| (format!("Far end unknown: {why}"), FAINT))
            }
        });
        parts.extend(
            port.flaps.recent(scene.state.now).map(|(flaps, _)| (count(flaps, "flap"), WARNING)),
        );
        parts.extend(waiting_for(adapter, port).map(|wait| (wait.reason, PLAIN)));
    }
    let is_told = |id| matches!(id, Id::CableWrong | Id::CableMissing | Id::LinkFlapping);
    let is_waiting = item
        .adapter()
        .zip(item.port())
        .is_some_and(|(adapter, port)| waiting_for(adapter, port).is_some());
    let fault = item
        .findings(scene.findings)
        .into_iter()
        .find(|it| it.severity.is_fault() && !is_told(it.id));
    parts.extend(
        fault
            .filter(|_| !is_waiting || parts.is_empty())
            .map(|it| (it.message.clone(), WARNING.not_bold())),
    );
    parts.into_iter().map(|(text, style)| (text + " ", style)).collect()
}

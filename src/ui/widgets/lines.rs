//! Text, facts and events as lines of a given width.

use itertools::{EitherOrBoth, Itertools};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use crate::report::events;
use crate::report::facts::Facts;
use crate::state::event::Event;
use crate::ui::scene::Scene;
use crate::ui::theme::{self, FAINT, PLAIN, STRONG};

pub type Lines = Vec<Line<'static>>;

/// Wraps between words, with later lines indented as far as `lead`.
pub fn wrap<'a>(
    lead: Span<'static>,
    parts: impl IntoIterator<Item = (&'a str, Style)>,
    width: u16,
) -> Lines {
    let indent = lead.width();
    let (mut lines, mut line, mut used) = (Vec::new(), Line::from(lead), indent);
    for (text, style) in parts {
        // A command in backticks stays whole, so that it can be copied.
        let (mut in_command, is_roomy) = (false, usize::from(width) >= 60);
        let is_break = |character| {
            in_command ^= character == '`';
            character == ' ' && !(in_command && is_roomy)
        };
        let mut run = String::new();
        for word in text.split(is_break) {
            let word_width = word.width();
            if used > indent && used + word_width > width.into() {
                line.push_span(Span::styled(std::mem::take(&mut run), style));
                lines.push(std::mem::replace(&mut line, Line::raw(" ".repeat(indent))));
                used = indent;
            }
            if used > indent || !word.is_empty() {
                used += word_width + 1;
                run.extend([word, " "]);
            }
        }
        line.push_span(Span::styled(run, style));
    }
    lines.push(line);
    lines
}

pub fn ellipsis(text: &str, width: usize) -> String {
    if text.width() <= width {
        text.to_owned()
    } else {
        text.chars().take(width.saturating_sub(1)).chain(['…']).collect()
    }
}

pub fn heading(text: &str) -> Line<'static> {
    Line::from(Span::styled(text.to_owned(), STRONG))
}

pub fn remark(text: &str, width: u16) -> Lines {
    wrap(Span::raw(""), [(text, FAINT)], width)
}

/// Joins sections, with a blank line between them. Empty ones are left out.
pub fn sections(sections: impl IntoIterator<Item = Lines>) -> Lines {
    let filled = sections.into_iter().filter(|lines| !lines.is_empty());
    Itertools::intersperse(filled, vec![Line::default()]).flatten().collect()
}

/// Puts the lines of `right` beside those of `left`, starting at `column`.
pub fn beside(left: Lines, right: Lines, column: u16) -> Lines {
    let join = |pair: EitherOrBoth<Line<'static>>| {
        let (mut line, right) = pair.or_default();
        line.push_span(" ".repeat(usize::from(column).saturating_sub(line.width())));
        line.extend(right.spans);
        line
    };
    left.into_iter().zip_longest(right).map(join).collect()
}

pub fn facts(facts: Facts, width: u16) -> Lines {
    let label_width = facts.iter().map(|(label, _)| label.len()).max().unwrap_or(0);
    let lines = facts.into_iter().flat_map(|(label, value)| {
        let (text, style) =
            value.map_or_else(|why| (format!("- ({why})"), FAINT), |text| (text, PLAIN));
        wrap(Span::styled(format!("{label:label_width$}  "), FAINT), [(&*text, style)], width)
    });
    lines.collect()
}

/// Formats an event as a line. An event of another day has its date in place of the seconds.
pub fn event(zone: &TimeZone, now: Timestamp, event: &Event) -> Line<'static> {
    let time = event.known_time().map(|time| zone.to_datetime(time));
    let time = match time {
        Some(time) if time.date() == zone.to_datetime(now).date() => {
            time.strftime("%T%.3f").to_string()
        }
        Some(time) => time.strftime("%b %d %H:%M").to_string(),
        None => events::undated(event),
    };
    Line::from_iter([
        Span::styled(format!("{time:>12}  "), FAINT),
        Span::raw(format!("{:9} ", event.subject())),
        Span::styled(event.change.to_string(), theme::of_trend(event.change.trend())),
    ])
}

/// Returns the timeline, newest first. `render` gets each event with its usual line, and returns
/// the lines to show for it.
pub fn timeline(
    scene: &Scene,
    (width, most): (u16, usize),
    render: impl Fn(&Event, Line<'static>) -> Lines,
) -> Lines {
    let (state, zone) = (scene.state, &scene.options.zone);
    let events = state.timeline.newest_first().take(most);
    let none = (events.len() == 0).then(|| Line::from(Span::styled("No change yet.", FAINT)));
    let lines = events
        .flat_map(|entry| render(entry, event(zone, state.wall_time(state.now), entry)))
        .chain(none);
    let unread = state.kernel_log.access.iter().filter_map(|access| access.as_ref().err());
    let unread =
        unread.flat_map(|why| remark(&format!("The kernel log is not shown: {why}."), width));
    lines.chain(unread).collect()
}

//! Prints events, one to a line, for `watch`, `replay` and `history`.

use std::io::{self, Write};

use jiff::tz::TimeZone;
use serde::Serialize;
use serde_json::{Value, json};

use super::json;
use super::style::{BAD, FAINT, GOOD, PLAIN};
use crate::model::kernel::Kind;
use crate::model::link::{Coded, NetdevState};
use crate::model::rate::Rate;
use crate::model::time::TimeRange;
use crate::state::event::{Change, Event, Trend};

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Line<'a> {
    /// `null` for a line of a saved log that has no date.
    time: Option<String>,
    /// A PCI address, for a card that has no device. `null` if no card is named.
    device: Option<&'a str>,
    port: Option<u32>,
    event: &'static str,
    from: Value,
    to: Value,
    /// The counter of an `errors` event.
    #[serde(skip_serializing_if = "Option::is_none")]
    counter: Option<&'a str>,
    /// What a `setting` event is about, such as `gid_index` or `kernel`.
    #[serde(skip_serializing_if = "Option::is_none")]
    setting: Option<&'a str>,
    message: String,
    #[serde(flatten)]
    logged: Option<Logged<'a>>,
}

/// The extra fields of an event that comes from the kernel's log.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Logged<'a> {
    kind: &'static str,
    fatal: bool,
    /// Seconds since the boot.
    uptime: Option<f64>,
    original: &'a str,
}

impl<'a> Line<'a> {
    pub fn of(event: &'a Event) -> Self {
        let name = |state: Option<&Coded>| json!(state.map(|state| &state.name));
        let rate = |rate: &Option<Rate>| json!(rate.as_ref().map(super::snapshot::Rate::of));
        let (from, to) = match &event.change {
            Change::State(from, to) | Change::PhysState(from, to) => {
                (name(from.as_ref()), name(Some(to)))
            }
            Change::Rate(from, to) => (rate(from), rate(to)),
            Change::Lid(from, to) | Change::SmLid(from, to) => (json!(from.0), json!(to.0)),
            Change::Carrier { state: NetdevState::Up, .. } => (json!("down"), json!("up")),
            Change::Carrier { .. } => (json!("up"), json!("down")),
            Change::Flap(count) | Change::Drop { count, .. } => (Value::Null, json!(count)),
            Change::Setting(setting) => (json!(setting.from), json!(setting.to)),
            Change::Fault(fault) => (Value::Null, json!(fault.id)),
            Change::FaultEnded(fault) => (json!(fault.id), Value::Null),
            Change::Errors { from, to, .. } => (json!(from), json!(to)),
            Change::Neighbor(neighbor) => (Value::Null, json!(neighbor.to_string())),
            Change::Renamed(former) => (json!(former), json!(event.device)),
            Change::Unresponsive(why) => (Value::Null, json!(why.to_string())),
            Change::Slow(time) => (Value::Null, json!(time.map(|time| time.as_secs_f64()))),
            Change::Health(reporter) => (Value::Null, json!(reporter.state())),
            Change::Gap(lasted) => (Value::Null, json!(lasted.as_secs_f64())),
            Change::Added
            | Change::Removed
            | Change::Responsive
            | Change::CounterReset
            | Change::Cabled(_)
            | Change::Manager(_)
            | Change::Kernel(_) => (Value::Null, Value::Null),
        };
        Self {
            time: event.known_time().map(json::time),
            device: Some(&*event.device).filter(|name| !name.is_empty()),
            port: event.port,
            event: match event.message() {
                Some(message) if message.kind == Kind::Boot => "boot",
                _ => (&event.change).into(),
            },
            from,
            to,
            counter: match &event.change {
                Change::Errors { counter, .. } => Some(counter),
                _ => None,
            },
            setting: match &event.change {
                Change::Setting(setting) => Some(&setting.name),
                _ => None,
            },
            message: event.change.to_string(),
            logged: event.message().map(|message| Logged {
                kind: message.kind.into(),
                fatal: message.kind.is_fatal(),
                uptime: message.uptime.map(|uptime| uptime.as_secs_f64()),
                original: &message.original,
            }),
        }
    }
}

/// Returns what to show for an event whose saved log has no date: the time since the boot, as
/// `dmesg` prints it.
pub fn undated(event: &Event) -> String {
    let uptime = event.message().and_then(|message| message.uptime);
    uptime.map_or("no time".to_owned(), |uptime| format!("[{:.3}]", uptime.as_secs_f64()))
}

/// Returns the kernel's original text, if it says more than the event's own message.
pub fn original(event: &Event) -> Option<&str> {
    let message =
        event.message().filter(|message| !matches!(message.kind, Kind::Boot | Kind::Other));
    message.map(|message| &*message.original)
}

pub fn write(event: &Event, zone: &TimeZone, out: &mut impl Write) -> io::Result<()> {
    match event.known_time() {
        Some(time) => {
            let time = zone.to_datetime(time);
            write!(out, "{FAINT}{} {:.3}{FAINT:#}", time.date(), time.time())?
        }
        None => write!(out, "{FAINT}{:>23}{FAINT:#}", undated(event))?,
    }
    let style = match event.change.trend() {
        Trend::Better => GOOD,
        Trend::Worse => BAD,
        Trend::Neutral => PLAIN,
    };
    write!(out, "  {:9}  {style}{}{style:#}", event.subject(), event.change)?;
    match original(event) {
        Some(original) => writeln!(out, "  {FAINT}[{original}]{FAINT:#}"),
        None => writeln!(out),
    }
}

/// Describes a time range, such as "since 2026-12-28 21:30:00".
pub fn period(range: TimeRange, zone: &TimeZone) -> String {
    let [since, until] = [range.since, range.until]
        .map(|end| Some(zone.to_datetime(end?).strftime("%F %T").to_string()));
    match (since, until) {
        (Some(since), Some(until)) => format!("from {since} to {until}"),
        (Some(since), None) => format!("since {since}"),
        (None, Some(until)) => format!("up to {until}"),
        (None, None) => "in the whole log".to_owned(),
    }
}

//! `watch`: a line per event.

use jiff::tz::TimeZone;
use serde::Serialize;
use serde_json::{Value, json};

use super::json;
use super::style::{BAD, FAINT, GOOD, PLAIN, paint};
use crate::model::link::{Coded, NetdevState};
use crate::model::rate::Rate;
use crate::state::event::{Change, Event, Trend};

#[derive(Serialize)]
pub struct Line<'a> {
    time: String,
    device: &'a str,
    port: Option<u32>,
    event: &'static str,
    from: Value,
    to: Value,
    /// The counter of an `errors` event.
    #[serde(skip_serializing_if = "Option::is_none")]
    counter: Option<&'a str>,
    message: String,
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
            Change::Flap(flaps) => (Value::Null, json!(flaps)),
            Change::Errors { from, to, .. } => (json!(from), json!(to)),
            Change::Neighbor(neighbor) => (Value::Null, json!(neighbor.to_string())),
            Change::Renamed(former) => (json!(former), json!(event.device)),
            Change::Unresponsive(why) => (Value::Null, json!(why.to_string())),
            Change::Slow(time) => (Value::Null, json!(time.map(|time| time.as_secs_f64()))),
            Change::Added | Change::Removed | Change::Responsive | Change::CounterReset => {
                (Value::Null, Value::Null)
            }
        };
        Self {
            time: json::time(event.time),
            device: &event.device,
            port: event.port,
            event: (&event.change).into(),
            from,
            to,
            counter: match &event.change {
                Change::Errors { counter, .. } => Some(counter),
                _ => None,
            },
            message: event.change.to_string(),
        }
    }
}

pub fn text(event: &Event, zone: &TimeZone) -> String {
    let time = zone.to_datetime(event.time).strftime("%F %T%.3f");
    let style = match event.change.trend() {
        Trend::Better => GOOD,
        Trend::Worse => BAD,
        Trend::Neutral => PLAIN,
    };
    format!("{}  {:9}  {}", paint(FAINT, time), event.subject(), paint(style, &event.change))
}

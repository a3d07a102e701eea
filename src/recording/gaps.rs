//! What a verdict on a recording does not cover, because the recording lacks it.

use jiff::Timestamp;

use super::excerpt::{Excerpt, Unrecorded};
use crate::model::text::some_of;
use crate::model::units::whole_age;
use crate::rules::counted_ports;
use crate::rules::gap::{Gap, Reason};
use crate::state::{SILENCE_TIMEOUT, State};

/// Returns the gaps of a recording. All of `recording` must have been applied to `state`.
pub fn of(recording: &Excerpt, state: &State, now: Timestamp) -> Vec<Gap> {
    let damaged = recording.sequence.losses().damaged_files;
    let damage = (!damaged.is_empty()).then(|| {
        Gap::required(format!("all of {}", some_of(&damaged)), Reason::other("it is damaged"))
    });
    let at_end = |end, part: Option<Unrecorded>| {
        let Unrecorded { lasted, is_gap } = part?;
        let what = format!("the {end} {} of the time asked for", whole_age(lasted));
        Some(Gap {
            is_required: is_gap,
            ..Gap::new(what, Reason::other("nothing was recorded then"))
        })
    };
    let is_without_later_kinds =
        recording.header().version.is_none() && state.kernel_log.access.is_none();
    let later_kinds = is_without_later_kinds.then(|| {
        let why = "hcatop 0.1.0 recorded it without them; record again with this version";
        Gap::new("the kernel's messages, pause and the signal", Reason::other(why))
    });
    let gaps = [
        damage,
        unfinished_first_look(state),
        at_end("first", recording.unrecorded_start()),
        at_end("last", recording.unrecorded_end(now)),
        unread_errors_at_end(state),
        later_kinds,
    ];
    gaps.into_iter().flatten().collect()
}

/// Returns a gap for the adapters that were not yet read when the recording ended. A stuck or slow
/// adapter is a finding instead, and one that appeared late may stay unread.
fn unfinished_first_look(state: &State) -> Option<Gap> {
    let unread = state.devices().filter(|adapter| {
        !adapter.is_settled && !adapter.is_newcomer && adapter.silent_since.is_none()
    });
    let unread = unread.filter(|adapter| !adapter.is_slow());
    let names: Vec<_> = unread.map(|adapter| &adapter.name).collect();
    let why = Reason::other("the recording ends before the first reading");
    (!names.is_empty()).then(|| Gap::required(some_of(&names), why))
}

/// A recorder that is killed makes no last reading of the error counters.
fn unread_errors_at_end(state: &State) -> Option<Gap> {
    let up = counted_ports(state).filter(|(_, port)| port.link.is_up());
    let errors = up.flat_map(|(_, port)| port.counters.errors());
    let unread = state.now.since(errors.filter_map(|(_, counter)| counter.read_at()).min()?);
    let what = format!("error counters in the last {}", whole_age(unread));
    (unread > SILENCE_TIMEOUT)
        .then(|| Gap::new(what, Reason::other("the time judged ends before their next reading")))
}

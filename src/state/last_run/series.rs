//! Saves and resumes the series of a port's bit errors and of its congestion.
//!
//! The card's own bit error rates are averages, in which weeks without an error hide new ones.

use std::time::Duration;

use jiff::Timestamp;

use super::file::{SavedBitErrors, SavedCongestion, SavedPort, SavedTotals};
use crate::model::roce::congestion::{by_name, from_names};
use crate::model::time::Moment;
use crate::state::node::State;
use crate::state::port::Port;
use crate::state::roce::periods::Periods;
use crate::state::series::Saved;
use crate::state::signal::bit_errors::BitCounts;

pub fn save_bit_errors(state: &State, port: &Port) -> Vec<SavedBitErrors> {
    let all = port.signals.histories().filter_map(|(member, of_tool, history)| {
        let (at, totals) =
            history.series.last().filter(|(_, totals)| totals.has_errors_counted())?;
        let BitCounts { millis, received_bits, errors } = *totals;
        let (member, seconds) = (member.map(str::to_owned), millis.map(|millis| millis / 1000));
        let time = state.wall_time(at);
        Some(SavedBitErrors { member, of_tool, time, seconds, received_bits, errors })
    });
    all.collect()
}

pub fn save_congestion(state: &State, port: &Port) -> Option<SavedCongestion> {
    let save = |periods: &Periods| {
        let (at, totals) = periods.last()?;
        Some(SavedTotals { time: state.wall_time(at), values: by_name(totals) })
    };
    let members = port.congestion.members.iter();
    let saved = SavedCongestion {
        whole: save(&port.congestion.whole),
        members: members
            .filter_map(|(name, periods)| Some((name.clone(), save(periods)?)))
            .collect(),
        notices: save(&port.congestion.notices),
    };
    (saved != SavedCongestion::default()).then_some(saved)
}

pub fn resume(port: &mut Port, saved: &SavedPort, (now, time): (Moment, Timestamp)) {
    let age_of = |then| Duration::try_from(time.duration_since(then)).ok();
    for cable in &saved.bit_errors {
        let SavedBitErrors { of_tool, seconds, received_bits, errors, .. } = *cable;
        let millis = seconds.map(|seconds| seconds.saturating_mul(1000));
        let history = port.signals.history_mut(cable.member.as_deref(), of_tool);
        if let Some((history, age)) = history.zip(age_of(cable.time)) {
            history
                .resume(&Saved { totals: BitCounts { millis, received_bits, errors }, age }, now);
        }
    }
    let is_same_netdev = saved.netdev.as_deref() == port.info.netdev();
    let Some(saved) = saved.congestion.as_ref().filter(|_| is_same_netdev) else { return };
    let congestion = &mut port.congestion;
    let members =
        congestion.members.iter_mut().map(|(name, periods)| (periods, saved.members.get(name)));
    let others = [
        (&mut congestion.whole, saved.whole.as_ref()),
        (&mut congestion.notices, saved.notices.as_ref()),
    ];
    for (periods, saved) in members.chain(others) {
        if let Some(SavedTotals { time, values }) = saved
            && let Some(age) = age_of(*time)
            && let Some(rise) = periods.rise_from(&Saved { totals: from_names(values), age }, now)
        {
            periods.begin_with(rise);
        }
    }
}

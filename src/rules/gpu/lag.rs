//! Which rails lag behind the others, judged second by second. docs/jobs.md has the limits.

use std::time::Duration;

use itertools::Itertools;

use crate::model::cable::Direction;
use crate::model::counters::traffic::Measure;
use crate::model::time::Moment;
use crate::rules::gap::Reason;
use crate::rules::node::like_rails::rail_sets;
use crate::rules::node::likeness::DevicePort;
use crate::state::State;
use crate::state::part::Part;
use crate::state::port::Port;

const SECOND: Duration = Duration::from_secs(1);
const SECONDS_JUDGED: usize = 30;
const JUDGED: Duration = Duration::from_secs(SECONDS_JUDGED as u64);
const LEAST_SECONDS: usize = 5;
/// Of the link's rate. Rails below it are no measure.
const BUSY: f64 = 0.05;
/// Of what the busy rails carry.
const FAR_BELOW: f64 = 0.6;
/// Of the same. A burst that is split between two seconds has half its rate in one of them.
const STRAGGLING: f64 = 0.45;
/// Of the same. A rail below it takes no part in the job.
const IDLE: f64 = 0.01;

/// Bytes a second, received and sent.
type Rates = [Option<f64>; 2];

/// A rail that has been far below the others, and has not caught up since.
pub struct Lag<'a> {
    pub port: DevicePort<'a>,
    /// The rails that it was set against.
    pub others: Vec<DevicePort<'a>>,
    pub direction: Direction,
    /// Bytes a second, in the middle slow second: its own, and the busy others'.
    pub own: f64,
    pub usual: f64,
    pub from: Moment,
    pub to: Moment,
}

impl Lag<'_> {
    pub fn share(&self) -> f64 {
        self.own / self.usual
    }

    pub fn is_idle(&self) -> bool {
        self.share() < IDLE
    }
}

/// A list for each set of rails.
pub fn lags(state: &State) -> Vec<Vec<Lag<'_>>> {
    let busy = state.ports().filter(|&port| peak(state, port) >= least_busy(port));
    if busy.take(2).count() < 2 {
        return Vec::new();
    }
    let uneven = rails(state).into_iter().filter(|rails| !all_keep_pace(state, rails));
    uneven.map(|rails| lags_among(state, &rails)).collect()
}

/// Right now. That is the usual case, and then the history need not be gone through.
fn all_keep_pace(state: &State, rails: &[DevicePort]) -> bool {
    Measure::BYTES.into_iter().all(|measure| {
        let rate = |rail: DevicePort| {
            let all = functions(state, rail).chain([rail.1]);
            all.filter_map(|port| port.counters.rate(measure)).sum::<f64>()
        };
        let highest = rails.iter().copied().map(rate).fold(0.0, f64::max);
        rails.iter().all(|&it| rate(it) >= least_busy(it).max(FAR_BELOW * highest))
    })
}

/// Of two like ports beside one GPU, the busier is its rail.
pub fn rails(state: &State) -> Vec<Vec<DevicePort<'_>>> {
    rail_sets(state, |port| usize::MAX - peak(state, port) as usize)
}

/// Every rail, with why its pace cannot be judged in one direction or in both.
pub fn obstacles(state: &State) -> Vec<(DevicePort<'_>, Option<Reason>)> {
    let of_set = |rails: Vec<_>| {
        let is_too_coarse = least_seconds(state, &rails, state.now) > SECONDS_JUDGED;
        let of_all = is_too_coarse
            .then_some("virtual functions are read too seldom; use a shorter interval");
        rails
            .into_iter()
            .map(move |rail| (rail, obstacle(state, rail).or(of_all.map(Reason::other))))
    };
    rails(state).into_iter().flat_map(of_set).collect()
}

fn obstacle(state: &State, rail @ (_, port): DevicePort) -> Option<Reason> {
    let counters = &port.counters;
    let seconds = counters.bytes.slices(state.now, SECOND, SECONDS_JUDGED);
    let is_short = |way: usize| seconds.iter().filter_map(|it| it[way]).count() < LEAST_SECONDS;
    let can_read = Measure::BYTES.into_iter().all(|it| counters.can_read(it));
    let why = match () {
        () if Measure::BYTES.into_iter().any(|it| counters.is_saturated(it)) => {
            "a byte counter is stuck at its maximum"
        }
        () if counters.read_at.is_some() && !can_read => "a count of bytes cannot be read",
        () if is_short(0) || is_short(1) => {
            return Some(Reason::NeedsTime("it needs --for 5s or more".to_owned()));
        }
        () if has_unknown_function(state, rail) => "the traffic of a virtual function is unknown",
        () => return None,
    };
    Some(Reason::other(why))
}

fn has_unknown_function(state: &State, (adapter, port): DevicePort) -> bool {
    let is_unknown =
        |port: &Port| Measure::BYTES.into_iter().any(|it| port.counters.rate(it).is_none());
    state.live_functions_of(adapter, port).any(is_unknown)
}

/// The rail's virtual functions, whose traffic crosses its link.
fn functions<'a>(
    state: &'a State,
    (adapter, port): DevicePort,
) -> impl Iterator<Item = &'a Port> + use<'a> {
    state.live_functions_of(adapter, port).filter(|port| port.counters.measures(Measure::RxBytes))
}

fn own_peak(state: &State, port: &Port) -> f64 {
    port.counters.bytes.peak(state.now, JUDGED)
}

fn peak(state: &State, rail: DevicePort) -> f64 {
    functions(state, rail).chain([rail.1]).map(|port| own_peak(state, port)).sum()
}

fn least_busy((_, port): DevicePort) -> f64 {
    port.rate().map_or(f64::INFINITY, |it| BUSY * it.usable().bytes_per_second())
}

/// Of the whole link, oldest first. Each half of a Socket Direct card counts its own traffic.
pub fn link_rates(
    state: &State,
    (adapter, port): DevicePort,
    end: Moment,
    slice: Duration,
    count: usize,
) -> Vec<Rates> {
    let mut sums = port.counters.bytes.slices(end, slice, count);
    let mut add = |more: Vec<Rates>, later: Rates| {
        for (sum, more) in sums.iter_mut().zip(more) {
            *sum = [0, 1].map(|way| Some(sum[way]? + more[way].or(later[way])?));
        }
    };
    let half = Part::Half((adapter.id, port.number()));
    for (_, half) in state.ports().filter(|(_, it)| it.part == half) {
        add(half.counters.bytes.slices(end, slice, count), [None; 2]);
    }
    for Port { counters, .. } in functions(state, (adapter, port)) {
        // A function may be read seldom, and is taken to go on as it last did.
        let latest = Measure::BYTES.map(|it| counters.rate(it));
        add(counters.bytes.slices(end, slice, count), latest);
    }
    sums
}

/// Those that alone would make the rail busy.
fn busy_functions<'a>(
    state: &'a State,
    rail: DevicePort,
) -> impl Iterator<Item = &'a Port> + use<'a> {
    let least = least_busy(rail);
    functions(state, rail).filter(move |it| own_peak(state, it) >= least)
}

/// A function that is read seldom has its traffic spread over seconds that had none.
fn least_seconds(state: &State, rails: &[DevicePort], end: Moment) -> usize {
    let busy = rails.iter().flat_map(|&rail| busy_functions(state, rail));
    let spread = busy.map(|it| it.counters.bytes.longest_sample(end, JUDGED)).max();
    LEAST_SECONDS + spread.map_or(0, |it| it.saturating_sub(SECOND).as_secs() as usize)
}

/// Up to when all of them, and their functions, have been read.
fn read_until(state: &State, rails: &[DevicePort]) -> Option<Moment> {
    let counted = rails.iter().flat_map(|&rail| functions(state, rail).chain([rail.1]));
    let latest = counted.filter_map(|port| port.counters.bytes.latest());
    latest.filter(|it| *it > state.now - JUDGED).min()
}

fn lags_among<'a>(state: &State, rails: &[DevicePort<'a>]) -> Vec<Lag<'a>> {
    let Some(end) = read_until(state, rails) else { return Vec::new() };
    let least_seconds = least_seconds(state, rails, end);
    let rates = rails.iter().map(|&it| (it, link_rates(state, it, end, SECOND, SECONDS_JUDGED)));
    let known = rates.filter(|(_, rates)| rates.iter().any(|it| *it != [None; 2]));
    let (rails, rates): (Vec<_>, Vec<_>) = known.unzip();
    let floors = rails.iter().map(|&port| least_busy(port)).collect_vec();
    let usual = (0..SECONDS_JUDGED).map(|second| {
        [0, 1].map(|way| usual(rates.iter().map(|it| it[second][way]).zip(floors.iter().copied())))
    });
    let usual = usual.collect_vec();
    let start_of = |second: usize| end - SECOND * (SECONDS_JUDGED - second) as u32;
    let worst = |(&port, own): (&DevicePort<'a>, &Vec<Rates>)| {
        // A link carries nothing until it is Active, and has other findings for that.
        let came_up = port.1.steps.current.filter(|it| it.was_entered).map(|it| it.since);
        let first = (0..SECONDS_JUDGED).find(|&second| Some(start_of(second)) >= came_up)?;
        (!has_unknown_function(state, port)).then_some(())?;
        let is_smoothed = busy_functions(state, port).next().is_some();
        let each = Direction::BOTH.into_iter().filter_map(|direction| {
            let run = slow_run(&own[first..], &usual[first..], direction as usize)?;
            // Bursts that were read seldom look like a rail that takes longer over as much.
            (run.seconds >= least_seconds && (run.moves_less || !is_smoothed)).then_some(())?;
            Some(Lag {
                port,
                others: rails.iter().copied().filter(|it| !std::ptr::eq(it.1, port.1)).collect(),
                direction,
                own: run.own,
                usual: run.usual,
                from: start_of(first + run.first),
                to: start_of(first + run.last + 1),
            })
        });
        // The sending is told, unless the receiving is clearly worse.
        each.reduce(|rx, tx| if rx.share() < FAR_BELOW * tx.share() { rx } else { tx })
    };
    rails.iter().zip(&rates).filter_map(worst).collect()
}

/// The middle of the busy rails in one second, if most known rails are busy and keep its pace.
/// Each rate comes with the least that makes its rail busy.
fn usual(rails: impl Iterator<Item = (Option<f64>, f64)>) -> Option<f64> {
    let known = rails.filter_map(|(rate, least)| Some((rate?, least))).collect_vec();
    let count = known.len();
    let busy = known.into_iter().filter(|(rate, least)| rate >= least).map(|(rate, _)| rate);
    let busy = busy.map(|rate| rate as u64).sorted().collect_vec();
    let middle = *busy.get(busy.len() / 2)? as f64;
    let keeping_pace = busy.iter().filter(|&&rate| rate as f64 >= FAR_BELOW * middle).count();
    // Both of two rails are busy, so the one that keeps pace may be their measure.
    (keeping_pace * 2 > count || busy.len() == 2 && count == 2).then_some(middle)
}

struct Run {
    first: usize,
    last: usize,
    /// How many were slow.
    seconds: usize,
    own: f64,
    usual: f64,
    moves_less: bool,
}

/// The slow seconds since the rail last kept pace. One in which the others rest counts for nothing.
fn slow_run(own: &[Rates], usual: &[Rates], way: usize) -> Option<Run> {
    let judged = (0..own.len()).filter_map(|at| Some((at, own[at][way]?, usual[at][way]?)));
    let slow = judged.rev().take_while(|&(at, rate, usual_rate)| {
        // A port that is as busy the other way, where the rails are not, does another job.
        let other_way = own[at][1 - way].unwrap_or(0.0);
        let has_other_work = other_way >= FAR_BELOW * usual_rate
            && FAR_BELOW * other_way > usual[at][1 - way].unwrap_or(0.0);
        rate < FAR_BELOW * usual_rate && !has_other_work
    });
    let slow = slow.map(|(at, ..)| at).collect_vec();
    let (&last, &first) = slow.first().zip(slow.last())?;
    let span = |rates: &[Rates]| rates[first..=last].iter().filter_map(|it| it[way]).collect_vec();
    let middle = |rates: &[Rates]| {
        slow.iter().filter_map(|&at| rates[at][way]).sorted_by(f64::total_cmp).nth(slow.len() / 2)
    };
    // A rail that is read a moment later than the others has each burst in the next second. A slow
    // one moves less, or takes longer over as much.
    let moves_less = span(own).iter().sum::<f64>() < FAR_BELOW * span(usual).iter().sum::<f64>();
    let run = Run {
        first,
        last,
        seconds: slow.len(),
        own: middle(own)?,
        usual: middle(usual)?,
        moves_less,
    };
    (moves_less || span(own).iter().all(|&rate| rate < STRAGGLING * run.usual)).then_some(run)
}

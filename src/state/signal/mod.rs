//! What is known of one cable's signal, from the link tool, the driver and the module.
//!
//! All of it is of the link as it is now: when the link goes down or comes up, it starts afresh.

pub mod bit_errors;
pub mod cables;

use std::time::Duration;

use self::bit_errors::{BitCounts, CLOCK_STEP, ErrorHistory, rates};
use crate::model::cable::Module;
use crate::model::rate::Bandwidth;
use crate::model::reading::{Missing, Reading};
use crate::model::signal::link_status::LinkStatus;
use crate::model::signal::{DriverReport, ErrorRates, Fec, LastDrop, Stage, ToolReport};
use crate::model::time::Moment;

/// At this speed and above, links cannot work without FEC.
pub const ALWAYS_CORRECTED: Bandwidth = Bandwidth(200_000);
/// Two sources that were read within this time of each other are both current, and the one that
/// says more is shown.
const MAX_SOURCE_LAG: Duration = Duration::from_secs(25);

#[derive(Clone)]
pub struct Source<T> {
    /// The last good report and its time. A later read that fails leaves it in place.
    pub last: Option<(Moment, T)>,
    /// Why the latest read gave nothing.
    pub gap: Option<Missing>,
    pub(super) history: ErrorHistory,
}

impl<T> Default for Source<T> {
    fn default() -> Self {
        Self { last: None, gap: Some(Missing::NoAnswer), history: ErrorHistory::default() }
    }
}

impl<T: Clone> Source<T> {
    pub fn set(&mut self, at: Moment, reading: &Reading<T>) {
        self.gap = reading.as_ref().err().cloned();
        self.last = reading.clone().ok().map(|report| (at, report)).or(self.last.take());
    }

    pub fn report(&self) -> Option<&T> {
        self.last.as_ref().map(|(_, report)| report)
    }
}

#[derive(Clone, Default)]
pub struct Signal {
    pub tool: Source<ToolReport>,
    pub driver: Source<DriverReport>,
    pub eeprom: Source<Module>,
    pub last_drop: Source<LastDrop>,
    /// When the link came up, if that was seen.
    pub came_up: Option<Moment>,
    /// The link's speed at the latest reading.
    pub speed: Option<Bandwidth>,
    /// The user has acknowledged the errors so far.
    pub are_totals_accepted: bool,
    /// When this run last asked the link tool, whatever came of it.
    pub tool_asked_at: Option<Moment>,
}

/// A card's diagnosis, and when it was given.
#[derive(Clone, Copy)]
pub struct Diagnosis {
    pub status: LinkStatus,
    /// The firmware's opcode. ethtool has none.
    pub code: Option<u16>,
    pub at: Moment,
}

/// How close FEC has come to the most errors that it can correct.
#[derive(Clone, Copy)]
pub struct Margin {
    /// The most wrong symbols that any block had.
    pub worst: u16,
    pub correctable: u16,
}

impl Margin {
    pub fn spare(self) -> u16 {
        self.correctable.saturating_sub(self.worst)
    }
}

impl Signal {
    pub fn after_change(came_up: Option<Moment>) -> Self {
        Self { came_up, ..Self::default() }
    }

    pub fn take_from_tool(&mut self, at: Moment, reading: &Reading<ToolReport>) {
        self.tool.set(at, reading);
        self.tool_asked_at = Some(at);
        if let Ok(ToolReport { totals, .. }) = reading {
            let errors = totals.stages.map(|stage| stage.count);
            let millis = totals.covers.map(|age| age.as_millis() as u64);
            let counts = BitCounts { millis, received_bits: None, errors };
            let raw = totals[Stage::Raw].rate.filter(|_| self.is_of_this_link(totals, at));
            self.tool.history.note(at, counts, raw, self.bits_a_second());
        }
    }

    pub fn take_from_driver(&mut self, at: Moment, reading: &Reading<DriverReport>) {
        self.driver.set(at, reading);
        if let Ok(report) = reading {
            let (received_bits, errors) = (report.received_bits, report.counts());
            let totals =
                self.driver_totals().filter(|(_, totals)| self.is_of_this_link(totals, at));
            let raw = totals.and_then(|(_, totals)| totals[Stage::Raw].rate);
            let counts = BitCounts { millis: None, received_bits, errors };
            self.driver.history.note(at, counts, raw, self.bits_a_second());
        }
    }

    pub fn was_asked_for(&self) -> bool {
        self.tool.gap != Some(Missing::NoAnswer) || self.driver.last.is_some()
    }

    /// Counts from the next reading on.
    pub fn zero(&mut self) {
        (self.tool.history, self.driver.history) = Default::default();
    }

    /// Leaves the errors so far out of the judgement.
    pub fn accept_totals(&mut self) {
        self.zero();
        self.are_totals_accepted = true;
    }

    /// Forgets the reports too, since the link tool's may be from long ago.
    pub fn acknowledge(&mut self) {
        *self = Self { came_up: self.came_up, are_totals_accepted: true, ..Self::default() };
    }

    /// Returns the bit rate on the wire, with the line code and FEC: 106.25 Gb/s on a lane of 100,
    /// and 25.78 on one of 25.
    fn bits_a_second(&self) -> Option<f64> {
        let overhead = if self.speed? >= ALWAYS_CORRECTED { 1.0625 } else { 1.03125 };
        Some(self.speed?.gbps() * 1e9 * overhead).filter(|&bits| bits > 0.0)
    }

    /// Whether the totals were all counted since the link came up. Older counts may hold the errors
    /// of another cable.
    fn is_of_this_link(&self, totals: &ErrorRates, read_at: Moment) -> bool {
        let fits =
            |up| totals.covers.is_some_and(|covers| covers <= read_at.since(up) + 2 * CLOCK_STEP);
        self.came_up.is_none_or(fits)
    }

    /// A fast link always has errors to correct. A driver that shows none is not counting.
    pub fn is_driver_counting(&self) -> bool {
        let counts = self.driver.report().map(DriverReport::counts).unwrap_or_default();
        let highest = counts.into_iter().flatten().max();
        let has_raw = counts[Stage::Raw as usize].is_some();
        highest.is_some_and(|count| count > 0 || !has_raw || self.speed < Some(ALWAYS_CORRECTED))
    }

    fn driver_totals(&self) -> Option<(Moment, ErrorRates)> {
        let (at, report) = self.driver.last.as_ref().filter(|_| self.is_driver_counting())?;
        let bits = report.received_bits.filter(|&bits| bits > 0).map(|bits| bits as f64);
        let seconds = bits.zip(self.bits_a_second()).map(|(bits, rate)| bits / rate);
        let covers = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds.round()).ok());
        Some((*at, rates(report.counts(), bits, covers)))
    }

    fn tool_totals(&self) -> Option<(Moment, ErrorRates)> {
        let (at, report) = self.tool.last.as_ref()?;
        Some((*at, report.totals)).filter(|_| report.totals.stages != <[_; 3]>::default())
    }

    /// Returns the errors since the counters were last cleared, with the time at which they were
    /// read.
    pub fn totals(&self) -> Option<(Moment, ErrorRates)> {
        self.tool_totals().or_else(|| self.driver_totals())
    }

    /// The totals of each source, unless they are older than the link or were acknowledged.
    pub fn judged_totals(&self) -> impl Iterator<Item = (Moment, ErrorRates)> {
        let all = self.tool_totals().into_iter().chain(self.driver_totals());
        all.filter(|(at, totals)| !self.are_totals_accepted && self.is_of_this_link(totals, *at))
    }

    /// Returns each source's history with the time of its latest reading. The better source comes
    /// first.
    fn histories(&self) -> impl Iterator<Item = (Moment, &ErrorHistory)> {
        let tool = self.tool_totals().map(|(at, _)| (at, &self.tool.history));
        let driver = self.driver_totals().map(|(at, _)| (at, &self.driver.history));
        let mut both = [tool, driver];
        if tool.zip(driver).is_some_and(|((old, _), (new, _))| new.since(old) > MAX_SOURCE_LAG) {
            both.reverse();
        }
        both.into_iter().flatten()
    }

    /// Returns the errors since hcatop began to watch, or since the link came up.
    pub fn watched(&self) -> Option<ErrorRates> {
        self.histories().find_map(|(_, history)| history.whole(self.bits_a_second()))
    }

    /// Returns each source's errors in the recent time, in the whole time watched, and since the
    /// last run.
    pub fn watched_periods(&self) -> impl Iterator<Item = (Moment, ErrorRates)> {
        let bits = self.bits_a_second();
        self.histories().flat_map(move |(at, history)| {
            let since_last_run = history.since_last_run(bits).map(|(_, rates)| rates);
            [history.recent(bits), history.whole(bits), since_last_run]
                .into_iter()
                .flatten()
                .map(move |rates| (at, rates))
        })
    }

    /// Returns each source's raw rate at the start, and its errors since then.
    pub fn trends(&self) -> impl Iterator<Item = (f64, ErrorRates)> {
        let bits = self.bits_a_second();
        self.histories().flat_map(move |(_, history)| {
            let of_last_run =
                history.since_last_run(bits).and_then(|(raw, since)| Some((raw?, since)));
            history.trend(bits).into_iter().chain(of_last_run)
        })
    }

    /// How many errors got through FEC since the link came up, and how long that is known for.
    pub fn errors_since_up(&self) -> Option<(u64, Duration)> {
        let came_up = self.came_up?;
        let of_totals = |(at, totals): (Moment, ErrorRates)| {
            let count = totals.count_after_fec()?;
            let (age, up_for) = (totals.covers?, at.since(came_up));
            // The counters may have been cleared since the link came up.
            let covers = if age + CLOCK_STEP < up_for { age } else { up_for };
            (count == 0 || self.is_of_this_link(&totals, at)).then_some((count, covers))
        };
        let totals =
            self.tool_totals().into_iter().chain(self.driver_totals()).filter_map(of_totals);
        let watched = self
            .watched_periods()
            .filter_map(|(_, rates)| rates.count_after_fec().zip(rates.covers));
        totals.chain(watched).filter(|(_, covers)| covers.as_secs() > 0).max()
    }

    pub fn fec(&self) -> Option<&Fec> {
        let of_tool = self.tool.report().and_then(|report| report.fec.as_ref());
        of_tool.or_else(|| self.driver.report()?.fec.as_ref())
    }

    pub fn margin(&self) -> Option<Margin> {
        let bins = &self.tool.report()?.histogram;
        let worst = bins.iter().rfind(|bin| bin.blocks > 0)?.wrong_symbols;
        let correctable =
            self.fec().and_then(Fec::correctable).or(Some(bins.last()?.wrong_symbols))?;
        Some(Margin { worst, correctable })
    }

    pub fn lane_errors(&self) -> &[u64] {
        let of_driver = self.driver.report().filter(|_| self.is_driver_counting());
        let of_tool = self
            .tool
            .report()
            .map(|report| &report.lane_errors)
            .filter(|errors| !errors.is_empty());
        of_tool.or(of_driver.map(|report| &report.lane_errors)).map_or(&[], |errors| errors)
    }

    /// Returns the module, with the time at which it was read.
    pub fn module(&self) -> Option<(Moment, &Module)> {
        let of_tool =
            self.tool.last.as_ref().and_then(|(at, report)| Some((*at, report.module.as_ref()?)));
        let of_eeprom = self.eeprom.last.as_ref().filter(|_| self.eeprom.gap.is_none());
        let of_eeprom = of_eeprom.map(|(at, module)| (*at, module));
        of_tool
            .filter(|(at, _)| of_eeprom.is_none_or(|(new, _)| new.since(*at) < MAX_SOURCE_LAG))
            .or(of_eeprom)
    }

    pub fn diagnosis(&self) -> Option<Diagnosis> {
        let of_tool = self.tool.last.as_ref().and_then(|(at, report)| {
            Some(Diagnosis {
                status: LinkStatus::of_opcode(report.status?),
                code: report.status,
                at: *at,
            })
        });
        let of_driver = self.driver.last.as_ref().and_then(|(at, report)| {
            Some(Diagnosis {
                status: LinkStatus::of_ethtool(report.down_reason?),
                code: None,
                at: *at,
            })
        });
        let is_as_good = |tool: &Diagnosis| {
            of_driver.is_none_or(|driver| {
                tool.status.is_reason() && driver.at.since(tool.at) < MAX_SOURCE_LAG
            })
        };
        of_tool.filter(is_as_good).or(of_driver)
    }
}

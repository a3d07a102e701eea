//! Reads the error counters of a fabric's ports, and notes which have risen.

use std::collections::HashMap;
use std::io;
use std::time::{Duration, Instant};

use itertools::Itertools;

use super::channel::{Answer, Asked};
use super::walker::Walker;
use crate::host::mad::{self, Attribute, Query};
use crate::model::counters::Class;
use crate::model::fabric::{End, Far, Port, Rise, Stage};
use crate::model::port_errors::{FIELDS, PortErrors, spec_of};
use crate::model::time::Moment;
use crate::state::link::steps::STABLE_AFTER;
use crate::state::series::{self, Retention, Series};

/// If this many nodes in a row are silent, they are not dead: the fabric needs a key for its
/// counters.
const MAX_SILENT_IN_A_ROW: u32 = 8;
/// A port's rises add up for as long as any of its counters goes on rising.
const RETENTION: Retention =
    Retention { max_age: Duration::MAX, min_span: Duration::ZERO, max_rises: 32 };

#[derive(Default)]
pub struct Counting {
    started: Option<Instant>,
    ports: HashMap<End, CountedPort>,
    silent_in_a_row: u32,
}

impl Counting {
    /// Returns why no counter can be read now.
    pub fn obstacle(&self, walker: &Walker) -> Option<String> {
        let local_port = walker.map.fabric.port(walker.map.start);
        match local_port.is_some_and(|port| port.status.stage == Stage::Active) {
            false => Some("they are asked at LIDs, and the local port is not Active".to_owned()),
            true => (self.silent_in_a_row >= MAX_SILENT_IN_A_ROW).then(|| {
                "node after node gave no answer; the fabric may want a key for them".to_owned()
            }),
        }
    }

    /// Returns the ports that have a link, those read longest ago first.
    pub fn due(&self, walker: &Walker) -> Vec<End> {
        let nodes = walker.map.fabric.reached().filter(|node| !node.hides_counters);
        let ports =
            nodes.flat_map(|node| node.numbered_ports()).filter(|(_, port)| port.status.is_up());
        let asked_at = |end: &End| self.ports.get(end).map(|port| port.asked_at);
        ports.map(|(end, _)| end).sorted_by_key(asked_at).collect()
    }

    /// Reads the counters of `ends`, which must all be ports of one node.
    pub fn read(&mut self, walker: &mut Walker, ends: &[End]) -> io::Result<()> {
        let fabric = &walker.map.fabric;
        let is_active =
            |end: &&End| fabric.port(**end).is_some_and(|port| port.status.stage == Stage::Active);
        let can_ask = |end: &&End| {
            !fabric.nodes[&end.node].hides_counters
                && (fabric.nodes[&end.node].is_switch() || is_active(end))
        };
        let asked = ends
            .iter()
            .filter(can_ask)
            .filter_map(|&end| Some((end, fabric.lid_of(end)?)))
            .collect_vec();
        if asked.is_empty() || self.obstacle(walker).is_some() {
            return Ok(());
        }
        let query = |&(End { port, .. }, lid): &(End, u16)| {
            Query::new(Attribute::PortCounters { lid, port }, Vec::new())
        };
        let answers = walker.channel.ask(asked.iter().map(query).collect(), Asked::OneNode)?;
        let is_silent = answers.contains(&Answer::Silent);
        self.silent_in_a_row = if is_silent { self.silent_in_a_row + 1 } else { 0 };
        if is_silent {
            walker.map.change_node(ends[0].node, |node| node.hides_counters = true);
        }
        let now = Moment::START + self.started.get_or_insert_with(Instant::now).elapsed();
        for ((end, _), answer) in asked.into_iter().zip(answers) {
            let counted = self.ports.entry(end).or_default();
            if let Some(errors) = answer.data().map(mad::port_errors) {
                walker.map.change(end, |port| {
                    counted.note(now, port.errors.replace(errors), errors);
                    port.rises = counted.rises(now);
                    counted.add_up(port, errors);
                });
            }
            counted.asked_at = now;
        }
        Ok(())
    }
}

#[derive(Default)]
struct CountedPort {
    asked_at: Moment,
    /// Each series has its counter's index into `FIELDS`. A fabric has many ports, so a counter
    /// gets a series only when it rises.
    rising: Vec<(usize, Series<u64>)>,
    /// The last reading, with the far end that the port had then. It is kept while the link is
    /// down, so that the errors around a drop are counted too.
    last: Option<(Far, PortErrors)>,
}

impl CountedPort {
    /// Adds a reading to what the port's cable has done in the whole walk.
    fn add_up(&mut self, port: &mut Port, errors: PortErrors) {
        if let Some((_, before)) =
            self.last.replace((port.far, errors)).filter(|(far, _)| *far == port.far)
        {
            port.watched.counts.get_or_insert_default().add_rise(before, errors);
        }
        let over_limit = port.rises.iter().filter(|rise| rise.is_over_limit(Class::Signal));
        let over_limit = over_limit.copied().collect_vec();
        if !over_limit.is_empty() {
            port.watched.rises_over_limit = over_limit;
        }
    }

    /// Notes a reading. `before` is `None` at the first reading of a cable.
    fn note(&mut self, now: Moment, before: Option<PortErrors>, errors: PortErrors) {
        let Some(before) = before else { return self.rising.clear() };
        for (counter, (old, new)) in before.0.into_iter().zip(errors.0).enumerate() {
            let is_new = new > old && self.rising.iter().all(|(known, _)| *known != counter);
            if is_new && spec_of(FIELDS[counter].0).class.is_error() {
                let mut series = Series::new(RETENTION);
                series.note(self.asked_at, old.into());
                self.rising.push((counter, series));
            }
        }
        for (counter, series) in &mut self.rising {
            series.note(now, errors.0[*counter].into());
        }
        if self.rising.iter().all(|(_, series)| series.within(STABLE_AFTER, now).is_empty()) {
            self.rising.clear();
        }
    }

    fn rises(&self, now: Moment) -> Vec<Rise> {
        let rises = self.rising.iter().filter_map(|(counter, series)| {
            let sum = series::Rise::sum(series.kept())?;
            let (readings, span) = (series.kept().len() as u32, sum.span + now.since(sum.end));
            Some(Rise { counter: *counter, count: sum.amount, readings, span })
        });
        rises.collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_stays_on_record_after_the_port_is_quiet_again_and_its_counters_are_reset() {
        let (mut counted, mut port) = (CountedPort::default(), Port::default());
        for (second, symbol_errors) in [(0, 7), (10, 507), (20, 1007), (7000, 1007), (7200, 0)] {
            let (now, mut errors) = (Moment::from_millis(second * 1000), PortErrors::default());
            errors.0[0] = symbol_errors;
            counted.note(now, port.errors.replace(errors), errors);
            (port.rises, counted.asked_at) = (counted.rises(now), now);
            counted.add_up(&mut port, errors);
        }
        assert_eq!((port.rises.len(), port.watched.rises_over_limit.len()), (0, 1));
        assert_eq!(port.watched.counts.unwrap().errors, 1000);
    }

    #[test]
    fn rises_add_up_until_the_port_has_been_quiet_for_five_minutes() {
        let (mut port, mut before) = (CountedPort::default(), None);
        let readings = [(0, 7), (10, 7), (20, 9), (300, 12), (590, 12), (600, 12)];
        let rises = readings.map(|(second, symbol_errors)| {
            let (now, mut errors) = (Moment::from_millis(second * 1000), PortErrors::default());
            errors.0[0] = symbol_errors;
            port.note(now, before.replace(errors), errors);
            port.asked_at = now;
            port.rises(now).first().map(|rise| (rise.count, rise.readings, rise.span.as_secs()))
        });
        assert_eq!(
            rises,
            [None, None, Some((2, 1, 10)), Some((5, 2, 290)), Some((5, 2, 580)), None]
        );
    }
}

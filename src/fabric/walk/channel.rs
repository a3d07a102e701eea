//! Sends queries without burdening the fabric: few at a time, at a limited rate, and each at most
//! twice.

use std::collections::VecDeque;
use std::io;
use std::time::{Duration, Instant};

use crate::host::mad::{self, Data, Packet, Query};
use crate::host::wire::Wire;
use crate::model::time::Moment;

/// ibnetdiscover has this many queries in flight too. A switch drops management packets that it has
/// no room for.
pub const MAX_IN_FLIGHT: usize = 2;
/// A single packet may be lost on a healthy fabric.
const TRIES: u8 = 2;
/// The walk's transaction ids start above those of the probes that ask about a port's far end.
const FIRST_TRANSACTION: u32 = 1000;

#[derive(Clone, Copy, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "nearly every answer has data")]
pub enum Answer {
    /// The reply, and when it came.
    Data(Packet, Moment),
    /// The node answered with an error.
    Refused,
    Silent,
    /// The query was not sent, because the node had already been silent.
    Unasked,
}

impl Answer {
    pub fn data(&self) -> Option<&Data> {
        if let Self::Data(reply, _) = self { reply[64..].first_chunk() } else { None }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Asked {
    OneNode,
    ManyNodes,
}

pub struct Channel {
    wire: Box<dyn Wire>,
    between_sends: Duration,
    started: Instant,
    next_send: Moment,
    pub sent: u64,
}

impl Channel {
    pub fn new(wire: Box<dyn Wire>, most_per_second: u32) -> Self {
        let between_sends = Duration::from_secs(1).checked_div(most_per_second).unwrap_or_default();
        Self { started: wire.now(), wire, between_sends, next_send: Moment::START, sent: 0 }
    }

    pub fn now(&self) -> Moment {
        Moment::START + self.wire.now().duration_since(self.started)
    }

    pub fn pause(&mut self, time: Duration) {
        self.wire.pause(time);
    }

    /// Returns an answer for each query. If all are for one node, its first silence ends the
    /// asking.
    pub fn ask(&mut self, mut queries: Vec<Query>, asked: Asked) -> io::Result<Vec<Answer>> {
        let mut answers = vec![Answer::Unasked; queries.len()];
        let mut waiting: VecDeque<_> = (0..queries.len()).map(|index| (index, TRIES)).collect();
        let mut in_flight = Vec::new();
        while !(waiting.is_empty() && in_flight.is_empty()) {
            while in_flight.len() < MAX_IN_FLIGHT
                && let Some(next @ (index, _)) = waiting.pop_front()
            {
                self.send(&mut queries[index])?;
                in_flight.push(next);
            }
            let packet = self.wire.receive()?;
            let is_over = |(index, _): &mut (usize, u8)| {
                packet.as_ref().is_none_or(|packet| queries[*index].is_meant_by(packet))
            };
            for (index, tries) in in_flight.extract_if(.., is_over) {
                match packet.as_deref().filter(|packet| mad::is_reply(packet)) {
                    Some(reply) => {
                        let whole = queries[index].answer(reply).and(reply.first_chunk());
                        answers[index] =
                            whole.map_or(Answer::Refused, |reply| Answer::Data(*reply, self.now()));
                    }
                    None if tries > 1 => waiting.push_front((index, tries - 1)),
                    None => answers[index] = Answer::Silent,
                }
            }
            if asked == Asked::OneNode && answers.contains(&Answer::Silent) {
                waiting.clear();
            }
        }
        Ok(answers)
    }

    fn send(&mut self, query: &mut Query) -> io::Result<()> {
        let now = self.now();
        if now < self.next_send {
            self.pause(self.next_send.since(now));
        }
        // A pause lasts a little too long, and the next one makes up for that.
        self.next_send = self.next_send.max(now) + self.between_sends;
        self.sent += 1;
        query.transaction = FIRST_TRANSACTION.wrapping_add(self.sent as u32);
        self.wire.send(query)
    }
}

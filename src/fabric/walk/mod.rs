//! Walks the whole subnet from one port. docs/fabric.md says what goes on the wire.

mod channel;
mod counting;
mod map;
mod trace;
mod walker;

#[cfg(test)]
mod tests;

use std::io;
use std::time::{Duration, Instant};

use itertools::Itertools;

use self::channel::Channel;
use self::counting::Counting;
use self::walker::Walker;
use crate::host::wire::Wire;
use crate::model::fabric::End;
use crate::model::text::without_errno;
use crate::model::walk::{Destination, Goal, Progress, Walk, WalkNews, WalkStatus};

const TELL_EVERY: Duration = Duration::from_millis(500);
/// A small fabric is not asked over and over.
const SHORTEST_ROUND: Duration = Duration::from_secs(2);
/// In a round, so that counters do not hold up the news of cables.
const MOST_COUNTED: usize = 800;
/// Between a path's two readings, which show whether its errors are rising.
const BETWEEN_READINGS: Duration = Duration::from_secs(1);

/// Returns whether the walk is still wanted.
pub type Tell<'a> = &'a mut dyn FnMut(WalkNews) -> bool;

struct Run<'a> {
    walker: Walker,
    counting: Counting,
    status: WalkStatus,
    tell: Tell<'a>,
    told: Instant,
}

pub fn run(walk: &Walk, wire: io::Result<Box<dyn Wire>>, tell: Tell) {
    tell(WalkNews { status: WalkStatus::default(), nodes: Vec::new() });
    let ended = wire
        .and_then(|wire| Walker::start(Channel::new(wire, walk.most_per_second)))
        .and_then(|walker| {
            let status = WalkStatus {
                progress: Progress::Walking,
                start: Some(walker.map.start),
                ..WalkStatus::default()
            };
            Run {
                walker,
                counting: Counting::default(),
                status,
                tell: &mut *tell,
                told: Instant::now(),
            }
            .reach(&walk.goal)
        });
    if let Err(error) = ended {
        let progress = Progress::Failed(without_errno(&error.to_string()).to_owned());
        tell(WalkNews {
            status: WalkStatus { progress, ..WalkStatus::default() },
            nodes: Vec::new(),
        });
    }
}

impl Run<'_> {
    fn reach(&mut self, goal: &Goal) -> io::Result<()> {
        if !matches!(goal, Goal::Path(Destination::Lid(_))) {
            self.walk_once()?;
        }
        match goal {
            Goal::Cables => {}
            Goal::Once | Goal::Watch => {
                self.announce(Progress::Counting)?;
                self.count(self.counting.due(&self.walker))?;
            }
            Goal::Path(destination) => {
                let path = trace::path(&mut self.walker, destination)?;
                let ends = path.ends(self.walker.map.start).into_iter().collect_vec();
                self.count(ends.clone())?;
                std::thread::sleep(BETWEEN_READINGS);
                self.count(ends)?;
                self.status.path = Some(path);
            }
        }
        self.announce(Progress::Done)?;
        if *goal != Goal::Watch {
            return Ok(());
        }
        loop {
            let began = Instant::now();
            self.walk_once()?;
            self.tell()?;
            self.count(self.counting.due(&self.walker).into_iter().take(MOST_COUNTED).collect())?;
            self.tell()?;
            std::thread::sleep(SHORTEST_ROUND.saturating_sub(began.elapsed()));
        }
    }

    fn walk_once(&mut self) -> io::Result<()> {
        while self.walker.step()? {
            self.tell_if_due()?;
        }
        Ok(())
    }

    fn count(&mut self, mut ends: Vec<End>) -> io::Result<()> {
        ends.sort();
        for of_node in ends.chunk_by(|a, b| a.node == b.node) {
            self.counting.read(&mut self.walker, of_node)?;
            self.tell_if_due()?;
        }
        self.status.no_counters = self.counting.obstacle(&self.walker);
        Ok(())
    }

    /// After the nodes, so that nothing is judged on a part of them.
    fn announce(&mut self, progress: Progress) -> io::Result<()> {
        self.tell()?;
        self.status.progress = progress;
        self.tell()
    }

    fn tell_if_due(&mut self) -> io::Result<()> {
        if self.told.elapsed() >= TELL_EVERY { self.tell() } else { Ok(()) }
    }

    fn tell(&mut self) -> io::Result<()> {
        (self.status.queries, self.told) = (self.walker.channel.sent, Instant::now());
        let news = WalkNews { status: self.status.clone(), nodes: self.walker.map.take_changed() };
        (self.tell)(news).then_some(()).ok_or(io::ErrorKind::Interrupted.into())
    }
}

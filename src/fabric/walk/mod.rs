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

const REPORT_INTERVAL: Duration = Duration::from_millis(500);
/// A round takes at least this long, so that a small fabric is not asked over and over.
const MIN_ROUND_TIME: Duration = Duration::from_secs(2);
/// A round reads the counters of at most this many ports, so that news of cables is not held up.
const MAX_COUNTED_PORTS: usize = 800;
/// The time between a path's two readings, which show whether its errors are rising.
const READING_INTERVAL: Duration = Duration::from_secs(1);

/// The callback that takes the walk's news. It returns whether the walk is still wanted.
pub type Tell<'a> = &'a mut dyn FnMut(WalkNews) -> bool;

struct Run<'a> {
    walker: Walker,
    counting: Counting,
    status: WalkStatus,
    tell: Tell<'a>,
    reported_at: Instant,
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
                reported_at: Instant::now(),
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
                std::thread::sleep(READING_INTERVAL);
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
            self.count(
                self.counting.due(&self.walker).into_iter().take(MAX_COUNTED_PORTS).collect(),
            )?;
            self.tell()?;
            std::thread::sleep(MIN_ROUND_TIME.saturating_sub(began.elapsed()));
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

    /// Sends the nodes first and the new progress after them, so that no partial fabric is judged.
    fn announce(&mut self, progress: Progress) -> io::Result<()> {
        self.tell()?;
        self.status.progress = progress;
        self.tell()
    }

    fn tell_if_due(&mut self) -> io::Result<()> {
        if self.reported_at.elapsed() >= REPORT_INTERVAL { self.tell() } else { Ok(()) }
    }

    fn tell(&mut self) -> io::Result<()> {
        (self.status.queries, self.reported_at) = (self.walker.channel.sent, Instant::now());
        let news = WalkNews { status: self.status.clone(), nodes: self.walker.map.take_changed() };
        (self.tell)(news).then_some(()).ok_or(io::ErrorKind::Interrupted.into())
    }
}

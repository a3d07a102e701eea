//! The kernel's messages, while they are still of use.

use crate::model::kernel::{Kind, Latest, Message};
use crate::model::reading::Reading;
use crate::model::time::Moment;

#[derive(Clone, Default)]
pub struct KernelLog {
    /// `None` until it has been tried.
    pub access: Option<Reading<()>>,
    pub latest: Latest,
    /// These wait until the adapters are known that they may be about.
    pub untold: Vec<Untold>,
    /// The place of the last message that the user has acknowledged.
    acknowledged: u64,
}

#[derive(Clone)]
pub struct Untold {
    pub heard: Moment,
    pub message: Message,
    pub is_earlier: bool,
}

impl KernelLog {
    /// A recorder that is started again finds the same messages, which are not told twice.
    pub fn begin(&mut self, heard: Moment, earlier: Reading<Vec<Message>>) {
        self.access = Some(earlier.map(|earlier| {
            let before = std::mem::take(&mut self.latest);
            self.acknowledged = 0;
            for message in earlier {
                if !before.contains(&message) {
                    self.untold.push(Untold { heard, message: message.clone(), is_earlier: true });
                }
                self.latest.add(message);
            }
        }));
    }

    pub fn extend(&mut self, heard: Moment, messages: Vec<Message>) {
        for message in messages {
            self.latest.add(message.clone());
            self.untold.push(Untold { heard, message, is_earlier: false });
        }
    }

    pub fn acknowledge(&mut self) {
        self.acknowledged = self.latest.last_place();
    }

    /// Oldest first, each with its place in the log.
    pub fn unacknowledged(&self, is_wanted: impl Fn(Kind) -> bool) -> Vec<&(u64, Message)> {
        let mut all = self.latest.of_kinds(is_wanted);
        all.retain(|(place, _)| *place > self.acknowledged);
        all
    }
}

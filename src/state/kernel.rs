//! The kernel's messages, while they are still of use.

use crate::model::kernel::{Kind, Latest, Message, Sender};
use crate::model::reading::Reading;
use crate::model::time::Moment;

#[derive(Clone, Default)]
pub struct KernelLog {
    /// Whether the log can be read, or `None` until that has been tried.
    pub access: Option<Reading<()>>,
    pub latest: Latest,
    /// These messages wait until the adapters that they may be about are known.
    pub pending: Vec<PendingMessage>,
    /// The position of the last message that the user has acknowledged.
    acknowledged: u64,
}

#[derive(Clone)]
pub struct PendingMessage {
    pub heard: Moment,
    pub message: Message,
    pub is_earlier: bool,
}

impl KernelLog {
    /// Takes in the messages that were already in the log. A recorder that is started again finds
    /// the same messages, and they are not reported twice.
    pub fn begin(&mut self, heard: Moment, earlier: Reading<Vec<Message>>) {
        self.access = Some(earlier.map(|earlier| {
            let before = std::mem::take(&mut self.latest);
            self.acknowledged = 0;
            for message in earlier {
                if !before.contains(&message) {
                    self.pending.push(PendingMessage {
                        heard,
                        message: message.clone(),
                        is_earlier: true,
                    });
                }
                self.latest.add(message);
            }
        }));
    }

    pub fn extend(&mut self, heard: Moment, messages: Vec<Message>) {
        for message in messages {
            self.latest.add(message.clone());
            self.pending.push(PendingMessage { heard, message, is_earlier: false });
        }
    }

    pub fn acknowledge(&mut self) {
        self.acknowledged = self.latest.last_place();
    }

    /// Returns the wanted messages since the last boot, oldest first, each with its position in the
    /// log.
    pub fn of_this_boot(&self, is_wanted: impl Fn(&Sender, Kind) -> bool) -> Vec<&(u64, Message)> {
        let mut all =
            self.latest.matching(|sender, kind| kind == Kind::Boot || is_wanted(sender, kind));
        let boot = all.iter().rposition(|(_, message)| message.kind == Kind::Boot);
        all.split_off(boot.map_or(0, |index| index + 1))
    }

    /// Returns those of [`Self::of_this_boot`] that are not acknowledged.
    pub fn unacknowledged(
        &self,
        is_wanted: impl Fn(&Sender, Kind) -> bool,
    ) -> Vec<&(u64, Message)> {
        let mut all = self.of_this_boot(is_wanted);
        all.retain(|(place, _)| *place > self.acknowledged);
        all
    }
}

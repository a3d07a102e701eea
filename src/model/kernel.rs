//! What the kernel's log says about the cards. docs/history.md lists the kinds.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use itertools::Itertools;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use super::ids::{PciAddress, PortNumber};
use super::signal::link_status::LinkStatus;

/// This is enough for mlx5's report of a firmware fault, which has 17 lines.
const MAX_MESSAGES_PER_GROUP: usize = 32;
/// The journal dates the first lines of a boot by its own start.
const JOURNAL_STARTS_WITHIN: Duration = Duration::from_secs(180);
const MAX_GROUPS: usize = 8192;
/// The ACPI device that switches a DGX Spark's card. The name of its driver differs by kernel.
pub const SPARK_HOTPLUG_DEVICE: &str = "MTKP0001:00";

/// What a message is about. The names, in snake case, are the `kind` field of `history --json`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, IntoStaticStr, Serialize, Deserialize)]
#[cfg_attr(test, derive(strum::VariantArray))]
#[strum(serialize_all = "snake_case")]
pub enum Kind {
    Boot,
    DriverStarted,
    LinkUp,
    LinkDown,
    CablePlugged,
    CableUnplugged,
    CableError,
    /// A DGX Spark has switched its card off, since no cable is plugged in.
    CardSwitchedOff,
    CardSwitchedOn,
    HighTemperature,
    SlotPowerLow,
    SlotPowerEnough,
    TransmitTimeout,
    ReceiveTimeout,
    QueueError,
    /// The card's RDMA engine has failed, and the driver resets it.
    EngineReset,
    FirmwareError,
    FirmwareFatal,
    /// The firmware has stopped running. It may go on later, and no driver logs that.
    #[strum(serialize = "firmware_fatal")]
    FirmwareStall,
    /// A processor is stuck in an RDMA driver.
    DriverLockup,
    FirmwareReset,
    Recovered,
    CommandFailed,
    CommandTimeout,
    CommandLate,
    PcieLimited,
    PcieCorrected,
    PcieUncorrected,
    PcieFatal,
    PcieRecovered,
    /// A driver's line that hcatop cannot explain in plain words.
    Other,
}

impl Kind {
    /// Whether the card is unreliable after this message, until it is reset.
    pub fn is_fatal(self) -> bool {
        matches!(self, Self::FirmwareFatal | Self::PcieFatal) || self.may_pass_in_silence()
    }

    /// Whether this fatal trouble may pass without a line in the log that says so.
    pub fn may_pass_in_silence(self) -> bool {
        matches!(self, Self::FirmwareStall | Self::CommandTimeout | Self::DriverLockup)
    }

    /// Whether this is trouble that the card may well survive, and that no counter shows.
    pub fn is_warning(self) -> bool {
        use Kind::*;
        matches!(self, CableError | HighTemperature | SlotPowerLow | FirmwareError | EngineReset)
            || matches!(self, TransmitTimeout | ReceiveTimeout | QueueError)
    }

    /// Whether this message shows that an earlier `trouble` is over.
    pub fn ends(self, trouble: Self) -> bool {
        use Kind::*;
        match self {
            Boot => true,
            // The reset itself starts the driver again.
            DriverStarted => trouble != EngineReset,
            Recovered => trouble.is_fatal() || trouble == FirmwareError,
            PcieRecovered => trouble == PcieFatal,
            CommandLate => trouble == CommandTimeout,
            SlotPowerEnough => trouble == SlotPowerLow,
            CablePlugged | LinkUp => trouble == CableError,
            _ => false,
        }
    }

    /// Whether the driver recovered from a fault by itself.
    pub fn is_recovery(self) -> bool {
        matches!(self, Self::Recovered | Self::PcieRecovered | Self::CommandLate)
    }

    pub fn comes_in_floods(self) -> bool {
        matches!(self, Self::CommandFailed | Self::PcieCorrected)
    }

    pub fn is_of_the_host(self) -> bool {
        use Kind::*;
        matches!(self, Boot | CardSwitchedOff | CardSwitchedOn | DriverLockup)
    }

    pub fn is_of_a_port(self) -> bool {
        use Kind::*;
        matches!(self, LinkUp | LinkDown | CablePlugged | CableUnplugged | CableError)
    }
}

/// The origin that a line of the log states. Old kernels state none.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Sender {
    pub driver: Option<String>,
    pub address: Option<PciAddress>,
    /// The name of a netdev or of an RDMA device.
    pub name: Option<String>,
    pub port: Option<PortNumber>,
    /// True if only an RDMA card logs such a line. The line then matters even if that card is gone.
    pub is_rdma: bool,
}

impl Sender {
    /// Whether the two are different PCI functions of one card.
    pub fn is_other_function_than(&self, other: &Self) -> bool {
        let both = self.address.zip(other.address);
        both.is_some_and(|(a, b)| a != b && a.first_function() == b.first_function())
    }

    /// Whether this is the driver that switches a DGX Spark's card off and on.
    pub fn is_spark_hotplug(&self) -> bool {
        self.driver.as_deref() == Some(SPARK_HOTPLUG_DEVICE)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    /// The time is `None` in a saved log that has no dates.
    pub time: Option<Timestamp>,
    pub uptime: Option<Duration>,
    pub sender: Sender,
    pub kind: Kind,
    /// Why the link cannot be up, if the message says that.
    pub link_status: Option<LinkStatus>,
    pub plain_words: String,
    pub original: String,
}

impl Message {
    /// Whether two sources give the same message. Their dates differ by the drift of the kernel's
    /// clock, and the rest agrees.
    pub fn is_same(&self, other: &Self) -> bool {
        let apart = self.time.zip(other.time).map(|(a, b)| a.duration_since(b).unsigned_abs());
        (self.uptime, &self.original) == (other.uptime, &other.original)
            && match self.uptime {
                None => self.time == other.time,
                // Every boot begins with the same line and stamp.
                Some(Duration::ZERO) => apart.is_none_or(|apart| apart < JOURNAL_STARTS_WITHIN),
                Some(_) => true,
            }
    }
}

/// The last few messages of each sender and kind, so that no flood pushes a fault out.
#[derive(Clone, Default)]
pub struct Latest {
    /// Each message is kept with its position in the log.
    groups: HashMap<(Sender, Kind), VecDeque<(u64, Message)>>,
    added: u64,
    last_uptime: Option<Duration>,
}

impl Latest {
    pub fn add(&mut self, message: Message) {
        if self.groups.len() >= MAX_GROUPS {
            self.forget_older_half();
        }
        let group = self.groups.entry((message.sender.clone(), message.kind)).or_default();
        if group.len() == MAX_MESSAGES_PER_GROUP {
            group.pop_front();
        }
        self.added += 1;
        self.last_uptime = message.uptime;
        group.push_back((self.added, message));
    }

    /// Bounds the memory, since virtual functions can come and go under ever new names. Fatal
    /// faults and their recoveries are forgotten last.
    fn forget_older_half(&mut self) {
        let rank = |kind: Kind, group: &VecDeque<(u64, Message)>| {
            (
                kind.is_fatal() || kind.ends(Kind::FirmwareFatal),
                group.back().map(|(place, _)| *place),
            )
        };
        let ranks = self.groups.iter().map(|((_, kind), group)| rank(*kind, group));
        let middle = ranks.sorted().nth(MAX_GROUPS / 2);
        self.groups.retain(|(_, kind), group| Some(rank(*kind, group)) >= middle);
    }

    /// Returns the position of the last message in the log.
    pub fn last_place(&self) -> u64 {
        self.added
    }

    pub fn contains(&self, message: &Message) -> bool {
        let group = self.groups.get(&(message.sender.clone(), message.kind));
        group.into_iter().flatten().any(|(_, kept)| kept.is_same(message))
    }

    /// Returns the messages of the wanted kinds, oldest first, each with its position in the log.
    pub fn of_kinds(&self, is_wanted: impl Fn(Kind) -> bool) -> Vec<&(u64, Message)> {
        self.matching(|_, kind| is_wanted(kind))
    }

    pub fn matching(&self, is_wanted: impl Fn(&Sender, Kind) -> bool) -> Vec<&(u64, Message)> {
        let groups = self.groups.iter().filter(|((sender, kind), _)| is_wanted(sender, *kind));
        groups.flat_map(|(_, group)| group).sorted_by_key(|(place, _)| *place).collect()
    }

    /// Returns the time since the boot of the last message.
    pub fn last_uptime(&self) -> Option<Duration> {
        self.last_uptime
    }

    pub fn in_order(&self) -> Vec<Message> {
        self.of_kinds(|_| true).into_iter().map(|(_, message)| message.clone()).collect()
    }
}

impl FromIterator<Message> for Latest {
    fn from_iter<I: IntoIterator<Item = Message>>(messages: I) -> Self {
        let mut latest = Self::default();
        messages.into_iter().for_each(|message| latest.add(message));
        latest
    }
}

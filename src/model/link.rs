//! The state of a port's link, as one query sees it.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

use super::ids::Lid;
use super::rate::{Bandwidth, Rate};
use super::reading::{Known, Missing, Reading};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PortState {
    Down,
    Init,
    Armed,
    Active,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PhysState {
    Sleep,
    Polling,
    Disabled,
    Training,
    LinkUp,
    Recovering,
    /// Only Omni-Path has this state.
    Offline,
    Other,
}

/// A state as the kernel prints it, `4: ACTIVE`. The number decides and the name is only shown.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Coded {
    pub code: u8,
    pub name: String,
}

impl Coded {
    /// Names a port state as drivers/infiniband/core/sysfs.c does.
    pub fn port_state(code: u8) -> Self {
        let names = ["NOP", "DOWN", "INIT", "ARMED", "ACTIVE", "ACTIVE_DEFER"];
        Self { code, name: (*names.get(usize::from(code)).unwrap_or(&"UNKNOWN")).to_owned() }
    }

    pub fn phys_state(code: u8) -> Self {
        let name = match code {
            1 => "Sleep",
            2 => "Polling",
            3 => "Disabled",
            4 => "PortConfigurationTraining",
            5 => "LinkUp",
            6 => "LinkErrorRecovery",
            7 => "Phy Test",
            _ => "<unknown>",
        };
        Self { code, name: name.to_owned() }
    }
}

#[derive(Clone, Debug, Display, EnumString, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum LinkLayer {
    InfiniBand,
    Ethernet,
    #[strum(default)]
    Other(String),
}

#[derive(Clone, Copy, Debug, Display, PartialEq, Eq, Serialize, Deserialize)]
pub enum NetdevState {
    #[strum(to_string = "up")]
    Up,
    /// The netdev is set up, but has no carrier.
    #[strum(to_string = "no carrier")]
    NoCarrier,
    /// The netdev is not set up, or is not known to be.
    #[strum(to_string = "down")]
    Down,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Link {
    pub state: Reading<Coded>,
    pub phys_state: Reading<Coded>,
    pub rate: Reading<Rate>,
    pub lid: Reading<Lid>,
    pub sm_lid: Reading<Lid>,
    /// The state of the port's first netdev.
    pub netdev_state: Reading<NetdevState>,
    /// The netdev's speed, on Ethernet only. There, `rate` is only a rounding of one member's
    /// speed.
    pub netdev_speed: Option<Bandwidth>,
    pub members: Vec<BondMember>,
    /// If the port is a member of a bond, the state of each of `PortIdentity::fellows`.
    pub fellows: Vec<BondMember>,
}

/// One of the cables of a bond.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BondMember {
    pub netdev: String,
    pub is_up: Reading<bool>,
    pub speed: Option<Bandwidth>,
    /// The member's group under LACP. Only one group carries traffic.
    pub aggregator: Option<u16>,
}

impl BondMember {
    pub fn is_down(&self) -> bool {
        self.is_up == Ok(false)
    }

    pub fn describe(&self) -> &'static str {
        self.is_up.known().map_or("Unknown", |&is_up| if is_up { "Up" } else { "Down" })
    }
}

impl Default for Link {
    fn default() -> Self {
        Self {
            state: Err(Missing::NoAnswer),
            phys_state: Err(Missing::NoAnswer),
            rate: Err(Missing::NoAnswer),
            lid: Err(Missing::NoAnswer),
            sm_lid: Err(Missing::NoAnswer),
            netdev_state: Err(Missing::NoAnswer),
            netdev_speed: None,
            members: Vec::new(),
            fellows: Vec::new(),
        }
    }
}

impl Link {
    pub fn state(&self) -> Option<PortState> {
        Some(match self.state.known()?.code {
            1 => PortState::Down,
            2 => PortState::Init,
            3 => PortState::Armed,
            4 | 5 => PortState::Active,
            _ => PortState::Other,
        })
    }

    pub fn phys_state(&self) -> Option<PhysState> {
        Some(match self.phys_state.known()?.code {
            1 => PhysState::Sleep,
            2 => PhysState::Polling,
            3 => PhysState::Disabled,
            4 => PhysState::Training,
            5 => PhysState::LinkUp,
            6 => PhysState::Recovering,
            9 => PhysState::Offline,
            _ => PhysState::Other,
        })
    }

    pub fn is_active(&self) -> bool {
        self.state() == Some(PortState::Active)
    }

    /// Whether the link has trained, so that its rate is real.
    pub fn is_up(&self) -> bool {
        match self.state() {
            Some(state) => matches!(state, PortState::Init | PortState::Armed | PortState::Active),
            None => self.phys_state() == Some(PhysState::LinkUp),
        }
    }

    /// What the link runs at. On Ethernet the kernel makes up the lanes, and the netdev has the
    /// true speed.
    pub fn true_rate(&self, is_ethernet: bool) -> Reading<Rate> {
        if !is_ethernet {
            return self.rate.clone();
        }
        let nominal = self.netdev_speed.map_or(self.rate.clone().map(|rate| rate.nominal), Ok)?;
        Ok(Rate { nominal, width: None, speed: None })
    }

    /// The error, if the adapter refuses port queries altogether.
    pub fn failure(&self) -> Option<&Missing> {
        match (&self.state, &self.phys_state) {
            (Err(why @ Missing::Failed(_)), Err(Missing::Failed(_))) => Some(why),
            _ => None,
        }
    }

    /// Describes the state in a few words, such as "Active" or "Down, Polling".
    pub fn describe(&self) -> String {
        let state = match (self.state(), &self.state) {
            (Some(PortState::Active), _) => return "Active".to_owned(),
            (Some(PortState::Armed), _) => return "Armed".to_owned(),
            (Some(PortState::Init), _) => "Init",
            (Some(PortState::Down), _) => "Down",
            (_, Ok(other)) => &other.name,
            (_, Err(_)) => "Unknown",
        };
        let phys = match (self.phys_state(), &self.phys_state) {
            (Some(PhysState::Training), _) => "Training",
            (Some(PhysState::Recovering), _) => "Recovery",
            (Some(PhysState::Offline), _) => "Offline",
            (_, Ok(other)) => &other.name,
            (_, Err(_)) => return state.to_owned(),
        };
        format!("{state}, {phys}")
    }

    pub fn step(&self) -> Option<Step> {
        Some(match self.state()? {
            PortState::Active if self.netdev_state == Ok(NetdevState::Up) => Step::NetdevUp,
            PortState::Active => Step::Active,
            PortState::Armed => Step::Armed,
            PortState::Init => Step::Init,
            PortState::Down | PortState::Other => match self.phys_state() {
                // Ethernet drivers report Disabled whenever there is no carrier. The netdev still
                // says "up" for as long as a second after that.
                Some(PhysState::Disabled)
                    if !matches!(
                        self.netdev_state,
                        Ok(NetdevState::NoCarrier | NetdevState::Up)
                    ) =>
                {
                    Step::Disabled
                }
                Some(PhysState::Training | PhysState::Recovering | PhysState::LinkUp) => {
                    Step::Training
                }
                _ => Step::Polling,
            },
        })
    }
}

/// The steps that a port goes through when a cable is plugged in, in order.
#[derive(Clone, Copy, Debug, Display, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    Disabled,
    Polling,
    Training,
    Init,
    Armed,
    Active,
    NetdevUp,
}

//! What a GPU's own links carry, and how they fail.

use serde::{Deserialize, Serialize};
use strum::Display;

use crate::model::ids::PciAddress;
use crate::model::metering::Phase;
use crate::model::reading::Reading;
use crate::model::time::Moment;

/// What joins a GPU to the others.
#[derive(Clone, Copy, Debug, Display, PartialEq, Serialize, Deserialize)]
pub enum Interconnect {
    #[strum(to_string = "NVLink")]
    NvLink,
    #[strum(to_string = "xGMI")]
    Xgmi,
}

/// The errors that a GPU's links count. Their names are in JSON and metrics, so none is ever
/// renamed.
#[derive(Clone, Copy, Debug, Display, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[strum(serialize_all = "snake_case")]
pub enum LinkError {
    NvlinkReplays,
    NvlinkRecoveries,
    NvlinkCrcErrors,
    NvlinkSymbolErrors,
    PcieReplays,
    PcieRecoveries,
}

/// A GPU's PCIe traffic in bytes a second, over a short time that the GPU chooses.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum PcieTraffic {
    /// The receive rate and the transmit rate.
    EachWay([f64; 2]),
    BothWays(f64),
}

impl PcieTraffic {
    /// Returns each rate with its direction: "rx", "tx" or "both".
    pub fn rates(self) -> Vec<(&'static str, f64)> {
        match self {
            Self::EachWay([received, sent]) => vec![("rx", received), ("tx", sent)],
            Self::BothWays(rate) => vec![("both", rate)],
        }
    }
}

/// One reading of one GPU. What it does not count is absent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct GpuLinks {
    /// The bytes received and sent, summed over all the GPU's links.
    pub bytes: Option<(Interconnect, [u64; 2])>,
    pub pcie: Option<PcieTraffic>,
    pub errors: Vec<(LinkError, u64)>,
}

/// One round over all GPUs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GpuRound {
    /// The phase that the metered command was in when the round began.
    pub phase: Option<Phase>,
    pub gpus: Vec<(PciAddress, Moment, Reading<GpuLinks>)>,
}

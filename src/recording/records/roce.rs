//! What a recording stores of a RoCE port's statistics and settings.

use std::collections::BTreeMap;

use super::convert::{Stores, stored, stored_as_number};
use super::reading::Reading;
use crate::model::roce::arp;
use crate::model::roce::congestion::{self, Counts, by_name, from_names};
use crate::model::roce::lossless::{self, Priorities, Priority};

stored_as_number!(Priorities(u8));

impl Stores<Counts> for BTreeMap<String, u64> {
    fn store(model: &Counts) -> Self {
        by_name(model)
    }

    fn load(self) -> Counts {
        from_names(&self)
    }
}

/// An entry for a priority that does not exist is left out.
impl Stores<Vec<(u8, Priority)>> for Vec<[u8; 2]> {
    fn store(model: &Vec<(u8, Priority)>) -> Self {
        model.iter().map(|&(dscp, priority)| [dscp, priority.number()]).collect()
    }

    fn load(self) -> Vec<(u8, Priority)> {
        self.into_iter()
            .filter_map(|[dscp, priority]| Some((dscp, Priority::new(priority)?)))
            .collect()
    }
}

stored!(struct Statistics for congestion::Statistics {
    counts: BTreeMap<String, u64>, stalled_percent: [Option<u8>; 2], pfc: Option<u8>,
});
stored!(struct Lossless for lossless::Lossless {
    mtu: Option<u32>, pfc: Reading<u8>, link_pause: Option<[bool; 2]>, trust: Option<Trust>,
    dscp_map: Vec<[u8; 2]>, ecn: Option<[u8; 2]>, forced_class: Option<u8>,
    default_class: Option<u8>, has_routable_gid: Option<bool>,
    #[serde(default, skip_serializing_if = "Option::is_none")] vlan: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")] arp: Option<Arp>,
});
stored!(struct Arp for arp::Arp {
    netdev: String, subnet: String, answers_only_for_itself: bool, has_arp_filter: bool,
    has_strict_rp_filter: bool, has_source_rule: Option<bool>,
});
stored!(enum Trust for lossless::Trust { Pcp, Dscp });

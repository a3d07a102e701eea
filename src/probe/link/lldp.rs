//! Finds an Ethernet port's neighbour in what lldpd has already heard. Nothing is sent.

use std::time::Duration;

use super::lldp_reply;
use crate::host::helper::{self, Failure};
use crate::host::replies;
use crate::host::root::Root;
use crate::model::cable::Neighbor;
use crate::model::reading::{Missing, Reading};

const TIMEOUT: Duration = Duration::from_secs(2);

pub fn neighbor(root: &Root, netdev: &str) -> Reading<Neighbor> {
    let because = |reason: &str| Missing::Because(reason.to_owned());
    let json = replies::get(root, format_args!("lldp/{netdev}"), || {
        helper::output("lldpctl", &["-f", "json0", "--", netdev], TIMEOUT).map_err(|failure| {
            because(match failure {
                Failure::NotStarted => "Ethernet needs lldpd; install and start it",
                Failure::Failed => "lldpctl failed: start lldpd, and run as root or in its group",
                Failure::TimedOut => "no answer from lldpctl; restart lldpd",
            })
        })
    })?;
    let output =
        serde_json::from_slice(&json).map_err(|_| because("lldpctl's answer is no JSON"))?;
    lldp_reply::neighbor(&output).ok_or_else(|| because("lldpd knows no neighbour yet"))
}

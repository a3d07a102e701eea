//! An Ethernet port's neighbour, from what lldpd has already heard. Nothing is sent.

use std::process::{Command, Stdio};

use crate::decode::lldp;
use crate::model::cable::Neighbor;
use crate::model::reading::{Missing, Reading};

pub fn neighbor(netdev: &str) -> Reading<Neighbor> {
    let because = |reason: &str| Missing::Because(reason.to_owned());
    // Ordinary users' paths lack sbin, where distributions put it.
    let path = format!("{}:/usr/sbin", std::env::var("PATH").unwrap_or_default());
    let mut lldpctl = Command::new("lldpctl");
    lldpctl.env("PATH", path).args(["-f", "json0", "--", netdev]).stdin(Stdio::null());
    let output =
        lldpctl.output().map_err(|_| because("Ethernet needs lldpd; install and start it"))?;
    if !output.status.success() {
        return Err(because("lldpctl failed: start lldpd, and run as root or in its group"));
    }
    lldp::neighbor(&output.stdout).ok_or_else(|| because("lldpd has heard no neighbour yet"))
}

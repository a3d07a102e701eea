//! What was not checked on nodes that answered. It fails no node, but must not pass unseen.

use std::cmp::Reverse;
use std::io::{self, Write};

use itertools::Itertools;
use serde::Serialize;

use crate::model::hosts::fold;
use crate::model::order::Ordered;
use crate::report::style::{WARNING, paint};

#[derive(Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Gap {
    pub host: String,
    pub what: String,
    pub why: String,
}

/// A line for each set of hosts. What few hosts have comes last, where it is seen.
pub fn write(gaps: &[Gap], out: &mut impl Write) -> io::Result<()> {
    let alike = gaps.iter().map(|it| ((&it.what, &it.why), &*it.host)).into_group_map();
    let by_hosts = alike.into_iter().map(|(gap, hosts)| ((Reverse(hosts.len()), fold(hosts)), gap));
    for ((_, hosts), gaps) in by_hosts.into_group_map().into_iter().ordered() {
        let gaps = gaps.iter().ordered().map(|(what, why)| format!("{what} ({why})")).join("; ");
        writeln!(out, "{} {hosts}: {gaps}", paint(WARNING, "not checked"))?;
    }
    Ok(())
}

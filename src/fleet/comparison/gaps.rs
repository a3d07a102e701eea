//! Lists what was not checked on nodes that answered. A gap fails no node, but the user must see
//! it.

use std::cmp::Reverse;
use std::io::{self, Write};

use itertools::Itertools;
use serde::Serialize;

use crate::model::hosts::fold;
use crate::report::gaps::NotChecked;
use crate::report::style::{WARNING, paint};
use crate::rules::gap::Gap;
use crate::rules::verdict::Caller;

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct OnHost {
    host: String,
    #[serde(flatten)]
    gap: NotChecked,
}

impl OnHost {
    pub fn of(host: &str, gap: &Gap) -> Self {
        Self { host: host.to_owned(), gap: NotChecked::of(gap, Caller::OneLook) }
    }
}

/// Writes a line for each set of hosts. The smallest sets come last, where they are noticed.
pub fn write(gaps: &[OnHost], out: &mut impl Write) -> io::Result<()> {
    let alike = gaps.iter().map(|OnHost { host, gap }| (gap, &**host)).into_group_map();
    let by_hosts = alike.into_iter().map(|(gap, hosts)| ((Reverse(hosts.len()), fold(hosts)), gap));
    for ((_, hosts), gaps) in by_hosts.into_group_map().into_iter().sorted() {
        let gaps = gaps.iter().sorted().join("; ");
        writeln!(out, "{} {hosts}: {gaps}", paint(WARNING, "not checked"))?;
    }
    Ok(())
}

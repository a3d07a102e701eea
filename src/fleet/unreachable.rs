//! Tells which nodes gave no answer, and why.

use std::io::{self, Write};

use itertools::Itertools;

use crate::model::hosts::fold;
use crate::report::style::{BAD, paint};

/// Takes each host with its reason, and writes one line for each reason.
pub fn write<'a>(
    hosts: impl Iterator<Item = (&'a str, &'a str)>,
    out: &mut impl Write,
) -> io::Result<()> {
    let by_reason = hosts.map(|(host, why)| (why, host)).into_group_map();
    for (why, hosts) in by_reason.into_iter().sorted() {
        writeln!(out, "{} {}: {why}", paint(BAD, "unreachable"), fold(hosts))?;
    }
    Ok(())
}

//! The faults of each node by itself. A comparison alone would miss a fault that all nodes share.

use std::cmp::Reverse;
use std::io::{self, Write};

use itertools::Itertools;
use serde::Serialize;

use crate::model::hosts::fold;
use crate::report::findings::{Entry, write_finding};
use crate::report::style::{WARNING, paint};
use crate::rules::Finding;
use crate::rules::gap::Gap;

#[derive(Default)]
pub struct Health {
    /// The findings that are warnings or worse, each with its host.
    pub faults: Vec<(String, Finding)>,
    /// The hosts that answered and could not be judged, each with the reason.
    pub unknown: Vec<(String, String)>,
    /// The other things that were not checked, each with its host.
    pub gaps: Vec<(String, Gap)>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Document<'a> {
    findings: Vec<Fault<'a>>,
    unknown: Vec<Unknown<'a>>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Fault<'a> {
    host: &'a str,
    #[serde(flatten)]
    finding: Entry<'a>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Unknown<'a> {
    host: &'a str,
    why: &'a str,
}

impl Health {
    pub fn is_clean(&self) -> bool {
        self.faults.is_empty() && self.unknown.is_empty()
    }

    pub fn faulty_nodes(&self) -> usize {
        self.faults.iter().unique_by(|(host, _)| host).count()
    }

    pub fn document(&self) -> Document<'_> {
        let findings =
            self.faults.iter().map(|(host, fault)| Fault { host, finding: Entry::of(fault) });
        let unknown = self.unknown.iter().map(|(host, why)| Unknown { host, why });
        Document { findings: findings.collect(), unknown: unknown.collect() }
    }

    /// Writes the faults and the unknown nodes. Nodes with the same text share one entry.
    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let alike = self.faults.iter().into_group_map_by(|(_, fault)| {
            let Finding { id, severity, subject, message, action, .. } = fault;
            (Reverse(*severity), subject.label(), id.to_string(), message, action)
        });
        for (_, alike) in alike.into_iter().sorted_by(|(a, _), (b, _)| a.cmp(b)) {
            let (hosts, (_, fault)) = (alike.iter().map(|(host, _)| &**host), alike[0]);
            write_finding(fault, &format!("{} {}", fold(hosts), fault.subject.label()), out)?;
        }
        let unknown = self.unknown.iter().map(|(host, why)| (why, &**host));
        for (why, hosts) in unknown.into_group_map().into_iter().sorted() {
            writeln!(out, "{} {}: {why}", paint(WARNING, "unknown"), fold(hosts))?;
        }
        Ok(())
    }
}

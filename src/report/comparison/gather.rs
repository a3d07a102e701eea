//! Picks snapshots out of whatever a parallel shell printed.

use std::collections::BTreeMap;
use std::io::{self, BufRead};

use itertools::Itertools;
use serde::Deserialize;

use super::profile::Profile;
use crate::decode::json;
use crate::decode::lines::{self, Line, MAX_LINE_MEBIBYTES, labelled};
use crate::model::text::printable;
use crate::report::json::SCHEMA;
use crate::report::snapshot::Snapshot;

const MAX_INDENTED_BYTES: usize = 16 << 20;
const QUOTED_BYTES: usize = 200;

#[derive(Default)]
pub struct Gathered {
    /// Each host's earliest and latest snapshot.
    nodes: BTreeMap<String, Vec<Profile>>,
    complaints: BTreeMap<String, String>,
}

impl Gathered {
    /// Returns how many snapshots `input` held.
    pub fn read(&mut self, input: impl BufRead) -> io::Result<usize> {
        let (mut found, mut indented) = (0, None::<Vec<u8>>);
        for line in lines::bounded(input) {
            let mut line = line?;
            line.bytes.drain(
                ..encoding_rs::Encoding::for_bom(&line.bytes).map_or(0, |(_, length)| length),
            );
            // A snapshot that was saved from a terminal, or through jq, runs from one brace to another.
            match (&mut indented, &line.bytes[..]) {
                (_, b"{") => indented = Some(line.bytes),
                (Some(text), b"}") => {
                    line.bytes = [&text[..], b"}"].concat();
                    indented = None;
                    found += usize::from(self.add(&line).map_err(io::Error::other)?);
                }
                (Some(text), [b' ' | b'\t', ..]) if text.len() < MAX_INDENTED_BYTES => {
                    text.extend(line.bytes)
                }
                _ => found += usize::from(self.add(&line).map_err(io::Error::other)?),
            }
        }
        Ok(found)
    }

    /// Returns whether it was a snapshot. Only a broken one that names no host is an error.
    pub fn add(&mut self, line: &Line) -> Result<bool, String> {
        let (label, text) = labelled(&line.bytes)
            .map_or((None, &line.bytes[..]), |(label, rest)| (Some(label), rest));
        // srun's labels are task numbers, which name no host.
        let host = label.filter(|label| label.parse::<u32>().is_err());
        let looks_like_one =
            text.starts_with(b"{") && text.windows(8).any(|word| word == b"\"schema\"");
        let snapshot = match () {
            () if line.is_too_long => Err(format!(
                "a line is longer than {MAX_LINE_MEBIBYTES} MiB; select fewer adapters"
            )),
            () if looks_like_one => parse(text),
            () => {
                self.note_failure(label, text);
                return Ok(false);
            }
        };
        match (snapshot, label) {
            (Ok(snapshot), _) => {
                self.keep(Profile::of(host.map_or(snapshot.host.clone(), str::to_owned), snapshot))
            }
            (Err(why), Some(label)) => drop(self.complaints.insert(label.to_owned(), why)),
            (Err(why), None) => return Err(why),
        }
        Ok(true)
    }

    fn keep(&mut self, profile: Profile) {
        let kept = self.nodes.entry(profile.host.clone()).or_default();
        kept.push(profile);
        kept.sort_by(|a, b| a.time.cmp(&b.time));
        if kept.len() > 2 {
            kept.remove(1);
        }
    }

    /// The parallel shells' own reports. Banners, which may look like anything, are passed over.
    fn note_failure(&mut self, label: Option<&str>, text: &[u8]) {
        let failure = match label {
            Some(shell) if shell == "clush" || shell.starts_with("pdsh@") => labelled(text),
            Some("srun") => text
                .strip_prefix(b"error:")
                .and_then(labelled)
                .filter(|(_, why)| why.starts_with(b"task")),
            Some(host) if text.starts_with(b"ssh:") || text.ends_with(b"not found") => {
                Some((host, text))
            }
            _ => None,
        };
        failure.into_iter().for_each(|(host, why)| self.complain(host, why));
    }

    /// The first complaint about a host is the cause, and later ones follow from it.
    pub fn complain(&mut self, host: &str, why: &[u8]) {
        self.complaints
            .entry(host.to_owned())
            .or_insert_with(|| printable(&why[..why.len().min(QUOTED_BYTES)]));
    }

    /// Replaces any earlier complaint.
    pub fn blame(&mut self, host: &str, why: &[u8]) {
        self.complaints.remove(host);
        self.complain(host, why);
    }

    pub fn latest(&self) -> impl Iterator<Item = &Profile> {
        self.nodes
            .values()
            .filter_map(|kept| kept.last())
            .sorted_by(|a, b| natord::compare(&a.host, &b.host))
    }

    pub fn before_and_after(&self) -> Option<[&Profile; 2]> {
        self.nodes.values().exactly_one().ok()?.iter().collect_array()
    }

    /// The hosts that have more than one snapshot.
    pub fn repeated(&self) -> impl Iterator<Item = &str> {
        self.nodes.iter().filter(|(_, kept)| kept.len() > 1).map(|(host, _)| &**host)
    }

    pub fn unreachable(&self) -> impl Iterator<Item = (&str, &str)> {
        let lost = self.complaints.iter().filter(|(host, _)| !self.nodes.contains_key(*host));
        lost.map(|(host, why)| (&**host, &**why)).sorted_by(|a, b| natord::compare(a.0, b.0))
    }
}

fn parse(text: &[u8]) -> Result<Snapshot, String> {
    #[derive(Deserialize)]
    struct Envelope {
        schema: u32,
        devices: Option<serde::de::IgnoredAny>,
    }
    let damaged = |error: serde_json::Error| {
        printable(format!("a snapshot is damaged ({error}); save it again").as_bytes())
    };
    match serde_json::from_slice(text).map_err(damaged)? {
        Envelope { schema, .. } if schema > SCHEMA => {
            Err(format!("a snapshot of schema {schema} needs a newer hcatop"))
        }
        Envelope { devices: None, .. } => {
            Err("this JSON is not from `hcatop show --json`".to_owned())
        }
        _ => json::parse(text).map_err(damaged),
    }
}

//! Gathers a snapshot of each node from the nodes themselves.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use anyhow::ensure;

use super::nodes::{Fleet, not_run, why_silent};
use crate::fleet::clush::{ended_node, lines_until};
use crate::fleet::comparison::gather::Snapshots;
use crate::fleet::comparison::transcript::Transcript;
use crate::formats::lines::{labelled, quote};
use crate::model::select::Selector;
use crate::model::text::shell_word;

pub fn from_nodes(
    fleet: &Fleet,
    selectors: &[Selector],
    timeout: Duration,
) -> anyhow::Result<Snapshots> {
    let mut command = format!("{} show --json --", fleet.hcatop);
    command.extend(selectors.iter().map(|selector| format!(" {}", shell_word(&selector.text))));
    let nodes: HashSet<_> = fleet.nodes.iter().map(String::as_str).collect();
    let deadline = Instant::now() + timeout;
    let (mut transcript, mut snapshots) = (Transcript::default(), Snapshots::default());
    let (mut clush_message, mut has_heard) = (None, false);
    for (_, line) in lines_until(deadline, nodes.iter().copied(), &fleet.options, &command)? {
        let (label, _) = ended_node(&line).or(labelled(&line.bytes)).unwrap_or_default();
        if nodes.contains(label) {
            has_heard = true;
            transcript.add(&line, &mut snapshots);
        } else {
            clush_message = Some(quote(&line.bytes));
        }
    }
    ensure!(has_heard || clush_message.is_none(), not_run(&clush_message.unwrap_or_default()));
    // `finish` fails only for lines without a label, and every line here had one.
    let _ = transcript.finish(&mut snapshots);
    let why = why_silent(deadline);
    nodes.iter().for_each(|node| snapshots.note_failure(node, why));
    Ok(snapshots)
}

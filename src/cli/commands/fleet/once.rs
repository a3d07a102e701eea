//! `fleet --once` compares a snapshot of each node, and judges a short stream from each.
//!
//! The stream is the same as for the live grid, and is judged on this host in the same way. So a
//! plan or an expectation file need not be on the nodes.

use std::collections::HashMap;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::ensure;

use super::nodes::{Fleet, FleetArgs, not_run, record_flags};
use crate::cli::answer::Outcome;
use crate::cli::commands::compare;
use crate::cli::settings::Settings;
use crate::fleet::clush::{Clush, Stream, ended_node};
use crate::fleet::comparison::gather::Snapshots;
use crate::fleet::comparison::health::Health;
use crate::fleet::comparison::transcript::{Transcript, quote};
use crate::fleet::remote::{Contact, NEEDS_UPGRADE, Remote};
use crate::formats::lines::{Line, labelled};
use crate::report::gaps::NotChecked;
use crate::rules::gap::{Gap, Reason};
use crate::rules::verdict::{Caller, Judge, Verdict};
use crate::state::{SILENCE_TIMEOUT, State};

/// A stream must end by itself, or nodes beyond clush's fan-out would wait for ever. The first
/// length is enough for a healthy node. A node with a slow or stuck adapter is asked again.
const STREAM_LENGTHS: [&str; 2] = ["300ms", "10s"];

pub fn run(settings: &Settings, fleet: &Fleet, args: &FleetArgs) -> Outcome {
    let start = Instant::now();
    let nodes = fleet.nodes.iter().map(|name| (&**name, Remote::new(name.clone(), start)));
    let mut round = Round {
        fleet,
        judge: Judge::new(args.judging.criteria()?, Caller::OneLook),
        deadline: start + args.timeout,
        unjudged: nodes.collect(),
        last_errors: HashMap::new(),
        transcript: Transcript::default(),
        snapshots: Snapshots::default(),
        health: Health::default(),
    };
    let flags = record_flags(&args.judging);
    let [short, long] =
        STREAM_LENGTHS.map(|length| format!("{} record - --for {length}{flags}", fleet.hcatop));
    round.ask(&format!("{} show --json && {short}", fleet.hcatop))?;
    round.unjudged.retain(|name, _| round.snapshots.has(name));
    round.ask(&long)?;
    let (snapshots, health) = round.finish();
    compare::report(settings, &snapshots, Some(&health))
}

struct Round<'a> {
    fleet: &'a Fleet,
    judge: Judge,
    deadline: Instant,
    unjudged: HashMap<&'a str, Remote>,
    /// Each node's last line on standard error. Earlier lines may be login banners.
    last_errors: HashMap<String, String>,
    transcript: Transcript,
    snapshots: Snapshots,
    health: Health,
}

impl Round<'_> {
    fn time_left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    /// Runs `command` on the nodes that are still to be judged.
    fn ask(&mut self, command: &str) -> anyhow::Result<()> {
        if self.unjudged.is_empty() || self.time_left().is_zero() {
            return Ok(());
        }
        let (sender, inbox) = mpsc::sync_channel(16);
        let deliver = move |stream, line| drop(sender.send((stream, line)));
        let nodes = self.unjudged.keys().copied();
        let _clush = Clush::start(nodes, &self.fleet.options, command, deliver)?;
        let (mut clush_message, mut has_heard) = (None, false);
        while !self.unjudged.is_empty()
            && !self.time_left().is_zero()
            && let Ok((stream, line)) = inbox.recv_timeout(self.time_left())
        {
            let Some(line) = line else { continue };
            match self.handle_line(stream, &line) {
                true => has_heard = true,
                false => clush_message = Some(quote(&line.bytes)),
            }
        }
        let has_run = has_heard || self.snapshots.latest().next().is_some();
        ensure!(has_run || clush_message.is_none(), not_run(&clush_message.unwrap_or_default()));
        Ok(())
    }

    /// Handles a line from clush. Returns whether the line was about a node.
    fn handle_line(&mut self, stream: Stream, line: &Line) -> bool {
        let (label, text) = labelled(&line.bytes).unwrap_or_default();
        let Some(node) = self.unjudged.get_mut(label) else {
            let ended = ended_node(line).filter(|(name, _)| self.unjudged.contains_key(*name));
            if let Some((name, why)) = ended {
                self.last_errors.entry(name.to_owned()).or_insert_with(|| quote(why));
            }
            return ended.is_some();
        };
        if stream == Stream::Errors {
            self.last_errors.insert(label.to_owned(), quote(text));
        } else if !self.snapshots.has(label) {
            self.transcript.add(line, &mut self.snapshots);
        } else {
            node.receive(text, line.is_too_long, Instant::now());
            if node.state.survey.is_some() && node.state.is_settled(node.state.now, SILENCE_TIMEOUT)
            {
                self.judge(label);
            }
        }
        true
    }

    /// A judged node's state is dropped, so that memory does not grow with the states of all.
    fn judge(&mut self, name: &str) {
        let Some(mut node) = self.unjudged.remove(name) else { return };
        let why = match node.contact(Instant::now()) {
            Contact::Lost(why) => Some(why),
            _ if node.state.scan.is_none() => {
                Some(format!("`hcatop record` sent nothing: {}", self.why_lost(name)))
            }
            _ => {
                node.state.give_up(node.state.now, SILENCE_TIMEOUT);
                let verdict = self.judge.conclude(&node.state, []);
                self.health
                    .faults
                    .extend(verdict.faults().map(|fault| (name.to_owned(), fault.clone())));
                self.health.gaps.extend(gaps(&verdict).map(|gap| (name.to_owned(), gap.clone())));
                let upgrade = node.needs_upgrade.then(|| NEEDS_UPGRADE.to_owned());
                upgrade.or_else(|| why_unknown(&node.state, &verdict))
            }
        };
        self.health.unknown.extend(why.map(|why| (name.to_owned(), why)));
    }

    fn why_lost(&self, name: &str) -> &str {
        match self.last_errors.get(name) {
            Some(words) => words,
            None if self.time_left().is_zero() => "no answer in time",
            None => "it printed no snapshot",
        }
    }

    fn finish(mut self) -> (Snapshots, Health) {
        let fleet = self.fleet;
        for name in &fleet.nodes {
            self.judge(name);
            let why = self.why_lost(name).to_owned();
            self.snapshots.note_failure(name, &why);
        }
        // `finish` fails only for lines without a label, and every line here had one.
        let _ = self.transcript.finish(&mut self.snapshots);
        self.health.faults.sort_by(|(a, _), (b, _)| natord::compare(a, b));
        self.health.unknown.sort_by(|(a, _), (b, _)| natord::compare(a, b));
        self.health.gaps.sort_by(|(a, _), (b, _)| natord::compare(a, b));
        (self.snapshots, self.health)
    }
}

/// Returns the gaps to list for a node. The gap that makes its verdict unknown is reported
/// separately, and is left out.
fn gaps(verdict: &Verdict) -> impl Iterator<Item = &Gap> {
    let others = verdict.gaps.iter().filter(|gap| Some(*gap) != verdict.first_required_gap());
    // One reading never gives a rate, so this gap would be listed for every node.
    others.filter(|gap| !matches!(gap.reason, Reason::NeedsTime(_)))
}

/// Returns the reason why the node's verdict is unknown, if there is one.
fn why_unknown(state: &State, verdict: &Verdict) -> Option<String> {
    // In a cluster, a node without adapters has lost them.
    let absence = state.scan.as_ref().and_then(|scan| scan.absence.as_ref());
    let absence = absence.map(|absence| format!("no RDMA devices: {}", absence.explain()));
    let awaited = || verdict.awaited().next().map(|first| format!("not ready: {}", first.message));
    absence
        .or_else(awaited)
        .or_else(|| NotChecked::first_required_gap(verdict).map(|doubt| doubt.as_complaint()))
}

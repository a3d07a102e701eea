//! `fleet --once` compares a snapshot of each node, and judges a stream from each with its record.
//!
//! The stream is the same as for the live grid, and is judged on this host in the same way. So a
//! plan or an expectation file need not be on the nodes. Without `--expect`, each node sends its own.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::ensure;

use super::nodes::{Fleet, FleetArgs, not_run, record_flags, why_silent};
use crate::cli::answer::Outcome;
use crate::cli::clock::{local_now, local_zone};
use crate::cli::commands::compare;
use crate::cli::files::firmware_data;
use crate::cli::flags::TimeArgs;
use crate::cli::past::DEFAULT_SPAN;
use crate::cli::settings::Settings;
use crate::fleet::clush::{Stream, ended_node, lines_until};
use crate::fleet::comparison::gather::Snapshots;
use crate::fleet::comparison::health::Health;
use crate::fleet::comparison::incidents::{Evidence, Incidents};
use crate::fleet::comparison::transcript::Transcript;
use crate::fleet::own_settings::{OwnSettings, Sent};
use crate::fleet::remote::{Contact, NEEDS_UPGRADE, Remote};
use crate::formats::lines::{Line, labelled, quote};
use crate::model::time::Moment;
use crate::model::units::whole_age;
use crate::record::keeper::{Keeper, Step};
use crate::report::gaps::NotChecked;
use crate::rules::gap::{Gap, Reason};
use crate::rules::verdict::{Caller, Judge, Verdict};
use crate::rules::{Criteria, FindingId, idle_links};
use crate::state::{SILENCE_TIMEOUT, State};

/// A stream must end by itself, or nodes beyond clush's fan-out would wait for ever. The first
/// length is enough for a healthy node. A node with a slow or stuck adapter is asked again.
const STREAM_LENGTHS: [Duration; 2] = [Duration::from_millis(300), Duration::from_secs(10)];
/// A node sends something every second, so its last line is this near to the end of its stream.
const LAST_LINE_WITHIN: Duration = Duration::from_secs(2);
const LOOK_EVERY: Duration = Duration::from_secs(5);

pub fn run(settings: &Settings, fleet: &Fleet, args: &FleetArgs) -> Outcome {
    let (start, now) = (Instant::now(), local_now());
    let asked = TimeArgs { since: args.since.clone(), until: None }.range(&now, || None)?.since;
    let since = asked.unwrap_or(now.timestamp() - DEFAULT_SPAN);
    let criteria = Criteria {
        is_about_a_period: args.period.is_some(),
        firmware_data: Some(firmware_data::or_built_in(settings)),
        ..args.judging.criteria(settings)?
    };
    let node = |name: &String| Node {
        remote: fleet.remote(name, start),
        keeper: Keeper::default(),
        own: OwnSettings::default(),
        judge: None,
    };
    let mut round = Round {
        fleet,
        criteria,
        uses_nodes_files: args.judging.expect.is_none(),
        period: args.period,
        deadline: start + args.timeout + args.period.unwrap_or_default(),
        unjudged: fleet.nodes.iter().map(|name| (&**name, node(name))).collect(),
        last_errors: HashMap::new(),
        transcript: Transcript::default(),
        snapshots: Snapshots::default(),
        health: Health::new(Incidents::new(since, asked.is_some()), local_zone()),
    };
    let (hcatop, flags) = (&fleet.hcatop, record_flags(&args.judging));
    let stream =
        |length: Duration| format!("{hcatop} record - --for {}ms{flags}", length.as_millis());
    let [short, long] = STREAM_LENGTHS;
    // An older hcatop cannot send its record, and is judged without it.
    round.ask(&format!(
        "{hcatop} history --export-record 2>/dev/null; {hcatop} show --json && {}",
        stream(args.period.unwrap_or(short))
    ))?;
    round.unjudged.retain(|name, _| round.snapshots.has(name));
    if args.period.is_none() {
        round.ask(&stream(long))?;
    }
    let (snapshots, health) = round.finish();
    compare::report(settings, &snapshots, Some(&health))
}

struct Node {
    remote: Remote,
    keeper: Keeper,
    own: OwnSettings,
    /// Under `--for`, this notes the faults that pass while the node is watched.
    judge: Option<Judge>,
}

struct Round<'a> {
    fleet: &'a Fleet,
    criteria: Criteria,
    uses_nodes_files: bool,
    period: Option<Duration>,
    deadline: Instant,
    unjudged: HashMap<&'a str, Node>,
    /// Each node's last line on standard error. Earlier lines may be login banners.
    last_errors: HashMap<String, String>,
    transcript: Transcript,
    snapshots: Snapshots,
    health: Health,
}

impl Round<'_> {
    /// Runs `command` on the nodes that are still to be judged.
    fn ask(&mut self, command: &str) -> anyhow::Result<()> {
        if self.unjudged.is_empty() || Instant::now() >= self.deadline {
            return Ok(());
        }
        let nodes = self.unjudged.keys().copied();
        let mut lines = lines_until(self.deadline, nodes, &self.fleet.options, command)?;
        let (mut clush_message, mut has_heard) = (None, false);
        while !self.unjudged.is_empty()
            && let Some((stream, line)) = lines.next()
        {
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
        } else if self.snapshots.has(label) {
            let has_news = node.remote.receive(text, line.is_too_long, Instant::now());
            let state = &mut node.remote.state;
            let is_read = state.survey.is_some() && state.is_settled(state.now, SILENCE_TIMEOUT);
            if self.period.is_some() && (is_read || node.judge.is_some()) {
                let first_look = || {
                    let criteria = node.own.criteria(&self.criteria);
                    node.keeper.update(state, &criteria, Step::Read);
                    Judge::new(criteria, Caller::OneLook)
                };
                node.judge.get_or_insert_with(first_look).watch(state, has_news, LOOK_EVERY);
            } else if is_read {
                self.judge(label);
            }
        } else if let Some(keeper) = Keeper::of_export(text) {
            node.keeper = keeper;
        } else if let Some(sent) = Sent::of_line(text) {
            node.own.add(sent);
            node.own.expectations.take_if(|_| !self.uses_nodes_files);
        } else {
            self.transcript.add(line, &mut self.snapshots);
        }
        true
    }

    /// A judged node's state is dropped, so that memory does not grow with the states of all.
    fn judge(&mut self, name: &str) {
        let Some(mut node) = self.unjudged.remove(name) else { return };
        let why = match node.remote.contact(Instant::now()) {
            Contact::Lost(why) => Some(why),
            _ if node.remote.state.scan.is_none() => {
                Some(format!("`hcatop record` sent nothing: {}", self.why_lost(name)))
            }
            _ => {
                let verdict = self.add_verdict(name, &mut node);
                let state = &node.remote.state;
                let watched = state.now.since(Moment::START);
                let is_cut = self.period.is_some_and(|period| watched + LAST_LINE_WITHIN < period);
                let cut = is_cut.then(|| format!("its stream ended after {}", whole_age(watched)));
                let upgrade = node.remote.needs_upgrade.then(|| NEEDS_UPGRADE.to_owned());
                let unusable = node.own.expectations.and_then(Result::err);
                upgrade.or(cut).or(unusable).or_else(|| why_unknown(state, &verdict))
            }
        };
        self.health.unknown.extend(why.map(|why| (name.to_owned(), why)));
    }

    fn add_verdict(&mut self, name: &str, node: &mut Node) -> Verdict {
        let Node { remote, keeper, own, judge } = node;
        let (state, criteria) = (&mut remote.state, own.criteria(&self.criteria));
        let has_record = keeper.has_record_at_start();
        state.give_up(state.now, SILENCE_TIMEOUT);
        keeper.update(state, &criteria, Step::Read);
        let why = "it has no record; `hcatop check` keeps one each time that it runs";
        let no_record = (!has_record).then(|| Gap {
            is_required: self.health.incidents.is_asked_for,
            ..Gap::new("earlier drops", Reason::other(why))
        });
        let idle = self.period.into_iter().flat_map(|period| idle_links(state, period));
        let judge = judge.get_or_insert_with(|| Judge::new(criteria, Caller::OneLook));
        let verdict = judge.conclude(state, no_record.into_iter().chain(idle));
        self.health.add_faults(name, state, &verdict);
        if !judge.criteria.ignored.contains(&FindingId::LinkFlapping) {
            let (findings, recorded) = (&verdict.findings.all, has_record.then(|| keeper.events()));
            self.health.incidents.add(&Evidence { host: name, state, findings, recorded });
        }
        self.health.gaps.extend(gaps(&verdict).map(|gap| (name.to_owned(), gap.clone())));
        verdict
    }

    fn why_lost(&self, name: &str) -> &str {
        self.last_errors.get(name).map_or(why_silent(self.deadline), String::as_str)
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
        self.health.finish();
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

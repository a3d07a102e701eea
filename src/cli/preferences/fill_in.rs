//! Uses the settings for the flags that were not given.

use std::path::{Path, PathBuf};

use super::sources::{Preferences, is_named};
use crate::cli::args::Args;
use crate::cli::commands::Command;
use crate::cli::files::firmware_data::USUAL_FIRMWARE_DATA;
use crate::cli::files::record::{self, RecordArgs};
use crate::cli::flags::{Ignored, VerdictArgs};
use crate::cli::output::note;
use crate::cli::settings::{USUAL_NODE_NAME_MAP, USUAL_PORT_LABELS};
use crate::host::files::input;
use crate::host::root::Root;

pub const USUAL_EXPECTATIONS: &str = "/etc/hcatop/expect.toml";

impl Preferences {
    pub fn fill_in(self, Args { global, monitor, command }: &mut Args) {
        self.protect_files(command.as_ref());
        global.color = global.color.or(self.color);
        // In other commands the interval is between port queries, where a long one would hide
        // changes.
        if matches!(command, None | Some(Command::Record(_))) {
            global.interval = global.interval.or(self.interval);
        }
        // The other settings are about this node, and not about a simulated or remote one.
        let is_remote = matches!(command, Some(Command::Fleet(_)))
            || matches!(command, Some(Command::Firmware(args)) if args.is_for_a_cluster());
        if global.simulated().is_some() || is_remote {
            return;
        }
        if global.exclude.is_empty() {
            global.exclude = self.exclude.unwrap_or_default();
        }
        global.link_tool = global.link_tool.take().or(self.link_tool.filter(|path| is_named(path)));
        let is_own_host = global.root.is_none()
            && record::is_own_host(&Root::host(), global.kernel_log.as_deref());
        let usual =
            || Some(PathBuf::from(USUAL_EXPECTATIONS)).filter(|path| is_own_host && path.exists());
        let expect = |flag: &mut _| fill_in_path(flag, self.expect.clone().or_else(usual));
        let state = |record: &mut RecordArgs| {
            record.state = record.state.take().or(self.state.clone().filter(|path| is_named(path)));
        };
        let ignore = |ignored: &mut Ignored| {
            if ignored.ignore.is_empty() {
                ignored.ignore = self.ignore.clone().unwrap_or_default();
            }
        };
        let plan = |flag: &mut _| fill_in_path(flag, self.plan.clone());
        let judge_by = |judging: &mut VerdictArgs| {
            ignore(&mut judging.ignored);
            expect(&mut judging.expect);
            plan(&mut judging.plan);
        };
        match command {
            None => {
                state(&mut monitor.record);
                judge_by(&mut monitor.judging);
            }
            Some(Command::Check(check)) => {
                state(&mut check.record);
                if check.learn {
                    ignore(&mut check.judging.ignored)
                } else {
                    judge_by(&mut check.judging)
                }
            }
            Some(Command::Metrics(metrics)) => {
                state(&mut metrics.record);
                judge_by(&mut metrics.judging);
            }
            Some(Command::Report(report)) => {
                state(&mut report.past.record);
                ignore(&mut report.ignored);
                expect(&mut report.expect);
                plan(&mut report.plan);
            }
            Some(Command::Replay(replay)) => ignore(&mut replay.judging.ignored),
            Some(Command::Wait(wait)) => {
                state(&mut wait.record);
                expect(&mut wait.expect);
            }
            Some(Command::Stat(stat)) => {
                state(&mut stat.record);
                ignore(&mut stat.judging.ignored);
                if stat.judging.expect.is_none() {
                    expect(&mut stat.own_expectations);
                }
            }
            Some(Command::History(history)) => {
                state(&mut history.past.record);
                if history.export_record {
                    expect(&mut history.own_expectations);
                    history.own_ignored = self.ignore.clone().unwrap_or_default();
                }
            }
            Some(Command::Neighbors(neighbors)) if !neighbors.csv => plan(&mut neighbors.plan),
            Some(Command::Fabric(fabric)) if !fabric.csv => plan(&mut fabric.plan),
            _ => {}
        }
    }

    /// Keeps the site's files from being used as output, also those that this command does not read.
    /// `check --learn` is meant to replace the expectation file, and `fabric` to replace the plan.
    fn protect_files(&self, command: Option<&Command>) {
        let is_learning = matches!(command, Some(Command::Check(check)) if check.learn);
        let plan = self.plan.as_deref().filter(|_| !matches!(command, Some(Command::Fabric(_))));
        let expectations = [self.expect.as_deref(), Some(Path::new(USUAL_EXPECTATIONS))];
        let expectations = expectations.into_iter().flatten().filter(|_| !is_learning);
        let usual = [USUAL_FIRMWARE_DATA, USUAL_NODE_NAME_MAP, USUAL_PORT_LABELS].map(Path::new);
        expectations.chain(plan).chain(usual).for_each(input::protect);
    }
}

/// Uses the setting if the flag was not given. A missing file gets a note, because the later error
/// would not say that a setting named it.
fn fill_in_path(flag: &mut Option<PathBuf>, setting: Option<PathBuf>) {
    if let (None, Some(path)) = (&flag, setting.filter(|path| is_named(path))) {
        if !path.exists() {
            note(format_args!(
                "your settings name {}; `hcatop --help` lists their places",
                path.display()
            ));
        }
        *flag = Some(path);
    }
    flag.take_if(|path| !is_named(path));
}

//! Runs commands without a terminal, and checks their output.

use std::ffi::OsString;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};

use serde_json::Value;

use super::{BINARY, TIMEOUT};

#[derive(Debug)]
pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl From<std::process::Output> for Output {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

impl Output {
    pub fn of(command: &mut Command) -> Self {
        isolated(command).output().unwrap_or_else(|error| panic!("{command:?}: {error}")).into()
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no {text:?} in:\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    /// Parses output that has a JSON document on each line.
    #[track_caller]
    pub fn lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Returns the warnings and critical findings of `check --json`, as "DEVICE ID".
    #[track_caller]
    pub fn faults(&self) -> Vec<String> {
        let without_scope = |fault: &String| fault.rsplit_once(' ').unwrap().0.to_owned();
        self.scoped_faults().iter().map(without_scope).collect()
    }

    /// Returns the warnings and critical findings of `check --json`, as "DEVICE ID SCOPE".
    #[track_caller]
    pub fn scoped_faults(&self) -> Vec<String> {
        let json = self.json();
        let faults = items(&json["findings"]).filter(|finding| finding["severity"] != "info");
        let describe = |finding: &Value| {
            let device = finding["device"].as_str().unwrap_or("node");
            format!("{device} {} {}", text(&finding["id"]), text(&finding["scope"]))
        };
        let faults: Vec<_> = faults.map(describe).collect();
        assert_eq!(self.code, i32::from(!faults.is_empty()), "{self:?}");
        faults
    }
}

/// Keeps the user's variables and settings away from a command, except those that the test has set.
pub fn isolated(command: &mut Command) -> &mut Command {
    let own: Vec<_> = command.get_envs().map(|(name, _)| name.to_owned()).collect();
    for name in users_variables().filter(|name| !own.contains(name)) {
        command.env_remove(name);
    }
    if !own.iter().any(|name| name == "XDG_CONFIG_HOME" || name == "HCATOP_CONFIG") {
        command
            .envs(NO_SETTINGS.into_iter().filter(|(name, _)| !own.iter().any(|own| own == name)));
    }
    command
}

/// These variables turn off this machine's settings, its expectation file and its record.
pub const NO_SETTINGS: [(&str, &str); 3] =
    [("HCATOP_CONFIG", "/dev/null"), ("HCATOP_EXPECT", ""), ("HCATOP_STATE", "none")];

pub fn users_variables() -> impl Iterator<Item = OsString> {
    std::env::vars_os().map(|(name, _)| name).filter(|name| {
        let name = name.to_string_lossy();
        name.starts_with("HCATOP_") && !name.starts_with("HCATOP_TEST_")
            || ["NO_COLOR", "CLICOLOR", "CLICOLOR_FORCE"].contains(&&*name)
    })
}

pub fn items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().unwrap_or_else(|| panic!("{array} is no array")).iter()
}

/// Returns a JSON value as a tool would print it: a string has no quotes.
pub fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// Returns a command that runs hcatop. `arguments` is split at white space.
///
/// Without `--for`, a command that gives a verdict takes a single look, so that the test does not
/// wait for two seconds.
pub fn command(arguments: &str) -> Command {
    let has = |wanted| arguments.split_whitespace().any(|word| word == wanted);
    let mut command = command_as_typed(arguments);
    let is_verdict = has("check") || has("report") || has("metrics") && !has("--listen");
    if is_verdict && !has("--for") && !has("--help") {
        command.args(["--for", "0"]);
    }
    command
}

pub fn command_as_typed(arguments: &str) -> Command {
    let mut command = Command::new(BINARY);
    command.args(arguments.split_whitespace());
    command
}

pub fn hcatop(arguments: &str) -> Output {
    Output::of(&mut command(arguments))
}

/// Runs a bash script, asserts that it succeeds, and returns its standard output.
#[track_caller]
pub fn shell(script: &str) -> String {
    Output::of(Command::new("bash").args(["-ec", script])).exits(0).stdout
}

/// A command that runs in the background, and is killed when dropped.
pub struct Running {
    pub child: Child,
    lines: Receiver<String>,
}

impl Running {
    pub fn start(mut command: Command) -> Self {
        let mut child =
            isolated(&mut command).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let (stdout, (sender, lines)) =
            (BufReader::new(child.stdout.take().unwrap()), mpsc::channel());
        std::thread::spawn(move || {
            stdout.lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Self { child, lines }
    }

    #[track_caller]
    pub fn line(&self) -> String {
        self.lines.recv_timeout(TIMEOUT).expect("another line")
    }

    /// Returns the events of `watch --json`, each as "DEVICE EVENT TO", up to and including `last`.
    #[track_caller]
    pub fn events_until(&self, last: &str) -> Vec<String> {
        let mut events = Vec::new();
        while events.last().is_none_or(|event| event != last) {
            let line = self
                .lines
                .recv_timeout(TIMEOUT)
                .unwrap_or_else(|_| panic!("no {last:?} after {events:?}"));
            let event: Value = serde_json::from_str(&line).unwrap();
            let to = event["to"].get("gbps").unwrap_or(&event["to"]);
            events.push([&event["device"], &event["event"], to].map(text).join(" "));
        }
        events
    }

    pub fn exit_code(&mut self) -> i32 {
        super::eventually(|| {
            self.child.try_wait().unwrap().and_then(|status| status.code()).ok_or("running".into())
        })
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

//! Builds saved kernel logs. The messages are made from the format strings of Linux 6.1.

use std::time::Duration;

use itertools::Itertools;
use jiff::Timestamp;

use super::run::{Output, command, text};
use super::tree::Tree;

pub const FATAL: &str = "poll_health:836:(pid 0): Fatal error 1 detected";
pub const RECOVERED: &str = "health recovery succeeded";
pub const STARTED: &str = "firmware version: 28.39.1002";
pub const HOT: &str = "Port module event[error]: module 0, Cable error, High Temperature";
pub const UNPLUGGED: &str = "Port module event: module 0, Cable unplugged";
pub const BANNER: &str = "Linux version 6.8.0-45-generic (buildd@lcy02) #45-Ubuntu SMP";

/// Returns `text` as the card of `Tree::card(index)` would log it.
pub fn of_card(index: u32, text: &str) -> String {
    format!("mlx5_core 0000:{:02x}:00.0: {text}", 0x11 + 2 * index)
}

/// Returns a log in rsyslog's form. The number with each line says how many minutes ago it was
/// logged.
pub fn dated(lines: &[(u64, String)]) -> String {
    let time = |minutes| Timestamp::now() - Duration::from_secs(60 * minutes);
    lines.iter().map(|(ago, text)| format!("{:.6} node07 kernel: {text}\n", time(ago))).join("")
}

impl Tree {
    pub fn save_log(&self, log: impl AsRef<[u8]>) -> String {
        let path = self.root().at("saved.log").0;
        std::fs::write(&path, log).unwrap();
        format!("--kernel-log {}", path.display())
    }

    /// Runs hcatop with this kernel log, in a time zone that is one hour east of UTC.
    pub fn run_with_log(&self, arguments: &str, log: impl AsRef<[u8]>) -> Output {
        let arguments = self.args(&format!("{arguments} {}", self.save_log(log)));
        Output::of(command(&arguments).env("TZ", "CET-1"))
    }

    /// Runs `history`, and returns each event as "DEVICE KIND".
    #[track_caller]
    pub fn history(&self, arguments: &str, log: impl AsRef<[u8]>) -> Vec<String> {
        let events =
            self.run_with_log(&format!("history --json {arguments}"), log).exits(0).lines();
        events
            .iter()
            .map(|event| format!("{} {}", text(&event["device"]), text(&event["kind"])))
            .collect()
    }
}

//! Has rdmatop's library sample every 10 ms while the command in the arguments runs.

use std::process::Command;
use std::time::Duration;

fn main() {
    let words: Vec<_> = std::env::args().skip(1).collect();
    let capture = rdmatop::capture::Capture::start(Duration::from_millis(10), None).unwrap();
    Command::new(&words[0]).args(&words[1..]).status().unwrap();
    capture.stop();
}

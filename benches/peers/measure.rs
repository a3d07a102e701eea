//! Measures elapsed time, and the CPU time and memory of a process and its children.

use std::fs;
use std::time::{Duration, Instant};

pub fn milliseconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64() * 1e3
}

pub fn spin_until(pause: Duration, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(30), "it never happened");
        std::thread::sleep(pause);
    }
}

pub fn percentile(mut samples: Vec<f64>, percent: usize) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[(samples.len() * percent).div_ceil(100) - 1]
}

/// Returns a delay from 0 up to `span`. The golden ratio spreads the delays evenly, so that no
/// polling phase is favoured.
pub fn jitter(index: usize, span: Duration) -> Duration {
    span.mul_f64((index as f64 * 0.618_034).fract())
}

fn family(pid: u32) -> Vec<u32> {
    let children =
        std::process::Command::new("pgrep").args(["-P", &pid.to_string()]).output().unwrap();
    let children = String::from_utf8(children.stdout).unwrap();
    children.lines().flat_map(|child| family(child.parse().unwrap())).chain([pid]).collect()
}

/// Returns the user and system time of the process, its running children and the children that it
/// has reaped.
pub fn cpu_seconds(pid: u32) -> f64 {
    let ticks = |pid| -> f64 {
        let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
        let fields = stat.rsplit_once(") ").unwrap().1.split(' ');
        fields.skip(11).take(4).map(|field| field.parse::<f64>().unwrap()).sum()
    };
    family(pid).into_iter().map(ticks).sum::<f64>() / 100.0
}

/// Returns the proportional set size of the process and its children.
pub fn mebibytes(pid: u32) -> f64 {
    let kibibytes = |pid| -> f64 {
        let rollup = fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).unwrap();
        rollup.split_once("Pss:").unwrap().1.split_whitespace().next().unwrap().parse().unwrap()
    };
    family(pid).into_iter().map(kibibytes).sum::<f64>() / 1024.0
}

pub fn report(what: &str, value: f64) {
    println!("  {what:58} {value:9.2}");
}

pub fn compare(what: &str, ours: f64, peer: &str, theirs: f64) {
    println!("  {what:58} {ours:9.2}   {peer} {theirs:.2}, ratio {:.2}", ours / theirs);
}

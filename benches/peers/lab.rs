//! Benchmarks in the lab, most of them on eight busy adapters. The lab is emulated, so only the
//! ratios between programs are meaningful.

use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::Benchmark;
use crate::measure::{
    compare, cpu_seconds, jitter, mebibytes, milliseconds, percentile, report, spin_until,
};
use crate::support::BINARY;
use crate::support::lab::{FakeHcas, SoftRoce};
use crate::support::run::{hcatop, shell};
use crate::support::terminal::Terminal;
use crate::trees::run_ms;

pub const BENCHMARKS: &[Benchmark] = &[
    ("lookups", lookups),
    ("cost", cost),
    ("latency", latency),
    ("announced", announced),
    ("stuck", stuck),
    ("capture", capture),
];
const RUN: Duration = Duration::from_secs(20);

fn busy_adapters() -> FakeHcas {
    let hcas = FakeHcas::load(8);
    for index in 0..8 {
        hcas.set(&format!("fake_{index}/1/tx_bytes_per_sec"), 20_000_000_000);
        hcas.set(&format!("fake_{index}/1/rx_bytes_per_sec"), 10_000_000_000);
    }
    hcas
}

fn lookups() {
    let hcas = busy_adapters();
    let [ours, theirs] = [&format!("{BINARY} list"), "ibstat"].map(|command| {
        hcas.take_calls();
        let times = (0..21).map(|_| run_ms(command)).collect();
        (percentile(times, 50), hcas.take_calls() as f64 / 21.0)
    });
    compare("list: ms, median of 21", ours.0, "ibstat", theirs.0);
    compare("list: driver calls", ours.1, "ibstat", theirs.1);
    (0..8).for_each(|index| hcas.set(&format!("fake_{index}/delay_us"), 5000));
    let [ours, theirs] = [&format!("{BINARY} list"), "ibstat"]
        .map(|command| percentile((0..9).map(|_| run_ms(command)).collect(), 50));
    compare("list: ms if a driver call takes 5 ms, median of 9", ours, "ibstat", theirs);
}

fn start(command: &str, keys: &str) -> Terminal {
    let mut monitor = Terminal::start(command, 120, 40);
    spin_until(Duration::from_millis(100), || monitor.text().contains("fake_1"));
    monitor.press(keys);
    monitor
}

/// Measures the first 20 s of each monitor, and the next 20 s. An earlier run fills the guest's
/// page cache.
fn cost() {
    let hcas = busy_adapters();
    let monitors = [(BINARY, ""), (BINARY, "2"), ("rdmatop", ""), ("ibtop", "")];
    let [ours, bring_up, rdmatop, ibtop] = monitors.map(|(command, keys)| {
        drop(start(command, keys));
        sleep(Duration::from_secs(1));
        hcas.take_calls();
        let (started, monitor) = (Instant::now(), start(command, keys));
        let [first, both] = [1, 2].map(|runs| {
            sleep((RUN * runs).saturating_sub(started.elapsed()));
            (cpu_seconds(monitor.pid()), hcas.take_calls() as f64 / RUN.as_secs_f64())
        });
        [first.0, both.0 - first.0, first.1, both.1, mebibytes(monitor.pid())]
    });
    let figures = [
        "CPU seconds in the first 20 s",
        "CPU seconds in the next 20 s",
        "driver calls a second in the first 20 s",
        "driver calls a second in the next 20 s",
        "MiB",
    ];
    for (index, what) in figures.into_iter().enumerate() {
        compare(what, ours[index], "rdmatop", rdmatop[index]);
        compare(what, ours[index], "ibtop", ibtop[index]);
    }
    compare("driver calls a second, Bring-up view", bring_up[2], "ibtop", ibtop[2]);
}

/// Measures a whole run, from start to exit. In that time hcatop also writes its trace and judges
/// the node.
fn capture() {
    let hcas = busy_adapters();
    let ours = format!("{BINARY} stat -i 10ms --trace /tmp/trace --");
    let [ours, theirs] = [&ours, "rdmatop-capture"].map(|command| {
        shell(&format!("{command} true"));
        hcas.take_calls();
        let before = cpu_seconds(std::process::id());
        shell(&format!("{command} sleep {}", RUN.as_secs()));
        (cpu_seconds(std::process::id()) - before, hcas.take_calls() as f64 / RUN.as_secs_f64())
    });
    compare("stat at 10 ms: CPU seconds in 20 s", ours.0, "rdmatop's Capture", theirs.0);
    compare("stat at 10 ms: driver calls a second", ours.1, "rdmatop's Capture", theirs.1);
}

/// ibtop puts a port on the line below its adapter's name.
fn shows_down(monitor: &Terminal, device: &str) -> bool {
    let text = monitor.text().to_lowercase();
    let mut lines = text.lines().skip_while(|line| !line.contains(device));
    let row = lines.next().filter(|line| line.contains(&format!("{device}:1")));
    row.or_else(|| lines.next()).is_some_and(|row| row.contains("down"))
}

/// Returns the median time, in milliseconds, from a link change to the screen. The ports go down in
/// turn, then up in turn, and so on, with at least `pause` between changes.
fn median_latency(hcas: &FakeHcas, monitor: &Terminal, ports: usize, pause: Duration) -> f64 {
    sleep(Duration::from_secs(3));
    let change = |index: usize| {
        sleep(pause + jitter(index, Duration::from_millis(900)));
        let (device, is_down) =
            (format!("fake_{}", 1 + index % ports), (index / ports).is_multiple_of(2));
        milliseconds(|| {
            hcas.set(&format!("{device}/1/state"), if is_down { 1 } else { 4 });
            spin_until(Duration::from_millis(10), || shows_down(monitor, &device) == is_down);
        })
    };
    percentile((0..40).map(change).collect(), 50)
}

fn latency() {
    let hcas = busy_adapters();
    let [ours, bring_up, ibtop] =
        [(BINARY, ""), (BINARY, "2"), ("ibtop", "")].map(|(command, keys)| {
            median_latency(&hcas, &start(command, keys), 1, Duration::from_millis(100))
        });
    compare("ms from a link change to the screen, median of 40", ours, "ibtop", ibtop);
    compare("the same in the Bring-up view", bring_up, "ibtop", ibtop);
    // hcatop follows a port closely for ten seconds after a change.
    let quiet = median_latency(&hcas, &start(BINARY, ""), 5, Duration::from_secs(2));
    compare("the same in the Ports view, of ports that were quiet", quiet, "ibtop", ibtop);
}

/// Measures a link change that the kernel announces. Soft RoCE follows its netdev, and the kernel
/// announces a netdev's changes.
fn announced() {
    let _rxe = SoftRoce::add();
    let monitor = Terminal::start(BINARY, 120, 40);
    monitor.line_with(&["rxe0:1", "Active"]);
    let change = |index: usize| {
        sleep(Duration::from_secs(1) + jitter(index, Duration::from_millis(900)));
        let is_down = index.is_multiple_of(2);
        std::fs::write("/sys/class/net/veth0/flags", if is_down { "0x1002" } else { "0x1003" })
            .unwrap();
        let is_active = || {
            monitor.text().lines().any(|line| {
                line.contains("rxe0:1") && line.contains("veth0") && line.contains("Active")
            })
        };
        milliseconds(|| spin_until(Duration::from_millis(5), || is_active() != is_down))
    };
    report(
        "ms from a netdev's change to the screen, median of 20",
        percentile((0..20).map(change).collect(), 50),
    );
}

fn stuck() {
    let hcas = busy_adapters();
    let mut monitor = start(BINARY, "");
    hcas.set("fake_1/delay_us", 30_000_000);
    monitor.line_with(&["fake_1:1", "No answer"]);
    for command in ["list", "check", "metrics"] {
        let what = format!("{command}: ms until it has exited and closed its pipes");
        report(&what, milliseconds(|| drop(hcatop(command).says("fake_1"))));
    }
    report("ms from q to the monitor's exit", milliseconds(|| _ = monitor.press("q").exit_code()));
    hcas.set("fake_1/delay_us", 0);
}

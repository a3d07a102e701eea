//! In the lab, on eight busy adapters. Under emulation only the ratios mean anything.

use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::Benchmark;
use crate::measure::{
    compare, cpu_seconds, jitter, mebibytes, milliseconds, percentile, spin_until,
};
use crate::support::BINARY;
use crate::support::lab::FakeHcas;
use crate::support::terminal::Terminal;
use crate::trees::run_ms;

pub const BENCHMARKS: &[Benchmark] = &[("lookups", lookups), ("cost", cost), ("latency", latency)];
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

/// From the start of the process, after one run that fills the guest's page cache.
fn cost() {
    let hcas = busy_adapters();
    let monitors = [(BINARY, ""), (BINARY, "2"), ("rdmatop", ""), ("ibtop", "")];
    let [ours, bring_up, rdmatop, ibtop] = monitors.map(|(command, keys)| {
        drop(start(command, keys));
        sleep(Duration::from_secs(1));
        hcas.take_calls();
        let mut monitor = None;
        let started = milliseconds(|| monitor = Some(start(command, keys)));
        sleep(RUN - Duration::from_secs_f64(started / 1e3));
        let (calls, pid) =
            (hcas.take_calls() as f64 / RUN.as_secs_f64(), monitor.as_ref().unwrap().pid());
        [cpu_seconds(pid), calls, mebibytes(pid)]
    });
    for (index, what) in
        ["CPU seconds in 20 s", "driver calls a second", "MiB"].into_iter().enumerate()
    {
        compare(what, ours[index], "rdmatop", rdmatop[index]);
        compare(what, ours[index], "ibtop", ibtop[index]);
    }
    compare("driver calls a second, Bring-up view", bring_up[1], "ibtop", ibtop[1]);
}

/// ibtop puts a port on the line below its adapter's name.
fn shows_down(monitor: &Terminal) -> bool {
    let text = monitor.text().to_lowercase();
    let mut lines = text.lines().skip_while(|line| !line.contains("fake_1"));
    let row = lines.next().filter(|line| line.contains("fake_1:1")).or_else(|| lines.next());
    row.is_some_and(|row| row.contains("down"))
}

fn latency() {
    let hcas = busy_adapters();
    let [ours, bring_up, ibtop] =
        [(BINARY, ""), (BINARY, "2"), ("ibtop", "")].map(|(command, keys)| {
            let monitor = start(command, keys);
            sleep(Duration::from_secs(3));
            let change = |index: usize| {
                sleep(Duration::from_millis(100) + jitter(index, Duration::from_millis(900)));
                milliseconds(|| {
                    hcas.set("fake_1/1/state", [1, 4][index % 2]);
                    let start = Instant::now();
                    while shows_down(&monitor) != index.is_multiple_of(2) {
                        assert!(
                            start.elapsed() < RUN,
                            "change {index} never showed:\n{}",
                            monitor.text()
                        );
                        sleep(Duration::from_millis(10));
                    }
                })
            };
            percentile((0..40).map(change).collect(), 50)
        });
    compare("ms from a link change to the screen, median of 40", ours, "ibtop", ibtop);
    compare("the same in the Bring-up view", bring_up, "ibtop", ibtop);
}

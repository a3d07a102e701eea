//! Benchmarks in the lab, most of them on eight busy adapters. The lab is emulated, so only the
//! ratios between programs are meaningful.

use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::Benchmark;
use crate::measure::{
    compare, cpu_seconds, jitter, mebibytes, milliseconds, percentile, report, spin_until,
};
use crate::support::BINARY;
use crate::support::fakenet::Cards;
use crate::support::lab::FakeHcas;
use crate::support::run::{hcatop, shell};
use crate::support::terminal::Terminal;
use crate::trees::run_ms;

pub const BENCHMARKS: &[Benchmark] = &[
    ("lookups", lookups),
    ("cost without netdevs", || cost(Kind::WithoutNetdevs)),
    ("cost with netdevs", || cost(Kind::WithNetdevs)),
    ("cost on RoCE", || cost(Kind::Roce)),
    ("latency without netdevs", || latency(Kind::WithoutNetdevs)),
    ("latency with netdevs", || latency(Kind::WithNetdevs)),
    ("stuck", stuck),
    ("capture", capture),
];
const RUN: Duration = Duration::from_secs(20);

/// The kinds of node that the monitors are measured on. Each has eight busy adapters.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    WithoutNetdevs,
    WithNetdevs,
    Roce,
}

enum Node {
    WithoutNetdevs(FakeHcas),
    WithNetdevs(Cards),
}

impl Node {
    fn load(kind: Kind) -> Self {
        let node = match kind {
            Kind::WithoutNetdevs => Self::WithoutNetdevs(FakeHcas::load(8)),
            Kind::WithNetdevs | Kind::Roce => Self::WithNetdevs(Cards::load(8, kind == Kind::Roce)),
        };
        if let Self::WithNetdevs(cards) = &node {
            // mlx5 lists thousands of statistics for an Ethernet netdev, and few for IPoIB.
            cards.set("queues", if kind == Kind::Roce { 7000 } else { 0 });
            cards.set("pfc", if kind == Kind::Roce { 1 << 3 } else { 0 });
        }
        for index in 0..8 {
            node.hcas().set(&format!("fake_{index}/1/tx_bytes_per_sec"), 20_000_000_000);
            node.hcas().set(&format!("fake_{index}/1/rx_bytes_per_sec"), 10_000_000_000);
        }
        node
    }

    fn hcas(&self) -> &FakeHcas {
        match self {
            Self::WithoutNetdevs(hcas) | Self::WithNetdevs(Cards { hcas }) => hcas,
        }
    }

    /// Returns the driver calls since the last time. A read of a netdev's statistics is one.
    fn take_calls(&self) -> u64 {
        let Self::WithNetdevs(cards) = self else { return self.hcas().take_calls() };
        let of_netdevs = cards.calls();
        cards.set("calls", 0);
        cards.hcas.take_calls() + u64::from(of_netdevs)
    }

    fn set_link(&self, index: usize, is_up: bool) {
        match self {
            Self::WithoutNetdevs(hcas) => {
                hcas.set(&format!("fake_{index}/1/state"), if is_up { 4 } else { 1 });
            }
            Self::WithNetdevs(cards) => cards.set_link(index, is_up),
        }
    }
}

fn lookups() {
    let node = Node::load(Kind::WithoutNetdevs);
    let hcas = node.hcas();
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

/// What a monitor costs in the first 20 s, and in the next 20 s.
struct Cost {
    cpu_at_start: f64,
    cpu: f64,
    calls_a_second: f64,
    mebibytes: f64,
}

/// An earlier run fills the guest's page cache.
fn cost_of(node: &Node, command: &str, keys: &str) -> Cost {
    drop(start(command, keys));
    sleep(Duration::from_secs(1));
    let (started, monitor) = (Instant::now(), start(command, keys));
    let [(cpu_at_start, _), (all_cpu, calls)] = [1, 2].map(|runs| {
        sleep((RUN * runs).saturating_sub(started.elapsed()));
        (cpu_seconds(monitor.pid()), node.take_calls())
    });
    Cost {
        cpu_at_start,
        cpu: all_cpu - cpu_at_start,
        calls_a_second: calls as f64 / RUN.as_secs_f64(),
        mebibytes: mebibytes(monitor.pid()),
    }
}

fn cost(kind: Kind) {
    let node = Node::load(kind);
    let ours = cost_of(&node, BINARY, "");
    for peer in ["rdmatop", "ibtop"] {
        let theirs = cost_of(&node, peer, "");
        compare("CPU seconds in the first 20 s", ours.cpu_at_start, peer, theirs.cpu_at_start);
        compare("CPU seconds in the next 20 s", ours.cpu, peer, theirs.cpu);
        compare("driver calls a second", ours.calls_a_second, peer, theirs.calls_a_second);
        compare("MiB", ours.mebibytes, peer, theirs.mebibytes);
    }
    report("driver calls a second, Bring-up view", cost_of(&node, BINARY, "2").calls_a_second);
}

/// Measures a whole run, from start to exit. In that time hcatop also writes its trace and judges
/// the node.
fn capture() {
    let node = Node::load(Kind::WithoutNetdevs);
    let hcas = node.hcas();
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
fn median_latency(node: &Node, monitor: &Terminal, ports: usize, pause: Duration) -> f64 {
    sleep(Duration::from_secs(3));
    let change = |index: usize| {
        sleep(pause + jitter(index, Duration::from_millis(900)));
        let (port, is_down) = (1 + index % ports, (index / ports).is_multiple_of(2));
        let device = format!("fake_{port}");
        milliseconds(|| {
            node.set_link(port, !is_down);
            spin_until(Duration::from_millis(10), || shows_down(monitor, &device) == is_down);
        })
    };
    percentile((0..40).map(change).collect(), 50)
}

fn latency(kind: Kind) {
    let node = Node::load(kind);
    let [ours, bring_up, ibtop] =
        [(BINARY, ""), (BINARY, "2"), ("ibtop", "")].map(|(command, keys)| {
            median_latency(&node, &start(command, keys), 1, Duration::from_millis(100))
        });
    compare("ms from a link change to the screen, median of 40", ours, "ibtop", ibtop);
    compare("the same in the Bring-up view", bring_up, "ibtop", ibtop);
    // hcatop follows a port closely for ten seconds after a change.
    let quiet = median_latency(&node, &start(BINARY, ""), 5, Duration::from_secs(2));
    compare("the same in the Ports view, of ports that were quiet", quiet, "ibtop", ibtop);
}

fn stuck() {
    let node = Node::load(Kind::WithoutNetdevs);
    let hcas = node.hcas();
    let mut monitor = start(BINARY, "");
    hcas.set("fake_1/delay_us", 30_000_000);
    monitor.line_with(&["fake_1:1", "No answer"]);
    for command in ["list", "check", "metrics"] {
        let what = format!("{command}: ms until it has exited and closed its pipes");
        // Under emulation, mstlink alone would take two seconds.
        let command = format!("{command} --link-tool none");
        report(&what, milliseconds(|| drop(hcatop(&command).says("fake_1"))));
    }
    report("ms from q to the monitor's exit", milliseconds(|| _ = monitor.press("q").exit_code()));
    hcas.set("fake_1/delay_us", 0);
}

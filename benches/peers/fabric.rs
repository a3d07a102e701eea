//! Benchmarks `fabric` on a subnet that ibsim simulates, and compares it with the real diagnostics.

use std::thread::sleep;
use std::time::Duration;

use crate::Benchmark;
use crate::measure::{compare, jitter, mebibytes, milliseconds, percentile, report, spin_until};
use crate::support::run::shell;
use crate::support::subnet::{REAL_HOST, Subnet, Watched, real_fabric, save, simulate};
use crate::support::tree::Tree;
use crate::support::{BINARY, captures_folder};

pub const BENCHMARKS: &[Benchmark] = &[
    ("fabric, once", once),
    ("fabric, a moved cable", moved_cable),
    ("fabric, traffic", traffic),
    ("fabric, 10,000 adapters", large),
    ("fabric, Selene", selene),
    ("plans of 12,000 cables", crate::plans::read),
];
const LEAF: &str = "S-2c5eab0300b87b40";
const GLANCE: Duration = Duration::from_millis(1);

fn once() {
    // Every packet is one write of 288 bytes to the simulator.
    let measure = |command: &str| {
        format!(
            "strace -f -qq -e trace=write -o log bash -c '{command}' >/dev/null; grep -c '= 288$' log
            for _ in $(seq 9); do /usr/bin/time -qo log -f %e bash -c '{command}' >/dev/null; cat log; done
            echo ---"
        )
    };
    let ours = |flag| format!("{BINARY} fabric {flag} --rate 0");
    let commands = [&ours("--csv"), "ibnetdiscover", &ours("--once"), "ibqueryerrors --skip-sl"];
    let script = format!("manage\n{}", commands.map(measure).join("\n"));
    let figures = |part: &String| {
        let mut figures = part.lines().map(|line| line.parse::<f64>().unwrap());
        (figures.next().unwrap(), percentile(figures.collect(), 50))
    };
    let parts: Vec<_> =
        simulate(&real_fabric(), REAL_HOST, &script)[..4].iter().map(figures).collect();
    for (what, peer, pair) in [
        ("the cables", "ibnetdiscover", &parts[..2]),
        ("counters too", "ibqueryerrors", &parts[2..]),
    ] {
        compare(&format!("queries for {what}"), pair[0].0, peer, pair[1].0);
        compare("seconds, median of 9", pair[0].1, peer, pair[1].1);
    }
}

/// Returns the label of a port on a Quantum-2 switch, between spaces.
fn label(port: usize) -> String {
    format!(" 1/{}/{} ", port.div_ceil(2), 2 - port % 2)
}

/// Measures how long a burst of traffic takes to reach the first row.
fn traffic() {
    let mut watched = Watched::start(&real_fabric(), REAL_HOST, "opensm -o >/dev/null", "");
    sleep(Duration::from_secs(20));
    watched.monitor.shows("live through");
    let open = format!("h/0x{}\r\rss", &LEAF[2..]);
    for (round, (place, keys)) in
        [("the Top lens", "l"), ("an open switch", &open)].into_iter().enumerate()
    {
        watched.monitor.press(keys);
        sleep(Duration::from_secs(6));
        let burst = |index: usize| {
            sleep(jitter(index, Duration::from_secs(4)));
            let (port, words) = (1 + index, (1 + 8 * round + index) << 40);
            let is_first = |line: &str| line.contains('▸') && line.contains(&label(port));
            milliseconds(|| {
                watched.tell(&format!(
                    "PerformanceSet \"{LEAF}\"[{port}] PortCountersExtended.PortXmitData={words}"
                ));
                spin_until(GLANCE, || watched.monitor.text().lines().any(is_first));
            }) / 1e3
        };
        let times: Vec<_> = (0..8).map(burst).collect();
        report(&format!("seconds to {place}, median of 8"), percentile(times.clone(), 50));
        report("the slowest of them", percentile(times, 100));
    }
}

fn moved_cable() {
    const ADAPTER: &str = "H-e09d730300859298";
    for (state, before) in [("with no manager", "true"), ("Active", "opensm -o >/dev/null")] {
        let mut watched = Watched::start(&real_fabric(), REAL_HOST, before, "");
        sleep(Duration::from_secs(20));
        watched.monitor.shows("40 switches");
        let name = "a08-p1-dgx-04-c02 mlx5_5";
        watched.monitor.press(&format!("ll/{name}\r"));
        let change = |index: usize| {
            sleep(jitter(index, Duration::from_secs(5)));
            let port = 20 + index;
            milliseconds(|| {
                watched.tell(&format!(
                    "Unlink \"{ADAPTER}\"[1]\nLink \"{LEAF}\"[{port}] \"{ADAPTER}\"[1]"
                ));
                spin_until(GLANCE, || watched.monitor.text().contains(&label(port)));
            }) / 1e3
        };
        let times: Vec<_> = (0..8).map(change).collect();
        report(
            &format!("seconds to the screen, {state}, median of 8"),
            percentile(times.clone(), 50),
        );
        report("the slowest of them", percentile(times, 100));
    }
}

fn large() {
    let (tree, subnet) = (Tree::empty(), Subnet::in_rails(1250, 8, 16));
    let net = save(&tree, "fabric.net", subnet.text());
    keys_and_memory(&net, &subnet.id("gpu1 mlx5_0"), "true", "--rate 0");
}

fn selene() {
    let (tree, packed) =
        (Tree::empty(), captures_folder().join("other/selene-2021.ibnetdiscover.txt.gz"));
    let net = save(&tree, "fabric.net", shell(&format!("zcat {}", packed.display())));
    for flags in ["--rate 500", "--rate 0"] {
        println!("  with {flags}");
        keys_and_memory(&net, "H-0c42a10300255562", "opensm -o >/dev/null", flags);
    }
}

fn keys_and_memory(net: &str, node: &str, before: &str, flags: &str) {
    let mut watched = Watched::start(net, node, &format!("{before}; echo $$ >{net}.pid"), flags);
    while !watched.monitor.text().contains("live through") {
        sleep(Duration::from_secs(1));
    }
    for lens in ["Map", "Top"] {
        watched.monitor.shows(&format!("[{lens}]"));
        sleep(Duration::from_secs(10));
        let key = |index: usize| {
            sleep(jitter(index, Duration::from_millis(200)));
            let (key, is_at_top) = if index.is_multiple_of(2) { ("G", false) } else { ("g", true) };
            milliseconds(|| {
                watched.monitor.press(key);
                spin_until(GLANCE, || watched.monitor.text().contains(" 1-") == is_at_top);
            })
        };
        report(
            &format!("ms to answer a key in {lens}, 95th percentile of 100"),
            percentile((0..100).map(key).collect(), 95),
        );
        watched.monitor.press("l");
    }
    let pid = std::fs::read_to_string(format!("{net}.pid")).unwrap();
    report("MiB", mebibytes(pid.trim().parse().unwrap()));
}

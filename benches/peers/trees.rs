//! Benchmarks that run on this machine, and read sysfs trees made of ordinary files.

use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use itertools::Itertools;

use crate::Benchmark;
use crate::measure::{
    compare, cpu_seconds, jitter, mebibytes, milliseconds, percentile, report, spin_until,
};
use crate::support::BINARY;
use crate::support::cluster::Cluster;
use crate::support::kernel_log::{HOT, of_card};
use crate::support::run::{Running, command, shell};
use crate::support::terminal::Terminal;
use crate::support::tree::{BRIDGE, GPU, Tree};

pub const BENCHMARKS: &[Benchmark] = &[
    ("list, eight adapters", list),
    ("firmware, eight adapters", firmware),
    ("monitor, eight adapters", monitor),
    ("watch", watch),
    ("topo", topo),
    ("compare", compare_many),
    ("fleet", fleet),
    ("recording", recording),
    ("kernel log", kernel_log),
    ("virtual functions", virtual_functions),
    ("many ports", many_ports),
];
const GLANCE: Duration = Duration::from_micros(300);
const RUN: Duration = Duration::from_secs(20);

pub fn run_ms(words: &str) -> f64 {
    let mut words = words.split_whitespace();
    let mut command = Command::new(words.next().unwrap());
    command.args(words).stdout(Stdio::null()).stderr(Stdio::null());
    milliseconds(|| assert!(command.status().unwrap().success()))
}

/// Compares `list` with ibstat. ibstat reads only /sys, so both run in a mount namespace that has
/// the tree mounted there.
fn list() {
    const INSIDE: &str = "BENCH_TREE_ON_SYS";
    if let Ok(tree) = std::env::var(INSIDE) {
        let (ours, theirs) =
            (0..1000).map(|_| (run_ms(&format!("{BINARY} list")), run_ms("ibstat"))).unzip();
        let [ours, theirs] = [ours, theirs].map(|times| percentile(times, 50));
        return compare(&format!("ms on a {tree} tree, median of 1000"), ours, "ibstat", theirs);
    }
    let ((tree, cards), this) = (Tree::with_cards(8), std::env::current_exe().unwrap());
    let measure = |name| {
        let (sys, this) = (tree.sys().0.display().to_string(), this.display());
        let inner = format!("mount --bind {sys} /sys && {INSIDE}={name} {this} trees list,");
        print!("{}", shell(&format!("unshare -m sh -c '{inner}' | tail -n +2")));
    };
    measure("bare");
    // ibstat reads every P_Key, of which mlx5 has at least 128. hcatop reads every PCI function's
    // class, and the larger of the two whole captures has 184.
    for (card, index) in cards.iter().cartesian_product(1..128) {
        card.port.set(&format!("pkeys/{index}=0x0000"));
    }
    add_functions(&tree, 184 - 16, |_| BRIDGE);
    measure("full-size");
}

fn firmware() {
    let (tree, _) = Tree::with_cards(8);
    let once = |name| run_ms(&format!("{BINARY} {}", tree.args(name)));
    let (ours, of_list) = (0..300).map(|_| (once("firmware"), once("list"))).unzip();
    compare("ms, median of 300", percentile(ours, 50), "list", percentile(of_list, 50));
}

fn add_functions(tree: &Tree, count: u32, files: impl Fn(u32) -> &'static str) {
    for index in 0..count {
        let (bus, device) = (0x40 + index / 32, index % 32);
        tree.function(&format!("pci0000:{bus:02x}/0000:{bus:02x}:{device:02x}.0"), files(index));
    }
}

fn open(tree: &Tree) -> Terminal {
    Terminal::start(&format!("{BINARY} {}", tree.args("")), 120, 40)
}

fn monitor() {
    let (tree, _) = Tree::with_cards(8);
    let first_frame = |_| {
        let mut monitor = None;
        milliseconds(|| {
            let monitor = monitor.insert(open(&tree));
            spin_until(GLANCE, || monitor.text().contains("8 up"));
        })
    };
    report(
        "ms to a frame with all eight, median of 20",
        percentile((0..20).map(first_frame).collect(), 50),
    );
    let monitor = open(&tree);
    sleep(Duration::from_secs(1));
    let before = monitor.bytes().len();
    sleep(Duration::from_secs(60));
    report(
        "bytes a second to the terminal, first idle minute",
        (monitor.bytes().len() - before) as f64 / 60.0,
    );
    report("MiB", mebibytes(monitor.pid()));
}

fn watch() {
    let (tree, cards) = Tree::with_cards(8);
    let watch = Running::start(command(&tree.args("watch --json")));
    watch.events_until("mlx5_7 phys_state LinkUp");
    let latency = |index: usize| {
        sleep(jitter(index, Duration::from_millis(100)));
        let (code, name) = [(2, "INIT"), (4, "ACTIVE")][index % 2];
        milliseconds(|| {
            cards[3].port.set(&format!("state={code}: {name}"));
            watch.events_until(&format!("mlx5_3 state {name}"));
        })
    };
    report(
        "ms from a change to its line, 95th percentile of 200",
        percentile((0..200).map(latency).collect(), 95),
    );
}

fn topo() {
    let (tree, _) = Tree::with_cards(8);
    add_functions(&tree, 984, |index| if index % 123 == 0 { GPU } else { BRIDGE });
    let times = (0..50).map(|_| run_ms(&format!("{BINARY} {}", tree.args("topo")))).collect();
    report("ms on 1,000 PCI functions, median of 50", percentile(times, 50));
}

/// Measures the size and the replay of a day's recording. One minute of the demo is really
/// recorded. The times in its lines are relative, so repeating the lines makes a day.
fn recording() {
    let folder = Tree::empty();
    let path = |name| folder.root().at(name).0.display().to_string();
    let (minute, day) = (path("minute.rec"), path("day.rec"));
    let _recorder = Running::start(command(&format!("--demo record {minute}")));
    let progress = |seconds| {
        sleep(Duration::from_millis(seconds));
        shell(&format!("wc -c <{minute}; zcat {minute} 2>/dev/null | wc -l"))
            .lines()
            .map(|line| line.parse().unwrap())
            .collect::<Vec<f64>>()
    };
    // The demo's last link comes up at the start, and its signal is read once, 20 s later.
    let (start, end) = (progress(35_500), progress(60_000));
    report("MB a day, eight busy ports", (end[0] - start[0]) * 1440.0 / 1e6);
    let lines = format!(
        "zcat {minute} 2>/dev/null | head -n {} >{day}.all; tail -n +{} {day}.all >{day}.part",
        end[1],
        start[1] + 1.0
    );
    shell(&format!(
        "{lines}; (cat {day}.all; for _ in $(seq 1440); do cat {day}.part; done) | gzip -1 >{day}"
    ));
    let mut replay = None;
    let opening = milliseconds(|| {
        let replay = replay.insert(Terminal::start(&format!("{BINARY} replay {day}"), 120, 40));
        spin_until(GLANCE, || replay.text().contains("mlx5_7:1"));
    });
    report("ms to open a day", opening);
    report("ms to read all of it", run_ms(&format!("{BINARY} replay {day}")));
    let mut replay = replay.unwrap();
    replay.press(">>>>>>").line_with(&["REPLAY ended"]);
    report("MiB at its end", mebibytes(replay.pid()));
}

/// Returns the seconds that `command` took, and its peak memory in MiB.
fn time_and_memory(command: &str) -> Vec<f64> {
    let used = shell(&format!("/usr/bin/time -f '%e %M' {command} 2>&1 >/dev/null | tail -n 1"));
    let figures = used.split_whitespace().map(|figure| figure.parse::<f64>().unwrap());
    figures.zip([1.0, 1024.0]).map(|(figure, unit)| figure / unit).collect()
}

fn kernel_log() {
    let (tree, _) = Tree::with_cards(8);
    let other =
        "audit: type=1400 audit(1766977921.120:88): apparmor=\"STATUS\" name=\"/usr/bin/man\"";
    for (share, every) in [("one in 100", 100), ("all", 1)] {
        let line = |index: u32| {
            let (second, card) = (index / 20, index % 8);
            let text =
                if index.is_multiple_of(every) { of_card(card, HOT) } else { other.to_owned() };
            let clock = format!("{:02}:{:02}:{:02}", second / 3600, second / 60 % 60, second % 60);
            format!("Dec  1 {clock} node07 kernel: [{second:5}.000000] {text}\n")
        };
        let flag = tree.save_log((0..1_000_000).map(line).collect::<String>());
        let used = time_and_memory(&format!("{BINARY} history {}", tree.args(&flag)));
        let path = flag.split_once(' ').unwrap().1;
        let awk = time_and_memory(&format!("awk '$7 ~ /mlx5/ || $8 ~ /mlx5/' {path}"));
        compare(
            &format!("seconds for a million lines, {share} about cards"),
            used[0],
            "awk",
            awk[0],
        );
        report("MiB", used[1]);
    }
}

fn compare_many() {
    let (folder, snapshot) = (Tree::empty(), shell(&format!("{BINARY} --demo show --json")));
    let [few, many] = [410, 4096].map(|nodes| {
        let file = folder.root().at("snapshots").0;
        let lines: String = (0..nodes).map(|node| format!("node{node:04}: {snapshot}")).collect();
        std::fs::write(&file, lines).unwrap();
        time_and_memory(&format!("{BINARY} compare {}", file.display()))
    });
    compare("seconds for 4,096 nodes", many[0], "for 410", few[0]);
    compare("MiB", many[1], "for 410", few[1]);
}

fn fleet() {
    let cluster = Cluster::new(256, 8);
    let grid = Terminal::start(&cluster.command(""), 120, 40);
    grid.line_with(&["256 healthy"]);
    sleep(Duration::from_secs(3));
    let change = |index: usize| {
        sleep(jitter(index, Duration::from_millis(500)));
        milliseconds(|| {
            cluster.nodes[index * 6].1[3].port.set("state=1: DOWN");
            spin_until(Duration::from_millis(2), || {
                grid.text().contains(&format!(" {} healthy", 255 - index))
            });
        })
    };
    let times: Vec<_> = (0..40).map(change).collect();
    report("ms from a change to the grid of 256, median of 40", percentile(times.clone(), 50));
    report("the slowest of them", percentile(times, 100));
}

fn cpu_of(monitor: &Terminal) -> f64 {
    sleep(RUN);
    cpu_seconds(monitor.pid())
}

fn virtual_functions() {
    let tree = Tree::with_virtual_functions();
    let ibtop =
        format!("env INFINIBAND_PATH={} ibtop", tree.sys().at("class/infiniband").0.display());
    let (ours, theirs) = (cpu_of(&open(&tree)), cpu_of(&Terminal::start(&ibtop, 120, 40)));
    compare("CPU seconds in 20 s, 8 adapters and 128 functions", ours, "ibtop", theirs);
}

fn many_ports() {
    let [few, many] = [128, 1280].map(|ports| {
        let (tree, _) = Tree::with_cards(ports);
        let mut monitor = open(&tree);
        let cpu = cpu_of(&monitor);
        let key = |index: usize| {
            sleep(jitter(index, Duration::from_millis(200)));
            milliseconds(|| {
                let title = format!("╭ mlx5_{}:1", index + 1);
                monitor.press("j");
                spin_until(GLANCE, || monitor.text().contains(&title));
            })
        };
        (cpu, percentile((0..100).map(key).collect(), 95))
    });
    report("ms to answer a key at 1,280 ports, 95th percentile of 100", many.1);
    compare("CPU seconds in 20 s at 1,280 ports", many.0, "at 128", few.0);
}

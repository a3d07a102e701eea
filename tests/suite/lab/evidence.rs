//! Tests captures and the formats of the classic tools, on a real kernel.

use std::process::Command;

use crate::evidence::answers;
use crate::support::eventually;
use crate::support::lab::{FakeHcas, SoftRoce};
use crate::support::run::{Output, hcatop, shell};

#[test]
#[ignore = "needs the lab"]
fn compat_prints_what_debian_s_tools_print() {
    let (hcas, _rxe) = (FakeHcas::load(3), SoftRoce::add());
    for (control, value) in [
        ("1/1/state", 1),
        ("1/1/phys_state", 2),
        ("1/1/speed", 1),
        ("2/1/state", 2),
        ("2/1/speed", 64),
    ] {
        hcas.set(&format!("fake_{control}"), value);
    }
    let ibstat =
        ["", "-l", "-p", "-s", "fake_1", "fake_1 1", "-p fake_2", "fake_1 2", "rxe0", "nothing"]
            .map(|arguments| ("ibstat", arguments));
    let ibstatus = ["", "fake_1", "fake_2:1 rxe0", "fake_1:2", "nothing"]
        .map(|arguments| ("ibstatus", arguments));
    for (tool, arguments) in ibstat.into_iter().chain(ibstatus) {
        let theirs = Output::of(Command::new(tool).args(arguments.split_whitespace()));
        let ours = hcatop(&format!("compat {tool} {arguments}"));
        assert_eq!((ours.code, ours.stdout), (theirs.code, theirs.stdout), "{tool} {arguments}");
    }
}

#[test]
#[ignore = "needs the lab"]
fn a_capture_answers_as_the_live_node_does() {
    let (hcas, _rxe) = (FakeHcas::load(8), SoftRoce::add());
    hcas.set("fake_1/1/width", 1);
    hcas.set("fake_2/1/symbol_error", 12);
    hcas.set("fake_3/fail", 5);
    hcatop("wait rxe0").exits(0);
    hcatop("capture --link-tool none /tmp/lab.tar.gz").exits(0);
    let [captured, live] = ["--link-tool none --root /tmp/lab.tar.gz", "--link-tool none"]
        .map(|flags| answers(flags).map(|answer| format!("{answer:#}")));
    for (captured, live) in captured.iter().zip(&live) {
        let differing = captured
            .lines()
            .zip(live.lines())
            .position(|(captured_line, live_line)| captured_line != live_line)
            .map_or(usize::MAX, |line| line.saturating_sub(4));
        let excerpt = |text: &String| text.lines().skip(differing).take(12).collect::<String>();
        assert_eq!(excerpt(captured), excerpt(live));
    }
    std::fs::write("/tmp/good.toml", hcatop("check --learn --force").stdout).unwrap();
    hcatop("check --expect /tmp/good.toml").exits(0);
}

#[test]
#[ignore = "needs the lab"]
fn a_capture_keeps_the_processes_and_a_redacted_one_does_not() {
    let rxe = SoftRoce::add();
    let _traffic = rxe.traffic();
    let ranks = |flags: &str| {
        let lines = hcatop(&format!("{flags} procs --qps")).stdout;
        Vec::from_iter(
            lines
                .lines()
                .filter(|line| line.contains(" RT") && line.contains("RC"))
                .map(str::to_owned),
        )
    };
    // The server of a one-way write stays ready to receive, and the client goes on to RTS.
    let live = eventually(|| {
        Some(ranks(""))
            .filter(|pairs| pairs.len() == 2 && pairs.concat().contains("RTS"))
            .ok_or(String::new())
    });
    hcatop("capture --force /tmp/busy.tar.gz").exits(0);
    assert_eq!(ranks("--root /tmp/busy.tar.gz"), live);
    hcatop("--root /tmp/busy.tar.gz procs").says("ib_write_bw").says("root");

    hcatop("capture --force --redact /tmp/busy.tar.gz").exits(0);
    assert_eq!(shell("zcat /tmp/busy.tar.gz | grep -ac 'ib_write\\|rdma-vm' || true"), "0\n");
    // Without the `hw_counters` files, as in a container, the counters come from netlink's reply.
    shell("cd /tmp; tar xf busy.tar.gz; find hcatop-capture -name hw_counters | xargs rm -r");
    let sent = hcatop("--root /tmp/hcatop-capture get hw_counters.sent_pkts").exits(0).stdout;
    assert!(sent.trim().parse::<u64>().unwrap() > 0);
}

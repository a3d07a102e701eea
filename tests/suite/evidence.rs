//! Tests `capture`, `record` and `replay`, and the stored files of earlier releases.

use std::fs;

use serde_json::Value;

use crate::support::run::{Output, Running, command, hcatop, shell};
use crate::support::terminal::Terminal;
use crate::support::tree::{ACTIVE, POLLING, Tree};
use crate::support::{BINARY, eventually};

const FROZEN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/formats");

fn beside(tree: &Tree, name: &str) -> String {
    tree.root().at(name).0.display().to_string()
}

/// Returns the JSON that `show`, `topo` and `check` print when run with `flags`, without the time.
pub fn answers(flags: &str) -> [Value; 3] {
    ["show", "topo", "check"].map(|command| {
        let mut output = hcatop(&format!("{flags} {command} --json"));
        // Only a folder could be read a second time.
        for of_folder in ["they need two readings; leave out --for 0", "it needs --for 5s or more"]
        {
            output.stdout = output.stdout.replace(of_folder, "a capture holds one moment");
        }
        let mut json = output.json();
        json.as_object_mut().unwrap().remove("time");
        json
    })
}

#[test]
fn a_capture_answers_as_its_node_does_packed_or_unpacked() {
    let (tree, cards) = Tree::with_cards(3);
    cards[1].port.set(POLLING).set("unrelated=secret");
    cards[2].device.remove("board_id").set("board_id/in-the-way=");
    tree.sys().remove("class/infiniband/mlx5_0");
    cards[0].pci.remove("infiniband");
    let file = beside(&tree, "node.tar.gz");
    tree.run(&format!("capture {file}")).exits(0);
    assert_eq!(answers(&format!("--root {file}")), answers(&tree.args("")));
    assert!(!shell(&format!("tar xzvf {file} -C {}", beside(&tree, ""))).contains("unrelated"));
    assert_eq!(
        answers(&format!("--root {}", beside(&tree, "hcatop-capture"))),
        answers(&tree.args(""))
    );
    tree.run(&format!("capture {file}")).exits(2).says("--force");
    tree.run(&format!("capture {file} --force")).exits(0);
}

#[test]
fn redaction_removes_what_identifies_and_keeps_what_matches() {
    let (tree, cards) = Tree::with_cards(2);
    Tree::port(&cards[0].device.at("ports/2"), "b859:9f03:00d4:7777");
    cards[0].pci.set("net/ib7/address=80:00:02:08:fe:80:00:00:00:00:00:00:b8:59:9f:03:00:d4:77:77");
    fs::write(
        cards[0].pci.at("vpd").0,
        b"\x82\x04\x00Card\x90\x16\x00PN\x02X1SN\x05MT991VU\x06MT991X\x78",
    )
    .unwrap();
    cards[1].port.set("link_layer=Ethernet|gids/2=0000:0000:0000:0000:0000:ffff:0a4d:4e4f|gid_attrs/ndevs/0=enxb8599fd4abcd");
    let file = beside(&tree, "node.tar.gz");
    tree.run(&format!("capture --redact {file}")).exits(0);
    let everything = shell(&format!("zcat {file} | tr -cd '[:print:]'"));
    for secret in ["node07", "00d4", "d4:77", "MT991", "0a4d", "d4abcd"] {
        assert!(!everything.contains(secret), "{secret}");
    }
    let device = &hcatop(&format!("--root {file} show --json")).json()["devices"][0];
    assert_eq!([&device["guid_vendor"], &device["part_number"]], ["Mellanox Technologies", "X1"]);
    assert_eq!(device["node_guid"], device["ports"][0]["port_guid"]);
    assert_eq!(device["ports"][1]["netdevs"][0], "ib7");
}

#[test]
fn a_hostile_or_newer_archive_reads_nothing_outside_and_is_refused_early() {
    let (tree, cards) = Tree::with_cards(1);
    let (root, file) = (beside(&tree, ""), beside(&tree, "node.tar.gz"));
    let secret = tree.root().set("secret=leaked").at("secret").0;
    cards[0]
        .device
        .remove("fw_ver|hw_rev")
        .link("fw_ver", &secret)
        .link("hw_rev", format!("{}{}", "../".repeat(20), secret.display()));
    let pack = |what: &str| {
        shell(&format!("cd {root}; tar czPf {file} {what}"));
        hcatop(&format!("--root {file} show"))
    };
    assert!(!pack("sys sys/../secret").exits(0).stdout.contains("leaked"));
    tree.root().set(r#"hcatop-capture.json={"schema": 2}"#);
    pack("sys hcatop-capture.json").exits(2).says("needs a newer hcatop");
    // Only the header of a huge file is needed for the refusal.
    shell(&format!(
        "cd {root}; truncate -s 9G sys/huge; tar cf - sys/huge | head -c 4096 | gzip > {file}; rm sys/huge"
    ));
    hcatop(&format!("--root {file} list")).exits(2).says("more than 256 MiB");
}

fn untimed(events: &str) -> Vec<String> {
    let message = |line| {
        serde_json::from_str::<Value>(line)
            .map(|event| format!("{} {}", event["device"], event["message"]))
            .unwrap()
    };
    events.lines().skip(4).map(message).collect()
}

#[test]
fn a_replay_gives_what_was_seen_live_even_after_kill_9() {
    let (tree, cards) = Tree::with_cards(2);
    let file = beside(&tree, "night.rec");
    let (recorder, watch) = (
        Running::start(command(&tree.args(&format!("record {file}")))),
        Running::start(command(&tree.args("watch --json"))),
    );
    let replayed = |lines| {
        eventually(|| {
            Some(hcatop(&format!("replay --json {file}")).stdout)
                .filter(|events| events.lines().count() >= lines)
                .ok_or(String::new())
        })
    };
    let mut live: String = (0..4).map(|_| watch.line() + "\n").collect();
    eventually(|| {
        hcatop(&format!("replay --csv {file}")).stdout.find("mlx5_1").ok_or(String::new())
    });
    for files in ["rate=100 Gb/sec (1X NDR)", "counters/link_downed=1", "lid=0x9"] {
        cards[1].port.set(files);
        live += &(watch.line() + "\n");
        replayed(live.lines().count());
    }
    drop(recorder);
    assert_eq!(untimed(&replayed(7)), untimed(&live));
    let findings = hcatop(&format!("replay --findings --json {file}")).says("cut off");
    assert_eq!(findings.faults(), ["mlx5_1 link-narrow", "mlx5_1 link-flapping"]);
    tree.run(&format!("record {file}")).exits(2).says("--force");
}

#[test]
fn a_recording_cut_anywhere_opens_up_to_there() {
    let (whole, folder) = (fs::read(format!("{FROZEN}/recording-1.rec")).unwrap(), Tree::empty());
    let replay = |length: usize| {
        fs::write(beside(&folder, "cut.rec"), &whole[..length]).unwrap();
        hcatop(&format!("replay {}", beside(&folder, "cut.rec"))).exits(0).stdout
    };
    let cuts: Vec<_> =
        (200..whole.len()).step_by(whole.len() / 20).chain([whole.len()]).map(replay).collect();
    assert!(
        cuts.windows(2).all(|pair| pair[1].starts_with(&pair[0]))
            && cuts[0].len() < cuts[cuts.len() - 2].len()
    );
    hcatop("--demo record --force /dev/full").exits(2).says("No space left");
}

#[test]
fn a_stranger_s_recording_stays_text_and_a_newer_one_says_so() {
    let replay = |edit: &str, flags: &str| {
        let script =
            format!("zcat {FROZEN}/recording-1.rec | sed '{edit}' | {BINARY} replay - {flags}");
        Output::of(std::process::Command::new("sh").args(["-c", &script]))
    };
    replay(r#"s/"Found":"mlx5_0"/"Found":"=1+1\\u001b[2J"/"#, "--csv")
        .exits(0)
        .says(r",'=1+1\x1b[2J,1,");
    replay(r#"1s/"schema":1/"schema":2/"#, "").exits(2).says("needs a newer hcatop");
    replay("1d", "").exits(2).says("not a recording");
}

#[test]
fn a_total_stands_only_in_the_rows_where_it_was_read() {
    let csv = hcatop(&format!("replay --csv {FROZEN}/recording-1.rec")).exits(0).stdout;
    let filled = |column: &str| {
        let index = csv.split(',').position(|title| title == column).unwrap();
        let rows = csv.lines().filter(|row| row.contains(",mlx5_0,"));
        rows.filter(|row| row.split(',').nth(index) != Some("")).count()
    };
    // The recording is eleven seconds long, and packets are counted every thirty seconds.
    assert!(filled("rx_bytes") >= 11);
    assert_eq!(filled("rx_packets"), 1);
}

#[test]
fn a_replay_pauses_steps_and_jumps() {
    let mut replay = Terminal::start(&format!("{BINARY} replay {FROZEN}/recording-1.rec"), 120, 40);
    replay.line_with(&["REPLAY 1x"]);
    replay.press(">>>").line_with(&["REPLAY ended"]);
    replay.line_with(&["mlx5_2:1", "Active", "%"]);
    replay.press(&"T".repeat(12)).line_with(&["mlx5_2:1", "Down, Polling"]);
    replay.press("2").line_with(&["PAUSED"]);
    replay.press("1e").line_with(&["mlx5_2:1", "Down, Training"]);
    replay.press("4").line_with(&["GPU0", "H100"]);
}

#[test]
fn a_key_records_from_the_monitor() {
    let (tree, cards) = Tree::with_cards(2);
    cards[0].port.set(POLLING);
    let mut monitor = Terminal::start(
        &format!("env -C {} {BINARY} {}", beside(&tree, ""), tree.args("")),
        80,
        24,
    );
    monitor.line_with(&["1 up, 1 down"]);
    monitor.press("r").line_with(&["REC"]);
    cards[0].port.set(ACTIVE);
    monitor.line_with(&["2 up"]);
    monitor.press("r").line_with(&["Saved hcatop-"]);
    let events = shell(&format!("{BINARY} replay {}/hcatop-*.rec", beside(&tree, "")));
    assert!(
        events.contains("mlx5_1:1   state ACTIVE") && events.contains("state DOWN -> ACTIVE"),
        "{events}"
    );
}

#[test]
fn faults_from_just_before_the_end_are_in_the_recording() {
    for (arguments, shown, end) in
        [("record it.rec", "Ctrl-C stops", "\x03"), ("", "1 up", "r"), ("", "1 up", "q")]
    {
        let (tree, cards) = Tree::with_cards(1);
        cards[0].pci.set("hwmon/hwmon0/temp1_input=50000|hwmon/hwmon0/temp1_crit=105000");
        let command = format!("env -C {} {BINARY} {}", beside(&tree, ""), tree.args(arguments));
        let mut terminal = Terminal::start(&command, 80, 24);
        terminal.shows(shown);
        if arguments.is_empty() {
            terminal.press("r").shows("REC");
        }
        let file = beside(&tree, "*.rec");
        let awaits = |script: String, text: &str| {
            crate::support::eventually(|| {
                let output = shell(&format!("{script} || true"));
                output.contains(text).then_some(()).ok_or(output)
            });
        };
        awaits(format!("zcat -f {file}"), "symbol_error");
        cards[0].port.set("counters/symbol_error=5000");
        cards[0].pci.set("hwmon/hwmon0/temp1_input=110000|current_link_width=4");
        terminal.press(end);
        for fault in ["symbol_error +5000", "temperature-high", "pcie-downgraded"] {
            awaits(format!("{BINARY} replay --findings {file}"), fault);
        }
    }
}

#[test]
fn a_recording_from_any_view_holds_what_record_would() {
    let folder = Tree::empty();
    let kinds = |file: &str| {
        let text = shell(&format!("zcat -f {file} || true"));
        let all = ["Pci", "Sensors", "Vpd", "Tables", "port_xmit_wait", "symbol_error", "Switch"];
        all.map(|kind| text.matches(&format!("\"{kind}\"")).count().min(8))
    };
    hcatop(&format!("--demo record --for 2s {}", beside(&folder, "whole"))).exits(0);
    assert_eq!(kinds(&beside(&folder, "whole")), [8; 7]);
    let mut monitor =
        Terminal::start(&format!("env -C {} {BINARY} --demo", beside(&folder, "")), 80, 24);
    monitor.shows("8 ports").press("6r").shows("REC");
    crate::support::eventually(|| {
        let found = kinds(&beside(&folder, "hcatop-*.rec"));
        (found == [8; 7]).then_some(()).ok_or(format!("{found:?}"))
    });
}

/// The files in tests/formats are never rewritten. A new version of a format adds a file of its
/// own.
#[test]
fn the_files_of_every_release_still_open_whole() {
    let replay = hcatop(&format!("replay {FROZEN}/recording-1.rec"))
        .exits(0)
        .says("state ARMED -> ACTIVE")
        .says("far end is leaf03");
    assert_eq!(replay.stderr, "");
    hcatop(&format!("--root {FROZEN}/capture-1.tar.gz topo")).exits(0).says("NV18");
    let with_modules = format!("--root {FROZEN}/capture-1-replies.tar.gz show mlx5_5");
    hcatop(&with_modules)
        .exits(0)
        .says("DEMO-400G, OSFP, 10 m, serial DEMOC0005, 52.0 C")
        .says("-17.0 dBm");
    let check =
        hcatop(&format!("--root {FROZEN}/capture-1.tar.gz check --expect {FROZEN}/expect-1.toml"));
    check.exits(0).says("7 of 8 ports Active");
    hcatop(&format!("compare --inventory {FROZEN}/snapshot-1.json")).exits(0).says("DEMO000007");
}

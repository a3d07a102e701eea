//! Tests which kinds of record are written where, and how a replay treats kinds that it does not
//! know.

use std::fs;

use crate::support::eventually;
use crate::support::run::{Running, command, hcatop, shell};
use crate::support::tree::{Card, Tree};

const EVERY_KIND: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/tests/formats/recording-1-kinds.jsonl");

/// Turns the first card into an Ethernet card whose netdev counts errors.
pub fn make_ethernet(card: &Card) {
    card.port.set("link_layer=Ethernet");
    card.pci.set("net/ib0/statistics/rx_crc_errors=17");
}

#[test]
fn a_stream_names_its_version_and_has_every_kind_that_a_file_has() {
    let (tree, cards) = Tree::with_cards(1);
    make_ethernet(&cards[0]);
    let stream = tree.run("record - --for 100ms").exits(0).says("rx_crc_errors").says("KernelLog");
    assert_eq!(stream.lines()[0]["version"], env!("CARGO_PKG_VERSION"));
    let file = tree.root().at("night.rec").0.display().to_string();
    let _recorder = Running::start(command(&tree.args(&format!("record {file}"))));
    let has = |text: String, wanted| text.contains(wanted).then_some(()).ok_or(text);
    eventually(|| {
        has(shell(&format!("zcat {file} || true")), r#"NetdevCounters":[["rx_crc_errors""#)
    });
}

#[test]
fn a_pause_storm_survives_a_stream() {
    let folder = Tree::empty();
    let file = folder.root().at("stream").0;
    fs::write(&file, hcatop("--demo-node roce record - --for 4s").stdout).unwrap();
    for selector in ["", "mlx5_2"] {
        hcatop(&format!("replay {} {selector} --findings", file.display()))
            .exits(1)
            .says("[pause-storm]");
    }
}

#[test]
fn the_shortest_recording_holds_the_first_look_at_every_adapter() {
    let (tree, cards) = Tree::with_cards(24);
    cards[23].port.set("state=2: INIT");
    let file = tree.root().at("a.rec").0.display().to_string();
    tree.run(&format!("record --for 100ms {file}")).exits(0);
    hcatop(&format!("replay --findings {file}")).exits(1).says("mlx5_23");
}

#[test]
fn a_damaged_recording_says_so_and_is_never_ok() {
    let (tree, _) = Tree::with_cards(1);
    let file = tree.root().at("a.rec").0.display().to_string();
    tree.run(&format!("record --for 1s {file}")).exits(0);
    let whole = fs::read(&file).unwrap();
    hcatop(&format!("replay --findings {file}")).exits(0).says("OK");
    // By RFC 1952, the checksum starts eight bytes before the end of a gzip file.
    let mut flipped = whole.clone();
    flipped[whole.len() - 8] ^= 1;
    // A power cut may leave the last block full of zeros.
    let zeroed = [&whole[..whole.len() - 10], &[0; 4096]].concat();
    for bytes in [flipped, whole.repeat(2), zeroed] {
        fs::write(&file, bytes).unwrap();
        let replay = hcatop(&format!("replay --findings {file}")).exits(2);
        replay.says("UNKNOWN").says("cannot verify all of the recording: it is damaged");
    }
}

#[test]
fn a_file_that_is_no_recording_makes_only_its_part_of_a_folder_unknown() {
    let (tree, _) = Tree::with_cards(1);
    let folder = tree.root().at("flight").0;
    let [_, second, _, _, fifth] = [(); 5].map(|()| {
        let start = jiff::Timestamp::now();
        tree.run(&format!("record --keep 1M --for 0.3 {}", folder.display())).exits(0);
        start
    });
    let judge = |range: &str| hcatop(&format!("replay --findings {} {range}", folder.display()));
    let mut files: Vec<_> =
        fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    fs::write(&files[2], [7; 4096]).unwrap();
    judge("").exits(2).says("cannot verify all of hcatop-00000003");
    judge(&format!("--since {fifth}")).exits(0);
    judge(&format!("--until {second}")).exits(0);
}

#[test]
fn the_sample_of_every_kind_replays_whole_also_among_unknown_kinds() {
    let replay = hcatop(&format!("replay {EVERY_KIND}")).exits(0).says("renamed from mlx5_1");
    assert_eq!(replay.stderr, "");

    // The first unknown record moves the time 7 ms forward, and the second moves it back.
    let unknown = "\n[7,{\"Adapter\":[0,{\"Port\":[1,{\"Signal\":[]}]}]}]\n[-7,\"Rebooted\"]\n";
    let (folder, text) = (Tree::empty(), fs::read_to_string(EVERY_KIND).unwrap());
    let (file, text) = (folder.root().at("later.rec").0, text.replace('\n', unknown));
    fs::write(&file, &text).unwrap();
    let later = hcatop(&format!("replay {}", file.display())).exits(0);
    assert_eq!(later.says("that a newer hcatop wrote").stdout, replay.stdout);
    fs::write(&file, &text[..text.len() - 4]).unwrap();
    hcatop(&format!("replay {}", file.display())).says("cut off");
}

#[test]
fn a_recording_that_ends_in_its_first_look_is_not_ok() {
    let (tree, _) = Tree::with_cards(4);
    let whole = tree.run("record - --for 100ms").stdout;
    let lines = whole.lines().take_while(|line| !line.contains("Settled"));
    let file = tree.root().at("cut").0;
    fs::write(&file, lines.map(|line| format!("{line}\n")).collect::<String>()).unwrap();
    hcatop(&format!("replay --findings {}", file.display())).exits(2).says("UNKNOWN");
}

//! Tests a site's own file of firmware data.

use super::support::{RETAIL, cards, node, rows};
use crate::support::run::{Output, hcatop};
use crate::support::tree::Tree;

const FROZEN: &str =
    concat!("--data ", env!("CARGO_MANIFEST_DIR"), "/tests/formats/firmware-1.toml");

fn with_file(text: &str, arguments: &str) -> Output {
    let (tree, _) = Tree::with_cards(1);
    let file = tree.root().at("site.toml").0;
    std::fs::write(&file, text).unwrap();
    tree.run(&format!("{arguments} --data {}", file.display()))
}

#[test]
fn the_frozen_file_adds_to_the_data() {
    let (tree, _) = node(&[
        ("DEL0000000036", "28.39.3560"),
        ("INT0020000001", "28.49.1014"),
        ("MT_0000009001", "90.50.1002"),
        (RETAIL, "28.39.8002"),
    ]);
    assert_eq!(
        cards(&tree, FROZEN, "maker part_number branch status newest"),
        [
            "Dell 0ABC12 LTS 2023 current 28.39.3560",
            "Intel null ended behind 28.50.1002",
            "Acme null GA current 90.50.1002",
            "Mellanox MCX75310AAS-NEA LTS 2023 current 28.39.8002",
        ]
    );
    let json = tree.run(&format!("firmware --json {FROZEN}")).json();
    assert_eq!(rows(&json["cards"][3]["advisories"], "id fixed_in"), ["SITE-1 28.39.9000"]);
    tree.run(&format!("firmware {FROZEN}"))
        .says("28.39.3560 is the newest from Dell.")
        .says("firmware-1.toml of 2026-09-01, from the site's own");
    hcatop(&format!("identify 540-abcd {FROZEN}")).exits(0).says("DEL0000000036 (Dell)");
}

#[test]
fn a_board_keeps_what_the_site_does_not_set_however_the_file_is_typed() {
    let file =
        "\u{feff}date = 2026-09-01\r\n[boards.mt_0000000838]\r\nmaker = \" A\\u001b[2J \"\r\n";
    let json = with_file(file, "firmware --json").exits(0).json();
    assert_eq!(rows(&json["cards"], "maker part_number"), [r"A\x1b[2J MCX75310AAS-NEA"]);
    assert_eq!(json["data"]["site_file"]["date"], "2026-09-01");
}

#[test]
fn a_mistake_is_named_with_its_line() {
    for (file, message) in [
        ("[makers]\nINT = \"\"", "line 2: the text is empty"),
        ("schema = 2", "needs a newer hcatop"),
        ("[boards.XY_0000000001]\nnewst = \"28.39.1\"", "line 2: unknown field `newst`"),
        ("[boards.XY_0000000001]\nnewest = \"39.1002\"", "line 2: give a whole version"),
        ("[branches]\nGA = \"28.50.1002\"", "line 2: give a version without the chip's number"),
        ("[makers]\nIntel = \"INT\"", "line 2: give the first three characters"),
        ("[boards.DEL0000000036]\nnewest = \"20.39.1002\"", "versions start with 28"),
        ("[boards.DEL000000036]", "line 1: give a PSID"),
        ("[boards.\"a Dell card\"]", "line 1: give a PSID"),
    ] {
        with_file(file, "firmware").exits(2).says("site.toml").says(message);
    }
    hcatop("identify MT4129 --data /no/such/file").exits(2).says("check the path");
}

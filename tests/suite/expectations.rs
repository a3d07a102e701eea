//! Tests `check --learn`, `--expect` and `--nagios`, and their use as health checks.

use std::fs;

use serde_json::Value;

use crate::support::run::{hcatop, items, text};
use crate::support::tree::{ACTIVE, CONNECTX_7, Card, POLLING, Tree};

const NONE: [&str; 0] = [];

/// Saves `text` in the tree, and returns the flag that reads it.
pub fn expect(tree: &Tree, text: &str) -> String {
    let path = tree.root().at("expect.toml").0;
    fs::write(&path, text).unwrap();
    format!("--expect {}", path.display())
}

fn faults(tree: &Tree, text: &str) -> Vec<String> {
    tree.run(&format!("check --json {}", expect(tree, text))).faults()
}

fn learned() -> String {
    Tree::with_cards(2).0.run("check --learn").exits(0).stdout
}

#[test]
fn a_learned_file_fails_its_node_after_each_change() {
    let (file, both) = (learned(), |id| vec![format!("mlx5_0 {id}"), format!("mlx5_1 {id}")]);
    let after = |change: fn(&Tree, &Card)| {
        let (tree, cards) = Tree::with_cards(2);
        cards.iter().for_each(|card| change(&tree, card));
        faults(&tree, &file)
    };
    assert_eq!(after(|_, _| {}), NONE);
    assert_eq!(
        after(|_, card| _ = card.port.set("rate=200 Gb/sec (4X HDR)")),
        both("port-unexpected")
    );
    assert_eq!(
        after(|_, card| _ = card.device.set("fw_ver=28.36.1010")),
        both("firmware-unexpected")
    );
    assert_eq!(
        after(|_, card| _ = card.device.set("board_id=DEL0000000036")),
        both("model-unexpected")
    );
    assert_eq!(after(|_, card| _ = card.port.set("counters/symbol_error=101")), NONE);
    assert!(
        after(|_, card| _ = card.pci.set("current_link_width=8|max_link_width=8"))
            .contains(&both("pcie-unexpected")[0])
    );
    assert!(after(|_, card| _ = card.port.set(POLLING)).contains(&both("port-unexpected")[1]));
    assert_eq!(faults(&Tree::with_cards(1).0, &file), ["mlx5_1 adapter-missing"]);
    assert_eq!(faults(&Tree::empty(), &file), both("adapter-missing"));
}

#[test]
fn one_file_serves_like_nodes_however_it_was_saved() {
    let (file, other) = (learned(), Tree::empty());
    other.card(4);
    other.card(7).device.set("fw_ver=28.100.1");
    assert!(!file.contains("node07") && !file.contains("b859") && !file.contains("0000:"));
    let file = format!("\u{feff}{}", file.replace("fw_ver", "fw_min").replace('\n', "\r\n"));
    assert_eq!(faults(&other, &file), ["mlx5_4 firmware-mixed"]);
}

#[test]
fn a_port_that_was_down_while_learning_may_stay_down() {
    let (tree, cards) = Tree::with_cards(3);
    cards[2].port.set(POLLING);
    let file = tree.run("check --learn --force").exits(0).stdout;
    assert_eq!(faults(&tree, &file), NONE);
    cards[0].port.set(POLLING);
    assert_eq!(faults(&tree, &file), ["mlx5_0 port-down", "mlx5_0 port-unexpected"]);
}

#[test]
fn a_mistake_is_an_error_with_its_line() {
    let (tree, _) = Tree::with_cards(1);
    for (text, message) in [
        ("[[adapters]]\ncount = 1\nfirmware = \"1\"", "line 3: unknown field `firmware`"),
        ("[[adapters]]\n[[adapters.ports]]\nnumber = 1\nrate = 4", "line 4: unknown field `rate`"),
        ("\n[error_limits]\nsymbol_errors = 1", "line 3: `symbol_errors` is not an error counter"),
        ("accept = [\"port-dwon\"]", "line 1: unknown variant `port-dwon`"),
        ("[[adapters]]\nfw_min = \"v28.50\"", "line 2: give numbers"),
        (
            "[[adapters]]\n[[adapters.ports]]\nnumber = 1\nlink_layer = \"Infinband\"",
            "line 4: give",
        ),
        ("[limits]\nloss\u{a0}= { one_in = 1000 }", "no-break or invisible space"),
        ("[[adapters]]\nmodel = “ConnectX-7”", "use straight quotes"),
        ("```toml\n[limits]\nloss = { one_in = 1000 }\n```", "delete the lines with ```"),
        ("[[adapters]]\nnames = [\"a\"]\npci_addresses = [\"slot 3\"]", "line 3: \"slot 3\" is no"),
        ("[[adapters]]\nnames = [\"a\", \"b\"]\npci_addresses = [\"3b:00.0\"]", "one for each"),
        ("fixed_names = true\n[[adapters]]\ncount = 1", "lists no names"),
        ("schema = 2\nfuture = 1", "needs a newer hcatop"),
        ("", "expects nothing"),
    ] {
        tree.run(&format!("check {}", expect(&tree, text))).exits(2).says(message);
    }
}

#[test]
fn nagios_gets_its_line_and_its_exit_codes() {
    let (tree, cards) = Tree::with_cards(2);
    let line = tree.run("check --nagios").exits(0).stdout;
    assert_eq!(line, "HCATOP OK - 2 of 2 ports Active | active_ports=2;;;0;2 faults=0;;;0\n");
    cards[0].port.set(POLLING);
    tree.run("check --nagios").exits(1).says("HCATOP WARNING - ");
    cards[1].port.set(POLLING);
    tree.run("check --nagios").exits(2).says("HCATOP CRITICAL - ");
    hcatop("check --nagios --root /no/such/place").exits(3).says("HCATOP UNKNOWN - ");
}

#[test]
fn a_selector_hides_no_missing_adapter_that_it_names() {
    let file = Tree::with_cards(4).0.run("check --learn").stdout;
    let (tree, _) = Tree::with_cards(3);
    let faults = |file: &str, words: &str| {
        tree.run(&format!("check --json {} {words}", expect(&tree, file))).faults()
    };
    for selectors in ["mlx5_*", "mlx5_[23]", "ib*", "mlx5_3", "mlx5_0 mlx5_3", "--exclude mlx5_0"] {
        assert_eq!(faults(&file, selectors), ["mlx5_3 adapter-missing"], "{selectors}");
    }
    for selectors in ["mlx5_[01]", "mlx5_1", "ib0"] {
        assert_eq!(faults(&file, selectors), NONE, "{selectors}");
    }
    assert_eq!(faults("[[adapters]]\ncount = 4", "mlx5_*"), ["node adapter-missing"]);
    assert_eq!(faults("[[adapters]]\ncount = 3", "mlx5_[01]"), NONE);
    tree.run(&format!("check {} mlx5_9", expect(&tree, &file))).exits(2).says("matches no");
}

/// Builds a node with a card for each pair. A pair is the card's slot, and the number in its name.
fn named(slots: &[(u32, u32)]) -> (Tree, Vec<Card>) {
    let tree = Tree::empty();
    let card = |&(slot, name): &(u32, u32)| {
        let bus = 0x10 + 2 * slot;
        let path = format!("pci0000:{bus:02x}/0000:{:02x}:00.0", bus + 1);
        tree.adapter(tree.function(&path, CONNECTX_7), name)
    };
    let cards = slots.iter().map(card).collect();
    (tree, cards)
}

/// Returns every finding, as "DEVICE ID SEVERITY".
fn findings(tree: &Tree, file: &str, words: &str) -> Vec<String> {
    let json = tree.run(&format!("check --json {} {words}", expect(tree, file))).json();
    let describe = |finding: &Value| {
        [&finding["device"], &finding["id"], &finding["severity"]].map(text).join(" ")
    };
    items(&json["findings"]).map(describe).collect()
}

#[test]
fn names_that_changed_slots_are_information_unless_they_are_fixed() {
    let (good, swapped) = (named(&[(0, 0), (1, 1), (2, 2)]).0, named(&[(0, 1), (1, 0), (2, 2)]).0);
    let file = good.run("check --learn").stdout;
    let fixed = file.replace("fixed_names = false", "fixed_names = true");
    let both = |severity| [0, 1].map(|name| format!("mlx5_{name} name-moved {severity}"));
    assert_eq!(findings(&good, &fixed, ""), NONE);
    assert_eq!(findings(&swapped, &file, ""), both("info"));
    assert_eq!(findings(&swapped, &fixed, ""), both("warning"));
    swapped
        .run(&format!("check {}", expect(&swapped, &fixed)))
        .exits(1)
        .says("It is mlx5_1 at 11:00.0; expected mlx5_0 at 11:00.0.");
    for words in ["--exclude mlx5_0", "mlx5_1", "mlx5_[12]"] {
        assert_eq!(findings(&swapped, &file, words), ["mlx5_1 name-moved info"], "{words}");
    }
    // A file that the release learnt has neither `pci_addresses` nor `fixed_names`.
    let is_new = |line: &&str| line.starts_with("pci_addresses") || line.starts_with("fixed_names");
    let released: Vec<_> = file.lines().filter(|line| !is_new(line)).collect();
    assert_eq!(findings(&swapped, &released.join("\n"), ""), NONE);
    // The first of these nodes has other bus numbers, and the second has other names.
    for slots in [[(1, 0), (2, 1), (3, 2)], [(0, 4), (1, 5), (2, 6)]] {
        let (other, _) = named(&slots);
        assert_eq!(findings(&other, &file, ""), NONE);
        assert_eq!(faults(&other, &fixed).len(), 3);
    }
    let (short, _) = named(&[(1, 0), (2, 1)]);
    assert_eq!(faults(&short, &file), ["0000:11:00.0 adapter-missing"]);
}

#[test]
fn an_uncabled_slot_may_stay_down_under_another_name() {
    let (good, cards) = named(&[(0, 0), (1, 1)]);
    cards[1].port.set(POLLING);
    let (file, (swapped, cards)) =
        (good.run("check --learn --force").stdout, named(&[(0, 1), (1, 0)]));
    cards[1].port.set(POLLING);
    assert_eq!(faults(&swapped, &file), NONE);
    cards[0].port.set(POLLING);
    cards[1].port.set(ACTIVE);
    assert_eq!(faults(&swapped, &file), ["mlx5_1 port-down", "mlx5_1 port-unexpected"]);
}

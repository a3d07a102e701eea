//! Compares hcatop's figures with those of the real mstlink on a simulated card, and with the saved
//! output of real tools.

use std::fs;

use serde_json::{Value, json};

use crate::captures::folder;
use crate::support::link_tool::{COUNTERS, LIGHT_IN, LIGHT_OUT, MODULE, Node, TROUBLE};
use crate::support::run::{items, shell, text};
use crate::support::tree::POLLING;

/// A register's file, an offset in it, and the bytes that go there.
type Patch<'a> = (&'a str, usize, &'a [u8]);

const NO_ERRORS: [Patch; 6] = [
    ("5031-01", 0x0e, &[0, 0]),
    ("5031-03", 0x5c, &[0, 1]),
    ("5008-16", 0x18, &[0; 8]),
    ("5008-16", 0x84, &[0; 8]),
    ("5008-16", 0x6e, &[255, 15]),
    ("5008-16", 0x72, &[255, 15]),
];

/// Builds a node whose link tool is the real mstlink. It reads the registers of the lab's marginal
/// port, with `patches` applied.
fn node_with(is_down: bool, patches: &[Patch]) -> Node {
    let (node, card) = (Node::with_cards(2), folder().join("../lab/fakecard"));
    let (card, registers) = (card.display(), node.tree.root().at("tool").0);
    shell(&format!(
        "python3 {card}/make-regs.py {} {}",
        registers.display(),
        if is_down { "down" } else { "" }
    ));
    for (name, offset, bytes) in patches {
        let file = registers.join(format!("{name}.bin"));
        let mut register = fs::read(&file).unwrap();
        register[*offset..][..bytes.len()].copy_from_slice(bytes);
        fs::write(file, register).unwrap();
    }
    let real = format!("REGS=. REGLOG=$PWD/registers exec {card}/mstlink \"$@\"");
    node.script(&format!("[ $2 = 0000:11:00.0 ] || exec cat $2\n{real}"));
    if is_down {
        node.cards[0].port.set(POLLING);
    }
    node
}

fn number(value: &Value) -> Option<f64> {
    Some(text(value))
        .map(|figure| if figure == "15E-255" { "0".into() } else { figure })?
        .parse()
        .ok()
}

/// Asserts that each figure of `link --json` equals the one in the tool's own output.
fn assert_equal(link: &Value, output: &Value) {
    let theirs = &output["result"]["output"];
    for (ours, section, key) in [
        (&link["raw_ber"], COUNTERS, "Raw Physical BER"),
        (&link["effective_ber"], COUNTERS, "Effective Physical BER"),
        (&link["symbol_ber"], COUNTERS, "Symbol BER"),
        (&link["effective_errors"], COUNTERS, "Effective Physical Errors"),
        (&link["symbol_errors"], COUNTERS, "Symbol Errors"),
        (&link["drops"], COUNTERS, "Link Down Counter"),
        (&link["status"]["code"], TROUBLE, "Status Opcode"),
    ] {
        assert_eq!(ours.as_f64(), number(&theirs[section][key]), "{key}");
    }
    let minutes = number(&theirs[COUNTERS]["Time Since Last Clear [Min]"]);
    assert_eq!(link["seconds"].as_f64(), minutes.map(|minutes| (minutes * 60.0).round()));
    let temperature = json!([link["temperature_c"]]);
    for (values, limits, key) in [
        (&link["rx_dbm"], "rx_limits_dbm", LIGHT_IN),
        (&link["tx_dbm"], "tx_limits_dbm", LIGHT_OUT),
        (&temperature, "temperature_limits_c", "Temperature [C]"),
    ] {
        let line =
            text(&theirs[MODULE][key]).replace("..", ",").replace(" [", ",").replace(']', "");
        let ours: Vec<_> = items(values).chain(items(&link[limits])).map(Value::as_f64).collect();
        assert_eq!(
            ours,
            line.split(',').map(|figure| figure.parse().ok()).collect::<Vec<_>>(),
            "{key}"
        );
    }
}

#[test]
#[ignore = "needs mstflint, root and the pretend card"]
fn the_figures_are_mstlinks_own_from_clean_to_down_and_the_card_is_only_read() {
    let clean = |more: &[Patch<'static>]| {
        [&NO_ERRORS, &[("5008-16", 0x6a, &[10, 5][..])][..], more].concat()
    };
    let with_plr: Patch = ("5031-00", 0x24, &[0, 14]);
    let effective: [Patch; 2] = [("5008-16", 0x6e, &[13, 9]), ("5008-16", 0x8b, &[230])];
    let sets: [(bool, Vec<Patch>, &str, &[&str]); 9] = [
        (false, clean(&[]), "RS(544,514)", &[]),
        (false, clean(&[("5008-16", 0x6a, &[7, 1])]), "RS(544,514)", &[]),
        (false, clean(&[&[with_plr], &effective[..]].concat()), "RS(272,258)+PLR", &[]),
        (false, clean(&effective), "RS(544,514)", &["bit-errors"]),
        (false, clean(&[("5031-03", 0x54, &[78, 0])]), "RS(544,514)", &["module-hot"]),
        (false, vec![], "RS(544,514)", &["lane-dark", "bit-errors", "signal-poor"]),
        (true, vec![], "null", &["port-down", "lane-dark"]),
        (true, vec![("5031-01", 0x0e, &[4, 5]), NO_ERRORS[1]], "null", &["port-down"]),
        (true, vec![("5031-01", 0x0e, &[4, 6]), NO_ERRORS[1]], "null", &["port-down"]),
    ];
    for (is_down, patches, fec, faults) in sets {
        let node = node_with(is_down, &patches);
        let link = &node.run("link --json").exits(0).json()["links"][0];
        let found = node.run("check --link --json").faults();
        assert_eq!(found, Vec::from_iter(faults.iter().map(|id| format!("mlx5_0 {id}"))));
        let accesses = node.file("registers");
        // If the top bit of a counter register's fifth byte is set, even a read clears the
        // counters.
        let is_read = |line: &str| {
            line.contains(" method 1 ") && !(line.starts_with("5008") && line.contains(" 8"))
        };
        assert!(accesses.lines().count() > 20 && accesses.lines().all(is_read), "{accesses}");
        let own = shell(&format!("{} -d 0000:11:00.0 -m -c --json", node.tool()));
        assert_equal(link, &serde_json::from_str(&own).unwrap());
        assert_eq!(text(&link["fec"]), fec);
        // The histogram's last filled bin is the eighth.
        let worst = if is_down { Value::Null } else { json!(8) };
        assert_eq!(link["margin"]["worst"], worst);
    }
}

#[test]
#[ignore = "needs mstflint, root and the pretend card"]
fn asking_for_the_last_drop_only_reads_and_an_old_version_says_that_it_lacks_it() {
    let node = node_with(false, &[]);
    node.run("link --last-drop").exits(0).says("install a newer mstflint");
    assert!(node.runs().iter().any(|run| run.contains("--amber_collect")));
    assert!(node.file("registers").lines().all(|line| line.contains(" method 1 ")));
}

#[test]
#[ignore = "needs the captures"]
fn the_output_of_both_tools_is_read_and_a_real_healthy_link_passes() {
    let node = Node::with_cards(1);
    for (name, code) in [("cx7-400g-ethernet", 0), ("mstlink-4.21-synthetic", 1)] {
        let file = folder().join(format!("link/{name}.json"));
        node.script(&format!("cat {}", file.display()));
        let link = &node.run("link --json").json()["links"][0];
        assert_equal(link, &serde_json::from_slice(&fs::read(file).unwrap()).unwrap());
        assert_eq!(link["margin"], json!({"correctable": 15, "worst": 8, "spare": 7}));
        node.run("check --link").exits(code);
    }
}

#[test]
#[ignore = "needs the captures"]
fn real_drivers_statistics_are_found_by_their_names() {
    for (driver, wanted) in [
        ("mlx5-cx4", [Some("rx_corrected_bits_phy"), None, Some("rx_pcs_symbol_err_phy")]),
        ("bnxt_en", [Some("rx_corrected_bits"), Some("rx_fec_uncorrectable_blocks"), None]),
        ("ice", [None; 3]),
    ] {
        let printed =
            fs::read_to_string(folder().join(format!("roce/ethtool-S-{driver}.txt"))).unwrap();
        let names: Vec<_> =
            printed.lines().filter_map(|line| Some(line.trim().split_once(": ")?.0)).collect();
        // The counters of interest are zero in the samples, so each counter gets its index as its
        // value.
        let padded = names.iter().flat_map(|name| format!("{name:\0<32}").into_bytes());
        let reply: Vec<_> =
            padded.chain((0..names.len() as u64).flat_map(u64::to_ne_bytes)).collect();
        let node = Node::with_cards(1);
        let replies = node.tree.root().at("hcatop-replies/ethtool/ib0").0;
        fs::create_dir_all(&replies)
            .and_then(|()| fs::write(replies.join("statistics"), reply))
            .unwrap();
        let link = &node.tree.run("link --json").json()["links"][0];
        let place = |name: Option<&str>| {
            json!(name.map(|name| names.iter().position(|statistic| *statistic == name).unwrap()))
        };
        assert_eq!(
            ["raw_errors", "effective_errors", "symbol_errors"].map(|key| link[key].clone()),
            wanted.map(place)
        );
    }
}

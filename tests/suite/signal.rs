//! Tests how `check --link` judges a link's signal. Each fault is tested beside a similar healthy
//! link.

use serde_json::json;

use crate::support::changing::Watched;
use crate::support::link_tool::{LIGHT_IN, LIGHT_OUT, LINK, MODULE, Node, Report};
use crate::support::run::items;
use crate::support::tree::{CONNECTX_7, POLLING, Tree};

const NONE: [&str; 0] = [];
const WITH_PLR: &str = "Ethernet_Consortium_LL_50G_RS_FEC_PLR -(272,257+1)";

#[test]
fn errors_after_fec_are_held_to_the_limit_of_the_links_fec_mode() {
    let (node, healthy) = (Node::with_cards(2), Report::healthy);
    assert_eq!(node.faults_with(&healthy()), NONE);
    // NVIDIA's table for NDR gives the limits: 5E-15 for RS(544,514), and 5E-12 before
    // retransmission.
    assert_eq!(node.faults_with(&healthy().effective("4E-15", 61)), NONE);
    assert_eq!(node.faults_with(&healthy().effective("6E-15", 92)), ["bit-errors"]);
    let retransmitting = || healthy().with(LINK, "FEC", WITH_PLR);
    assert_eq!(node.faults_with(&retransmitting().effective("1E-12", 15_300)), NONE);
    assert_eq!(node.faults_with(&retransmitting().effective("8E-12", 122_400)), ["bit-errors"]);
    assert_eq!(node.faults_with(&retransmitting().symbol("1E-14", 153)), ["bit-errors"]);
    node.run("check --link").says("153 errors got through FEC in 10 h").says("is 1e-14");
    node.run("check").exits(1).says("[bit-errors]");
}

#[test]
fn a_slower_link_has_a_milder_limit() {
    let node = Node::with_cards(1);
    node.cards[0].port.set("rate=100 Gb/sec (4X EDR)");
    let edr = || Report::healthy().with(LINK, "FEC", "Standard LL RS-FEC - RS(271,257)");
    assert_eq!(node.faults_with(&edr().effective("2E-13", 742).symbol("2E-13", 742)), NONE);
    assert_eq!(node.faults_with(&edr().effective("3E-12", 11_000)), ["bit-errors"]);
}

#[test]
fn one_error_in_a_short_time_is_information() {
    let node = Node::with_cards(1);
    assert_eq!(node.faults_with(&Report::healthy().minutes(1.0).symbol("4E-14", 1)), NONE);
    node.run("check --link --verbose").says("too few to judge").exits(0);
    assert_eq!(
        node.faults_with(&Report::healthy().minutes(12.0).symbol("1E-14", 3)),
        ["bit-errors"]
    );
}

#[test]
fn raw_errors_alone_are_no_fault_and_neither_are_uneven_lanes() {
    let node = Node::with_cards(1);
    let uneven =
        || Report::healthy().raw("1E-7", [10_000_000, 1_400_000_000, 60_000_000, 60_000_000]);
    assert_eq!(node.faults_with(&uneven()), NONE);
    assert_eq!(node.faults_with(&uneven().status(15)), NONE);
    let noisy = || Report::healthy().raw("4E-6", [15_300_000_000; 4]);
    assert_eq!(node.faults_with(&noisy()), NONE);
    assert_eq!(node.faults_with(&noisy().status(15)), ["signal-poor"]);
}

#[test]
fn light_is_held_to_the_modules_own_limits_on_the_lanes_that_the_link_needs() {
    let node = Node::with_cards(1);
    let light = |rx: &str, tx: &str| {
        let report = Report::healthy().with(MODULE, LIGHT_IN, rx).with(MODULE, LIGHT_OUT, tx);
        node.faults_with(&report)
    };
    let sent = "1,1,1,1 [-8..4]";
    assert_eq!(light("1,1,-9.9,1 [-10..5]", sent), NONE);
    assert_eq!(light("1,1,-12,1 [-14..5]", sent), NONE);
    assert_eq!(light("1,1,-12,1 [-10..5]", sent), ["lane-dark"]);
    node.run("check --link").says("Lane 3 is dark: -12.0 dBm, and the module's limit is -10.0.");
    assert_eq!(light("1,6,1,1 [-10..5]", sent), ["lane-too-bright"]);
    assert_eq!(light("1,1,1,1 [-10..5]", "1,-40,1,1 [-8..4]"), ["lane-dark"]);
    node.run("check --link").says("Replace the module at this end");
    // These modules are healthy: one with a single wavelength in a cage of four lanes, a copper
    // cable, and one that measures nothing.
    assert_eq!(light("1,-40,-40,-40 [-10..5]", "1,-40,-40,-40 [-8..4]"), NONE);
    assert_eq!(light("N/A", "N/A"), NONE);
    assert_eq!(light("0,0,0,0 [0..0]", "-40,-40,-40,-40 [-8..4]"), NONE);
    // Half of a split cable uses only two lanes.
    node.cards[0].port.set("rate=200 Gb/sec (2X NDR)");
    assert_eq!(light("1,1,-40,-40 [-10..5]", sent), NONE);
}

#[test]
fn a_dark_lane_the_narrow_link_and_its_errors_are_one_fault() {
    let node = Node::with_cards(3);
    node.cards[0].port.set("rate=200 Gb/sec (2X NDR)");
    let sick = Report::healthy().with(MODULE, LIGHT_IN, "1,1,1,-17 [-10..5]").symbol("2E-11", 9000);
    assert_eq!(node.faults_with(&sick), ["link-narrow", "lane-dark", "bit-errors"]);
    let told = node.run("check --link").says("FAILED: 1 warning").stdout;
    assert!(told.starts_with("warning  mlx5_0:1  Lane 4 is dark: -17.0 dBm"), "{told}");
}

#[test]
fn a_module_is_hot_within_five_degrees_of_its_own_limit() {
    let node = Node::with_cards(1);
    let heat =
        |text: &str| node.faults_with(&Report::healthy().with(MODULE, "Temperature [C]", text));
    assert_eq!([heat("74 [-10..80]"), heat("78 [-10..90]"), heat("0 [0..0]")], [NONE; 3]);
    assert_eq!(heat("72 [-5..75]"), ["module-hot"]);
    assert_eq!(heat("83 [-10..80]"), ["module-hot"]);
    node.run("check --link --nagios").exits(2).says("83 C; its limit is 80 C");
}

#[test]
fn a_link_is_getting_worse_if_its_raw_rate_rises_far_and_to_a_high_level() {
    let watch = |start: &str, rate: f64| {
        let node = Node::with_cards(1);
        let before = Report::healthy().raw(start, [1_000_000; 4]);
        node.set(&node.cards[0].pci, &before);
        let check = Watched::on_host(&node.args("--link --for 2s"));
        let output = check.during(|seconds| {
            let errors = 1_000_000 + (rate * 106.25e9 * seconds) as u64;
            node.set(&node.cards[0].pci, &before.clone().raw(start, [errors; 4]));
        });
        output.faults()
    };
    assert_eq!(watch("1E-9", 2e-5), ["mlx5_0 signal-worsening"]);
    assert_eq!([watch("1E-10", 5e-8), watch("2E-5", 2e-5)], [NONE; 2]);
}

#[test]
fn new_errors_are_found_although_weeks_without_any_hide_them_in_the_average() {
    let node = Node::with_cards(1);
    let old = Report::healthy().minutes(90_000.0);
    node.set(&node.cards[0].pci, &old);
    let output = Watched::on_host(&node.args("--link --for 2s")).during(|seconds| {
        node.set(&node.cards[0].pci, &old.clone().symbol("1E-17", (seconds * 10.0) as u64));
    });
    assert_eq!(output.faults(), ["mlx5_0 bit-errors"]);
}

#[test]
fn under_state_the_rise_since_the_last_run_is_judged() {
    let node = Node::with_cards(1);
    let check = |report: Report| {
        node.set(&node.cards[0].pci, &report);
        node.run(&format!("check --link --json --state {}/state", node.tree.root().0.display()))
            .faults()
    };
    let after = |minutes: f64| Report::healthy().minutes(90_000.0 + minutes);
    assert_eq!(check(after(0.0).symbol("1E-17", 20)), NONE);
    assert_eq!(check(after(10.0).symbol("1E-17", 21)), NONE);
    // 400 errors in ten minutes at 425 Gb/s are a bit error rate of 1.6e-12.
    assert_eq!(check(after(20.0).symbol("2E-16", 421)), ["mlx5_0 bit-errors"]);
    assert_eq!(check(after(30.0).symbol("2E-16", 421)), ["mlx5_0 bit-errors"]);
    let acknowledge = format!("check --acknowledge --state {}/state", node.tree.root().0.display());
    node.run(&acknowledge).exits(0);
    let noisy = after(40.0).symbol("2E-16", 421).raw("2E-9", [500_000_000; 4]);
    assert_eq!(check(noisy), ["mlx5_0 signal-worsening"]);
    node.run(&acknowledge).exits(0);
    assert_eq!(check(Report::healthy().minutes(5.0)), NONE);
}

#[test]
fn what_was_read_and_could_not_be_judged_is_listed() {
    let node = Node::with_cards(1);
    node.faults_with(&Report::healthy().with(MODULE, "Temperature [C]", "95 [0..0]"));
    node.run("check --link --verbose").says("the module's limits of mlx5_0:1 (it states none");
    node.tree.virtual_function(&node.cards[0], 1, 1);
    node.run("check --link --verbose mlx5_1").says("signal quality (these devices have no cable");
    node.script("[ ! -e ran ] && touch ran && exec cat $2; echo '-E- Busy' >&2; exit 1");
    node.run("check --link --for 1s")
        .says("the latest signal of mlx5_0:1 (the link tool says: Busy");
}

#[test]
fn a_down_link_says_why_with_the_step_that_fits() {
    let node = Node::with_cards(2);
    node.cards[0].port.set(POLLING);
    for (opcode, reason, step) in [
        (1024, "no cable is plugged in", "Plug a cable in"),
        (2, "no partner", "its port is on and enabled"),
        (1029, "refused the cable", "Use a cable that this card supports"),
        (1030, "overheated", "Check the fans"),
        (1, "turned off", "ibportstate -C mlx5_0 -P 1 -D 0 1 enable"),
        (38, "different FEC modes", "Set the same FEC"),
    ] {
        assert_eq!(node.faults_with(&Report::down(opcode)), ["port-down"]);
        node.run("check --link").says(reason).says(step);
        let link = &node.run("link --json").exits(0).json()["links"][0];
        assert_eq!([&link["status"]["code"], &link["raw_ber"]], [&json!(opcode), &json!(null)]);
    }
    let new = Report::down(1999).with("Troubleshooting Info", "Recommendation", "Do \u{1b}[2Jthis");
    node.set(&node.cards[0].pci, &new);
    node.run("link").says(r#"Down: the firmware gives status 1999: "Do \x1b[2Jthis"."#);
}

#[test]
fn an_unused_port_is_a_fault_only_if_something_in_it_is_broken() {
    let (tree, mut cards) = Tree::with_cards(1);
    cards.insert(
        0,
        tree.adapter(
            tree.function(cards[0].pci.0.with_extension("1").to_str().unwrap(), CONNECTX_7),
            1,
        ),
    );
    cards[0].unplug();
    let node = Node::of(tree, cards);
    let dark = Report::down(2).with(MODULE, LIGHT_IN, "-40,-40,-40,-40 [-10..5]");
    assert_eq!([node.faults_with(&Report::down(1024)), node.faults_with(&dark)], [NONE; 2]);
    assert_eq!(node.faults_with(&Report::down(1031)), ["mlx5_1 port-down"]);
}

#[test]
fn each_cable_of_a_bond_is_asked_through_its_own_function() {
    let (tree, mut cards) = Tree::with_cards(1);
    let card = cards.remove(0).ethernet(200);
    let [_, second] = tree.bond(&card, "bond0");
    let (function, node) = (tree.second_function(&card), Node::of(tree, vec![card]));
    node.set(&function, &Report::healthy().effective("3E-12", 23_000));
    let json = node.run("link --json").json();
    let links = items(&json["links"]).map(|link| json!([link["member"], link["faults"]]));
    assert_eq!(links.collect::<Vec<_>>(), [json!(["ib0", []]), json!(["ib0b", ["bit-errors"]])]);
    second.set("bonding_slave/mii_status=down");
    node.set(&function, &Report::down(1024));
    node.run("check --link").says("ib0b is down, so bond0 runs on 1 of 2 links: no cable");
}

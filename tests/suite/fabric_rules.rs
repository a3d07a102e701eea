//! Tests what `fabric` finds in saved fabrics, and in the demo's fabric.

use serde_json::{Value, json};

use crate::support::BINARY;
use crate::support::run::{Output, hcatop, items, shell, text};
use crate::support::subnet::{Subnet, save};
use crate::support::terminal::Terminal;
use crate::support::tree::Tree;

const NONE: [&str; 0] = [];
const FACTORY: &str = "MT4129 ConnectX7   Mellanox Technologies";

/// Returns the warnings and critical findings, each as "ID: NODES".
fn faults_of(output: Output) -> Vec<String> {
    let json = output.json();
    let faults = items(&json["findings"]).filter(|finding| finding["severity"] != "info");
    let names = |fault: &Value| items(&fault["nodes"]).map(text).collect::<Vec<_>>().join(", ");
    let faults: Vec<_> =
        faults.map(|fault| format!("{}: {}", text(&fault["id"]), names(fault))).collect();
    assert_eq!(output.code, i32::from(!faults.is_empty()), "{}", output.stderr);
    faults
}

fn after(change: impl FnOnce(&mut Subnet)) -> Vec<String> {
    let mut subnet = Subnet::in_rails(8, 4, 4);
    change(&mut subnet);
    faults_of(subnet.run("--json"))
}

#[test]
fn crossed_and_missing_rails_name_their_host() {
    assert_eq!(after(|_| {}), NONE);
    let swapped = after(|subnet| {
        subnet.plug("gpu3 mlx5_0", "leaf1", 3, "4xNDR");
        subnet.plug("gpu3 mlx5_1", "leaf0", 3, "4xNDR");
    });
    assert_eq!(swapped, ["rail-crossed: gpu3 mlx5_0, gpu3 mlx5_1"]);
    assert_eq!(
        after(|subnet| subnet.plug("gpu3 mlx5_0", "leaf2", 20, "4xNDR")),
        ["rail-crossed: gpu3 mlx5_0"]
    );
    assert_eq!(after(|subnet| subnet.plug("gpu3 mlx5_0", "leaf0", 20, "4xNDR")), NONE);
    let lacking = after(|subnet| subnet.unplug("gpu5 mlx5_2", 1));
    assert_eq!(lacking, ["rail-missing: gpu5 mlx5_0, gpu5 mlx5_1, gpu5 mlx5_3"]);
}

#[test]
fn a_leaf_may_have_two_rails() {
    let paired = |change: fn(&mut Subnet)| {
        after(|subnet| {
            for (host, card) in (1..=8).flat_map(|host| (1..4).map(move |card| (host, card))) {
                let (adapter, leaf) =
                    (format!("gpu{host} mlx5_{card}"), format!("leaf{}", card / 2));
                subnet.plug(&adapter, &leaf, 10 + 2 * host + card % 2, "4xNDR");
            }
            change(subnet);
        })
    };
    assert_eq!(paired(|_| {}), NONE);
    assert_eq!(
        paired(|subnet| subnet.plug("gpu3 mlx5_1", "leaf1", 30, "4xNDR")),
        ["rail-crossed: gpu3 mlx5_1"]
    );
    assert_eq!(
        paired(|subnet| subnet.unplug("gpu5 mlx5_3", 1)),
        ["rail-missing: gpu5 mlx5_0, gpu5 mlx5_1, gpu5 mlx5_2"]
    );
}

#[test]
fn hosts_that_are_not_on_rails_are_not_blamed() {
    let storage = |subnet: &mut Subnet| {
        subnet.plug("store1 mlx5_0", "leaf2", 20, "4xNDR");
        subnet.plug("store1 mlx5_1", "leaf3", 20, "4xNDR");
        subnet.plug("login1 mlx5_0", "leaf1", 21, "4xNDR");
    };
    assert_eq!(after(storage), NONE);
    assert_eq!(after(|subnet| subnet.rename("gpu5 mlx5_2", FACTORY)), NONE);
    assert_eq!(
        after(|subnet| (0..4).for_each(|rail| subnet
            .rename(&format!("gpu5 mlx5_{rail}"), &format!("localhost mlx5_{}", 3 - rail)))),
        NONE
    );
    let renumbered = after(|subnet| {
        subnet.rename("gpu5 mlx5_3", "gpu5 mlx5_4");
        subnet.rename("gpu5 mlx5_2", "gpu5 mlx5_3");
    });
    assert_eq!(renumbered, NONE);
    // In the first layout, each host has all its cards on one leaf. In the second, each host has
    // its cards on the leaves in a different order.
    for leaf_of in [|host, _| host % 4, |host, card| (host + card) % 4] as [fn(u32, u32) -> u32; 2]
    {
        let recabled = after(|subnet| {
            for (host, card) in (1..=8).flat_map(|host| (0..4).map(move |card| (host, card))) {
                subnet.unplug(&format!("gpu{host} mlx5_{card}"), 1);
            }
            for (host, card) in (1..=8).flat_map(|host| (0..4).map(move |card| (host, card))) {
                subnet.plug(
                    &format!("gpu{host} mlx5_{card}"),
                    &format!("leaf{}", leaf_of(host, card)),
                    4 * host - card,
                    "4xNDR",
                );
            }
        });
        assert_eq!(recabled, NONE);
    }
}

#[test]
fn a_leaf_lacks_an_uplink_unless_it_was_built_with_few() {
    assert_eq!(after(|subnet| subnet.unplug("leaf2", 35)), ["uplink-missing: leaf2"]);
    let cut = |subnet: &mut Subnet| (34..=36).for_each(|port| subnet.unplug("leaf2", port));
    assert_eq!(after(cut), ["uplink-missing: leaf2"]);
    for hosts in [2, 8] {
        let storage = |subnet: &mut Subnet| {
            subnet.add("store-leaf", true);
            (1..=hosts).for_each(|host| {
                subnet.plug(&format!("store{host} mlx5_0"), "store-leaf", host, "4xNDR")
            });
            (0..2).for_each(|spine| {
                subnet.wire(("store-leaf", 33 + spine), (&format!("spine{spine}"), 9))
            });
        };
        assert_eq!(after(storage), NONE);
    }
    let managed = |subnet: &mut Subnet| {
        (0..4).for_each(|spine| {
            subnet.plug(&format!("ufm{spine} mlx5_0"), &format!("spine{spine}"), 60, "4xNDR")
        })
    };
    assert_eq!(after(managed), NONE);
    let managed_and_cut = after(|subnet| {
        managed(subnet);
        subnet.unplug("leaf2", 35);
    });
    assert_eq!(managed_and_cut, ["uplink-missing: leaf2"]);
    let sideways = after(|subnet| subnet.wire(("leaf1", 33), ("leaf2", 33)));
    assert_eq!(sideways, ["uplink-missing: leaf1", "uplink-missing: leaf2"]);
    let mut subnet = Subnet::in_rails(96, 4, 2);
    (1..=34).for_each(|port| subnet.unplug("leaf6", port));
    subnet.run("").exits(1).says("32 hosts have 3 rails, and hosts like them 4: gpu33");
}

#[test]
fn on_three_levels_a_switch_is_compared_with_those_in_its_position() {
    let after = |change: fn(&mut Subnet)| {
        let mut subnet = Subnet::in_pods(3);
        change(&mut subnet);
        faults_of(subnet.run("--json"))
    };
    assert_eq!(after(|_| {}), NONE);
    assert_eq!(after(|subnet| subnet.unplug("leaf1-2", 35)), ["uplink-missing: leaf1-2"]);
    assert_eq!(after(|subnet| subnet.unplug("spine1-2", 34)), ["uplink-missing: spine1-2"]);
    let smaller_pod = |subnet: &mut Subnet| {
        for index in 0..4 {
            subnet.unplug(&format!("leaf2-{index}"), 36);
            subnet.unplug(&format!("spine2-{index}"), 34);
        }
    };
    assert_eq!(after(smaller_pod), NONE);
    assert_eq!(after(|subnet| subnet.plug("ufm1 mlx5_0", "core0-0", 60, "4xNDR")), NONE);
    let storage_on_cores = |subnet: &mut Subnet| {
        subnet.add("store-leaf", true);
        (1..=8).for_each(|host| {
            subnet.plug(&format!("store{host} mlx5_0"), "store-leaf", host, "4xNDR")
        });
        (0..2).for_each(|core| {
            subnet.wire(("store-leaf", 33 + core), (&format!("core{core}-0"), 50))
        });
    };
    assert_eq!(after(storage_on_cores), NONE);
}

#[test]
fn a_pod_that_lacks_a_spine_is_mentioned() {
    let mut subnet = Subnet::in_pods(3);
    assert!(!subnet.run("").stdout.contains("spine-missing"));
    (1..=64).for_each(|port| subnet.unplug("spine1-2", port));
    let output = subnet.run("").exits(0).says("The pod of leaf1-0");
    output.says("has 3 spines; most pods with as many leaves have 4. [spine-missing]");
}

#[test]
fn a_leaf_whose_hosts_are_off_is_no_core() {
    let idle = |subnet: &mut Subnet| {
        subnet.add("idle-leaf", true);
        (0..3).for_each(|spine| {
            subnet.wire(("idle-leaf", 33 + spine), (&format!("spine{spine}"), 9))
        });
    };
    assert_eq!(after(idle), NONE);
}

#[test]
fn uplinks_that_all_run_slower_than_the_hosts_are_mentioned() {
    let mut subnet = Subnet::in_rails(8, 4, 4);
    assert!(!subnet.run("").stdout.contains("uplinks-slow"));
    subnet.set_uplinks("4xHDR");
    subnet
        .run("")
        .exits(0)
        .says("leaf3 runs faster than 4X HDR, and the hosts there run 4X NDR. [uplinks-slow]");
}

#[test]
fn many_like_findings_are_one_that_keeps_each_as_a_part() {
    let mut subnet = Subnet::in_rails(8, 4, 4);
    (1..=6).for_each(|host| subnet.plug(&format!("gpu{host} mlx5_0"), "leaf0", host, "1xNDR"));
    subnet
        .run("")
        .exits(1)
        .says("1 fault;")
        .says("6 links run on fewer lanes")
        .says("- The link from gpu6 mlx5_0");
    let json = subnet.run("--json").json();
    let parts = items(&json["findings"][0]["parts"]).map(|part| text(&part["evidence"]["runs"]));
    assert_eq!(parts.collect::<Vec<_>>(), ["1X NDR"; 6]);
}

#[test]
fn the_planes_of_xdr_raise_no_alarm() {
    let (tree, mut lines) = (Tree::empty(), Vec::new());
    let mut cable = |a: (&str, u32, u32, String), b: (&str, u32, u32, String), rate: &str| {
        for [near, far] in [[&a, &b], [&b, &a]] {
            let [near_end, far_end] =
                [near, far].map(|(kind, lid, port, _)| format!("{kind} {lid} {port} 0x{lid:016x}"));
            lines.push(format!("{near_end} {rate} - {far_end} ( '{}' - '{}' )", near.3, far.3));
        }
    };
    // Each box has a chip for each plane. The four planes of a card share its GUID and its LID.
    for (rail, plane) in (0..2).flat_map(|rail| (1..=4).map(move |plane| (rail, plane))) {
        let leaf =
            |port| ("SW", 10 + 4 * rail + plane, port, format!("MF0;leaf{rail}:Q3400/U{plane}"));
        for host in 1..=4 {
            cable(
                ("CA", 100 + 2 * host + rail, plane, format!("gpu{host} mlx5_{rail}")),
                leaf(host),
                "1x XDR",
            );
        }
        cable(
            ("SW", 30 + plane, 1 + rail, format!("MF0;spine:Q3400/U{plane}")),
            leaf(73),
            "1x XDR",
        );
    }
    let file = save(&tree, "ports.txt", lines.join("\n"));
    assert_eq!(
        tree.run(&format!("fabric --json --from {file}")).exits(0).json()["findings"],
        json!([])
    );
}

#[test]
fn two_cards_with_one_guid_are_a_fault_in_a_saved_fabric_too() {
    let (tree, subnet) = (Tree::empty(), Subnet::in_rails(4, 2, 1));
    let [kept, clone] = ["gpu1 mlx5_0", "gpu4 mlx5_0"].map(|name| subnet.id(name));
    let whole = subnet.text();
    let entries = whole.split("\n\n").filter(|entry| !entry.contains(&format!("Ca\t1 \"{clone}")));
    let text = entries.collect::<Vec<_>>().join("\n\n").replace(&clone, &kept);
    let from =
        |text: &str| tree.run(&format!("fabric --json --from {}", save(&tree, "saved", text)));
    let json = from(&text).stdout;
    assert_eq!(
        [&text, &json].map(|text| faults_of(from(text))),
        [["duplicate-guid: gpu1 mlx5_0"]; 2]
    );
}

#[test]
#[ignore = "needs the captures"]
fn selene_has_13_leaves_and_15_spines_that_lack_a_link() {
    let (tree, packed) =
        (Tree::empty(), crate::captures::folder().join("other/selene-2021.ibnetdiscover.txt.gz"));
    let file = save(&tree, "selene.txt", shell(&format!("zcat {}", packed.display())));
    let json = tree.run(&format!("fabric --json --from {file}")).exits(1).json();
    let lacking = items(&json["findings"]).filter(|finding| finding["id"] == "uplink-missing");
    let groups: Vec<Vec<_>> =
        lacking.map(|finding| items(&finding["nodes"]).map(text).collect()).collect();
    let count =
        |group: &[String], start| group.iter().filter(|name| name.starts_with(start)).count();
    assert_eq!(groups.iter().map(Vec::len).collect::<Vec<_>>(), [15, 13]);
    assert_eq!([count(&groups[0], "MF0;CSPINE"), count(&groups[1], "MF0;LG")], [15, 13]);
    assert!(!json["findings"].to_string().contains("MLG01"));
}

#[test]
fn a_slow_link_is_one_that_few_like_it_are() {
    assert_eq!(
        after(|subnet| subnet.plug("gpu3 mlx5_0", "leaf0", 3, "2xNDR")),
        ["link-narrow: gpu3 mlx5_0, leaf0"]
    );
    assert_eq!(
        after(|subnet| subnet.plug("gpu3 mlx5_0", "leaf0", 3, "4xHDR")),
        ["link-slow: gpu3 mlx5_0, leaf0"]
    );
    let split = |subnet: &mut Subnet| {
        (1..=8).for_each(|host| {
            subnet.plug(&format!("store{host} mlx5_0"), "leaf0", 20 + host, "2xNDR")
        })
    };
    assert_eq!(after(split), NONE);
}

#[test]
fn a_plan_marks_every_cable_in_either_form() {
    let (tree, mut subnet) = (Tree::empty(), Subnet::in_rails(8, 4, 4));
    subnet.rename("gpu8 mlx5_3", FACTORY);
    let plans = [
        save(&tree, "plan.csv", subnet.run("--csv").exits(0).stdout),
        save(&tree, "plan.txt", subnet.text()),
    ];
    for plan in &plans {
        subnet.run(&format!("--plan {plan}")).exits(0).says("; 48 right\n");
    }
    subnet.plug("gpu3 mlx5_0", "leaf1", 20, "4xNDR");
    subnet.plug("new1 mlx5_0", "leaf1", 21, "4xNDR");
    subnet.unplug("gpu4 mlx5_1", 1);
    subnet.unplug("leaf2", 35);
    for plan in &plans {
        let output = subnet
            .run(&format!("--plan {plan}"))
            .exits(1)
            .says("45 right, 1 wrong, 2 missing, 1 not in the plan");
        output.says("3 faults").says("is on leaf1 port 20 (1/10/2), and belongs on leaf0 port 3");
        assert_eq!(
            subnet.run(&format!("--json --plan {plan}")).json()["absent"].as_array().unwrap().len(),
            2
        );
    }
    let with_row = |row| {
        subnet.run(&format!(
            "--ignore rail-crossed,rail-missing,uplink-missing --plan {}",
            save(&tree, "row.csv", format!("Host;Device;Port;Switch;Switch port\n{row}"))
        ))
    };
    with_row("").exits(2).says("the plan has no cable");
    with_row("GPU7;mlx5_2;1;leaf2;1/4/1").exits(0).says("1 right");
    with_row("gpu7;mlx5_2;1;leaf2;1/4/2").exits(1).says("1 wrong");
    with_row("gpu7;ibp5s0;1;leaf2;7").exits(2).says("does not go by the plan's name");
    with_row("gpu8;mlx5_3;1;leaf3;8").exits(2).says("1 unverified");
}

#[test]
fn the_cluster_s_plan_serves_each_host_too() {
    let tree = Tree::empty();
    let plan = save(&tree, "plan.csv", hcatop("--demo fabric --rate 0 --csv").exits(0).stdout);
    hcatop(&format!("--demo neighbors mlx5_[013] --plan {plan}"))
        .exits(0)
        .says("is on leaf04 port 7, as planned");
}

#[test]
fn our_own_json_is_read_again_and_other_files_are_refused() {
    let tree = Tree::empty();
    let from =
        |bytes: &[u8]| tree.run(&format!("fabric --json --from {}", save(&tree, "saved", bytes)));
    let live = hcatop("--demo fabric --rate 0 --json");
    let (saved, mut live) = (from(live.stdout.as_bytes()).json(), live.json());
    live["links"].as_array_mut().unwrap().iter_mut().for_each(|link| link["state"] = json!(null));
    assert!(["nodes", "links", "managers", "findings"].iter().all(|key| saved[key] == live[key]));
    let frozen = from(include_bytes!("../formats/fabric-1.json")).json();
    assert_eq!(
        [&frozen["links"][0]["b"]["label"], &frozen["links"][0]["b"]["counters"]["symbol_error"]],
        [&json!("1/4/1"), &json!(12)]
    );

    let whole = Subnet::in_rails(2, 2, 1).text();
    let windows: Vec<_> = format!("\u{feff}{}", whole.replace('\n', "\r\n"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    assert_eq!(from(&windows).json(), from(whole.as_bytes()).json());
    from(&whole.as_bytes()[..whole.rfind("\n\n").unwrap()]).exits(2).says("cut short");
    from(b"host,device,port").exits(2).says("neither the output of");
    from(br#"{"schema":2}"#).exits(2).says("needs a newer hcatop");
    tree.run("fabric").exits(2).says("no InfiniBand port");
}

#[test]
fn names_from_the_wire_stay_text() {
    let mut subnet = Subnet::in_rails(4, 2, 1);
    subnet.rename("leaf0", "=cmd\x1b]0;x\x07");
    for form in ["--color never", "--json", "--csv"] {
        assert!(!subnet.run(form).says("x1b]0;x").stdout.contains(['\x1b', '\x07']));
    }
    subnet.run("--csv").says(",'=cmd");
}

#[test]
fn the_demo_has_faults_to_find_and_a_bad_hop() {
    let faults = faults_of(hcatop("--demo fabric --rate 0 --json --for 3s"));
    let mut ids: Vec<_> = faults.iter().map(|fault| fault.split(':').next().unwrap()).collect();
    ids.sort();
    assert_eq!(
        ids,
        [
            "congestion",
            "errors-rising",
            "link-narrow",
            "rail-crossed",
            "rail-missing",
            "uplink-missing"
        ]
    );
    hcatop("--demo path node12 --rate 0")
        .exits(0)
        .says("node12 mlx5_0")
        .says("leaf01 port 12 (1/6/2)");
    hcatop("--demo path node12 mlx5_5 --rate 0").exits(1).says("BAD  demo-node mlx5_5");
    for ends in ["node03 node12", "node12 --from node03"] {
        let json = hcatop(&format!("--demo path {ends} --rate 0 --json")).exits(0).json();
        assert_eq!(
            ["from", "to"].map(|end| text(&json[end]["name"])),
            ["node03 mlx5_0", "node12 mlx5_0"]
        );
    }
    hcatop("--demo path 4000").exits(1).says("leaf01 has no route to LID 4000");
    hcatop("--demo path nobody --rate 0").exits(2).says("no node that answers has that name");
    hcatop("--demo neighbors --counters mlx5_5").says("on the way in").says("7 (1/4/1)");
}

#[test]
fn the_firmware_of_every_switch_and_card_is_listed_on_request() {
    let json = hcatop("--demo fabric --rate 0 --firmware --json").exits(0).json();
    let group =
        |group: &Value| ["model", "running", "count"].map(|key| text(&group[key])).join(" ");
    assert_eq!(
        items(&json["groups"]).map(group).collect::<Vec<_>>(),
        ["Quantum-2 31.2012.4036 12", "ConnectX-7 28.39.1002 119", "ConnectX-7 28.36.1010 8"]
    );
    assert_eq!(json["groups"][2]["hosts"], json!(["node09"]));
}

#[test]
fn the_monitor_sends_nothing_until_a_key_confirms_it() {
    let mut monitor = Terminal::start(&format!("{BINARY} --demo"), 80, 24);
    monitor.shows("mlx5_7:1").press("w7").shows("Nothing has been sent yet").press("w");
    monitor.shows("live through mlx5_0:1").shows("6 faults").line_with(&["leaf03", "●●▲●●●●●"]);
    monitor
        .press("/node03 mlx5_2\r")
        .until(|screen| screen.contains("leaf04") && !screen.contains("spine"));
    monitor.press("ll").line_with(&["node03 mlx5_2", "leaf04", "rail-crossed"]);
    monitor.press("w").shows("STOPPED");

    let tree = Tree::empty();
    let file = save(&tree, "fabric.txt", Subnet::in_rails(8, 4, 4).text());
    let mut saved = Terminal::start(
        &format!("{BINARY} {}", tree.args(&format!("fabric --from {file}"))),
        80,
        24,
    );
    saved.shows("No fault").shows("8 switches, 32 adapters, 48 cables");
}

#[test]
#[ignore = "needs the captures"]
fn the_real_fabric_has_one_crossed_host() {
    let file = crate::captures::folder().join("other/ndr-dgx-2025.ibnetdiscover.txt");
    let output = hcatop(&format!("fabric --json --from {}", file.display()));
    let json = output.json();
    assert_eq!([items(&json["nodes"]).count(), items(&json["links"]).count()], [622, 1114]);
    let faults = faults_of(output);
    assert_eq!(faults.iter().filter(|fault| fault.starts_with("rail-crossed")).count(), 1);
    for innocent in ["UFM", "ubuntu", "localhost", "Mellanox Technologies"] {
        assert!(!faults.iter().any(|fault| fault.contains(innocent)), "{innocent}: {faults:?}");
    }
    hcatop(&format!("fabric --from {0} --plan {0}", file.display())).says("; 1074 right\n");
}

#[test]
fn a_saved_fabric_without_its_rates_or_its_nodes_is_not_ok() {
    let (tree, whole) = (Tree::empty(), Subnet::in_rails(2, 2, 1).text());
    let from = |text: &str| tree.run(&format!("fabric --from {}", save(&tree, "saved", text)));
    from(&whole.replace(" 4xNDR", "\n4xNDR")).exits(2).says("may have been wrapped");
    from(&whole.replace("]\t\t#", "]\n#")).exits(2).says("the rate of 6 cables");
    from(r#"{"schema":1,"nodes":[],"links":[]}"#).exits(2).says("it has no cable");
}

#[test]
fn a_deleted_host_in_a_plan_hides_no_wrong_cable_between_switches() {
    let (tree, mut subnet) = (Tree::empty(), Subnet::in_rails(8, 4, 4));
    let (whole, entry_of_host) = (subnet.text(), format!("Ca\t1 \"{}\"", subnet.id("gpu8 mlx5_3")));
    let kept: Vec<_> =
        whole.split("\n\n").filter(|entry| !entry.contains(&entry_of_host)).collect();
    let plan = save(&tree, "plan.txt", kept.join("\n\n"));
    subnet.wire(("leaf0", 33), ("spine0", 40));
    let output = subnet.run(&format!("--plan {plan}")).exits(1);
    output.says("46 right, 1 wrong, 1 not in the plan").says("leaf0 port 33 is on spine0 port 40");
}

//! Runs `fabric` and `path` and reads the far end's counters on ibsim, and compares the results
//! with the real diagnostics and OpenSM.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use serde_json::Value;

use crate::support::run::{items, text};
use crate::support::subnet::{REAL_HOST, Subnet, Watched, real_fabric, save, simulate};
use crate::support::tree::Tree;

const REAL_LEAF: &str = "S-2c5eab0300b87b40";

fn on_small(subnet: &Subnet, script: &str) -> Vec<String> {
    let tree = Tree::empty();
    simulate(&save(&tree, "fabric.net", subnet.text()), &subnet.id("gpu1 mlx5_0"), script)
}

fn json(part: &str) -> Value {
    serde_json::from_str(part).unwrap_or_else(|error| panic!("{error}: {part}"))
}

fn hex(guid: &Value) -> u64 {
    u64::from_str_radix(&text(guid).replace(':', ""), 16).unwrap()
}

fn ids(document: &Value) -> Vec<String> {
    items(&document["findings"])
        .map(|finding| format!("{} {}", text(&finding["id"]), text(&finding["severity"])))
        .collect()
}

#[test]
#[ignore = "needs ibsim and the captures"]
fn nodes_and_cables_are_those_of_ibnetdiscover_and_counters_those_of_ibqueryerrors() {
    let set = |node, port, counters: &str| {
        let one =
            |counter| format!("tell 'PerformanceSet \"{node}\"[{port}] PortCounters.{counter}'");
        counters.split(' ').map(one).join("; ")
    };
    let all = "SymbolErrorCounter=1234 LinkErrorRecoveryCounter=2 LinkDownedCounter=3 PortRcvErrors=400 \
        PortRcvRemotePhysicalErrors=5 PortRcvSwitchRelayErrors=6 PortXmitDiscards=700 PortXmitConstraintErrors=8 \
        PortRcvConstraintErrors=9 LocalLinkIntegrityErrors=10 ExcessiveBufferOverrunErrors=11 VL15Dropped=12 PortXmitWait=70000";
    let script = format!(
        "hcatop fabric --json --rate 0; echo ---; ibnetdiscover; echo ---; manage; {}; {}
        hcatop fabric --json --rate 0; echo ---; ibqueryerrors --skip-sl",
        set(REAL_LEAF, 36, all),
        set("H-e09d730300859298", 1, "PortRcvErrors=77"),
    );
    let parts = simulate(&real_fabric(), REAL_HOST, &script);
    let (mut nodes, mut cables, mut node) = (BTreeSet::new(), BTreeSet::new(), 0);
    for line in parts[1].lines() {
        let (quoted, ports) = (line.split('"').collect_vec(), line.split(['[', ']']).collect_vec());
        let guid = || u64::from_str_radix(&quoted[1][2..], 16).unwrap();
        if line.starts_with("Switch") || line.starts_with("Ca") {
            node = guid();
            nodes.insert((node, quoted[3].trim().to_owned(), line.starts_with("Switch")));
        } else if line.starts_with('[') {
            cables.insert(BTreeSet::from([
                (node, ports[1].to_owned()),
                (guid(), ports[3].to_owned()),
            ]));
        }
    }
    assert_eq!([nodes.len(), cables.len()], [622, 1114]);
    for ours in [json(&parts[0]), json(&parts[2])] {
        let own = items(&ours["nodes"])
            .map(|node| (hex(&node["guid"]), text(&node["name"]), node["kind"] == "switch"));
        assert!(own.collect::<BTreeSet<_>>() == nodes);
        let own = items(&ours["links"]).map(|link| {
            ["a", "b"].map(|end| (hex(&link[end]["guid"]), text(&link[end]["port"]))).into()
        });
        assert!(own.sorted().collect::<Vec<BTreeSet<_>>>() == cables.iter().cloned().collect_vec());
        assert_eq!(ids(&ours).iter().filter(|fault| fault.starts_with("rail-crossed")).count(), 1);
    }

    // ibqueryerrors prints `GUID 0x2c5eab0300b87b40 port 36: [SymbolErrorCounter == 1234] …`, with
    // the counters in the order of the attribute.
    let theirs = parts[3]
        .lines()
        .filter_map(|line| line.trim().strip_prefix("GUID 0x"))
        .filter(|line| !line.contains("ALL"));
    let values = |line: &str| {
        line.split("== ")
            .skip(1)
            .map(|field| field.split([']', ' ']).next().unwrap().parse().unwrap())
            .sorted()
            .collect()
    };
    let theirs: BTreeMap<_, Vec<u64>> = theirs
        .map(|line| (line.split([' ', ':']).nth(2).unwrap().to_owned(), values(line)))
        .collect();
    let counted = json(&parts[2]);
    let ends = || items(&counted["links"]).flat_map(|link| [&link["a"], &link["b"]]);
    let above_zero = |end: &Value| {
        end["counters"]
            .as_object()
            .unwrap()
            .values()
            .filter_map(Value::as_u64)
            .filter(|&count| count > 0)
            .sorted()
            .collect_vec()
    };
    let ours: BTreeMap<_, _> = ends()
        .map(|end| (text(&end["port"]), above_zero(end)))
        .filter(|(_, counts)| !counts.is_empty())
        .collect();
    assert_eq!((ours.len(), &ours), (2, &theirs));
    let sick = &ends().find(|end| above_zero(end).len() > 1).unwrap()["counters"];
    let some = [
        "symbol_error",
        "port_xmit_discards",
        "local_link_integrity_errors",
        "excessive_buffer_overrun_errors",
    ];
    assert_eq!(some.map(|name| sick[name].as_u64().unwrap()), [1234, 700, 10, 11]);
}

#[test]
#[ignore = "needs ibsim and the captures"]
fn routes_are_those_of_ibtracert() {
    let script = "manage; own=$(ibstat | sed -n 's/.*Base lid: //p')
        for lid in $(ibnetdiscover -p | awk 'NR % 300 == 7 { print $2 }'); do
            hcatop path $lid --json --rate 0; echo ---; ibtracert $own $lid; echo ---; ibtracert $lid $own; echo ---
        done";
    let parts = simulate(&real_fabric(), REAL_HOST, script);
    assert!(parts.len() > 15);
    // ibtracert prints `[1] -> switch port {0x2c5eab0300b87b40}[17] lid …`. The first number in
    // brackets is the outgoing port, and the second is the incoming port.
    let theirs = |trace: &str| {
        let steps = trace.lines().filter(|line| line.starts_with('['));
        steps
            .flat_map(|line| {
                line.split(['[', ']']).skip(1).step_by(2).take(2).map(str::to_owned).collect_vec()
            })
            .collect_vec()
    };
    for (ours, there, back) in parts.iter().tuples() {
        let ours = json(ours);
        for (hops, [from, to], trace) in
            [("hops", ["from", "to"], there), ("return_hops", ["to", "from"], back)]
        {
            let through = items(&ours[hops]).flat_map(|hop| [&hop["in_port"], &hop["out_port"]]);
            let ports = [&ours[from]["port"]].into_iter().chain(through).chain([&ours[to]["port"]]);
            assert_eq!(
                ports.filter(|port| **port != 0).map(text).collect_vec(),
                theirs(trace),
                "{ours}\n{trace}"
            );
        }
    }
}

#[test]
#[ignore = "needs ibsim"]
fn damage_has_a_direction_and_a_hop() {
    let subnet = Subnet::in_rails(4, 2, 1);
    let [leaf, spine, far] = ["leaf0", "spine0", "gpu3 mlx5_1"].map(|name| subnet.id(name));
    let script = format!(
        "hcatop neighbors --counters --json; echo ---; hcatop path gpu2 2>&1; echo ---; manage
        tell 'PerformanceSet \"{spine}\"[1] PortCounters.SymbolErrorCounter=1234'
        hcatop path 'gpu3 mlx5_1' --json; echo ---; hcatop path 0x{} --json; echo ---; hcatop path gpu2 --json; echo ---
        tell 'PerformanceSet \"{leaf}\"[1] PortCounters.PortRcvErrors=55'
        hcatop neighbors --counters --json; echo ---; hcatop neighbors --counters; echo ---
        (for n in 1 2 3 4 5 6 7 8 9; do tell \"PerformanceSet \\\"{leaf}\\\"[2] PortCounters.SymbolErrorCounter=${{n}}0\"; done) &
        hcatop fabric --json --for 3s; wait",
        &far[2..]
    );
    let parts = on_small(&subnet, &script);
    assert!(text(&json(&parts[0])["neighbors"][0]["counters_error"]).contains("subnet manager"));
    assert!(parts[1].contains("not Active"), "{}", parts[1]);
    let hops = |part| {
        items(&json(part)["hops"])
            .map(|hop| {
                format!("{} {} {}", text(&hop["name"]), hop["counters"]["symbol_error"], hop["bad"])
            })
            .collect_vec()
    };
    assert_eq!(hops(&parts[2]), ["leaf0 0 false", "spine0 1234 true", "leaf1 0 false"]);
    assert_eq!(
        (hops(&parts[3]), hops(&parts[4])),
        (hops(&parts[2]), vec!["leaf0 0 false".to_owned()])
    );
    let neighbor = &json(&parts[5])["neighbors"][0];
    assert_eq!(
        [&neighbor["remote_counters"]["port_rcv_errors"], &neighbor["remote_label"]].map(text),
        ["55", "1/1/1"]
    );
    assert!(parts[6].contains("on the way out"), "{}", parts[6]);
    // `manage` ends its manager after one sweep.
    assert_eq!(
        ids(&json(&parts[7])),
        ["no-subnet-manager critical", "errors-rising warning", "errors-old warning"]
    );
}

#[test]
#[ignore = "needs ibsim"]
fn a_dead_switch_hides_only_what_is_behind_it() {
    let subnet = Subnet::in_rails(4, 4, 2);
    let script = format!("tell 'Error \"{}\" 100'; hcatop fabric --json", subnet.id("leaf2"));
    let found = json(&on_small(&subnet, &script)[0]);
    assert_eq!(ids(&found), ["node-silent warning", "no-subnet-manager info"]);
    let names = items(&found["nodes"]).map(|node| text(&node["name"])).collect_vec();
    assert!(names.len() == 22 - 5 && !names.iter().any(|name| name.ends_with("_2")), "{names:?}");
}

#[test]
#[ignore = "needs ibsim"]
fn two_real_managers_clash_only_while_both_are_masters() {
    let subnet = Subnet::in_rails(4, 2, 1);
    let [leaf, spine, first, second] =
        ["leaf1", "spine0", "gpu2 mlx5_0", "gpu2 mlx5_1"].map(|name| subnet.id(name));
    // Each manager is the master of its half of the fabric. Sweeps and traps are off, so both stay
    // masters when the halves are joined.
    let script = format!(
        "run() {{ mkdir -p $1; SIM_HOST=$1 OSM_CACHE_DIR=$PWD/$1 opensm -s 0 -F quiet -f $PWD/$1/log >/dev/null & }}
        until_it_is() {{ until SIM_HOST=$1 sminfo -D 0 2>&1 | grep -q $2; do sleep 0.3; done; }}
        echo 'sweep_on_trap FALSE' >quiet; tell 'Unlink \"{leaf}\"[33]'
        run {first}; one=$!; run {second}; two=$!; until_it_is {first} MASTER; until_it_is {second} MASTER; sleep 1
        tell 'Link \"{leaf}\"[33] \"{spine}\"[2]'; hcatop fabric --json; echo ---
        kill $two; wait $two; run {second}; two=$!; until_it_is {second} STANDBY
        hcatop fabric --json; kill -9 $one $two"
    );
    let parts = on_small(&subnet, &script);
    let has_clash =
        |part: &String| ids(&json(part)).contains(&"managers-clash critical".to_owned());
    assert_eq!(parts.iter().map(has_clash).collect_vec(), [true, false]);
}

#[test]
#[ignore = "needs ibsim"]
fn traffic_is_that_of_perfquery_and_discards_are_a_fault() {
    let subnet = Subnet::in_rails(4, 2, 1);
    let [leaf, host] = ["leaf1", "gpu4 mlx5_0"].map(|name| subnet.id(name));
    let totals =
        "XmitData=123456789012 RcvData=9876543210987 XmitPkts=5000000000 RcvPkts=6000000000";
    let script = format!(
        "SIM_HOST={host} opensm -f $PWD/log >/dev/null & manager=$!
        until sminfo 2>&1 | grep -q MASTER && ibstat | grep -q Active; do sleep 0.3; done; sleep 1
        for total in {totals}; do tell \"PerformanceSet \\\"{leaf}\\\"[3] PortCountersExtended.Port$total\"; done
        perfquery -x -G 0x{0} 3; echo ---; hcatop fabric --json; echo ---; perfquery -x -G 0x{0} 3; echo ---
        (for n in 1 2 3 4 5 6 7 8 9; do tell \"PerformanceSet \\\"{leaf}\\\"[3] PortCounters.PortXmitDiscards=${{n}}200\"; done) &
        hcatop fabric --json --for 3s; kill -9 $manager",
        &leaf[2..]
    );
    let parts = on_small(&subnet, &script);
    let [once, watched] = [1, 3].map(|part| json(&parts[part]));
    let port_of = |document: &Value| {
        let mut ends = items(&document["links"]).map(|link| &link["b"]);
        ends.find(|end| end["name"] == "leaf1" && end["port"] == 3).unwrap().clone()
    };
    let names = [
        ("port_xmit_data", "PortXmitData:"),
        ("port_rcv_data", "PortRcvData:"),
        ("port_xmit_packets", "PortXmitPkts:"),
        ("port_rcv_packets", "PortRcvPkts:"),
    ];
    for (ours, theirs) in names {
        let [before, after] = [0, 2].map(|part| {
            let value = parts[part].lines().find_map(|line| line.strip_prefix(theirs)).unwrap();
            value.trim_start_matches('.').parse::<u64>().unwrap()
        });
        // The simulator counts the queries too.
        let total = port_of(&once)["traffic"][ours].as_u64().unwrap();
        assert!(before >= 5_000_000_000 && (before..=after).contains(&total), "{ours}: {total}");
    }
    assert_eq!([ids(&once), ids(&watched)], [vec![], vec!["drops-rising warning"]]);
    assert!(port_of(&watched)["discards_per_second"].as_f64().unwrap() > 0.0);
    assert!(port_of(&once)["tx_gbps"].is_null() && port_of(&watched)["tx_gbps"].is_number());
}

#[test]
#[ignore = "needs ibsim"]
fn real_managers_are_listed_fail_over_and_die() {
    let subnet = Subnet::in_rails(4, 2, 1);
    let [first, second] = ["gpu2 mlx5_0", "gpu3 mlx5_1"].map(|name| subnet.id(name));
    let script = format!(
        "run() {{ mkdir -p $1; SIM_HOST=$1 OSM_CACHE_DIR=$PWD/$1 opensm -p $2 -F quick -f $PWD/$1/log >/dev/null & }}
        until_it_is() {{ until SIM_HOST=$1 sminfo -D 0 2>&1 | grep -q $2; do sleep 0.3; done; sleep 1; }}
        printf 'sminfo_polling_timeout 1000\\npolling_retry_number 2\\n' >quick
        run {first} 9; one=$!; until_it_is {first} MASTER; run {second} 4; two=$!; until_it_is {second} STANDBY
        hcatop fabric --json; echo ---
        (sleep 2; kill -9 $one) & hcatop fabric --json --for 15s; echo ---
        kill -9 $two; sleep 1; hcatop fabric --json"
    );
    let parts = on_small(&subnet, &script).iter().map(|part| json(part)).collect_vec();
    let managers = |document: &Value| {
        let describe =
            |one: &Value| ["name", "state", "priority"].map(|key| text(&one[key])).join(" ");
        items(&document["managers"]).map(describe).collect_vec()
    };
    assert_eq!(managers(&parts[0]), ["gpu2 mlx5_0 master 9", "gpu3 mlx5_1 standby 4"]);
    assert_eq!(managers(&parts[1])[0], "gpu3 mlx5_1 master 4");
    let failover = vec!["manager-lost warning", "manager-changed info"];
    let expected = [vec![], failover, vec!["no-subnet-manager critical"]];
    assert_eq!(parts.iter().map(ids).collect_vec(), expected);
}

#[test]
#[ignore = "needs ibsim"]
fn a_switch_whose_counters_were_silent_is_asked_again() {
    let subnet = Subnet::in_rails(4, 2, 1);
    let leaf = subnet.id("leaf1");
    // Attribute 18 is PortCounters.
    let script = format!(
        "manage; silence() {{ tell \"Error \\\"{leaf}\\\" $1 18\"; }}
        (sleep 1; silence 100; sleep 4; silence 0; tell 'PerformanceSet \"{leaf}\"[2] PortCounters.SymbolErrorCounter=900') &
        hcatop fabric --json --for 10s --ignore no-subnet-manager; echo ---
        (sleep 1; silence 100) & hcatop fabric --json --for 3s --ignore no-subnet-manager"
    );
    let parts = on_small(&subnet, &script);
    assert_eq!(ids(&json(&parts[0])), ["errors-rising warning"]);
    assert_eq!(json(&parts[1])["verdict"], "unknown");
}

#[test]
#[ignore = "needs ibsim"]
fn the_path_between_two_other_hosts_is_that_of_ibtracert() {
    let script = "manage; lid() { ibnetdiscover -p | awk -v name=\"( '$1'\" 'index($0, name) { print $2 }'; }
        hcatop path 'gpu2 mlx5_1' 'gpu4 mlx5_0' --json; echo ---; ibtracert $(lid 'gpu2 mlx5_1') $(lid 'gpu4 mlx5_0')";
    let parts = on_small(&Subnet::in_rails(4, 2, 2), script);
    let theirs = parts[1].lines().filter(|line| line.contains("-> switch"));
    let theirs = theirs.filter_map(|line| line.split('"').nth(1)).collect_vec();
    assert_eq!(theirs.len(), 3);
    assert_eq!(items(&json(&parts[0])["hops"]).map(|hop| text(&hop["name"])).collect_vec(), theirs);
}

#[test]
#[ignore = "needs ibsim and the captures"]
fn every_saved_form_of_the_real_fabric_has_the_same_cables_and_faults() {
    let commands = ["ibnetdiscover", "ibnetdiscover -p", "iblinkinfo", "iblinkinfo -l"];
    let read = |command| format!("{command} >saved; hcatop fabric --json --from saved; echo ---");
    let parts =
        simulate(&real_fabric(), REAL_HOST, &format!("manage\n{}", commands.map(read).join("\n")));
    let summary = |part: &String| {
        let document = json(part);
        let ends = |link: &Value| {
            ["a", "b"].map(|end| ["name", "port", "lid"].map(|key| text(&link[end][key])))
        };
        let faults = items(&document["findings"])
            .map(|finding| (text(&finding["id"]), items(&finding["parts"]).count()));
        (items(&document["links"]).map(ends).sorted().collect_vec(), faults.sorted().collect_vec())
    };
    let all = parts[..4].iter().map(summary).collect_vec();
    assert_eq!(all[0].0.len(), 1114);
    assert!(all.iter().all_equal(), "{:?}", all.iter().map(|(_, faults)| faults).collect_vec());
}

#[test]
#[ignore = "needs ibsim"]
fn the_screen_follows_a_cable_with_no_manager() {
    let (tree, subnet) = (Tree::empty(), Subnet::in_rails(4, 2, 1));
    let net = save(&tree, "fabric.net", subnet.text());
    let mut watched = Watched::start(&net, &subnet.id("gpu1 mlx5_0"), "true", "");
    watched.monitor.shows("No fault").shows("3 switches, 8 adapters, 10 cables");
    let [adapter, leaf] = ["gpu3 mlx5_0", "leaf1"].map(|name| subnet.id(name));
    watched.tell(&format!("Unlink \"{adapter}\"[1]"));
    watched.monitor.shows("lost its link to gpu3 mlx5_0");
    watched.tell(&format!("Link \"{leaf}\"[9] \"{adapter}\"[1]"));
    watched.monitor.shows("gpu3 has crossed rails").shows("1 fault").press("q").exit_code();
}

//! Runs one-shot commands on a fabric that ibsim simulates, and compares them with the real
//! diagnostics and OpenSM.

use crate::support::BINARY;
use crate::support::run::{hcatop, shell};

const LAB: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/lab");

/// Runs `script` on node01, whose cable is in leaf01 port 3. `recable SWITCH PORT` moves it.
fn on_fabric(script: &str) -> Vec<String> {
    let prelude = format!(
        r#"hcatop() {{ {BINARY} --host node01 "$@"; }}
        unplug() {{
            echo 'Unlink "node01 mlx5_0"[1]' >"$IB_FABRIC_CONSOLE"
            until ibstat | grep -q Polling; do sleep 0.1; done
        }}
        recable() {{
            unplug
            echo "Link \"$1\"[$2] \"node01 mlx5_0\"[1]" >"$IB_FABRIC_CONSOLE"
            until ibstat | grep -q LinkUp; do sleep 0.1; done
        }}"#
    );
    let fabric = format!("timeout 60 {LAB}/ib-fabric {LAB}/two-leaves.net 'node01 mlx5_0'");
    let output = shell(&format!("{fabric} bash -c \"$(cat <<'END'\n{prelude}\n{script}\nEND\n)\""));
    output.split("---\n").map(str::to_owned).collect()
}

#[test]
#[ignore = "needs ibsim, and --profile lab: a debug build refuses its descriptors"]
fn the_far_end_equals_smpquery_and_iblinkinfo_with_no_subnet_manager() {
    let parts = on_fabric(
        "hcatop neighbors --json; echo ---; smpquery -D nodeinfo 0,1; smpquery -D nodedesc 0,1; echo ---; iblinkinfo",
    );
    let ours = &serde_json::from_str::<serde_json::Value>(&parts[0]).unwrap()["neighbors"][0];
    let smpquery = |label| {
        parts[1].lines().find_map(|line| line.strip_prefix(label)).unwrap().trim_start_matches('.')
    };
    let name = ours["remote_name"].as_str().unwrap();
    assert_eq!(name, smpquery("Node Description:"));
    assert_eq!(ours["remote_port"].to_string(), smpquery("LocalPort:"));
    assert_eq!(
        format!("0x{}", ours["remote_guid"].as_str().unwrap().replace(':', "")),
        smpquery("Guid:")
    );
    let link = parts[2].split_once("CA: node01").unwrap().1.lines().nth(1).unwrap();
    assert!(
        link.contains("Initialize")
            && link.contains(&format!(" {}[  ] \"{name}\"", ours["remote_port"])),
        "{link}"
    );
    assert!(link.contains("Could be 12X Could be 10.0 Gbps") && ours["both_support"] == "12X QDR");
}

#[test]
#[ignore = "needs ibsim, and --profile lab: a debug build refuses its descriptors"]
fn a_moved_cable_fails_the_plan_until_it_is_moved_back() {
    for write_plan in ["hcatop neighbors --csv", "ibnetdiscover"] {
        let parts = on_fabric(&format!(
            "{write_plan} >plan
            verdict() {{ hcatop neighbors --plan plan; echo \"exit $?\"; echo ---; }}
            verdict; recable leaf02 5; verdict; unplug; verdict; recable leaf01 3; verdict"
        ));
        let expected = [
            "is on leaf01 port 3, as planned\nexit 0\n",
            "is on leaf02 port 5, belongs on leaf01 port 3\nexit 1\n",
            "has no link, belongs on leaf01 port 3\nexit 1\n",
            "is on leaf01 port 3, as planned\nexit 0\n",
        ];
        assert!(expected.iter().zip(&parts).all(|(end, part)| part.ends_with(end)), "{parts:#?}");
    }
}

#[test]
#[ignore = "needs ibsim, and --profile lab: a debug build refuses its descriptors"]
fn opensm_takes_the_port_from_init_to_active() {
    let parts = on_fabric(
        "look() { hcatop get state; hcatop wait --timeout 0 >/dev/null; echo $?; hcatop check --verbose | grep -c no-subnet-manager; echo ---; }
        look; opensm -o -f opensm.log >/dev/null; look; hcatop get lid; echo ---; ibstat",
    );
    assert_eq!(parts[..2], ["INIT\n1\n1\n", "ACTIVE\n0\n0\n"]);
    assert!(parts[3].contains(&format!("Base lid: {}", parts[2])));
}

#[test]
fn the_frozen_plan_still_opens() {
    let plan = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/formats/plan-1.csv");
    let verdicts = hcatop(&format!("--demo neighbors --plan {plan} mlx5_0 mlx5_1 mlx5_3 mlx5_4"))
        .exits(0)
        .stdout;
    assert_eq!(verdicts.matches("as planned").count(), 4);
    hcatop(&format!("--demo --host other neighbors --plan {plan}"))
        .exits(2)
        .says("names no port of other");
    let with_rates = plan.replace("plan-1.csv", "plan-1-rates.csv");
    hcatop(&format!("--demo neighbors --plan {with_rates} mlx5_0")).exits(0).says("as planned");
}

#[test]
fn nobody_is_sent_to_a_switch_port_that_the_plan_gives_to_another_host_too() {
    let plan = tempfile::NamedTempFile::new().unwrap();
    let check = |rows: &str| {
        std::fs::write(&plan, format!("demo-node,mlx5_0,1,leaf01,9\n{rows}")).unwrap();
        hcatop(&format!("--demo check --plan {} mlx5_0", plan.path().display())).exits(1)
    };
    check("n2,mlx5_0,1,leaf02,9\ndemo-node,ib0,1,leaf01,9").says("Move the cable to leaf01 port 9");
    check("n2,mlx5_0,1,LEAF01,9").says("line 2 gives that port to n2 too");
}

#[test]
fn a_written_plan_holds_no_formula_and_reads_back() {
    let plan = tempfile::NamedTempFile::new().unwrap();
    let written = hcatop("--demo --host =cmd() neighbors --csv mlx5_0").exits(0).stdout;
    assert_eq!(
        written,
        "host,device,port,switch,switch port,schema,rate\n'=cmd(),mlx5_0,1,leaf01,7,1,4X NDR\n"
    );
    std::fs::write(&plan, written).unwrap();
    hcatop(&format!("--demo --host =cmd() neighbors --plan {}", plan.path().display())).exits(0);
}

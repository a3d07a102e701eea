//! Tests where adapters sit and which processes use them, on a real kernel.

use serde_json::Value;

use crate::support::lab::{FakeHcas, SoftRoce, as_nobody};
use crate::support::run::{hcatop, items, shell, text};
use crate::support::terminal::Terminal;
use crate::support::{BINARY, eventually};

#[test]
#[ignore = "needs the lab"]
fn adapters_sit_where_lspci_and_lstopo_put_them() {
    let _hcas = FakeHcas::load(8);
    let lstopo = shell("lstopo-no-graphics --whole-io --of console -v");
    crate::topology::assert_placed_as(&hcatop("topo --json").json(), &shell("lspci -t"), &lstopo);
}

fn json(command: &str) -> Value {
    serde_json::from_str(&shell(command)).unwrap()
}

#[test]
#[ignore = "needs the lab"]
fn procs_agrees_with_rdma_resource_show() {
    let rxe = SoftRoce::add();
    let traffic = rxe.traffic();
    eventually(|| {
        {
            // The server of a one-way write never sends, and so stays ready to receive.
            let pairs = shell("rdma resource show qp");
            if pairs.matches("RC state RT").count() == 2 && pairs.contains("RC state RTS") {
                Ok(())
            } else {
                Err(pairs)
            }
        }
    });
    let [pairs, queues, regions] =
        ["qp", "cq", "mr"].map(|kind| json(&format!("rdma -j resource show {kind}")));
    for hcatop in [BINARY.to_owned(), as_nobody()] {
        let ours = json(&format!("{hcatop} procs --json"));
        assert_eq!(items(&ours["processes"]).count(), 3);
        for holder in items(&ours["processes"]) {
            let own = |objects| {
                items(objects)
                    .filter(|object: &&Value| object["pid"] == holder["pid"])
                    .collect::<Vec<_>>()
            };
            let describe = |pair: &Value, keys: [&str; 4]| keys.map(|key| text(&pair[key]));
            let listed = items(&holder["queue_pairs"])
                .map(|pair| describe(pair, ["number", "type", "state", "remote"]));
            assert!(
                listed.eq(own(&pairs)
                    .into_iter()
                    .map(|pair| describe(pair, ["lqpn", "type", "state", "rqpn"]))),
                "{holder} {pairs}"
            );
            assert_eq!([&holder["cqs"], &holder["mrs"]], [own(&queues).len(), own(&regions).len()]);
            assert_eq!(
                holder["mr_bytes"],
                own(&regions).iter().filter_map(|region| region["mrlen"].as_u64()).sum::<u64>()
            );
            match holder["pid"].is_null() {
                true => assert_eq!(holder["kernel"], "ib_core"),
                false => assert_eq!([&holder["user"], &holder["command"]], ["root", "ib_write_bw"]),
            }
        }
    }
    let mut monitor = Terminal::hcatop("");
    monitor.line_with(&["rxe0:1"]);
    monitor.press("5").line_with(&[&traffic[0].child.id().to_string(), "ib_write_bw"]);
    drop(traffic);
    monitor.until(|screen| screen.contains("[ib_core]") && !screen.contains("ib_write_bw"));
}

#[test]
#[ignore = "needs the lab"]
fn processes_are_named_by_their_job_or_pod() {
    let rxe = SoftRoce::add();
    let traffic = rxe.traffic();
    let pid = traffic[0].child.id();
    let uid = "2c48913c-b29f-11e7-9350-020968147796";
    let (slice, container) = (uid.replace('-', "_"), "0123456789abcdef".repeat(4));
    shell("mkdir -p /tmp/groups; mount -t cgroup2 cgroup2 /tmp/groups");
    for (group, field, name) in [
        ("slurm/uid_1000/job_4711/step_0".to_owned(), "slurm_job", "4711"),
        (
            "system.slice/slurmstepd.scope/job_4712/step_0/user/task_0".to_owned(),
            "slurm_job",
            "4712",
        ),
        (
            format!("kubepods.slice/kubepods-pod{slice}.slice/cri-containerd-{container}.scope"),
            "pod_uid",
            uid,
        ),
    ] {
        shell(&format!("cd /tmp/groups; mkdir -p {group}; echo {pid} > {group}/cgroup.procs"));
        eventually(|| {
            let all = hcatop("procs --json").json();
            let is_named = items(&all["processes"])
                .any(|process| process["pid"] == pid && process[field] == name);
            is_named.then_some(()).ok_or(all.to_string())
        });
    }
}

//! Runs the health checks that we ship, and those that the manual gives.

use std::net::TcpListener;
use std::process::Command;

use crate::support::run::{Output, Running, shell};
use crate::support::tree::{ACTIVE, Card, POLLING, Tree};
use crate::support::{BINARY, eventually};

const SLURM_SCRIPT: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/assets/examples/slurm-health-check");
const INIT: &str = "state=2: INIT";
/// This is the PATH that NHC sets.
const BARE_PATH: &str = "/sbin:/usr/sbin:/bin:/usr/bin";

/// A node whose folder `bin` has an hcatop that reads the tree, and a logger that writes `syslog`.
struct Node {
    tree: Tree,
    cards: Vec<Card>,
    root: String,
}

impl Node {
    fn new() -> Self {
        let (tree, cards) = Tree::with_cards(2);
        let root = tree.root().0.display().to_string();
        let node = Self { tree, cards, root };
        let root = &node.root;
        node.install("hcatop", &format!("exec {BINARY} --root {root} \"$@\" --for 0"));
        node.install("logger", &format!("echo \"$*\" >>{root}/syslog"));
        node.tree.root().set("syslog=");
        node
    }

    fn install(&self, name: &str, line: &str) {
        self.tree.root().set(&format!("draft=#!/bin/sh\n{line}"));
        shell(&format!("install -D {0}/draft {0}/bin/{name}", self.root));
    }

    fn set(&self, state: &str) {
        self.cards[1].port.set(state);
    }

    fn syslog(&self) -> String {
        self.tree.root().get("syslog")
    }
}

#[test]
fn the_lines_for_nhc_and_kubernetes_keep_jobs_from_a_node_that_is_sick_or_not_ready() {
    let (node, manual) = (Node::new(), include_str!("../../../docs/automation.md"));
    let after = |start| manual.split_once(start).unwrap().1.lines().next().unwrap();
    let probe: Vec<String> = serde_json::from_str(after("command: ")).unwrap();
    assert_eq!(probe[..2], ["sh", "-c"]);
    let codes = || {
        [
            (after("-r 0 "), BARE_PATH.to_owned()),
            (&probe[2], format!("{}/bin:{BARE_PATH}", node.root)),
        ]
        .map(|(line, path)| {
            let line = line
                .replace("/usr/local/bin", &format!("{}/bin", node.root))
                .replace("--root /host ", "");
            let line = line.replace("logger", &format!("{}/bin/logger", node.root));
            Output::of(Command::new("/bin/sh").args(["-c", &line]).env("PATH", path)).code
        })
    };
    assert_eq!(codes(), [0, 0]);
    for state in [POLLING, INIT] {
        node.set(state);
        assert_eq!(codes(), [1, 1]);
    }
    assert_eq!(node.syslog(), "");
    node.install("hcatop", "exit 127");
    assert_eq!(codes(), [0, 0]);
    assert!(node.syslog().contains("cannot run"));
}

/// A one-node Slurm on the loopback address, which is stopped when dropped.
struct Slurm {
    root: String,
    _daemons: Vec<Running>,
}

impl Slurm {
    fn start(node: &Node) -> Self {
        let root = node.root.clone();
        let listeners = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [controller, daemon] = listeners.map(|listener| listener.local_addr().unwrap().port());
        let settings = format!(
            "ClusterName=test\nSlurmctldHost=localhost(127.0.0.1)\nSlurmctldPort={controller}\nSlurmdPort={daemon}
            CommunicationParameters=NoCtldInAddrAny,NoInAddrAny\nSlurmUser=root\nAuthInfo=socket={root}/munge.socket
            ProctrackType=proctrack/linuxproc\nTaskPlugin=task/none\nStateSaveLocation={root}/saved\nSlurmdSpoolDir={root}/spool
            SlurmctldPidFile={root}/slurmctld.pid\nSlurmdPidFile={root}/slurmd.pid
            HealthCheckProgram={root}/bin/slurm-health-check\nHealthCheckInterval=1
            NodeName=n1 NodeHostname=localhost NodeAddr=127.0.0.1\nPartitionName=all Nodes=n1 Default=YES\n"
        );
        std::fs::write(format!("{root}/slurm.conf"), settings).unwrap();
        node.install(
            "scontrol",
            &format!("SLURM_CONF={root}/slurm.conf exec /usr/bin/scontrol \"$@\""),
        );
        shell(&format!(
            "cd {root}; install {SLURM_SCRIPT} bin; chmod 755 .; mkdir saved spool
            head -c 128 /dev/urandom >munge.key; chmod 600 munge.key"
        ));
        let start = |line: &str| {
            let mut command = Command::new("sh");
            command.args(["-c", &format!("exec {line} >/dev/null")]).current_dir(&root);
            command.env("SLURM_CONF", format!("{root}/slurm.conf"));
            Running::start(command)
        };
        let files = format!(
            "-S {root}/munge.socket --key-file {root}/munge.key --pid-file {root}/munge.pid --seed-file {root}/munge.seed"
        );
        let munge = start(&format!("/usr/sbin/munged -F -f {files}"));
        eventually(|| {
            node.tree.root().at("munge.socket").0.exists().then_some(()).ok_or("no munged".into())
        });
        let daemons =
            vec![start("/usr/sbin/slurmd -D -N n1"), start("/usr/sbin/slurmctld -D -i"), munge];
        Self { root, _daemons: daemons }
    }

    fn control(&self, arguments: &str) -> String {
        Output::of(
            Command::new("sh").args(["-c", &format!("{}/bin/scontrol {arguments}", self.root)]),
        )
        .stdout
    }

    #[track_caller]
    fn shows(&self, text: &str) {
        eventually(|| {
            Some(self.control("show node n1"))
                .filter(|facts| facts.contains(text))
                .ok_or(self.control("show node n1"))
        });
    }

    /// Runs the script as slurmd does, with nothing in its environment but the node's name.
    fn check(&self) {
        let mut script = Command::new(format!("{}/bin/slurm-health-check", self.root));
        let output = script.env_clear().env("SLURMD_NODENAME", "n1").output();
        Output::from(output.unwrap()).exits(0);
    }
}

#[test]
#[ignore = "needs root, and Debian's slurmctld, slurmd and munge"]
fn slurm_drains_and_resumes_a_node_and_keeps_a_drain_that_someone_else_set() {
    let node = Node::new();
    node.set(POLLING);
    let slurm = Slurm::start(&node);
    slurm.shows("Reason=hcatop: warning mlx5_1:1 Waiting for a cable");
    slurm.shows("State=IDLE+DRAIN ");
    node.set(ACTIVE);
    node.set(INIT);
    slurm.shows("Reason=hcatop: not ready: mlx5_1:1 Waiting for a subnet manager");
    node.set(ACTIVE);
    slurm.shows("State=IDLE ");

    slurm.control("update NodeName=n1 State=DRAIN Reason='new disks'");
    for state in [POLLING, ACTIVE] {
        node.set(state);
        slurm.check();
        slurm.shows("Reason=new disks");
    }
    slurm.control("update NodeName=n1 State=RESUME");
    slurm.shows("State=IDLE ");

    // From here on slurmd's own runs cannot run the check, and only ours can.
    node.install("hcatop", &format!("if [ ! -e /proc/self/fd/9 ]; then exit 127; fi\nexec {BINARY} --root {} \"$@\" --for 0", node.root));
    eventually(|| {
        Some(node.syslog())
            .filter(|log| log.contains("cannot run (exit code 127)"))
            .ok_or(node.syslog())
    });
    node.set(POLLING);
    let report = shell(&format!(
        "env -i SLURMD_NODENAME=n1 {}/bin/slurm-health-check --report-only 9</dev/null",
        node.root
    ));
    assert!(report.starts_with("would set State=DRAIN Reason=hcatop: warning"), "{report}");
    slurm.check();
    slurm.shows("State=IDLE ");
}

//! Tests `--root` on archives that tar, gzip and xz have made.

use std::process::Command;

use crate::support::BINARY;
use crate::support::run::{Output, hcatop, shell};
use crate::support::tree::{POLLING, Tree};

/// A node, and a folder that has a copy of it as `node/`.
struct Packer {
    node: Tree,
    folder: Tree,
}

impl Packer {
    fn new() -> Self {
        let ((node, cards), folder) = (Tree::with_cards(2), Tree::empty());
        cards[1].port.set(POLLING);
        let [from, to] = [&node, &folder].map(|tree| tree.root().0.display().to_string());
        shell(&format!("cd {to}; rm -r sys etc; cp -a {from} node"));
        Self { node, folder }
    }

    /// Saves what `script` prints as an archive, and runs `show` on that archive.
    #[track_caller]
    fn show(&self, script: &str) -> Output {
        let (mut bash, folder) = (Command::new("bash"), self.folder.root().0);
        bash.args(["-ec", &format!("({script}) > archive")]).current_dir(&folder);
        Output::of(&mut bash).exits(0);
        hcatop(&format!("--root {}/archive show", folder.display()))
    }

    #[track_caller]
    fn reads_as_the_node(&self, script: &str) {
        assert_eq!(self.show(script).exits(0).stdout, self.node.run("show").stdout, "{script}");
    }
}

#[test]
fn each_format_reads_as_the_directory_does() {
    let packer = Packer::new();
    for script in [
        "tar c node",
        "tar c --format=pax -C node .",
        "tar cz node",
        "tar cJ node",
        "tar c node | xz --check=sha256 --block-size=20000 --threads=2",
        "tar c node | xz --check=crc32 --x86 --lzma2",
        "tar c node | split -b 10000 --filter=gzip",
        "tar c node | split -b 10000 --filter=xz",
        "tar cz node/sys/class; tar cz node/sys/devices node/sys/bus; tar cz node/etc",
        "mkdir notes; tar cJ notes; tar cJ node",
    ] {
        packer.reads_as_the_node(script);
    }
}

#[test]
fn an_archive_may_come_through_a_pipe() {
    let packer = Packer::new();
    let folder = packer.folder.root().0;
    let piped = format!("tar cz -C {} node | {BINARY} --root /dev/stdin list", folder.display());
    assert_eq!(shell(&piped).trim(), packer.node.run("list").stdout.trim());
}

#[test]
fn sys_is_found_at_any_depth() {
    let packer = Packer::new();
    for place in ["var/tmp/case-12/node07", "usr/local/etc/sys/node07", "sys", &"a/".repeat(30)] {
        packer.reads_as_the_node(&format!(
            "rm -rf top; mkdir -p top/{place}; cp -a node/. top/{place}; tar cJ top"
        ));
    }
}

#[test]
fn only_the_nodes_own_files_of_a_sosreport_count() {
    let packer = Packer::new();
    packer.folder.root().at("node").set(
        "proc/sys/bus/isa/membase=0|usr/share/tests/sys/class/net/lo/mtu=1|var/log/messages=x\
        |var/lib/machines/guest/etc/hostname=guest|var/lib/machines/guest/sys/README=x",
    );
    let script = "tar cJ --sort=name --transform 's/^node/sosreport-2026-12-25/S' node";
    packer.reads_as_the_node(script);
    let archive = packer.folder.root().at("archive").0;
    let json = hcatop(&format!("--root {} list --json", archive.display())).json();
    assert_eq!(json["host"], "node07");
}

#[test]
fn a_hard_link_is_its_file() {
    Packer::new().reads_as_the_node(
        "cd node/sys/class/infiniband; ln -f mlx5_0/fw_ver mlx5_1/fw_ver; cd ../../../..
        mkdir -p a/b; mv node a/b; tar c a",
    );
}

#[test]
fn no_link_leads_out_of_the_node() {
    let packer = Packer::new();
    let secret = packer.folder.root().set("etc/secret=outside").at("etc/secret").0;
    let file = "node/sys/class/infiniband/mlx5_0/fw_ver";
    for link in [
        format!("ln -sf {} {file}", secret.display()),
        format!("ln -sfr etc/secret {file}"),
        format!("ln -f etc/secret {file}"),
    ] {
        let shown = packer.show(&format!("{link}; tar c etc node")).exits(0).says("mlx5_0");
        assert!(!shown.stdout.contains("outside"), "{link}");
    }
}

#[test]
fn several_nodes_are_named() {
    let script = "for n in 1 2 3; do mkdir -p rack/$n; cp -a node rack/$n
        echo host$n > rack/$n/node/etc/hostname; done; tar cJ rack";
    Packer::new()
        .show(script)
        .exits(2)
        .says("3 nodes: host1 (in rack/1/node/), host2 (in rack/2/node/), host3 (in rack/3/node/)");
}

#[test]
fn an_archive_that_is_not_whole_is_refused() {
    let packer = Packer::new();
    for script in [
        "true",
        "head -c 10240 /dev/zero",
        "tar c node | head -c 10000",
        "tar c --no-recursion node node/sys node/sys/class | head -c 1536",
        "tar cJ node | head -c 600",
    ] {
        packer.show(script).exits(2).says("nor a whole .tar");
    }
    // The CRC64 of the only block ends where the index starts, 12 bytes before the footer's 12.
    let script = "tar cJf a node; head -c -32 a; printf 12345678; tail -c 24 a";
    packer.show(script).exits(2).says("damaged");
}

#[test]
fn an_archive_beyond_the_limits_is_refused() {
    let packer = Packer::new();
    packer.show("truncate -s 1T big; tar cJS node big").exits(2).says("more than 256 MiB");
    // The tar header gives the size, so hcatop refuses the archive without reading the rest.
    packer.show("tar c big | head -c 9000 | xz").exits(2).says("more than 256 MiB");
    let many = "touch a; yes a | head -n 200001 | tar c -T - | gzip -1";
    packer.show(many).exits(2).says("more than 200000 files");
}

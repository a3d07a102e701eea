//! Tests what `capture` and `record` must not lose or give away, and archives of several nodes.

use std::fs;
use std::process::Command;

use crate::support::BINARY;
use crate::support::eventually;
use crate::support::run::{Output, Running, command, hcatop, shell};
use crate::support::tree::{Place, Tree};

/// Runs `script` in the root of `folder`. In the script, `hcatop` reads the simulated node.
fn inside(folder: &Tree, script: &str) -> Output {
    let script = format!("hcatop() {{ {BINARY} --demo \"$@\"; }}; {script}");
    Output::of(Command::new("bash").args(["-c", &script]).current_dir(folder.root().0))
}

#[test]
fn a_forced_write_that_fails_leaves_the_old_file_and_nothing_else() {
    let folder = Tree::empty();
    folder.root().set("out/old=precious").link("out/link", "old");
    for command in [
        "ulimit -f 1; hcatop capture --force out/old",
        "ulimit -f 1; hcatop capture --force out/link",
        "ulimit -f 1; hcatop capture out/new",
        "ulimit -f 0; hcatop record --force --for 1s out/old",
        "hcatop record --force out/old no-such-port",
    ] {
        inside(&folder, command).exits(2);
        assert_eq!(
            inside(&folder, "ls -A out; cat out/old").stdout,
            "link\nold\nprecious\n",
            "{command}"
        );
    }
}

#[test]
fn force_writes_through_links_and_pipes_and_keeps_the_mode() {
    let folder = Tree::empty();
    folder.root().set("old=precious").link("link", "old");
    let script = "chmod 640 old; mkfifo pipe; cat pipe > piped &
        hcatop capture --force pipe && hcatop capture --force link; wait; stat -c %F pipe link; stat -c %a old";
    assert_eq!(inside(&folder, script).stdout, "fifo\nsymbolic link\n640\n");
    for file in ["old", "piped"] {
        hcatop(&format!("--root {} list", folder.root().at(file).0.display())).says("mlx5_7");
    }
    inside(&folder, "hcatop record --force --for 1s link && hcatop replay old")
        .says("state ACTIVE");
    inside(&folder, "hcatop capture --force /dev/full").exits(2).says("No space left");
}

#[test]
fn redaction_finds_the_host_s_name_wherever_it_was_put() {
    let (tree, cards) = Tree::with_cards(4);
    tree.root().set("proc/sys/kernel/hostname=Node07.hpc.example");
    cards[0].device.set("node_desc=MT4129 ConnectX7   Mellanox Technologies");
    cards[1].device.set("node_desc=NODE07 ConnectX7 Mellanox Technologies (was oldname3)");
    cards[2].device.set("node_desc=rack4 HCA-node07|board_id=node07.other.example");
    cards[3].pci.remove("net").set("net/ibNode07/operstate=up");
    cards[3].port.set("link_layer=Ethernet|gid_attrs/ndevs/0=ibNode07");
    tree.sys().set("bus/pci/slots/node07-s1/address=0000:11:00");
    fs::write(cards[0].pci.at("vpd").0, b"\x82\x06\x00node07\x90\x09\x00PN\x06NODE07\x78").unwrap();
    let file = tree.root().at("node.tar.gz").0.display().to_string();
    tree.run(&format!("capture --redact --host alias {file}")).exits(0);
    let everything = shell(&format!("zcat {file} | tr -cd '[:print:]'")).to_lowercase();
    for secret in ["node07", "example", "oldname3", "rack4", "alias"] {
        assert!(!everything.contains(secret), "{secret}");
    }
    let devices = &hcatop(&format!("--root {file} show --json")).json()["devices"];
    assert_eq!(devices[0]["node_desc"], "MT4129 ConnectX7 Mellanox Technologies");
    for name in [&devices[0]["pci"]["slot"], &devices[3]["ports"][0]["netdevs"][0]] {
        assert!(name.as_str().unwrap().starts_with("name"), "{name}");
    }
    assert_eq!(devices[3]["ports"][0]["netdev_state"], "up");
}

#[test]
fn a_host_named_like_a_word_of_the_kernel_s_is_redacted_without_damage() {
    let (tree, _) = Tree::with_cards(2);
    let file = tree.root().at("node.tar.gz").0.display().to_string();
    for host in ["active", "ports", "net", "1", "x", "infiniband"] {
        tree.run(&format!("capture --redact --force --host {host} {file}")).exits(0);
        assert_eq!(
            hcatop(&format!("--root {file} list")).stdout,
            tree.run("list").stdout,
            "{host}"
        );
    }
}

#[test]
fn an_archive_of_two_nodes_is_refused_and_names_both() {
    let folder = Tree::empty();
    let prepare = "rm -r sys etc; for host in alpha beta; do hcatop --host $host capture $host.tgz
        tar xzf $host.tgz; mv hcatop-capture $host; done";
    inside(&folder, prepare).exits(0);
    let open =
        |script: &str| inside(&folder, &format!("({script}) > a.tgz; {BINARY} --root a.tgz list"));
    for script in [
        "tar cz alpha beta",
        "tar cz alpha -C beta .",
        "cat alpha.tgz beta.tgz",
        "zcat alpha.tgz > a.tar; zcat beta.tgz > b.tar; tar Af a.tar b.tar; gzip < a.tar",
    ] {
        open(script).exits(2).says("two nodes").says("alpha (").says("beta (");
    }
    for script in [
        "mkdir -p notes/etc notes/sys; echo x > notes/sys/todo; tar cz alpha notes",
        "cat alpha.tgz; head -c 2000 /dev/zero",
        "cat alpha.tgz; tar cz notes",
        "tar cf a.tar alpha; tar rf a.tar alpha/hcatop-capture.json; gzip < a.tar",
        "zcat alpha.tgz | split -b 100000 --filter=gzip",
    ] {
        open(script).exits(0).says("mlx5_7");
    }
}

#[test]
fn two_nodes_appended_at_one_path_are_refused_and_a_newer_file_is_not() {
    let [(alpha, _), (beta, cards)] = [2, 2].map(Tree::with_cards);
    let (other, folder) = (Tree::empty(), Tree::empty());
    other.card(5);
    alpha.root().set("etc/hostname=alpha");
    beta.root().set("etc/hostname=beta");
    other.root().set("etc/hostname=beta");
    let [a, b, c] = [&alpha, &beta, &other].map(|tree| tree.root().0.display().to_string());
    let open = |first: &str, second: &str| {
        let pack = format!("tar cf a.tar {first} && tar rf a.tar {second} && gzip -f a.tar");
        inside(&folder, &format!("{pack} && {BINARY} --root a.tar.gz show"))
    };
    for (second, files) in [(&b, "."), (&b, "etc sys"), (&b, "sys etc"), (&c, "sys etc")] {
        let [first, second] = [&a, second].map(|root| format!("-C {root} {files}"));
        open(&first, &second).exits(2).says("two nodes, alpha (").says("beta (appended");
    }
    // An archive made from a list of files has no folders. These two nodes then share only the path
    // of the host name.
    let files = |root| format!("-C {root} $(cd {root}; find sys etc ! -type d)");
    open(&files(&a), &files(&c)).exits(2).says("two nodes, alpha (");

    cards[0].device.set("node_guid=b859:9f03:0001:0000");
    let whole = format!("-C {a} sys etc");
    open(&format!("-C {a} sys"), &format!("-C {b} sys"))
        .exits(2)
        .says("GUID b859:9f03:00d4:0000")
        .says("GUID b859:9f03:0001:0000");
    cards[0].port.set("lid=0x77");
    let newer = |place: &Place, file: &str| {
        format!("-C {b} {}", place.at(file).0.strip_prefix(&b).unwrap().display())
    };
    open(&whole, &newer(&cards[0].port, "lid")).exits(0).says("119");
    open(&whole, &newer(&cards[0].device, "node_guid")).exits(0).says("b859:9f03:0001:0000");
    open(&whole, &newer(&beta.root(), "etc/hostname")).exits(0);
    open(&whole, &whole).exits(0);
}

#[test]
fn a_capture_keeps_the_replies_of_switches_modules_and_the_kernel() {
    let folder = Tree::empty();
    for machine in ["ndr", "roce", "xdr"] {
        let (demo, file) =
            (format!("--demo-node {machine} --demo-rank 0"), folder.root().at(machine).0);
        hcatop(&format!("{demo} capture --neighbors {}", file.display())).exits(0);
        for (command, part) in [
            ("neighbors", "leaf01"),
            ("procs", "slurm 4711"),
            ("get cable.vendor mlx5_0", "Demo Optics"),
        ] {
            let captured =
                hcatop(&format!("--root {} {command}", file.display())).exits(0).says(part);
            assert_eq!(captured.stdout, hcatop(&format!("{demo} {command}")).stdout, "{machine}");
        }
    }
    // Without `--neighbors`, a capture sends no packet.
    inside(&folder, "hcatop capture quiet.tgz").exits(0);
    inside(&folder, &format!("{BINARY} --root quiet.tgz neighbors"))
        .exits(2)
        .says("was not captured");
}

#[test]
fn an_unpacked_capture_has_no_link_that_leads_out_of_it() {
    let script = "hcatop capture a.tgz; tar xf a.tgz; cd hcatop-capture
        cat sys/class/infiniband/mlx5_0/hw_rev; find . -lname '/*'; find . -xtype l";
    assert_eq!(inside(&Tree::empty(), script).stdout, "0x0\n");
}

#[test]
fn redaction_leaves_out_whatever_it_does_not_know() {
    let (tree, cards) = Tree::with_cards(2);
    cards[0].pci.set("uevent=DRIVER=mlx5_core\nOF_FULLNAME=/acme1");
    cards[0].pci.remove("net").set("net/acme2/operstate=up");
    tree.sys().set("class/dmi/id/product_name=acme3|bus/pci/slots/Acme4/address=0000:11:00");
    tree.sys().set(
        "class/kfd/kfd/topology/nodes/1/properties=domain 0\nunique_id 55501234\nlocation_id 256",
    );
    let renamed = cards[1].pci.at("infiniband/acme5");
    fs::rename(&cards[1].device.0, &renamed.0).unwrap();
    tree.sys().remove("class/infiniband/mlx5_1");
    tree.list("class/infiniband", renamed.set("node_desc=node07 acme5"));
    let everything = |source: &str, flags| {
        let file = tree.root().at("node.tar.gz").0.display().to_string();
        hcatop(&format!("{source} capture --force {flags} {file}")).exits(0);
        hcatop(&format!("--root {file} check --scope node")).exits(0);
        shell(&format!("zcat {file} | tr -cd '[:print:]'")).to_lowercase()
    };
    let of_tree = ["acme1", "acme2", "acme3", "acme4", "acme5", "55501234"];
    for (source, secrets) in
        [(&*tree.args(""), &of_tree[..]), ("--demo", &["train", "job_4711", "democ000"])]
    {
        let [whole, redacted] = ["", "--redact"].map(|flags| everything(source, flags));
        for secret in secrets {
            assert!(whole.contains(secret) && !redacted.contains(secret), "{secret}");
        }
    }
}

#[test]
fn the_log_tells_when_a_counter_works_again() {
    let (tree, cards) = Tree::with_cards(1);
    let (log, counters) = (tree.root().at("log").0, cards[0].port.at("counters"));
    let mut record = command(&tree.args("record -"));
    record.env("HCATOP_LOG", &log);
    let _recorder = Running::start(record);
    let until_logged = |part| {
        eventually(|| {
            let text = fs::read_to_string(&log).unwrap_or_default();
            text.contains(part).then_some(()).ok_or(text)
        })
    };
    until_logged("port_rcv_data: ");
    counters.remove("port_rcv_data").set("port_rcv_data/x=");
    until_logged("reading port_rcv_data failed");
    counters.remove("port_rcv_data").set("port_rcv_data=7");
    until_logged("port_rcv_data can be read again");
}

#[test]
fn the_log_tells_what_was_read_skipped_and_retried() {
    let (tree, cards) = Tree::with_cards(2);
    cards[0].port.remove("counters/symbol_error").set("counters/symbol_error/x=");
    let log = tree.root().at("log").0;
    Output::of(command(&tree.args("check --exclude mlx5_1")).env("HCATOP_LOG", &log)).exits(0);
    let text = fs::read_to_string(&log).unwrap();
    for part in [
        "ports/1/state: 10 bytes",
        "mlx5_0: read PCIe",
        "mlx5_0: skipped temperature: not reported",
        "mlx5_1: skipped: excluded",
        "mlx5_0:1: reading symbol_error failed (Is a directory); no retry for 60s",
    ] {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
    Output::of(command("--demo list").env("HCATOP_LOG", "/no/such/log"))
        .exits(0)
        .says("cannot use HCATOP_LOG");
}

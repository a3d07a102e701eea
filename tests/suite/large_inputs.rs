//! Tests that huge, endless and compressed input is read or refused within 1 GiB of memory.

use std::process::Command;

use crate::support::BINARY;
use crate::support::run::Output;
use crate::support::tree::Tree;

const HEADER: &str = r#"{"format":"hcatop-recording","schema":1,"host":"a","interval_ms":1000,"partial":false,"simulated":false}"#;
/// The commands that read a file. Each takes the file's name as its next argument.
const READERS: [&str; 8] = [
    "--demo check --kernel-log",
    "--demo check --expect",
    "--demo check --plan",
    "--demo history --recordings",
    "fabric --from",
    "replay",
    "compare",
    "list --root",
];

/// Runs `script` with 1 GiB of memory, in a folder that holds `content` as the file `input`.
fn limited(content: impl AsRef<[u8]>, script: &str) -> Output {
    let folder = Tree::empty();
    std::fs::write(folder.root().at("input").0, content).unwrap();
    let script = format!("hcatop() {{ {BINARY} \"$@\"; }}; ulimit -v 1048576; {script}");
    Output::of(Command::new("bash").args(["-c", &script]).current_dir(folder.root().0))
}

/// Returns a JSON array of small objects. Once parsed, they take a hundred times their size in
/// memory.
fn objects(mebibytes: usize) -> String {
    format!("[{}\"é\"]", r#"{"a":0},"#.repeat(mebibytes << 17))
}

#[test]
fn json_of_millions_of_objects_is_refused() {
    let array = objects(15);
    limited(&array, "hcatop replay input").exits(2).says("not a recording");
    limited(&array, "hcatop --demo check --state input").exits(2).says("not a state file");
    limited(format!("{HEADER}\n[0,\"Later\",{array}]\n"), "hcatop replay input --findings")
        .exits(2)
        .says("damaged");
    let manifest = "mkdir -p sys/class; mv input hcatop-capture.json; hcatop --root . list";
    limited(&array, manifest).exits(2).says("more than 250000 objects");
    let snapshot = format!(
        "{{\n \"schema\": 1, \"devices\": [\n{}\"é\"]\n}}\n",
        format!(" {},\n", objects(1)).repeat(14) + " "
    );
    limited(snapshot, "hcatop compare input").exits(2).says("more than 250000 objects");
}

#[test]
fn a_recording_of_more_devices_than_any_node_has_counts_as_damaged() {
    let found =
        (0..10_000).map(|id| format!("[0,{{\"Adapter\":[{id},{{\"Found\":\"mlx5_{id}\"}}]}}]\n"));
    let recording = format!("{HEADER}\n{}", found.collect::<String>());
    limited(recording, "hcatop replay input --csv").says("damaged");
}

#[test]
fn endless_input_is_refused() {
    for reader in READERS {
        limited("", &format!("hcatop {reader} /dev/zero")).exits(2);
        limited("", &format!("hcatop {reader} <(cat /dev/zero)")).exits(2);
    }
    limited("", "yes '' | hcatop compare -").exits(2).says("nothing but empty lines");
    limited("", "seq -f 'n%.0f: a' inf | hcatop compare -").exits(2).says("more than 200000 nodes");
}

#[test]
#[ignore = "takes minutes in a debug build"]
fn endless_lines_are_refused() {
    for reader in READERS {
        limited("", &format!("hcatop {reader} <(yes)")).exits(2);
    }
}

#[test]
fn a_compression_that_is_not_read_is_refused_by_its_name() {
    // Each row has the first bytes of a file that the named program wrote.
    for (start, name) in [
        (&b"\x28\xb5\x2f\xfd\x04\x58"[..], "zstd"),
        (b"BZh91AY&SY", "bzip2"),
        (b"PK\x03\x04\x14\0", "zip"),
    ] {
        for reader in READERS {
            limited(start, &format!("hcatop {reader} input"))
                .exits(2)
                .says(&format!("compressed with {name}"));
        }
    }
    limited(b"\xfd7zXZ\0\0\x04", "hcatop --demo check --kernel-log input").exits(2).says("with xz");
}

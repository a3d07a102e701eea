//! Tests that no command loses a file of the user's.

use std::process::Command;

use crate::support::BINARY;
use crate::support::run::Output;
use crate::support::tree::Tree;

/// The commands that write a file. Each writes to the path that follows it, and may replace a file
/// there.
const WRITERS: [&str; 6] = [
    "hcatop metrics --for 0 --output",
    "hcatop report --for 0 --force",
    "hcatop capture --force",
    "hcatop record --for 100ms --force",
    "stat_to --output",
    "stat_to --force --trace",
];

/// Runs `script` in an empty folder, with a command `hcatop` that reads `tree`.
fn run_in(tree: &Tree, script: &str) -> Output {
    let (folder, root) = (tempfile::tempdir().unwrap(), tree.args(""));
    let script = format!(
        "hcatop() {{ {BINARY} {root} \"$@\"; }}; stat_to() {{ hcatop stat \"$@\" -- true; }}\n{script}"
    );
    Output::of(Command::new("bash").args(["-c", &script]).current_dir(folder.path()))
}

fn run(script: &str) -> Output {
    run_in(&Tree::with_cards(1).0, script)
}

#[test]
fn a_link_is_followed_an_old_file_keeps_its_mode_and_a_new_one_honours_the_umask() {
    for write in WRITERS {
        let script = format!(
            "umask 027; echo before > old; chmod 604 old; ln -s old link; ln -s new dangling
            {write} ./link && {write} ./dangling && ! grep -q before old && ls -A &&
            stat -c '%a %F' old new link dangling"
        );
        assert_eq!(
            run(&script).exits(0).stdout,
            "dangling\nlink\nnew\nold\n604 regular file\n640 regular file\n777 symbolic link\n777 symbolic link\n",
            "{write}"
        );
    }
}

#[test]
fn an_open_descriptor_is_added_to_and_a_pipe_stays_one() {
    for write in WRITERS {
        // The link stands in for /dev/stdout, which a faulty build would replace.
        let script = format!(
            "ln -s /proc/self/fd/1 stdout; mkfifo pipe; cat pipe > piped &
            {write} ./pipe; wait
            {{ echo first; {write} ./stdout; echo last; }} > a
            {{ echo first >&7; {write} /dev/fd/7; echo last >&7; }} 7> b
            {{ echo first; {write} ./c; echo last; }} > c
            for log in a b c; do head -c 6 $log; tail -c 5 $log; (($(wc -c < $log) > 200)) || exit 1; done
            test -p pipe -a -L stdout -a -s piped"
        );
        assert_eq!(run(&script).exits(0).stdout, "first\nlast\n".repeat(3), "{write}");
    }
}

#[test]
fn a_descriptor_that_the_caller_did_not_open_is_refused() {
    run("hcatop metrics --for 0 --output /dev/fd/4 4>&-").exits(2).says("not open for writing");
    let output = run("echo data > a; hcatop metrics --for 0 --output /dev/stdin < a; cat a");
    assert_eq!(output.says("not open for writing").stdout, "data\n");
}

#[test]
fn a_write_that_fails_leaves_the_old_file_and_no_draft() {
    for write in WRITERS {
        let script = format!("echo before > old; (ulimit -f 0; {write} ./old); ls -A; cat old");
        assert_eq!(run(&script).says("too large").stdout, "old\nbefore\n", "{write}");
    }
    let never_ran = run("echo before > old; hcatop stat -o old -- ./no-such-job; ls -A; cat old");
    assert_eq!(never_ran.stdout, "old\nbefore\n");
}

#[test]
fn an_input_is_never_an_output_under_any_name() {
    let log = "echo '[1.0] Linux version 6.1' > in";
    let recording = "hcatop record --for 100ms in";
    for (make, command) in [
        (
            "hcatop check --for 0 --learn > in",
            "hcatop metrics --for 0 --expect in --output ./other",
        ),
        (
            "hcatop check --for 0 --learn > in",
            "HCATOP_EXPECT=in hcatop metrics --for 0 --output other",
        ),
        ("echo 'units = \"bits\"' > in", "HCATOP_CONFIG=in hcatop capture --force other"),
        ("hcatop check --for 0 --state in", "hcatop metrics --for 0 --state in --output in"),
        ("hcatop capture in", &format!("{BINARY} --root in capture --force other")),
        (log, "hcatop report --for 0 --kernel-log in --force ./other"),
        (log, "hcatop report --for 0 --kernel-log - --force ./other < in"),
        (log, "hcatop stat --output other -- cat in"),
        (log, "hcatop stat --output other -- cat < in"),
        (log, "hcatop stat --output other -- dd if=in"),
        (log, "hcatop stat --output other -- sh -c 'cat in'"),
        ("cp /bin/true in", "PATH=$PWD hcatop stat --output other -- ./in"),
        (recording, "hcatop replay in --force --trace other"),
        (recording, "hcatop report --for 0 --recordings in --force ./other"),
        ("hcatop record --for 100ms a.rec; ln a.rec in", "hcatop replay . --force --trace other"),
    ] {
        let script = format!(
            "({make}) >/dev/null; ln in other; cp in copy; {command}; echo $?; cmp in copy"
        );
        assert_eq!(run(&script).exits(0).stdout, "2\n", "{command}");
    }
    run(&format!(
        "{log}; cp in copy; HCATOP_LOG=./in hcatop check --for 0 --kernel-log in; cmp in copy"
    ))
    .exits(0);
    let of_the_job = run("hcatop stat --output result -- sh -c 'echo 42 > result'; cat result");
    assert_eq!(of_the_job.says("was written while the command ran").stdout, "42\n");
    run("hcatop stat --output a --trace ./a -- true").exits(2).says("the same file");
}

#[test]
fn a_trace_replaces_only_a_trace() {
    let start = "hcatop record --for 100ms a.rec; cp a.rec b.rec";
    let slip = run(&format!("{start}; hcatop replay --trace *.rec; cmp a.rec b.rec"));
    slip.exits(0).says("a.rec exists and is not a trace");
    run("printf '{\"traceEvents\":[\\n]}' > torch.json; stat_to --trace torch.json").exits(2);
    let again = "touch t; stat_to --trace t && stat_to --trace t && hcatop replay a.rec --trace t";
    let forced = "hcatop replay a.rec --trace b.rec --force && cmp t b.rec";
    run(&format!("{start}; {again} && {forced}")).exits(0);
}

#[test]
fn a_file_that_was_never_a_state_file_is_refused_and_left_alone() {
    for make in [
        "hcatop check --for 0 --learn",
        "hcatop show --json",
        "echo '{}'",
        "echo",
        "head -c 17M /dev/zero",
    ] {
        for command in ["check", "metrics"] {
            let script = format!(
                "{make} > a; cp a b; hcatop {command} --for 0 --state a; echo $?; cmp a b; ls"
            );
            assert_eq!(run(&script).says("cannot use --state a").stdout, "2\na\nb\n", "{make}");
        }
    }
    let script = "hcatop check --for 0 --state a; truncate -s 100 a; echo mine > a.damaged
        hcatop check --for 0 --state a && cat a.damaged && wc -c < a.damaged2";
    run(script).exits(0).says("mine\n100\n");
}

#[test]
fn the_recorder_removes_only_what_it_has_named_and_keeps_others_out_of_its_folder() {
    let kept = "hcatop-00000007-KEEP-20261230T031200Z.rec hcatop-00000007-20261230T031200Z.keepZ.rec \
        hcatop-+0000007-20261230T031200Z.rec hcatop-000000007-20261230T031200Z.rec hcatop-00000007-Z.rec";
    let script = format!(
        "umask 022; record() {{ hcatop record --keep 1M --for 100ms new/flight; }}; record; cd new/flight
        truncate -s 2M {kept} hcatop-00000002-20261230T031200Z.rec; touch hcatop-00000003-emptyZ.rec
        cd ../..; record; stat -c %a new/flight; cd new/flight
        ls {kept} hcatop-00000003-emptyZ.rec > /dev/null && ! ls hcatop-00000002-*"
    );
    assert_eq!(run(&script).exits(0).stdout, "750\n");
}

#[test]
fn a_file_that_the_settings_name_is_not_replaced_by_a_command_that_does_not_read_it() {
    let learn = "hcatop check --for 0 --learn --output";
    for (write, files) in [
        ("stat_to --expect '' --output", &["plan.csv", "record", "good.toml"][..]),
        ("hcatop metrics --for 0 --expect '' --output", &["plan.csv", "record", "good.toml"]),
        ("hcatop metrics --for 0 --state none --output", &["record"]),
        ("hcatop capture --force", &["plan.csv", "record", "good.toml"]),
        ("hcatop report --for 0 --force", &["record"]),
        ("stat_to --force --trace", &["record"]),
        (learn, &["plan.csv", "record"]),
    ] {
        for file in files {
            let script = format!(
                "echo n1,mlx5_0,1,leaf01,1 > plan.csv; hcatop check --for 0 --learn --state record > good.toml
                export HCATOP_PLAN=plan.csv HCATOP_STATE=record HCATOP_EXPECT=good.toml
                cp {file} before; ln -s {file} link; {write} ./link; code=$?; cmp {file} before && exit $code"
            );
            run(&script).exits(2).says("name another file");
        }
    }
    run(&format!(
        "touch good.toml; HCATOP_EXPECT=good.toml {learn} good.toml && test -s good.toml"
    ))
    .exits(0);
}

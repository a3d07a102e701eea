//! Tests the node's default record and expectation file, and both services under a real systemd.

use crate::support::BINARY;
use crate::support::lab::{CONTROLS, FakeHcas};
use crate::support::run::Output;

/// Makes the lab look like a freshly installed host. The lab shows the files of the machine that it
/// runs on, which may have the marks of a container. Nobody can read the file that hides those.
const AS_A_HOST: &str = "
    unset HCATOP_STATE HCATOP_EXPECT HCATOP_CONFIG KUBERNETES_SERVICE_HOST
    [ ! -e /.dockerenv ] || mount --bind /sys/bus/pci/rescan /.dockerenv
    cp $BINARY /tmp/installed
    for folder in /var /usr/local /run; do mount -t tmpfs -o mode=755 none $folder; done
    mkdir -p /var/lib /var/tmp /run/etc/upper /run/etc/work
    mount -t overlay -o lowerdir=/etc,upperdir=/run/etc/upper,workdir=/run/etc/work none /etc
    mkdir -p /etc/hcatop
    echo 'ignore = [\"pcie-too-narrow\"]' >/etc/hcatop/config.toml
    install -D /tmp/installed /usr/local/bin/hcatop
    export PATH=/usr/local/bin:$PATH
";

/// Runs `script` with mounts, a host name and processes of its own.
fn on_a_host(script: &str) -> Output {
    let mut command = std::process::Command::new("unshare");
    command.args(["--mount", "--uts", "--pid", "--fork", "--mount-proc", "bash", "-ec"]);
    command.arg(format!("{AS_A_HOST}\n{script}")).env("BINARY", BINARY).env("CONTROLS", CONTROLS);
    Output::of(&mut command)
}

#[test]
#[ignore = "needs the lab"]
fn root_and_a_user_share_the_record_and_the_expectation_file_with_no_flag() {
    let _adapters = FakeHcas::load(2);
    let output = on_a_host(
        r#"
        umask 077
        user() { HOME=/var/tmp/home setpriv --reuid=65534 --regid=65534 --clear-groups hcatop "$@"; }
        code() { "$@" >&2 && echo -n "0 " || echo -n "$? "; }
        install -d -o 65534 /var/tmp/home
        code hcatop check
        echo 900 >$CONTROLS/fake_0/1/symbol_error
        code user check; code hcatop check; code user check --acknowledge; code hcatop check --state none
        code hcatop check --acknowledge; code user check
        printf '[[adapters]]\ncount = 3\n' >/etc/hcatop/expect.toml
        code hcatop check; code hcatop check --expect ''
        stat -c %a /var/lib/hcatop-record{,/rdma-vm.json} /var/tmp/home/.local/state/hcatop | xargs
        "#,
    );
    assert_eq!(output.stdout.trim(), "0 1 1 1 1 0 0 1 0 755 644 700", "{}", output.stderr);
    output.says("only root can clear");
}

#[test]
#[ignore = "needs the lab"]
fn systemd_starts_and_stops_the_exporter_and_the_recorder() {
    let _adapters = FakeHcas::load(2);
    let units = concat!(env!("CARGO_MANIFEST_DIR"), "/packaging");
    on_a_host(&format!(
        r#"
        mkdir /run/units /run/nothing
        cp {units}/hcatop-exporter.service {units}/hcatop-recorder.service /run/units
        for name in sysinit basic shutdown; do printf '[Unit]\nDefaultDependencies=no\n' >/run/units/$name.target; done
        cat >/run/steps <<'END'
            set -ex
            rm -f /run/systemd/container
            both='hcatop-exporter hcatop-recorder'
            systemctl start $both
            scrape() {{ exec 3<>/dev/tcp/127.0.0.1/9753 && printf 'GET /metrics HTTP/1.0\r\n\r\n' >&3 && cat <&3; }}
            until (scrape) | grep '^hcatop_adapters 2'; do sleep 1; done
            until hcatop replay /var/lib/hcatop | grep fake_1; do sleep 1; done
            systemctl stop $both
            echo ended: $(systemctl show --value -p Result -p ExecMainStatus -p NRestarts $both)
            echo left: $(pgrep -c hcatop) $(ls /var/lib/hcatop-exporter/hcatop | sed "s/$(uname -n)/HOST/")
END
        cat >/run/units/steps.service <<'END'
            [Unit]
            SuccessAction=exit-force
            FailureAction=exit-force
            [Service]
            Type=oneshot
            TimeoutStartSec=120
            ExecStart=bash /run/steps
            StandardOutput=truncate:/tmp/steps.log
END
        mountpoint -q /sys/fs/cgroup || mount -t cgroup2 none /sys/fs/cgroup
        export container=lab SYSTEMD_UNIT_PATH=/run/units SYSTEMD_GENERATOR_PATH=/run/nothing
        unshare --pid --fork --mount-proc /lib/systemd/systemd --unit=steps.service --log-target=null || true
        cat /tmp/steps.log
        "#
    ))
    .exits(0)
    .says("\nended: success 0 0 success 0 0\n")
    .says("\nleft: 0 HOST.json\n");
}

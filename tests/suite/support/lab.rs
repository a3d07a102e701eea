//! Sets up adapters in the lab. These helpers load kernel modules, so they work only inside
//! `tests/lab/rdma-vm`.

use std::fs;
use std::process::Command;

use super::BINARY;
use super::run::{Running, shell};

pub const CONTROLS: &str = "/sys/kernel/debug/fakehca";

pub fn require_the_lab() {
    assert_eq!(shell("uname -n"), "rdma-vm\n", "run this through tests/lab/run");
}

/// The adapters `fake_0` upwards, which exist until this value is dropped. `load` gives each one
/// port.
pub struct FakeHcas;

impl FakeHcas {
    pub fn load(count: u32) -> Self {
        Self::with_ports(count, 1)
    }

    pub fn with_ports(count: u32, ports: u32) -> Self {
        require_the_lab();
        shell(&format!("modprobe fakehca ports={ports} count={count}"));
        Self
    }

    pub fn set(&self, control: &str, value: u64) {
        fs::write(format!("{CONTROLS}/{control}"), value.to_string()).unwrap();
    }

    /// Returns the number of driver calls since the last time, and resets the count.
    pub fn take_calls(&self) -> u64 {
        let take = |kind| {
            let calls = fs::read_to_string(format!("{CONTROLS}/calls/{kind}")).unwrap();
            self.set(&format!("calls/{kind}"), 0);
            calls.trim().parse::<u64>().unwrap()
        };
        ["query_port", "process_mad", "get_hw_stats"].map(take).iter().sum()
    }

    pub fn address(&self, device: &str) -> String {
        let function = fs::read_link(format!("/sys/class/infiniband/{device}/device")).unwrap();
        function.file_name().unwrap().to_str().unwrap().to_owned()
    }

    /// Binds or unbinds the driver. `action` is "bind" or "unbind".
    pub fn plug(&self, action: &str, address: &str) {
        fs::write(format!("/sys/bus/pci/drivers/fakehca/{action}"), address).unwrap();
    }
}

impl Drop for FakeHcas {
    fn drop(&mut self) {
        let _ = Command::new("rmmod").arg("fakehca").status();
    }
}

/// Returns the command that runs hcatop as an ordinary user. It runs a copy, because that user may
/// not be able to reach the checkout.
pub fn as_nobody() -> String {
    require_the_lab();
    shell(&format!("cp -n {BINARY} /tmp/hcatop || true"));
    "setpriv --reuid=65534 --regid=65534 --clear-groups /tmp/hcatop".to_owned()
}

/// The device `rxe0` on the netdev `veth0` (10.9.0.1), whose other end is `veth1`.
pub struct SoftRoce;

impl SoftRoce {
    pub fn add() -> Self {
        require_the_lab();
        shell(
            "ip link add veth0 type veth peer name veth1; ip addr add 10.9.0.1/24 dev veth0
            ip link set veth0 up; ip link set veth1 up; rdma link add rxe0 type rxe netdev veth0",
        );
        Self
    }

    /// Starts both ends of `ib_write_bw`, which run until they are dropped.
    pub fn traffic(&self) -> [Running; 2] {
        let start = |peer: &str| {
            let mut command = Command::new("ib_write_bw");
            command
                .args("-d rxe0 -x 1 -F -s 4096 -t 4 --run_infinitely".split(' '))
                .args(peer.split_whitespace());
            Running::start(command)
        };
        let server = start("");
        shell("timeout 30 sh -c 'until ss -ltn | grep -q :18515; do sleep 0.1; done'");
        [server, start("127.0.0.1")]
    }
}

impl Drop for SoftRoce {
    fn drop(&mut self) {
        let _ = Command::new("sh").args(["-c", "rdma link del rxe0; ip link del veth0"]).status();
    }
}

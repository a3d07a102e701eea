//! Sets up an adapter in the lab that has a netdev.

use std::process::Command;

use serde_json::Value;

use super::lab::{FakeHcas, as_nobody, require_the_lab};
use super::run::shell;

/// The adapter `fake_0`, with the netdev `fake0`.
pub struct Card {
    pub hcas: FakeHcas,
}

impl Card {
    pub fn load(is_ethernet: bool) -> Self {
        require_the_lab();
        shell(&format!("modprobe fakehca ports=1 count=1 ethernet={}", u8::from(is_ethernet)));
        let card = Self { hcas: FakeHcas };
        let address = card.hcas.address("fake_0");
        shell(&format!("modprobe fakenet address={address}; ip link set fake0 up"));
        card
    }

    pub fn set(&self, parameter: &str, value: impl ToString) {
        std::fs::write(format!("/sys/module/fakenet/parameters/{parameter}"), value.to_string())
            .unwrap();
    }

    /// Returns how often the netdev's statistics were read.
    pub fn calls(&self) -> u32 {
        shell("cat /sys/module/fakenet/parameters/calls").trim().parse().unwrap()
    }
}

impl Drop for Card {
    fn drop(&mut self) {
        let _ = Command::new("rmmod").arg("fakenet").status();
    }
}

pub fn as_a_user(arguments: &str) -> Value {
    serde_json::from_str(&shell(&format!("{} {arguments} --json", as_nobody()))).unwrap()
}

pub fn after<'a>(label: &str, text: &'a str) -> &'a str {
    text.lines().find_map(|line| line.trim().strip_prefix(label)).unwrap().trim()
}

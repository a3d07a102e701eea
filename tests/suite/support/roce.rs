//! Builds GPU nodes with RoCE rails, and the replies that their kernels would give. The replies
//! follow the layouts in include/uapi/linux/{dcbnl,ethtool}.h.

use std::fs;

use super::changing::Watched;
use super::record::{MINUTE, age};
use super::run::Output;
use super::tree::{CONNECTX_7, Card, GPU, Place, Tree, pcie};

pub const ROUTED: &str = "gids/3=0000:0000:0000:0000:0000:ffff:0a00:0001";

pub struct Node {
    pub tree: Tree,
    /// The card at index N is `mlx5_N`, and its netdev is `ibN`.
    pub cards: Vec<Card>,
    pub gpus: Vec<Place>,
}

pub fn attribute(kind: u16, value: &[u8]) -> Vec<u8> {
    let mut all = [&(4 + value.len() as u16).to_ne_bytes(), &kind.to_ne_bytes(), value].concat();
    all.resize(all.len().next_multiple_of(4), 0);
    all
}

impl Node {
    /// Builds a node where each rail shares a PCIe switch with a GPU, and has PFC on priority 3 for
    /// DSCP 26.
    pub fn with_rails(count: u32) -> Self {
        let mut node = Self { tree: Tree::empty(), cards: Vec::new(), gpus: Vec::new() };
        for switch in 0..count {
            node.gpus.push(node.on_switch(switch, 0, GPU));
            node.add(node.on_switch(switch, 1, CONNECTX_7));
        }
        node
    }

    pub fn on_switch(&self, switch: u32, port: u32, files: &str) -> Place {
        let above =
            format!("0000:{switch:x}0:01.0/0000:{switch:x}1:00.0/0000:{switch:x}2:0{port}.0");
        self.tree.behind(
            &format!("{above}/0000:{switch:x}{}:00.0", port + 3),
            files,
            &pcie("32.0", 16),
        )
    }

    /// Adds a card with the same settings as the rails, and returns its index.
    pub fn add(&mut self, pci: Place) -> usize {
        let index = self.cards.len();
        let card = self.tree.adapter(pci, index as u32).ethernet(400);
        card.port.set(ROUTED).set("hw_counters/rp_cnp_handled=0|hw_counters/packet_seq_err=0");
        card.netdev.set("mtu=4200");
        self.cards.push(card);
        self.set_qos(&format!("ib{index}"), 1 << 3, &[(26, 3)]);
        index
    }

    pub fn replies(&self) -> Place {
        self.tree.root().at("hcatop-replies")
    }

    fn keep(&self, name: &str, bytes: Vec<u8>) {
        let path = self.replies().at(name).0;
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path.with_extension("draft"), bytes).unwrap();
        fs::rename(path.with_extension("draft"), path).unwrap();
    }

    /// Sets the netdev's DCB reply. `pfc` has a bit for each priority.
    pub fn set_qos(&self, netdev: &str, pfc: u8, dscp_map: &[(u16, u8)]) {
        let entry = |&(dscp, priority): &(u16, u8)| {
            attribute(1, &[[5, priority], dscp.to_ne_bytes()].concat())
        };
        let table: Vec<_> = dscp_map.iter().flat_map(entry).collect();
        let ieee =
            [attribute(2, &[&[8, pfc][..], &[0; 134]].concat()), attribute(3, &table)].concat();
        let payload = [vec![0, 21, 0, 0], attribute(13, &ieee)].concat();
        let length = (16 + payload.len() as u32).to_ne_bytes();
        self.keep(
            &format!("dcb/{netdev}"),
            [&length[..], &78u16.to_ne_bytes(), &[0; 10], &payload].concat(),
        );
    }

    /// Sets the netdev's statistics from `name: value` lines, as `ethtool -S` prints them.
    pub fn set_statistics(&self, netdev: &str, text: &str) {
        let lines = text.lines().filter_map(|line| line.trim().rsplit_once(": "));
        let (names, values): (Vec<_>, Vec<_>) = lines
            .map(|(name, value)| {
                (format!("{name:\0<32}"), value.parse::<u64>().unwrap().to_ne_bytes())
            })
            .unzip();
        self.keep(
            &format!("ethtool/{netdev}/statistics"),
            [names.concat().into(), values.concat()].concat(),
        );
    }

    /// Sets every card's counters to their values after `seconds`. `rises` has a string of
    /// `name=rise` words for each card, with the rise per second; a later word replaces an earlier
    /// one. A name with a slash is a file of the port, and the others are the netdev's statistics.
    pub fn advance(&self, rises: &[String], seconds: f64) {
        for (card, rises) in self.cards.iter().zip(rises) {
            let rises = rises.split_whitespace().map(|word| word.split_once('=').unwrap());
            let mut statistics = String::new();
            for (name, rise) in rises.collect::<std::collections::BTreeMap<_, _>>() {
                let total = 1000 + (rise.parse::<f64>().unwrap() * seconds) as u64;
                match name.contains('/') {
                    true => drop(card.port.set(&format!("{name}={total}"))),
                    false => statistics += &format!("{name}: {total}\n"),
                }
            }
            self.set_statistics(card.netdev.name(), &statistics);
        }
    }

    /// Runs `check --json` twice, and lets the record and the counters move on by a minute between
    /// the runs. Returns the second output.
    pub fn after_a_minute(&self, flags: &str, rises: &[String]) -> Output {
        let record = self.tree.root().at("state").0;
        let check = || self.tree.run(&format!("check --json --state {} {flags}", record.display()));
        self.advance(rises, 0.0);
        check();
        age(&self.tree, MINUTE);
        self.advance(rises, MINUTE as f64);
        check()
    }

    /// Runs `check --json --for 3s` while the counters rise.
    pub fn watch(&self, flags: &str, rises: &[String]) -> Output {
        self.advance(rises, 0.0);
        Watched::start(&self.tree, &format!("--for 3s {flags}"))
            .during(|now| self.advance(rises, now))
    }
}

/// Returns the rises of an mlx5 port at 320 Gb/s in priority 3, followed by `more`. The port is
/// paused as much as a healthy pair of ConnectX-5 was: 70 frames and 61 µs a second.
pub fn busy(more: &str) -> String {
    let of = |way| {
        format!(
            "{way}_prio3_bytes=40e9 {way}_prio3_packets=9.6e6 {way}_prio0_bytes=1e5 {way}_prio0_packets=200 \
             {way}_vport_rdma_unicast_bytes=39.9e9 {way}_prio3_pause=70 {way}_prio3_pause_duration=61 "
        )
    };
    let port =
        "counters/port_xmit_data=10e9 counters/port_rcv_data=10e9 hw_counters/rp_cnp_handled=300";
    format!(
        "{}{}{port} rx_prio3_discards=0 rx_prio0_discards=0 tx_pause_storm_error_events=0 {more}",
        of("rx"),
        of("tx")
    )
}

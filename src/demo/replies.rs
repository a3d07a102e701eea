//! What the simulated node's switches, cable modules, kernel and NVML answer, byte for byte.

use serde_json::json;

use super::cluster;
use super::script::{self, Script, UPTIME_SECONDS};
use crate::host::mad::{Attribute, Data, Query};
use crate::host::netlink::message::Payload;
use crate::host::nldev::message::*;
use crate::host::tree::REPLIES;
use crate::host::tree::memory::{MemoryTree, Node};
use crate::model::gpu::links::{GpuLinks, Interconnect, LinkError, PcieTraffic};
use crate::model::gpu::{NvLinkEnd, NvmlGpu};
use crate::model::ids::PciAddress;
use crate::model::switch_chip::QUANTUM_2;
use crate::model::time::Moment;
use crate::probe::firmware::devlink_reply;
use crate::probe::signal::eeprom::HALF_BYTES;
use crate::probe::signal::module_eeprom;

const USER_ID: u32 = 1000;
const CONNECTIONS: std::ops::Range<u32> = 300..332;
const MEMORY_REGIONS: usize = 48;
const COMPLETION_QUEUES: [usize; 2] = [16, 2];
/// The bytes per second in each direction, at full load.
const NVLINK_BYTES: f64 = 360e9;
const PCIE_BYTES: f64 = 51e9;

pub struct Replies<'a> {
    pub tree: &'a mut MemoryTree,
    pub script: Script,
    /// The index of the device that replies.
    pub index: u8,
}

impl Replies<'_> {
    fn add_reply(&mut self, name: String, bytes: impl Into<Vec<u8>>) {
        self.tree.insert(format!("{REPLIES}/{name}"), Node::File(bytes.into()));
    }

    fn switch_name(&self) -> String {
        format!("leaf{:02}", self.index + 1)
    }

    pub fn lldp_neighbor(&mut self, netdev: &str) {
        let heard = json!({
            "chassis": [{"name": [{"value": self.switch_name()}]}],
            "port": [{"id": [{"type": "ifname", "value": "swp7"}]}],
        });
        self.add_reply(
            format!("lldp/{netdev}"),
            json!({"lldp": [{"interface": [heard]}]}).to_string(),
        );
    }

    /// Makes the far end port 7 of a leaf switch. Both ends can do up to 4X NDR.
    pub fn infiniband_neighbor(&mut self, device: &str, port: u8) {
        let (mut node, mut description, mut port_info) = ([0; 64], [0; 64], [0; 64]);
        node[2..4].copy_from_slice(&[2, cluster::SWITCH_PORTS]);
        node[12..20].copy_from_slice(&cluster::leaf(self.index).0.to_be_bytes());
        node[30..32].copy_from_slice(&QUANTUM_2.to_be_bytes());
        node[36] = cluster::OWN_HOST;
        let lid = cluster::leaf_lid(self.index);
        port_info[16..18].copy_from_slice(&lid.to_be_bytes());
        let name = format!("MF0;{}:MQM9700/U1", self.switch_name());
        description[..name.len()].copy_from_slice(name.as_bytes());
        (port_info[29], port_info[30], port_info[62], port_info[63]) = (0x13, 0x13, 0x0c, 0x0c);
        let answers: [(_, _, Data); 6] = [
            ("node-info", Attribute::NodeInfo, node),
            ("node-description", Attribute::NodeDescription, description),
            ("own-port-info", Attribute::PortInfo(1), port_info),
            ("port-info", Attribute::PortInfo(7), port_info),
            ("lid", Attribute::PortInfo(0), port_info),
            ("counters", Attribute::PortCounters { lid, port: cluster::OWN_HOST }, [0; 64]),
        ];
        for (transaction, (name, attribute, data)) in (1..).zip(answers) {
            let reply = Query { attribute, route: Vec::new(), transaction }.reply_with(&data);
            self.add_reply(format!("mad/{device}/{port}/{name}"), reply);
        }
    }

    /// Adds an optical OSFP cable of four lanes, in the CMIS layout. The last lane of a narrow link
    /// is dark.
    pub fn module(&mut self, netdev: &str) {
        let [mut lower, mut label, mut abilities, mut limits, mut light] = [[0; HALF_BYTES]; 5];
        let put = |page: &mut [u8; HALF_BYTES], offset: usize, bytes: &[u8]| {
            page[offset % HALF_BYTES..][..bytes.len()].copy_from_slice(bytes);
        };
        (lower[0], lower[14]) = (0x19, 47 + self.index);
        put(&mut lower, 39, &[46, 120]);
        put(&mut label, 129, b"Demo Optics");
        put(&mut label, 148, b"DEMO-400G");
        put(&mut label, 166, format!("DEMOC{:04}", self.index).as_bytes());
        put(&mut label, 202, &[0x40 | 10]);
        put(&mut label, 210, &[0xf0]);
        put(&mut abilities, 159, &[0x01, 0x06]);
        // The limits are 80 and -5 C, 5 and -8 dBm for sent light, and 5 and -10 dBm for received
        // light.
        put(&mut limits, 128, &[80, 0, 0xfb, 0]);
        put(&mut limits, 176, &[31_623u16, 1585].map(u16::to_be_bytes).concat());
        put(&mut limits, 192, &[31_623u16, 1000].map(u16::to_be_bytes).concat());
        for lane in 0..4 {
            let is_dark = lane == 3 && self.script.lanes(self.index) < 4;
            put(&mut light, 154 + 2 * lane, &14_000u16.to_be_bytes());
            put(&mut light, 186 + 2 * lane, &if is_dark { 200u16 } else { 12_000 }.to_be_bytes());
        }
        for (page, bytes) in [
            ("00-0", lower),
            ("00-128", label),
            ("01-128", abilities),
            ("02-128", limits),
            ("11-128", light),
        ] {
            let reply = Payload(vec![0; 4]).with(module_eeprom::DATA, &bytes).into_message(0x14, 0);
            self.add_reply(format!("ethtool/{netdev}/eeprom-50-{page}"), reply);
        }
    }

    /// Adds what devlink says about a card on which no other firmware waits.
    pub fn firmware(&mut self, address: &str, version: &str) {
        let entry = Payload::default().with(devlink_reply::NAME, b"fw.version\0");
        let entry = entry.with(devlink_reply::VALUE, version.as_bytes());
        let running = Payload(vec![0; 4]).with(devlink_reply::RUNNING, &entry.0);
        let reply = running.with(devlink_reply::STORED, &entry.0).into_message(0x16, 0);
        self.add_reply(format!("devlink/{address}/info"), reply);
    }

    pub fn no_users(&mut self, device: &str) {
        self.add_reply(format!("rdma/{device}/{}", Command::QueuePairs), []);
    }

    /// Adds the device's users: one rank of a job, and IPoIB. The rank on a bad cable has lost a
    /// connection.
    pub fn users(&mut self, device: &str) {
        let pid = 52_100 + u32::from(self.index);
        let files = [
            ("status", format!("Uid:\t{USER_ID}\t{USER_ID}\n")),
            ("comm", "train\n".to_owned()),
            ("cgroup", "0::/system.slice/slurmstepd.scope/job_4711/step_0\n".to_owned()),
        ];
        for (name, text) in files {
            self.tree.insert(format!("proc/{pid}/{name}"), Node::File(text.into()));
        }
        self.add_reply(format!("users/{USER_ID}"), "demo");

        let rank = Payload::default().with_u32(RES_PID, pid);
        let ipoib = Payload::default().with(RES_KERN_NAME, b"ib_ipoib\0");
        let has_bad_cable = self.script.lanes(self.index) < 4;
        let pair = |owner: &Payload, number, kind: u8| {
            let state = if has_bad_cable && number == 307 { 6 } else { 3 };
            let pair = owner.clone().with_u32(RES_LQPN, number).with_u32(PORT_INDEX, 1);
            pair.with(RES_TYPE, &[kind]).with(RES_STATE, &[state])
        };
        let connected =
            CONNECTIONS.map(|number| pair(&rank, number, 2).with_u32(RES_RQPN, number + 1200));
        let pairs: Vec<_> = connected.chain([pair(&ipoib, 72, 4)]).collect();
        let queues =
            [vec![rank.clone(); COMPLETION_QUEUES[0]], vec![ipoib; COMPLETION_QUEUES[1]]].concat();
        let regions = vec![rank.with(RES_MRLEN, &(256u64 << 20).to_ne_bytes()); MEMORY_REGIONS];
        let total = |(name, objects): (&[u8], &Vec<_>)| {
            let count = (objects.len() as u64).to_ne_bytes();
            Payload::default().with(RES_SUMMARY_NAME, name).with(RES_SUMMARY_COUNT, &count)
        };
        let totals =
            [(&b"qp"[..], &pairs), (b"cq", &queues), (b"mr", &regions)].map(total).to_vec();
        for (command, table, entries) in [
            (Command::QueuePairs, RES_QP, pairs),
            (Command::CompletionQueues, RES_CQ, queues),
            (Command::MemoryRegions, RES_MR, regions),
            (Command::Totals, RES_SUMMARY, totals),
        ] {
            // An entry's attribute has the number after its table's.
            let entries =
                entries.iter().fold(Payload::default(), |all, entry| all.with(table + 1, &entry.0));
            let reply =
                Payload::default().with(table, &entries.0).into_message(command.message_type(), 0);
            self.add_reply(format!("rdma/{device}/{command}"), reply);
        }
    }
}

/// Returns NVML's description of the GPUs. Each has eighteen links to the NVSwitches.
pub fn nvml(gpus: &[PciAddress]) -> Vec<NvmlGpu> {
    let describe = |(index, &address)| NvmlGpu {
        address,
        index,
        name: None,
        links: vec![NvLinkEnd::Switch; 18],
        board: None,
    };
    (0..).zip(gpus).map(describe).collect()
}

/// Returns a GPU's traffic during a training job, which moves most of its data between the GPUs of
/// a node.
pub fn gpu_links(_: PciAddress, now: Moment) -> GpuLinks {
    let seconds = now.since(Moment::START).as_secs_f64();
    let bytes = |shift| (script::load_until(seconds + UPTIME_SECONDS, shift) * NVLINK_BYTES) as u64;
    let pcie = |shift| {
        (script::load_until(seconds + UPTIME_SECONDS + 1.0, shift)
            - script::load_until(seconds + UPTIME_SECONDS, shift))
            * PCIE_BYTES
    };
    GpuLinks {
        bytes: Some((Interconnect::NvLink, [bytes(0.0), bytes(2.5)])),
        pcie: Some(PcieTraffic::EachWay([pcie(0.0), pcie(2.5)])),
        errors: vec![(LinkError::NvlinkReplays, 0), (LinkError::PcieReplays, 0)],
    }
}

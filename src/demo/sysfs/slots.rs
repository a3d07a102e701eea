//! The PCIe tree: root ports, switches, GPUs, and the places of the cards.

use super::builder::Builder;
use crate::model::ids::PciAddress;

/// Where a card's PCIe link is.
#[derive(Clone)]
pub struct Slot {
    /// The folder of the bridge above it.
    pub bridge: String,
    pub bus: u8,
    /// The link's speed in GT/s.
    pub speed: &'static str,
    pub numa_node: u8,
    /// The index of the RDMA device in this slot.
    pub index: u8,
    /// The index of the first device of its card.
    pub card: u8,
}

impl Builder {
    /// Adds a PCI function, and returns its folder. `place` is the device and function number, and
    /// the array holds the class, vendor and device ids.
    pub(super) fn function(
        &mut self,
        slot: &Slot,
        place: &str,
        [class, vendor, device]: [&str; 3],
    ) -> String {
        let dir = format!("{}/0000:{:02x}:{place}", slot.bridge, slot.bus);
        let cpus = format!("{}-{}", slot.numa_node * 56, slot.numa_node * 56 + 55);
        self.files(&dir, &[("class", class), ("vendor", vendor), ("device", device)]);
        self.files(&dir, &[("numa_node", &slot.numa_node.to_string()), ("local_cpulist", &cpus)]);
        for which in ["current", "max"] {
            let (speed, width) = (format!("{which}_link_speed"), format!("{which}_link_width"));
            self.files(&dir, &[(&speed, &format!("{} GT/s PCIe", slot.speed)), (&width, "16")]);
        }
        self.listed("bus/pci/devices", dir)
    }

    fn below(&mut self, above: &Slot, place: &str, ids: [&str; 3], buses: u8) -> Slot {
        Slot { bridge: self.function(above, place, ids), bus: above.bus + buses, ..above.clone() }
    }

    fn root_port(&mut self, index: u8, speed: &'static str, numa_node: u8) -> Slot {
        let bus = 0x18 * (index + 1);
        let bridge = format!("sys/devices/pci0000:{bus:02x}");
        let root = Slot { bridge, bus, speed, numa_node, index, card: index };
        self.below(&root, "01.0", ["0x060400", "0x8086", "0x352a"], 1)
    }

    fn labelled(&mut self, slot: Slot) -> Slot {
        let dir = format!("sys/bus/pci/slots/{}", slot.index + 1);
        self.files(&dir, &[("address", &format!("0000:{:02x}:00", slot.bus))]);
        slot
    }

    /// Adds a slot directly under a processor. The slots alternate between the two processors.
    pub fn slot(&mut self, index: u8, speed: &'static str) -> Slot {
        let slot = self.root_port(index, speed, index % 2);
        self.labelled(slot)
    }

    /// Adds a slot on a PCIe switch, and a GPU on the same switch.
    pub fn slot_beside_gpu(&mut self, index: u8, gpu: &str, speed: &'static str) -> Slot {
        let switch = ["0x060400", "0x1000", "0xc030"];
        let root_port = self.root_port(index, speed, index / 4);
        let upstream = self.below(&root_port, "00.0", switch, 1);
        let of_gpu = self.below(&upstream, "00.0", switch, 1);
        self.function(&of_gpu, "00.0", ["0x030200", "0x10de", gpu]);
        self.gpus.push(PciAddress { domain: 0, bus: of_gpu.bus, device: 0, function: 0 });
        let of_card = self.below(&upstream, "01.0", switch, 2);
        self.labelled(of_card)
    }
}

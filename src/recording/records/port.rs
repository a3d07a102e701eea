//! What a recording stores of a port's link, tables and cable.

use super::convert::{Stores, stored, stored_as_number};
use super::reading::Reading;
use crate::model::ids::{Gid, Lid};
use crate::model::partition::{Partitions, Pkey};
use crate::model::rate::{self, Bandwidth, Width};
use crate::model::{adapter, cable, link, setting};

stored_as_number!(Gid(u128), Lid(u32), Bandwidth(u32), Width(u8), Pkey(u16));

stored!(struct Link for link::Link {
    state: Reading<Coded>, phys_state: Reading<Coded>, rate: Reading<Rate>,
    lid: Reading<u32>, sm_lid: Reading<u32>,
    netdev_state: Reading<NetdevState>, netdev_speed: Option<u32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")] members: Vec<BondMember>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")] fellows: Vec<BondMember>,
});
stored!(struct BondMember for link::BondMember {
    netdev: String, is_up: Reading<bool>, speed: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")] aggregator: Option<u16>,
});
stored!(struct Coded for link::Coded { code: u8, name: String });
stored!(struct Rate for rate::Rate { nominal: u32, width: Option<u8>, speed: Option<Speed> });
stored!(enum Speed for rate::Speed {
    Sdr, Ddr, Qdr, Fdr10, Fdr, Edr, Hdr, Ndr, Xdr, Other(name: String),
});
stored!(enum NetdevState for link::NetdevState { Up, NoCarrier, Down });

stored!(struct Tables for adapter::PortTables {
    lmc: Reading<u8>, sm_sl: Reading<u8>, cap_mask: Reading<u32>,
    gids: Reading<Vec<GidEntry>>, pkeys: Reading<Vec<PkeyEntry>>,
});
stored!(struct GidEntry for adapter::GidEntry {
    index: u32, gid: u128, kind: Option<String>, netdev: Option<String>,
});
stored!(struct PkeyEntry for adapter::PkeyEntry { index: u32, pkey: u16 });

stored!(struct Settings for setting::PortSettings {
    partitions: Option<Vec<u16>>, gid_index: Option<u32>,
    ipoib_mode: Option<IpoibMode>, ipoib_mtu: Option<u32>,
});
stored!(enum IpoibMode for setting::IpoibMode { Datagram, Connected });

impl Stores<Partitions> for Vec<u16> {
    fn store(model: &Partitions) -> Self {
        Stores::store(&model.0)
    }

    fn load(self) -> Partitions {
        Partitions(self.into_iter().map(Pkey).collect())
    }
}

stored!(struct Neighbor for cable::Neighbor {
    name: Option<String>, port: RemotePort, guid: Option<u64>, ends: Option<[Abilities; 2]>,
    #[serde(default, skip_serializing_if = "Option::is_none")] panel_label: Option<String>,
});
stored!(enum RemotePort for cable::RemotePort { Number(number: u32), Name(name: String) });
stored!(struct Abilities for cable::Abilities { supported: Modes, enabled: Modes });
stored!(struct Modes for cable::Modes { widths: Vec<u8>, speeds: Vec<Speed> });

stored!(struct Module for cable::Module {
    form: String,
    vendor: Option<String>, part_number: Option<String>, serial_number: Option<String>,
    length_metres: Option<f64>, celsius: Option<f64>, lanes: Vec<LaneLight>,
    #[serde(default, skip_serializing_if = "ModuleLimits::is_empty")] limits: ModuleLimits,
    #[serde(default, skip_serializing_if = "Option::is_none")] firmware: Option<String>,
});
stored!(struct ModuleLimits for cable::ModuleLimits {
    celsius: Option<[f64; 2]>, rx_dbm: Option<[f64; 2]>, tx_dbm: Option<[f64; 2]>,
});
stored!(struct LaneLight for cable::LaneLight {
    rx_milliwatts: Option<f64>, tx_milliwatts: Option<f64>,
});

impl Default for ModuleLimits {
    fn default() -> Self {
        Self::store(&cable::ModuleLimits::default())
    }
}

impl ModuleLimits {
    fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

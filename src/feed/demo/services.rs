//! The simulated node's switches and cables.

use crate::model::adapter::PortIdentity;
use crate::model::cable::{Abilities, LaneLight, Modes, Module, Neighbor, RemotePort};
use crate::model::ids::Guid;
use crate::model::rate::{Speed, Width};
use crate::model::reading::Reading;
use crate::source::services::Services;

use super::script::Script;

pub struct DemoServices;

/// The tree gives each port a GUID that ends in its adapter's number.
fn adapter_of(port: &PortIdentity) -> u8 {
    port.guid.map_or(0, |guid| guid.0 as u8)
}

impl Services for DemoServices {
    fn neighbor(&self, _: &str, port: &PortIdentity) -> Reading<Neighbor> {
        let rail = adapter_of(port) + 1;
        let widths = [1, 2, 4].map(Width).to_vec();
        let modes = Modes { widths, speeds: vec![Speed::Hdr, Speed::Ndr] };
        let abilities = Abilities { supported: modes.clone(), enabled: modes };
        Ok(Neighbor {
            name: Some(format!("MF0;leaf{rail:02}:MQM9700/U1")),
            port: RemotePort::Number(7),
            guid: Some(Guid(0x0002_c903_00de_1000 + u64::from(rail))),
            ends: Some([abilities.clone(), abilities]),
        })
    }

    fn module(&self, _: &str, port: &PortIdentity) -> Reading<Module> {
        let adapter = adapter_of(port);
        let light = |lane: u8| LaneLight {
            rx_milliwatts: Some(if lane == 3 && Script::lanes(adapter) < 4 { 0.02 } else { 1.2 }),
            tx_milliwatts: Some(1.4),
        };
        Ok(Module {
            form: "OSFP".to_owned(),
            vendor: Some("Demo Optics".to_owned()),
            part_number: Some("DEMO-400G".to_owned()),
            serial_number: Some(format!("DEMOC{adapter:04}")),
            length_metres: Some(10.0),
            celsius: Some(47.0 + f64::from(adapter)),
            lanes: (0..4).map(light).collect(),
        })
    }
}

//! The chips of InfiniBand switches, by the device ids in their NodeInfo.

use super::rate::Width;

pub const QUANTUM_2: u16 = 0xd2f2;
pub const QUANTUM_3: u16 = 0xd2f4;
const QUANTUM: u16 = 0xd2f0;
const SWITCH_IB_2: u16 = 0xcf08;
const SWITCH_IB: u16 = 0xcb20;
const SWITCH_X: u16 = 0xc738;

pub fn name(device_id: u16) -> Option<&'static str> {
    Some(match device_id {
        QUANTUM_3 => "Quantum-3",
        QUANTUM_2 => "Quantum-2",
        QUANTUM => "Quantum",
        SWITCH_IB_2 => "Switch-IB 2",
        SWITCH_IB => "Switch-IB",
        SWITCH_X => "SwitchX",
        _ => return None,
    })
}

/// Returns the bytes that a port could have sent in one tick of `port_xmit_wait`. The figures are
/// those of ibdiagnet's manual, "Congestion Assessment on InfiniBand Links".
pub fn bytes_per_wait_tick(device_id: u16, width: Width) -> Option<f64> {
    match device_id {
        QUANTUM | QUANTUM_2 | QUANTUM_3 => Some(8.0),
        SWITCH_IB_2 | SWITCH_IB | SWITCH_X => Some(32.0 * f64::from(width.0)),
        _ => None,
    }
}

/// A switch port's name on the front panel, where that is not its number: module, cage, port, and
/// the half of a split one. The layout is that of mstflint's mlxlink_commander.cpp.
pub fn panel_label(device_id: u16, ports: usize, number: usize) -> Option<String> {
    // The last port is inside the switch.
    let index = number.checked_sub(1).filter(|_| number < ports)?;
    match (device_id, ports) {
        (QUANTUM_2, 65) => Some(format!("1/{}/{}", index / 2 + 1, index % 2 + 1)),
        (QUANTUM_2, 129) => {
            Some(format!("1/{}/{}/{}", index / 4 + 1, index / 2 % 2 + 1, index % 2 + 1))
        }
        _ => None,
    }
}

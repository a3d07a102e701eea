//! What mlxlink would print for a simulated link.

use serde_json::{Value, json};

use super::script::Script;
use crate::model::link::Step;

const LANE_BITS_PER_SECOND: f64 = 106.25e9;
const BLOCK_BITS: f64 = 5440.0;
const NO_CABLE: u16 = 1024;
const NO_PARTNER: u16 = 2;
const POOR_SIGNAL: u16 = 15;

/// Returns mlxlink's JSON report. `card` is the index of the card's first device.
pub fn report(script: Script, card: u8, is_up: bool) -> String {
    let (step, lanes) = (script.step(card), script.lanes(card));
    let (is_up, is_narrow) = (is_up && step >= Step::Init, lanes < 4);
    let (has_cable, is_lit) = (step > Step::Polling, is_up || step == Step::Training);
    let status = match (is_up, has_cable) {
        (true, _) if is_narrow => POOR_SIGNAL,
        (true, _) => 0,
        (false, true) => NO_PARTNER,
        (false, false) => NO_CABLE,
    };
    let mut output = json!({"Troubleshooting Info": {"Status Opcode": status.to_string()}});
    if has_cable {
        let light = if is_lit {
            format!("0.8,1.1,0.4,{}", if is_narrow { -17.0 } else { 0.7 })
        } else {
            "-40,-40,-40,-40".to_owned()
        };
        output["Module Info"] = json!({
            "Identifier": "OSFP",
            "Vendor Name": "Demo Optics",
            "Vendor Part Number": "DEMO-400G",
            "Vendor Serial Number": format!("DEMOC{card:04}"),
            "FW Version": "46.120.0",
            "Transfer Distance [m]": "10",
            "Temperature [C]": format!("{} [-5..80]", 47 + card),
            "Rx Power Current [dBm]": light + " [-10..5]",
            "Tx Power Current [dBm]": "1.5,1.5,1.5,1.5 [-8..5]",
        });
    }
    if is_up {
        add_counters(&mut output, script, card);
    }
    json!({"result": {"output": output}, "status": {"code": 0}}).to_string()
}

fn add_counters(output: &mut Value, script: Script, card: u8) {
    let (seconds, lanes) = (script.seconds_up(card), script.lanes(card));
    let bits = seconds * LANE_BITS_PER_SECOND * f64::from(lanes);
    let healthy = [5e-10, 2e-9, 8e-9, 1e-10][usize::from(card % 4)];
    let (raw, after_fec) = if lanes < 4 { (4e-6, 1e-11) } else { (healthy, 0.0) };
    let errors = |rate: f64| ((rate * bits) as u64).to_string();
    let ber = |rate: f64| if rate > 0.0 { format!("{rate:.0E}") } else { "15E-255".to_owned() };
    output["Operational Info"] =
        json!({"FEC": "Standard_RS-FEC - (544,514)", "Width": format!("{lanes}x")});
    output["Physical Counters and BER Info"] = json!({
        "Time Since Last Clear [Min]": format!("{:.1}", seconds / 60.0),
        "Raw Physical BER": ber(raw),
        "Raw Physical Errors Per Lane": {"values": vec![errors(raw / f64::from(lanes)); lanes.into()]},
        "Effective Physical BER": ber(after_fec),
        "Effective Physical Errors": errors(after_fec),
        "Symbol BER": ber(after_fec),
        "Symbol Errors": errors(after_fec),
    });
    let falls_by = if lanes < 4 { 0.2 } else { 1e-3 };
    for bin in 0..16 {
        let blocks = if bin == 0 {
            bits / BLOCK_BITS
        } else {
            raw * bits * f64::powf(falls_by, f64::from(bin - 1))
        };
        output["Histogram of FEC Errors"][format!("Bin {bin}")] =
            json!({"values": [format!("[{bin}]"), (blocks as u64).to_string()]});
    }
}

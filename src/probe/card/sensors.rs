//! A card's temperatures, from hwmon. Each value costs a firmware command.

use enumset::enum_set;

use crate::host::attribute::plain;
use crate::model::adapter::Sensor;
use crate::model::reading::{Missing, Reading};
use crate::probe::spec::DeviceKind::{Physical, SwitchManagement};
use crate::probe::spec::{Cadence, Cost, SLOW, Spec};
use crate::probe::target::AdapterTarget;

pub type Value = Vec<Sensor>;

pub const SPEC: Spec = Spec {
    applies_to: enum_set!(Physical | SwitchManagement),
    is_in_last_reading: true,
    ..Spec::new(
        "temperature",
        Cost::Driver,
        Cadence::Varies(|now| Some(now.pace.pcie.min(SLOW * 2))),
    )
};

pub fn read(adapter: &AdapterTarget) -> Reading<Value> {
    let hwmon = adapter.dirs.device.join("hwmon");
    let mut sensors = Vec::new();
    for chip in hwmon.list().unwrap_or_default() {
        let dir = hwmon.join(&chip.raw);
        for entry in dir.list().unwrap_or_default() {
            let stem = entry.name.strip_suffix("_input").filter(|stem| stem.starts_with("temp"));
            let Some(stem) = stem else { continue };
            let celsius = |kind| {
                dir.read(&format!("{stem}_{kind}"), plain).map(|milli: i32| f64::from(milli) / 1e3)
            };
            sensors.push(Sensor {
                label: dir.text(&format!("{stem}_label")).unwrap_or_else(|_| stem.to_owned()),
                celsius: celsius("input"),
                critical_celsius: celsius("crit").ok().filter(|&limit| limit > 0.0),
            });
        }
    }
    if sensors.is_empty() { Err(Missing::Unsupported) } else { Ok(sensors) }
}

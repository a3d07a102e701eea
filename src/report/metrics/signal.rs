//! The metrics of a cable's signal and module.

use super::samples::{Labels, Metrics};
use crate::model::cable::Direction;
use crate::model::signal::{BitErrors, Stage};
use crate::rules::node::cable::Cable;

impl Metrics {
    pub fn cable(&mut self, cable: Cable) {
        let (number, signal) = (cable.port.number().to_string(), cable.signal);
        let member = cable.member_name().unwrap_or_default();
        let cable_labels =
            [("device", &*cable.adapter.name), ("port", &number), ("member", member)];
        let mut add = |name, help, labels: Labels, value: Option<f64>| {
            self.add(name, help, &[&cable_labels, labels].concat(), value);
        };
        let fec = signal.fec().map(ToString::to_string);
        let labels = [("fec", fec.as_deref().unwrap_or_default())];
        add("link_fec_info", "The link's error correction", &labels, fec.as_ref().map(|_| 1.0));
        let totals = signal.totals().map(|(_, totals)| totals).unwrap_or_default();
        for stage in Stage::ALL {
            let (BitErrors { count, rate }, labels) =
                (totals[stage], [("stage", &*stage.to_string())]);
            add("link_bit_errors_total", "Bit errors", &labels, count.map(|count| count as f64));
            add(
                "link_bit_error_ratio",
                "Errors for each bit, since the counters were cleared",
                &labels,
                rate,
            );
        }
        let covers = totals.covers.map(|covers| covers.as_secs_f64());
        add("link_bit_error_period_seconds", "The time that the ratios cover", &[], covers);
        let margin = signal.margin().map(|margin| margin.spare().into());
        add(
            "link_fec_margin_symbols",
            "How many more wrong symbols the worst block could have had",
            &[],
            margin,
        );
        let code = signal.diagnosis().and_then(|diagnosis| diagnosis.code).map(f64::from);
        add("link_status_code", "The firmware's status opcode; 0 is no issue", &[], code);
        let Some((_, module)) = signal.module() else { return };
        add("module_temperature_celsius", "The module's temperature", &[], module.celsius);
        let most = module.limits.celsius.map(|[_, high]| high);
        add("module_temperature_limit_celsius", "The module's own limit", &[], most);
        for direction in Direction::BOTH {
            let way = ("direction", &*direction.to_string());
            for (lane, level) in (1..).zip(module.light(direction)) {
                let labels = [way, ("lane", &format!("{lane}"))];
                add("module_light_dbm", "The light of a lane", &labels, Some(level));
            }
            for (bound, limit) in ["low", "high"]
                .into_iter()
                .zip(module.light_limits(direction).into_iter().flatten())
            {
                add(
                    "module_light_limit_dbm",
                    "The module's own limit",
                    &[way, ("bound", bound)],
                    Some(limit),
                );
            }
        }
    }
}

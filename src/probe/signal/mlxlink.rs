//! Decodes what `mlxlink --json` and `mstlink --json` print.
//!
//! Keys and number formats vary by version, so each value that is not understood is left unknown.

use std::time::Duration;

use itertools::Itertools;
use serde_json::Value;

use crate::model::cable::{LaneLight, Module, ModuleLimits, NO_LIGHT_DBM, milliwatts};
use crate::model::reading::{Missing, Reading};
use crate::model::signal::{
    BitErrors, ErrorRates, Fec, FecCode, HistogramBin, LastDrop, LinkEnd, ToolReport,
};
use crate::model::text::printable;

/// The firmware writes 15E-255 where it has counted no error.
const NO_ERRORS_BELOW: f64 = 1e-100;
const MAX_LANES: usize = 16;
const MAX_CHARACTERS: usize = 200;
const NOT_UNDERSTOOD: &str =
    "the link tool's output is not understood; try another version of mstflint or MFT";

#[derive(Clone, Copy)]
struct Section<'a>(&'a Value);

impl Section<'_> {
    /// A list, such as a value for each lane, is joined by commas.
    fn text(self, key: &str) -> Option<String> {
        let value = &self.0[key];
        let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let text = match value["values"].as_array() {
            Some(values) => values.iter().map(plain).join(","),
            None => (value.is_string() || value.is_number()).then(|| plain(value))?,
        };
        Some(one_line(&text)).filter(|text| !["", "N/A"].contains(&&**text))
    }

    fn number<T: std::str::FromStr>(self, key: &str) -> Option<T> {
        self.text(key)?.parse().ok()
    }

    /// Parses text such as "3.6,3.2 [-9.9..6.9]": a value for each lane, and the module's limits.
    fn measured(self, key: &str) -> (Vec<f64>, Option<[f64; 2]>) {
        let text = self.text(key).unwrap_or_default();
        let (values, limits) = text.split_once('[').unwrap_or((&text, ""));
        let number =
            |text: &str| text.trim().parse().ok().filter(|number: &f64| number.abs() < 1000.0);
        let limits = limits.trim_end_matches(']').split_once("..");
        let limits =
            limits.and_then(|(low, high)| ModuleLimits::range(number(low)?, number(high)?));
        let level =
            |text: &str| if text.trim() == "-inf" { Some(NO_LIGHT_DBM) } else { number(text) };
        let values: Vec<f64> = values.split(',').map_while(level).take(MAX_LANES).collect();
        // A module that measures nothing gives zeros.
        let is_measured = limits.is_some() || values.iter().any(|&level| level != 0.0);
        (if is_measured { values } else { Vec::new() }, limits)
    }
}

pub fn one_line(text: &str) -> String {
    let line = text.split_whitespace().join(" ");
    printable(line.chars().take(MAX_CHARACTERS).collect::<String>().as_bytes())
}

pub fn report(output: &[u8]) -> Reading<ToolReport> {
    // The link tool may print warnings before and after its JSON, so only the JSON is parsed.
    let start = output.iter().position(|&byte| byte == b'{').unwrap_or(0);
    let json = serde_json::Deserializer::from_slice(&output[start..]).into_iter().next();
    let json: Value = json.and_then(Result::ok).unwrap_or_default();
    let status = Section(&json["status"]);
    let failure = status.text("message").filter(|_| status.number("code") != Some(0));
    let section = |name| Section(&json["result"]["output"][name]);
    let (link, counters) = (section("Operational Info"), section("Physical Counters and BER Info"));
    let trouble = section("Troubleshooting Info");
    let lanes = counters.text("Raw Physical Errors Per Lane").unwrap_or_default();
    let lane_errors: Vec<u64> =
        lanes.split(',').map_while(|count| count.trim().parse().ok()).collect();
    let report = ToolReport {
        fec: link.text("FEC").map(|name| fec(&name)),
        status: trouble.number("Status Opcode"),
        recommendation: trouble.text("Recommendation"),
        width: link.text("Width").and_then(|width| width.trim_end_matches(['x', 'X']).parse().ok()),
        totals: totals(counters, &lane_errors),
        lane_errors,
        histogram: histogram(section("Histogram of FEC Errors")),
        drops: counters.number("Link Down Counter"),
        module: module(section("Module Info")),
        // Links that are down and older cards have no histogram.
        complaint: failure.clone().filter(|message| !message.to_lowercase().contains("histogram")),
    };
    match failure {
        _ if report.status.is_some() || report.totals.has_rate() => Ok(report),
        Some(words) => Err(Missing::Because(format!("the link tool says: {words}"))),
        None => Err(Missing::Because(NOT_UNDERSTOOD.to_owned())),
    }
}

/// Parses a name such as "Standard_RS-FEC - (544,514)" or "Ethernet_Consortium_LL_50G_RS_FEC_PLR
/// -(272,257+1)".
fn fec(name: &str) -> Fec {
    let size = || {
        let (all, data) = name.rsplit_once('(')?.1.split_once(')')?.0.split_once(',')?;
        let mut data = data.split('+').map(|part| part.trim().parse::<u16>().ok());
        Some([all.trim().parse().ok()?, data.try_fold(0u16, |sum, part| sum.checked_add(part?))?])
    };
    let code = match size() {
        Some(size) => FecCode::ReedSolomon(Some(size)),
        None if name.eq_ignore_ascii_case("No FEC") => FecCode::Off,
        None if name.starts_with("Firecode") => FecCode::FireCode,
        None => FecCode::Other(name.to_owned()),
    };
    Fec { code, retransmits: name.contains("PLR") }
}

fn totals(counters: Section, lane_errors: &[u64]) -> ErrorRates {
    let stage = |count: Option<u64>, rate| {
        let rate = counters.number(rate).filter(|rate: &f64| (0.0..=1.0).contains(rate));
        let rate = rate.map(|rate| if rate < NO_ERRORS_BELOW { 0.0 } else { rate });
        // Firmware that works out no rate leaves it at zero.
        BitErrors { count, rate: rate.filter(|&rate| rate > 0.0 || count.unwrap_or(0) == 0) }
    };
    let minutes: Option<f64> = counters.number("Time Since Last Clear [Min]");
    ErrorRates {
        covers: minutes
            .and_then(|minutes| Duration::try_from_secs_f64((minutes * 60.0).round()).ok()),
        stages: [
            stage(lane_errors.iter().copied().reduce(u64::saturating_add), "Raw Physical BER"),
            stage(counters.number("Effective Physical Errors"), "Effective Physical BER"),
            stage(counters.number("Symbol Errors"), "Symbol BER"),
        ],
    }
}

/// A bin is "[3],177", or has a range: "[3:4],177".
fn histogram(bins: Section) -> Vec<HistogramBin> {
    let bin = |number| {
        let text = bins.text(&format!("Bin {number}"))?;
        let (range, blocks) = text.split_once("],")?;
        let wrong_symbols =
            range.rsplit(|character: char| !character.is_ascii_digit()).next()?.parse().ok()?;
        Some(HistogramBin { wrong_symbols, blocks: blocks.trim().parse().ok()? })
    };
    (0..64).map_while(bin).collect()
}

fn module(module: Section) -> Option<Module> {
    if module.text("Cable Type").is_some_and(|kind| kind.contains("unplugged")) {
        return None;
    }
    let (celsius, celsius_limits) = module.measured("Temperature [C]");
    let (rx, rx_dbm) = module.measured("Rx Power Current [dBm]");
    let (tx, tx_dbm) = module.measured("Tx Power Current [dBm]");
    let light = |lane| LaneLight {
        rx_milliwatts: rx.get(lane).copied().map(milliwatts),
        tx_milliwatts: tx.get(lane).copied().map(milliwatts),
    };
    let is_transceiver = module.text("Cable Type").is_some_and(|kind| kind.contains("separated"));
    let length =
        module.number("Transfer Distance [m]").filter(|metres| (0.1..1e6).contains(metres));
    Some(Module {
        form: module.text("Identifier").unwrap_or_default(),
        vendor: module.text("Vendor Name"),
        part_number: module.text("Vendor Part Number"),
        serial_number: module.text("Vendor Serial Number"),
        firmware: module.text("FW Version").filter(|version| version != "0.0.0"),
        length_metres: length.filter(|_| !is_transceiver),
        celsius: celsius.first().copied(),
        lanes: (0..rx.len().max(tx.len())).map(light).collect(),
        limits: ModuleLimits { celsius: celsius_limits, rx_dbm, tx_dbm },
    })
    .filter(|module| *module != Module::default())
}

/// Decodes the last drop from the table that `--amber_collect` writes.
pub fn last_drop(table: &[u8]) -> Reading<LastDrop> {
    let mut reader = csv::ReaderBuilder::new().flexible(true).from_reader(table);
    let titles = reader.byte_headers().cloned().unwrap_or_default();
    let row = reader.byte_records().flatten().last().unwrap_or_default();
    let cell = |title: &str| {
        let place =
            titles.iter().position(|heading| heading.eq_ignore_ascii_case(title.as_bytes()))?;
        Some(one_line(&String::from_utf8_lossy(row.get(place)?)))
    };
    let too_old = "this version of the link tool does not give it; install a newer mstflint or MFT";
    let by = match &*cell("down_blame").ok_or(Missing::Because(too_old.to_owned()))? {
        "Local_phy" => Some(LinkEnd::Local),
        "Remote_phy" => Some(LinkEnd::Remote),
        _ => None,
    };
    let is_reason = |name: &String| {
        !["", "N/A", "No_link_down_indication", "Unknown_reason"].contains(&&**name)
    };
    let [local_reason, remote_reason] =
        ["local_reason_opcode", "remote_reason_opcode"].map(|title| cell(title).filter(is_reason));
    Ok(LastDrop { by, local_reason, remote_reason })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The names are those in mstflint's mlxlink_maps.cpp.
    #[test]
    fn each_spelling_of_a_fec_mode_gives_its_code() {
        for (name, shown, correctable) in [
            ("No FEC", "off", None),
            ("Firecode FEC", "Fire code", None),
            ("Standard RS-FEC - RS(528,514)", "RS(528,514)", Some(7)),
            ("Interleaved Quad RS-FEC - (544,514)", "RS(544,514)", Some(15)),
            ("Ethernet_Consortium_LL_50G_RS_FEC_PLR -(272,257+1)", "RS(272,258)+PLR", Some(7)),
            ("LL-FEC - (271,257) + PLR", "RS(271,257)+PLR", Some(7)),
            ("Zero_Latency_FEC", "Zero_Latency_FEC", None),
        ] {
            assert_eq!((&*fec(name).to_string(), fec(name).correctable()), (shown, correctable));
        }
    }
}

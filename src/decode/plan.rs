//! Cabling plans: a CSV of host, device, port, switch and switch port, or ibnetdiscover output.
//!
//! An optional `schema` column carries the format's version; without it, the version is 1.

use std::collections::HashMap;

use itertools::Itertools;

use super::ibnetdiscover;
use super::sheet::{self, Row, SEPARATORS};
use crate::model::cable::RemotePort;
use crate::model::ids::{Guid, PortNumber};
use crate::model::plan::{FarEnd, NearEnd, Plan, PlannedCable};

pub const HEADER: [&str; 6] = ["host", "device", "port", "switch", "switch port", "schema"];
pub const SCHEMA: u32 = 1;
/// How far down the header may stand.
const TITLE_ROWS: usize = 50;

/// Header spellings, in lower case and without punctuation, in the order of [`HEADER`].
const SPELLINGS: [&[&str]; 6] = [
    &["host", "hostname", "node", "nodename", "server"],
    &["device", "dev", "devicename", "hca", "adapter", "ca", "nic", "interface", "netdev"],
    &["port", "hcaport", "deviceport", "adapterport", "localport", "hostport"],
    &["switch", "switchname", "switchguid", "remotename", "leaf", "leafswitch"],
    &["switchport", "swport", "remoteport", "leafport", "leafswitchport"],
    &["schema"],
];

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum PlanError {
    #[error(
        "it is neither ibnetdiscover output nor a CSV with the header \
         \"host,device,port,switch,switch port\""
    )]
    Unrecognised,
    #[error("line {0}: {1}")]
    Line(u64, String),
}

type Columns = [Option<usize>; 6];

pub fn parse(bytes: &[u8]) -> Result<Plan, PlanError> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    let cables = match ibnetdiscover::cables(&text) {
        Some(cables) => cables.map_err(|line| {
            PlanError::Line(
                line,
                "this is not a cable as ibnetdiscover prints one; save its output again".to_owned(),
            )
        })?,
        None => csv_cables(&text)?,
    };
    let mut first_mention = HashMap::new();
    for cable in &cables {
        let first: &PlannedCable = first_mention.entry(&cable.near).or_insert(cable);
        if !first.far.to_string().eq_ignore_ascii_case(&cable.far.to_string()) {
            let (line, here, there) = (first.line, &cable.far, &first.far);
            let clash =
                format!("this port goes to {here}, but to {there} on line {line}; delete one");
            return Err(PlanError::Line(cable.line, clash));
        }
    }
    Ok(Plan { cables: cables.into_iter().unique_by(|cable| cable.near.clone()).collect() })
}

fn csv_cables(text: &str) -> Result<Vec<PlannedCable>, PlanError> {
    let find = |is_wanted: fn(&Row) -> bool| {
        SEPARATORS.into_iter().find_map(|separator| {
            Some((separator, sheet::rows(text, separator).take(TITLE_ROWS).find(is_wanted)?))
        })
    };
    let is_bare_cable = |row: &Row| row.cells.len() == 5 && port_number(row.cell(2)).is_some();
    let (separator, first, columns) = match find(is_header) {
        Some((separator, header)) => (separator, header.line, columns(&header)?),
        None => {
            let (separator, row) = find(is_bare_cable).ok_or(PlanError::Unrecognised)?;
            (separator, row.line, [Some(0), Some(1), Some(2), Some(3), Some(4), None])
        }
    };
    // Headers repeat where the plans of several nodes were joined.
    let rows = sheet::rows(text, separator)
        .filter(|row| row.line >= first && !is_header(row) && !row.cell(0).starts_with('#'));
    rows.filter_map(|row| {
        cable(&row, &columns).map_err(|problem| PlanError::Line(row.line, problem)).transpose()
    })
    .collect()
}

fn field_of(cell: &str) -> Option<usize> {
    let word: String = cell.chars().filter(char::is_ascii_alphanumeric).collect();
    SPELLINGS.iter().position(|spellings| spellings.contains(&&*word.to_ascii_lowercase()))
}

fn is_header(row: &Row) -> bool {
    row.cells.iter().filter_map(|cell| field_of(cell)).unique().count() >= 3
}

fn columns(header: &Row) -> Result<Columns, PlanError> {
    let mut columns = [None; 6];
    for (column, cell) in header.cells.iter().enumerate() {
        if let Some(field) = field_of(cell)
            && let Some(earlier) = columns[field].replace(column)
        {
            let (a, b, name) = (earlier + 1, column + 1, HEADER[field]);
            let problem = format!("columns {a} and {b} could both be the {name}; rename one");
            return Err(PlanError::Line(header.line, problem));
        }
    }
    match columns[..5].iter().position(Option::is_none) {
        Some(field) => {
            let problem = format!(
                "the header has no \"{}\" column; it needs {}",
                HEADER[field],
                HEADER[..5].join(", ")
            );
            Err(PlanError::Line(header.line, problem))
        }
        None => Ok(columns),
    }
}

/// `None` for a port that is listed with no far end, as a spare is.
fn cable(row: &Row, columns: &Columns) -> Result<Option<PlannedCable>, String> {
    let cells = columns.map(|column| column.map_or("", |column| row.cell(column)));
    let [host, device, port, switch, switch_port, schema] = cells;
    if !schema.is_empty() && port_number(schema) != Some(SCHEMA) {
        return Err(match port_number(schema) {
            Some(_) => format!("schema {schema} needs a newer hcatop; this one reads {SCHEMA}"),
            None => format!("the schema \"{schema}\" is not a number; write {SCHEMA}, or nothing"),
        });
    }
    let is_unset =
        |cell: &str| ["", "-", "?", "tbd", "n/a", "spare"].contains(&&*cell.to_lowercase());
    if is_unset(switch) && is_unset(switch_port) {
        return Ok(None);
    }
    if let Some(field) = cells[..5].iter().position(|cell| cell.is_empty()) {
        return Err(format!(
            "the {} is empty; fill it in, also under a merged cell",
            HEADER[field]
        ));
    }
    if switch.contains("E+") && switch.replace(',', ".").parse::<f64>().is_ok() {
        return Err(format!("a spreadsheet has rounded the GUID to {switch}; write it with 0x"));
    }
    let port = port_number(port).ok_or_else(|| {
        format!("the port \"{port}\" is not a number; give the adapter's, as in `hcatop list`")
    })?;
    let guid = Guid::parse(switch);
    Ok(Some(PlannedCable {
        line: row.line,
        near: NearEnd::Named { host: host.to_lowercase(), device: device.to_lowercase(), port },
        far: FarEnd {
            guid,
            name: guid.is_none().then(|| switch.to_owned()),
            port: port_number(switch_port)
                .map_or_else(|| RemotePort::Name(switch_port.to_owned()), RemotePort::Number),
        },
    }))
}

/// `3`, `03`, `3.0`, `3,00`, `P3`, `port 3`.
fn port_number(cell: &str) -> Option<PortNumber> {
    let cell = cell.to_ascii_lowercase();
    let digits = cell.strip_prefix("port").or(cell.strip_prefix('p')).unwrap_or(&cell).trim();
    let (whole, fraction) = digits.split_once(['.', ',']).unwrap_or((digits, ""));
    whole.parse().ok().filter(|_| fraction.bytes().all(|digit| digit == b'0'))
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str = "host,device,port,switch,switch port\nn1,mlx5_0,1,leaf01,3\n";

    fn ends(bytes: &[u8]) -> Vec<(NearEnd, String)> {
        let cables = parse(bytes).unwrap().cables.into_iter();
        cables.map(|cable| (cable.near, cable.far.to_string().to_lowercase())).collect()
    }

    #[test]
    fn plans_as_people_save_them_equal_the_clean_one() {
        let near = NearEnd::Named { host: "n1".into(), device: "mlx5_0".into(), port: 1 };
        let utf16 = "\u{feff}".encode_utf16().chain(CLEAN.encode_utf16());
        let utf16: Vec<u8> = utf16.flat_map(u16::to_le_bytes).collect();
        for variant in [
            CLEAN.as_bytes(),
            &utf16,
            CLEAN.replace(',', ";").as_bytes(),
            CLEAN.replace(',', "\t").as_bytes(),
            CLEAN.to_uppercase().as_bytes(),
            CLEAN.repeat(2).as_bytes(),
            format!("\u{feff}{}", CLEAN.replace('\n', "\r\n\r\n,,,,\r\n")).as_bytes(),
            format!("Rack 4, cabling\n\n{CLEAN}").as_bytes(),
            b"Switch Port,Note,Switch,Port,HCA,Node\nP3,blue,leaf01,1.0,mlx5_0,n1\n,spare,,2,x,n1",
            b"n1, mlx5_0, 1, leaf01, 3",
        ] {
            let shown = String::from_utf8_lossy(variant);
            assert_eq!(ends(variant), [(near.clone(), "leaf01 port 3".into())], "{shown}");
        }
    }

    #[test]
    fn an_ambiguous_plan_is_refused_with_its_line() {
        for (text, message) in [
            (
                format!("{CLEAN}\r\n\r\nN1,mlx5_0,1,leaf02,5"),
                "line 5: this port goes to leaf02 port 5, but to leaf01 port 3 on line 2; delete one",
            ),
            (
                format!("{CLEAN},mlx5_1,1,leaf02,5"),
                "line 3: the host is empty; fill it in, also under a merged cell",
            ),
            (
                format!("{CLEAN}n1,mlx5_1,one,a,5"),
                "line 3: the port \"one\" is not a number; give the adapter's, as in `hcatop list`",
            ),
            (
                "Title\nhost,device,port,switch,port\n".into(),
                "line 2: columns 3 and 5 could both be the port; rename one",
            ),
            (
                "host,device,port,switch,switch port,schema\nn,d,1,s,1,2".into(),
                "line 2: schema 2 needs a newer hcatop; this one reads 1",
            ),
        ] {
            assert_eq!(parse(text.as_bytes()).unwrap_err().to_string(), message);
        }
    }
}

//! Writes one cluster's plan in each form. The benchmarks use this too.

use std::io::{Cursor, Write};

use itertools::Itertools;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

/// A cable from a host's `mlx5_N`, or from a leaf's port, to a switch's port.
pub struct Cable {
    pub node: String,
    pub card: Option<u32>,
    pub port: u32,
    pub switch: String,
    pub switch_port: u32,
}

impl Cable {
    /// Returns the near port's name, with the card's number shown by `of_card`.
    fn near(&self, of_card: impl Fn(u32) -> String) -> String {
        self.card.map_or(self.port.to_string(), of_card)
    }

    fn device(&self) -> String {
        self.near(|card| format!("mlx5_{card}"))
    }
}

/// Returns the cables of `Subnet::in_rails` with the same arguments, but not those between spines.
pub fn in_rails(hosts: u32, rails: u32, uplinks: u32) -> Vec<Cable> {
    let mut cables = Vec::new();
    for index in 0..hosts.div_ceil(32) * rails {
        let (leaf, first) = (format!("leaf{index}"), index / rails * 32);
        cables.extend((first + 1..=hosts.min(first + 32)).map(|host| Cable {
            node: format!("gpu{host}"),
            card: Some(index % rails),
            port: 1,
            switch: leaf.clone(),
            switch_port: host - first,
        }));
        cables.extend((0..uplinks).map(|uplink| Cable {
            node: leaf.clone(),
            card: None,
            port: 33 + uplink,
            switch: format!("spine{}", index / 60 * uplinks + uplink),
            switch_port: 1 + index % 60,
        }));
    }
    cables
}

fn sheet<'a>(
    header: &str,
    cables: impl IntoIterator<Item = &'a Cable>,
    row: impl Fn(&Cable) -> String,
) -> String {
    format!("{header}\n{}\n", cables.into_iter().map(row).join("\n"))
}

/// Each host has the rack `R` and its own number as its height. The switches are in the rack `S`.
pub fn point_to_point<'a>(cables: impl IntoIterator<Item = &'a Cable>) -> String {
    sheet("Rack,U,Name,HCA/Port,Rack,U,Name,Port,Label", cables, |cable| {
        let Cable { node, switch, switch_port, .. } = cable;
        let place = node.strip_prefix("gpu").map_or("S,40".to_owned(), |unit| format!("R,{unit}"));
        let near = cable.near(|card| (card + 1).to_string());
        format!("{place},{node},{near},S,40,{switch},{switch_port},{node}-{near}")
    })
}

/// Returns a workbook whose sheets have these names and these rows of CSV.
pub fn workbook(sheets: &[(&str, String)]) -> Vec<u8> {
    const TYPES: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    let mut add = |name: &str, xml: String| {
        archive.start_file(name, SimpleFileOptions::default()).unwrap();
        archive.write_all(xml.as_bytes()).unwrap();
    };
    let relationship = |id, kind: &str, target: String| {
        format!(r#"<Relationship Id="r{id}" Type="{TYPES}/{kind}" Target="{target}"/>"#)
    };
    let (mut listed, mut relationships) = (String::new(), String::new());
    for (id, (name, rows)) in sheets.iter().enumerate() {
        listed += &format!(r#"<sheet name="{name}" sheetId="{id}" r:id="r{id}"/>"#);
        relationships += &relationship(id, "worksheet", format!("worksheets/sheet{id}.xml"));
        let cell = |text: &str| match text.parse::<u32>() {
            Ok(number) => format!("<c><v>{number}</v></c>"),
            Err(_) => format!(r#"<c t="inlineStr"><is><t>{text}</t></is></c>"#),
        };
        let rows = rows
            .lines()
            .map(|row| format!("<row>{}</row>", row.split(',').map(cell).join("")))
            .join("");
        add(
            &format!("xl/worksheets/sheet{id}.xml"),
            format!("<worksheet><sheetData>{rows}</sheetData></worksheet>"),
        );
    }
    let document = relationship(0, "officeDocument", "xl/workbook.xml".to_owned());
    add("[Content_Types].xml", "<Types/>".to_owned());
    add("_rels/.rels", format!("<Relationships>{document}</Relationships>"));
    add("xl/_rels/workbook.xml.rels", format!("<Relationships>{relationships}</Relationships>"));
    add(
        "xl/workbook.xml",
        format!(r#"<workbook xmlns:r="{TYPES}"><sheets>{listed}</sheets></workbook>"#),
    );
    archive.finish().unwrap().into_inner()
}

/// Returns the name and the file of each form that people write.
pub fn all(cables: &[Cable]) -> Vec<(&'static str, Vec<u8>)> {
    let (of_hosts, uplinks): (Vec<_>, Vec<_>) =
        cables.iter().partition(|cable| cable.card.is_some());
    let sheets = [("Hosts", point_to_point(of_hosts)), ("Uplinks", point_to_point(uplinks))];
    let own = sheet("host,device,port,switch,switch port", cables, |cable| {
        let Cable { node, port, switch, switch_port, .. } = cable;
        let device = cable.card.map_or("switch".to_owned(), |_| cable.device());
        format!("{node},{device},{port},{switch},{switch_port}")
    });
    let switch_first =
        sheet("A-Node Name,A-Type,A-Port,Z-Node Name,Z-Type,Z-Port", cables, |cable| {
            let kind = if cable.card.is_some() { "Host" } else { "Switch" };
            format!(
                "{},Switch,{},{},{kind},{}",
                cable.switch,
                cable.switch_port,
                cable.node,
                cable.device()
            )
        });
    let ndt = sheet("#StartDevice,StartPort,EndDevice,EndPort,LinkType", cables, |cable| {
        let Cable { node, port, switch, switch_port, .. } = cable;
        let near = cable.card.map_or(format!("Port {port}"), |card| format!("{node} mlx5_{card}"));
        format!("{node},{near},{switch},Port {switch_port}, Data")
    });
    let import =
        "side_a_device,side_a_type,side_a_name,side_b_device,side_b_type,side_b_name,type,status";
    let import = sheet(import, cables, |cable| {
        let Cable { node, switch, switch_port, .. } = cable;
        format!(
            "{node},dcim.interface,{},{switch},dcim.interface,{switch_port},aoc,planned",
            cable.device()
        )
    });
    let export = sheet(
        "ID,Label,Termination A,Termination B,Device A,Device B,Rack A,Rack B",
        cables,
        |cable| {
            let (cage, half) = (cable.switch_port.div_ceil(2), 2 - cable.switch_port % 2);
            format!("1,,IB1/{cage}/{half},{},{},{},S,R", cable.device(), cable.switch, cable.node)
        },
    );
    let by_switch = cables.iter().into_group_map_by(|cable| &cable.switch);
    let mut topo = by_switch.into_iter().map(|(switch, cables)| {
        sheet(&format!("MQM9700 {switch}"), cables, |cable| match cable.card {
            Some(card) => format!(
                "   P{} -4x-100G-> HCA_mlx5_0 {} mlx5_{card}/P1",
                cable.switch_port, cable.node
            ),
            None => format!(
                "   P{} -4x-100G-> MQM9700 {} P{}",
                cable.switch_port, cable.node, cable.port
            ),
        })
    });
    let dot = sheet("graph G {", cables, |cable| {
        format!(
            r#"  "{}":"port {}" -- {}:"{}";"#,
            cable.switch,
            cable.switch_port,
            cable.node,
            cable.device()
        )
    });
    let texts = [
        ("own CSV", own),
        ("point-to-point CSV", point_to_point(cables)),
        ("switch first", switch_first),
        ("NDT", ndt),
        ("NetBox import", import),
        ("NetBox export", export),
        (".topo", topo.join("")),
        (".dot", dot + "}\n"),
    ];
    texts
        .map(|(name, text)| (name, text.into_bytes()))
        .into_iter()
        .chain([(".xlsx", workbook(&sheets))])
        .collect()
}

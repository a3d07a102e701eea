//! A stand-in for mlxlink, which prints what the test has set for each card and logs its runs.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::run::{Output, shell};
use super::tree::{Card, Place, Tree};

pub const LINK: &str = "Operational Info";
pub const COUNTERS: &str = "Physical Counters and BER Info";
pub const MODULE: &str = "Module Info";
pub const TROUBLE: &str = "Troubleshooting Info";
pub const LIGHT_IN: &str = "Rx Power Current [dBm]";
pub const LIGHT_OUT: &str = "Tx Power Current [dBm]";

/// The sections of mlxlink's JSON, with the keys that mstlink 4.21 has.
#[derive(Clone)]
pub struct Report(Value);

impl Report {
    /// Returns the report of an NDR optic that has been up for ten hours.
    pub fn healthy() -> Self {
        let link = json!({"State": "Active", "Width": "4x", "FEC": "Standard_RS-FEC - (544,514)"});
        let module =
            json!({"Identifier": "OSFP", "Vendor Name": "ACME", "Temperature [C]": "55 [-10..80]"});
        let report = Self(json!({LINK: link, MODULE: module}));
        (report.status(0).minutes(600.0).raw("2E-9", [30_600_000 / 4; 4]))
            .effective("15E-255", 0)
            .symbol("15E-255", 0)
            .with(MODULE, LIGHT_IN, "1,0.5,-2,1 [-10..5]")
            .with(MODULE, LIGHT_OUT, "1,1,1,1 [-8..4]")
    }

    pub fn down(opcode: u16) -> Self {
        Self(json!({LINK: {"State": "Polling", "FEC": "N/A"}})).status(opcode)
    }

    pub fn with(mut self, section: &str, key: &str, value: impl Into<Value>) -> Self {
        self.0[section][key] = value.into();
        self
    }

    pub fn status(self, opcode: u16) -> Self {
        self.with(TROUBLE, "Status Opcode", opcode.to_string())
    }

    pub fn minutes(self, minutes: f64) -> Self {
        self.with(COUNTERS, "Time Since Last Clear [Min]", format!("{minutes:.1}"))
    }

    pub fn raw(self, rate: &str, lanes: [u64; 4]) -> Self {
        let lanes = json!({"values": lanes.map(|errors| errors.to_string())});
        self.with(COUNTERS, "Raw Physical BER", rate).with(
            COUNTERS,
            "Raw Physical Errors Per Lane",
            lanes,
        )
    }

    pub fn effective(self, rate: &str, errors: u64) -> Self {
        let errors = errors.to_string();
        self.with(COUNTERS, "Effective Physical BER", rate).with(
            COUNTERS,
            "Effective Physical Errors",
            errors,
        )
    }

    pub fn symbol(self, rate: &str, errors: u64) -> Self {
        self.with(COUNTERS, "Symbol BER", rate).with(COUNTERS, "Symbol Errors", errors.to_string())
    }
}

pub struct Node {
    pub tree: Tree,
    pub cards: Vec<Card>,
}

impl Node {
    /// Builds a node whose cards are all healthy.
    pub fn with_cards(count: u32) -> Self {
        let (tree, cards) = Tree::with_cards(count);
        Self::of(tree, cards)
    }

    pub fn of(tree: Tree, cards: Vec<Card>) -> Self {
        let node = Self { tree, cards };
        node.script("cat \"$2\"");
        node.cards.iter().for_each(|card| node.set(&card.pci, &Report::healthy()));
        node
    }

    fn folder(&self) -> Place {
        self.tree.root().at("tool")
    }

    pub fn tool(&self) -> String {
        self.folder().0.join("mlxlink").display().to_string()
    }

    /// Replaces the tool with a script. The script runs in the folder of the reports, and its
    /// second argument is the card's address.
    pub fn script(&self, body: &str) {
        let folder = self.folder().0;
        fs::create_dir_all(&folder).unwrap();
        let text = format!("#!/bin/sh\ncd {}\necho \"$*\" >>log\n{body}\n", folder.display());
        fs::write(folder.join("draft"), text).unwrap();
        // `cp` writes the script. If this process did, another test's child could inherit the open
        // file, and running the script would fail with "Text file busy".
        shell(&format!("cp --remove-destination {}/draft {}", folder.display(), self.tool()));
        fs::set_permissions(self.tool(), fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn set(&self, function: &Place, Report(output): &Report) {
        let json =
            json!({"result": {"output": output}, "status": {"code": 0, "message": "success"}});
        self.folder().set(&format!("{}={json}", function.name()));
    }

    pub fn file(&self, name: &str) -> String {
        fs::read_to_string(self.folder().0.join(name)).unwrap_or_default()
    }

    pub fn touch(&self, name: &str) {
        self.folder().set(&format!("{name}="));
    }

    /// Returns the arguments of each run so far.
    pub fn runs(&self) -> Vec<String> {
        self.file("log").lines().map(str::to_owned).collect()
    }

    pub fn args(&self, arguments: &str) -> String {
        self.tree.args(&format!("{arguments} --link-tool {}", self.tool()))
    }

    pub fn run(&self, arguments: &str) -> Output {
        super::run::hcatop(&self.args(arguments))
    }

    /// Returns the faults of `check --link` when the first card gives this report.
    #[track_caller]
    pub fn faults_with(&self, report: &Report) -> Vec<String> {
        self.set(&self.cards[0].pci, report);
        let faults = self.run("check --link --json").faults();
        faults.iter().map(|fault| fault.trim_start_matches("mlx5_0 ").to_owned()).collect()
    }
}

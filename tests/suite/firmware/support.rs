//! Builds cards with given firmware, and reads the answers.

use serde_json::Value;

use crate::support::run::{items, shell, text};
use crate::support::tree::{Card, Tree};

pub const RETAIL: &str = "MT_0000000838";

/// Builds a node with a card for each PSID and version.
pub fn node(cards: &[(&str, &str)]) -> (Tree, Vec<Card>) {
    let (tree, built) = Tree::with_cards(cards.len() as u32);
    for (card, (psid, version)) in built.iter().zip(cards) {
        card.device.set(&format!("board_id={psid}|fw_ver={version}"));
    }
    (tree, built)
}

/// Returns each entry of a JSON list as the given fields, joined by spaces.
pub fn rows(list: &Value, fields: &str) -> Vec<String> {
    let row = |entry: &Value| {
        Vec::from_iter(fields.split(' ').map(|field| text(&entry[field]))).join(" ")
    };
    items(list).map(row).collect()
}

pub fn cards(tree: &Tree, flags: &str, fields: &str) -> Vec<String> {
    rows(&tree.run(&format!("firmware --json {flags}")).exits(0).json()["cards"], fields)
}

/// Saves devlink's reply about a card, in the layout of include/uapi/linux/devlink.h.
pub fn set_devlink(tree: &Tree, card: &Card, stored: &str, serial: Option<&str>) {
    let attribute = |kind: u16, value: &[u8]| {
        let header = [(4 + value.len() as u16).to_ne_bytes(), kind.to_ne_bytes()].concat();
        let mut bytes = [&header, value].concat();
        bytes.resize(bytes.len().next_multiple_of(4), 0);
        bytes
    };
    let string = |kind, text: &str| attribute(kind, format!("{text}\0").as_bytes());
    let version =
        |kind, text| attribute(kind, &[string(103, "fw.version"), string(104, text)].concat());
    let running = card.device.get("fw_ver");
    let body = [
        vec![51, 1, 0, 0],
        string(99, "e4397f872caeed218000846daa7d2f49"),
        serial.map(|serial| string(146, serial)).unwrap_or_default(),
        version(101, &running),
        version(102, stored),
    ]
    .concat();
    let header =
        [&(16 + body.len() as u32).to_ne_bytes()[..], &22u16.to_ne_bytes(), &[0; 10]].concat();
    let folder = tree.root().at(&format!("hcatop-replies/devlink/{}", card.pci.name())).0;
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join("info"), [header, body].concat()).unwrap();
}

/// Makes the folder `images`, and a stand-in for mstflint that prints what a file holds. Each file
/// has what mstflint 4.21 prints for an image of that PSID and version. Returns the flags for both.
pub fn images(tree: &Tree, images: &[(&str, &str, &str)]) -> String {
    let root = tree.root();
    root.set("images/.keep=");
    for (file, psid, version) in images {
        root.set(&format!(
            "images/{file}=Image type:            FS3\nFW Version:            {version}\n\
             Description:           UID                GuidsNumber  Step\n\
             PSID:                  {psid}\nSecurity Attributes:   N/A"
        ));
    }
    let folder = root.0.display();
    let script =
        format!("#!/bin/sh\necho \"$*\" >> {folder}/calls\ncat \"$2\"; grep -q PSID \"$2\"");
    root.set(&format!("script={script}"));
    // A file that this process has had open for writing may be too busy to run.
    shell(&format!("install {folder}/script {folder}/tool"));
    format!("--images {folder}/images --image-tool {folder}/tool")
}

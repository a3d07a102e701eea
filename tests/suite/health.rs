//! Tests how devlink's health reporters are judged. The replies follow the layout in
//! include/uapi/linux/devlink.h.

use crate::support::changing::Watched;
use crate::support::run::{items, text};
use crate::support::tree::Tree;

fn attribute(kind: u16, value: &[u8]) -> Vec<u8> {
    let mut bytes = [&(4 + value.len() as u16).to_ne_bytes(), &kind.to_ne_bytes(), value].concat();
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    bytes
}

/// A reporter's device, name, state, errors and recoveries.
pub type Reporter<'a> = (&'a str, &'a str, u8, u64, u64);

pub fn reply(reporters: &[Reporter]) -> Vec<u8> {
    let message = |&(device, name, state, errors, recoveries): &Reporter| {
        let counts =
            [attribute(117, &errors.to_ne_bytes()), attribute(118, &recoveries.to_ne_bytes())];
        let own = [attribute(115, name.as_bytes()), attribute(116, &[state]), counts.concat()];
        let body =
            [vec![52, 1, 0, 0], attribute(2, device.as_bytes()), attribute(114, &own.concat())]
                .concat();
        let header = [22u16.to_ne_bytes(), 2u16.to_ne_bytes()].concat();
        [&(16 + body.len() as u32).to_ne_bytes()[..], &header, &[0; 8], &body].concat()
    };
    reporters.iter().flat_map(message).collect()
}

#[test]
fn only_what_has_not_recovered_is_a_fault() {
    let (tree, cards) = Tree::with_cards(2);
    let (card, ethernet) = ("0000:11:00.0", "mlx5_core.eth.0");
    cards[0].pci.set(&format!("{ethernet}/uevent="));
    let judge = |reporter: Reporter| {
        // A kernel before 6.6 answers with the reporters of every device.
        let all =
            reply(&[(card, "vnic", 0, 0, 0), reporter, ("0000:7f:00.0", "fw_fatal", 1, 1, 0)]);
        for device in [card, ethernet] {
            let folder = tree.root().at(&format!("hcatop-replies/devlink/{device}")).0;
            std::fs::create_dir_all(&folder).unwrap();
            std::fs::write(folder.join("health"), &all).unwrap();
        }
        let json = tree.run("check --json").json();
        assert!(!json["not_checked"].to_string().contains("health"));
        items(&json["findings"])
            .map(|finding| format!("{} {}", text(&finding["device"]), text(&finding["severity"])))
            .collect::<Vec<_>>()
    };
    assert_eq!(judge((card, "fw_fatal", 0, 0, 0)), [""; 0]);
    assert_eq!(judge((card, "fw_fatal", 0, 3, 3)), ["mlx5_0 info"]);
    assert_eq!(judge((card, "fw_fatal", 1, 4, 3)), ["mlx5_0 critical"]);
    assert_eq!(judge((ethernet, "tx", 0, 9, 9)), ["mlx5_0 info"]);
    assert_eq!(judge((ethernet, "tx", 1, 9, 8)), ["mlx5_0 warning"]);
    assert_eq!(judge((card, "fw", 1, 1, 0)), ["mlx5_0 info"]);

    let watched = Watched::start(&tree, "--for 2");
    let path = tree.root().at(&format!("hcatop-replies/devlink/{card}/health")).0;
    let output = watched.during(|seconds| {
        let draft = path.with_extension("new");
        std::fs::write(&draft, reply(&[(card, "fw", 1, 2 + (seconds * 10.0) as u64, 0)])).unwrap();
        std::fs::rename(draft, &path).unwrap();
    });
    assert_eq!(output.faults(), ["mlx5_0 health-error"]);
}

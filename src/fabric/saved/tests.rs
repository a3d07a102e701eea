//! Tests saved fabrics as people mail, paste and cut them.

use itertools::Itertools;

use super::*;

const TEXT: &str = include_str!("../../../tests/samples/two-leaves.ibnetdiscover.txt");
const JSON: &str = include_str!("../../../tests/formats/fabric-1.json");
const PORTS: &str = include_str!("../../../tests/samples/two-leaves.ibnetdiscover-ports.txt");
const LINKS: &str = include_str!("../../../tests/samples/two-leaves.iblinkinfo.txt");
const LINES: &str = include_str!("../../../tests/samples/two-leaves.iblinkinfo-line.txt");

fn refusal(text: &str) -> String {
    parse(text.as_bytes()).expect_err(text).to_string()
}

fn wrapped(text: &str, width: usize) -> String {
    let pieces = text.lines().flat_map(|line| line.as_bytes().chunks(width));
    pieces.map(String::from_utf8_lossy).join("\n")
}

#[test]
fn a_fabric_as_people_save_it_equals_the_clean_one() {
    for text in [TEXT, JSON, PORTS, LINKS, LINES] {
        let clean = parse(text.as_bytes()).unwrap();
        let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect();
        let variants = [
            text.replace('\n', "\r"),
            text.replace('\n', "\r\n"),
            text.replace('\t', "   "),
            text.replace(' ', "\u{a0}"),
            format!("\u{feff}{text}"),
            format!("    {}", text.replace('\n', "\n    ")),
            format!("[root@n1 ~]# cat saved\n{text}\n[root@n1 ~]# "),
        ];
        for variant in variants.map(String::into_bytes).into_iter().chain([utf16]) {
            assert_eq!(parse(&variant).unwrap(), clean, "{}", String::from_utf8_lossy(&variant));
        }
    }
    for variant in [TEXT.replace(" \"", " “").replace('"', "”"), TEXT.replace('\n', "\n> ")] {
        assert_eq!(parse(variant.as_bytes()).unwrap(), parse(TEXT.as_bytes()).unwrap());
    }
}

#[test]
fn a_fabric_that_was_wrapped_is_refused_or_equals_the_clean_one() {
    let clean = parse(TEXT.as_bytes()).unwrap();
    for width in 50..130 {
        match parse(wrapped(TEXT, width).as_bytes()) {
            Ok(fabric) => assert_eq!(fabric, clean, "at {width} columns"),
            Err(error) => assert!(error.to_string().contains("wrapped"), "{width}: {error}"),
        }
    }
    assert!(refusal(&wrapped(JSON, 72)).contains("wrapped"));
    assert!(refusal(&JSON.replace('"', "”")).contains("changed its quotes"));
}

#[test]
fn a_fabric_that_was_cut_is_refused_or_has_every_cable_and_rate() {
    let rates = |fabric: Fabric| {
        fabric.cables().map(|ends| (ends, fabric.lanes(ends).cloned())).collect_vec()
    };
    for text in [TEXT, JSON] {
        let clean = rates(parse(text.as_bytes()).unwrap());
        for end in 0..text.len() {
            if let Ok(fabric) = parse(&text.as_bytes()[..end]) {
                assert_eq!(rates(fabric), clean, "{}", &text[..end]);
            }
        }
        assert!(refusal(&text[..text.len() / 2]).contains("cut short"));
    }
}

#[test]
fn what_is_no_whole_fabric_is_refused_with_the_cause() {
    let many = |count, line: fn(usize) -> String| (0..count).map(line).join("\n");
    let items = |count| vec!["0"; count].join(",");
    for (text, cause) in [
        (r#"{"schema":1,"nodes":[],"links":[]}"#.to_owned(), "no cable"),
        ("Ca 1 \"H-1\" # \"n1 mlx5_0\"".to_owned(), "no cable"),
        ("\n".to_owned(), "it is empty"),
        (JSON.repeat(2), "more than one document"),
        (many(49_153, |guid| format!("Ca 1 \"H-{guid}\"")), "49152 nodes"),
        (many(2000, |guid| format!("Switch 255 \"S-{guid}\"")), "500000 ports"),
        (format!(r#"{{"schema":1,"nodes":[],"links":[{}]}}"#, items(200_001)), "200000 cables"),
    ] {
        let refusal = parse(text.as_bytes()).err().unwrap().to_string();
        assert!(refusal.contains(cause), "{refusal}");
    }
}

/// Returns each cable by the names and port numbers of its ends, with its rate.
fn cables(fabric: &Fabric) -> Vec<String> {
    let describe = |ends: [_; 2]| {
        let named = |end: crate::model::fabric::End| {
            format!("{} {} {}", fabric.nodes[&end.node].kind, fabric.name_of(end.node), end.port)
        };
        format!("{:?} {:?}", ends.map(named).into_iter().sorted().collect_vec(), fabric.lanes(ends))
    };
    fabric.cables().map(describe).sorted().collect()
}

#[test]
fn lists_of_ports_have_the_cables_of_ibnetdiscover_and_never_seem_whole_when_cut() {
    // The lists were printed on ibsim, which knows no NDR.
    let clean = cables(&parse(TEXT.replace("NDR", "HDR").as_bytes()).unwrap());
    let is_whole = |fabric: &Fabric| fabric.reached().all(|node| !node.is_unlisted);
    for text in [PORTS, LINKS, LINES] {
        let fabric = parse(text.as_bytes()).unwrap();
        assert!(is_whole(&fabric) && is_fabric(text.as_bytes()));
        assert_eq!(cables(&fabric), clean);
        assert!(fabric.cables().flatten().all(|end| fabric.lid_of(end).is_some()));
        let cuts = (0..text.len()).step_by(7).map(|end| text[..end].to_owned());
        for damaged in cuts.chain((50..130).step_by(3).map(|width| wrapped(text, width))) {
            if let Some(fabric) = parse(damaged.as_bytes()).ok().filter(is_whole) {
                assert_eq!(cables(&fabric), clean, "{damaged}");
            }
        }
    }
}

#[test]
fn far_ends_that_plain_iblinkinfo_cannot_tell_apart_are_refused() {
    let link = "0 1[  ] ==( 4X 53.125 Gbps Initialize/  LinkUp)==> 0 1[  ]";
    let pair = |guid| {
        format!(
            "Switch: 0x{guid:016x} sw:\n{link} \"card\" ( )\nCA: card:\n0x{:016x} {link} \"sw\" ( )\n",
            guid + 1
        )
    };
    assert_eq!(parse(pair(2).as_bytes()).unwrap().cables().count(), 1);
    assert!(refusal(&(pair(2) + &pair(4))).contains("iblinkinfo --line"));
}

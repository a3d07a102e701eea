//! Tests `identify`. The expected names are those of pci.ids and of the IEEE's registry.

use super::support::rows;
use crate::support::run::{Output, command, hcatop};

fn meanings(word: &str, fields: &str) -> Vec<String> {
    let output = Output::of(command("identify --json").arg(word));
    rows(&output.json()["words"], fields)
}

#[test]
fn each_kind_of_word_is_explained_however_it_is_typed() {
    for (spellings, meaning) in [
        ("INT0020000001 int0020000001", "psid null null"),
        ("DEL0A30000019 (DEL0A30000019),", "psid Dell null"),
        (
            "MT_0000000970 mt_0000000970 PSID:MT_0000000970 MT_0000000970\u{200b}",
            "psid HPE ConnectX-7, 1 OSFP port, NDR",
        ),
        ("MT25204 mt25204", "hca-type Mellanox Technologies InfiniHost III Lx HCA"),
        ("MT4129 4129 /dev/mst/mt4129_pciconf0", "hca-type Mellanox Technologies ConnectX-7"),
        ("MT28908", "chip-number Mellanox Technologies ConnectX-6"),
        ("15b3:101b [15B3:101B] 0x15b3:0x101b 0x101b", "pci-id Mellanox Technologies ConnectX-6"),
        ("15b3:fffe", "pci-id Mellanox Technologies null"),
        ("0008:f104:0399:1a2c 0x0008F10403991A2C 0x8f10403991a2c", "guid Voltaire null"),
        ("b8599f0300d42c3a fe80::b859:9f03:d4:2c3a", "guid Mellanox Technologies null"),
        ("0200:0000:0000:0001", "guid null null"),
        ("b8:59:9f:d4:2c:3a", "mac-address Mellanox Technologies null"),
        ("MCX515A-CCAT mcx515a-cca_Ax_Bx", "part-number null ConnectX-5, 1 port, 100GbE"),
        ("MCX515A MCX556A-ECAT MCX516A-CCAT CX556A", "part-number null ConnectX-5"),
        ("MCX653106A-HDAT", "part-number null ConnectX-6"),
        ("MCX4111A-ACAT", "part-number null ConnectX-4 Lx"),
        ("MCX413A-GCAT", "part-number null ConnectX-4"),
        ("CX75310A P/N:MCX75310AAS", "part-number null ConnectX-7"),
        ("MCX015A-GCAT", "part-number null null"),
        ("ConnectX-7 connectx7 CX7 CX-7", "model null ConnectX-7"),
        ("CX6DX ConnectX-6DE", "model null ConnectX-6 Dx or DE"),
        (
            "28.39.1002 v28.39.1002 28_39_1002 28.39.10.02 fw=28.39.1002",
            "firmware-version null ConnectX-7",
        ),
        ("1.1.0", "firmware-version null null"),
        ("MT2314X01234", "serial-number null null"),
        ("3b:00.0", "pci-address null null"),
        ("card 10.20.30.40 MT99999 28.39 é MT_ \u{1b}[2J", "unknown null null"),
    ] {
        for word in spellings.split(' ') {
            assert_eq!(meanings(word, "kind maker model"), [meaning], "{word}");
        }
    }
}

#[test]
fn a_part_number_names_every_psid_that_it_is_sold_with() {
    let json = hcatop("identify --json MCX75310AAS-NEAT").exits(0).json();
    assert_eq!(
        rows(&json["words"][0]["psids"], "psid maker"),
        ["MT_0000000838 Mellanox", "MT_0000000970 HPE", "MT_0000001120 HPE"]
    );
}

#[test]
fn the_text_has_the_facts_and_only_an_unrecognised_word_fails() {
    hcatop("identify INT0020000001").exits(0).says("The owner of the prefix INT is unknown");
    hcatop("identify 28.45.1020").exits(0).says("5699, fixed in 28.46.3008").says("data of 20");
    let output = hcatop("identify \u{1b}[2J MT4129").exits(1).says("ConnectX-7");
    assert!(!output.says("is not recognised").stdout.contains('\u{1b}'));
    assert_eq!(meanings("28.39.1002 (MT_0000000838)", "kind"), ["firmware-version", "psid"]);
    hcatop("identify ,").exits(2).says("give a word");
}

#[test]
fn a_file_name_and_a_sentence_give_only_their_identifiers() {
    let file = "/srv/fw-ConnectX7-rel-28_39_3004-MCX75310AAS-NEA_Ax-UEFI-14.32.17-FlexBoot-3.7.300.signed.bin";
    assert_eq!(
        meanings(file, "word kind"),
        ["28.39.3004 firmware-version", "MCX75310AAS-NEA part-number"]
    );
    let sentence = "Is the ConnectX-6 Lx with PSID MT_0000000575 current? We have 2.";
    assert_eq!(meanings(sentence, "word version_prefix"), ["ConnectX-6 Lx 26", "MT_0000000575 26"]);
    hcatop("identify MT4129 in node07 or node08")
        .exits(1)
        .says("node07, node08 are not recognised");
}

#[test]
fn a_version_of_another_chip_than_the_card_is_remarked_on() {
    let remark = "another chip than MT_0000000838, whose versions start with 28";
    hcatop("identify MT_0000000838 20.39.1002").exits(0).says(remark);
    for words in ["MT_0000000838 28.39.1002", "MT_0000000838 MT_0000000223 20.39.1002"] {
        assert!(!hcatop(&format!("identify {words}")).stdout.contains("another chip"), "{words}");
    }
}

#[test]
fn one_version_is_recommended_where_it_has_every_fix() {
    hcatop("identify 40.45.1200").says("next step is 40.47.2682").says("40.47.2682 has them all");
}

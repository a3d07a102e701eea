//! Tests `firmware --images`.

use super::image_format::image;
use super::support::{RETAIL, cards, images, node, rows, set_devlink};
use crate::support::machines::pod;
use crate::support::run::{Output, command, shell, text};
use crate::support::tree::Tree;

#[test]
fn each_card_gets_the_best_image_of_its_own_psid() {
    let (tree, built) = node(&[
        (RETAIL, "28.39.1002"),
        (RETAIL, "28.43.8004"),
        (RETAIL, "28.39.1002"),
        (RETAIL, "28.47.1026"),
        (RETAIL, "28.39.1002"),
        ("MT_0000000970", "28.39.1002"),
        (RETAIL, "unreadable"),
    ]);
    set_devlink(&tree, &built[2], "28.43.8004", None);
    set_devlink(&tree, &built[4], "28.47.1026", None);
    let flags = images(
        &tree,
        &[
            ("a.bin", RETAIL, "28.9.9000"),
            ("lts/b.bin", RETAIL, "28.43.8004"),
            ("c.bin", "MT_0000000844", "28.47.2682"),
        ],
    );
    let folder = tree.root().0.display().to_string();
    let flash = format!("{folder}/tool -d 0000:11:00.0 -i {folder}/images/lts/b.bin burn");
    assert_eq!(
        cards(&tree, &flags, "available change command"),
        [
            &format!("28.43.8004 upgrade {flash}"),
            "28.43.8004 installed null",
            "28.43.8004 needs-reset null",
            "28.43.8004 downgrade null",
            "28.43.8004 downgrade null",
            "null no-image null",
            "28.43.8004 unknown null",
        ]
    );
    let printed = tree.run(&format!("firmware {flags}")).exits(0).says(&flash);
    let printed =
        printed.says("mlx5_3, mlx5_4: ").says("b.bin would be a downgrade from 28.47.1026");
    printed.says("mlx5_5: There is no image for MT_0000000970");
    let calls = tree.root().get("calls");
    let is_query = |call: &str| call.starts_with("-i ") && call.ends_with(".bin q");
    assert!(calls.lines().all(is_query), "{calls}");
}

#[test]
fn a_higher_image_that_lacks_fixes_says_so() {
    let (tree, _) = node(&[(RETAIL, "28.39.8002")]);
    let flags = images(&tree, &[("ga.bin", RETAIL, "28.45.1020")]);
    tree.run(&format!("firmware {flags}"))
        .says("28.45.1020 is newer, but lacks security fixes that the card has now (5684 5699)");
}

#[test]
fn the_image_with_the_most_fixes_is_taken_and_the_others_are_listed() {
    let mut versions = vec![(RETAIL, "28.39.1002"), (RETAIL, "28.39.8002")];
    let files = [
        ("ga.bin", RETAIL, "28.45.1020"),
        ("lts.bin", RETAIL, "28.39.8002"),
        ("old.bin", RETAIL, "28.39.3560"),
        ("other.bin", "MT_0000000844", "28.39.8002"),
    ];
    let (tree, _) = node(&versions);
    tree.run(&format!("firmware {}", images(&tree, &files)))
        .says("ga.bin: 28.45.1020 lacks security fixes that 28.39.8002 has")
        .says("old.bin: 28.39.3560 is older than 28.39.8002")
        .says("other.bin: no card has its PSID, MT_0000000844");
    versions.push((RETAIL, "28.41.1000"));
    let (tree, _) = node(&versions);
    assert_eq!(
        cards(&tree, &images(&tree, &files), "available change"),
        ["28.39.8002 upgrade", "28.39.8002 installed", "28.45.1020 upgrade"]
    );
}

#[test]
fn a_virtual_function_gets_no_command() {
    let (guest, built) = Tree::with_cards(1);
    built[0].pci.set("device=0x101e");
    for tree in [guest, pod().0] {
        let flags = images(&tree, &[("a.bin", RETAIL, "28.43.8004")]);
        assert_eq!(cards(&tree, &flags, "change command")[0], "upgrade null");
        tree.run(&format!("firmware {flags}")).says("Flash the card from its host");
    }
}

#[test]
fn a_bad_file_hides_no_other_and_a_name_stays_one_word() {
    let (tree, _) = Tree::with_cards(1);
    let name = "-y it's $(new).bin";
    let flags =
        images(&tree, &[(name, RETAIL, "28.43.8004"), ("x\u{1b}[2J.bin", RETAIL, "28.47.1026")]);
    let folder = tree.root().at("images");
    folder
        .set("fw.bin.ZIP=PK|notes.txt=-E- Cannot open Image")
        .link("loop", ".")
        .link("gone.bin", "nowhere");
    shell(&format!("mkfifo {}/pipe", folder.0.display()));
    let printed = tree.run(&format!("firmware {flags}")).exits(0).says("unpack it first");
    let printed = printed.says("the tool says: Cannot open Image").says("gone.bin: No such file");
    assert!(!printed.says("pipe: it is neither").says("rename it").stdout.contains('\u{1b}'));
    let words = shell(&format!("printf '%s\\n' {}", cards(&tree, &flags, "command")[0]));
    assert_eq!(words.lines().nth(4), folder.at(name).0.to_str());
}

#[test]
fn a_missing_tool_or_folder_is_an_error() {
    let (tree, _) = Tree::with_cards(1);
    let (flags, folder) = (images(&tree, &[]), tree.root().0.display().to_string());
    tree.run(&format!("firmware {flags}"))
        .exits(0)
        .says("holds no image")
        .says("There is no image");
    tree.run(&format!("firmware --images {folder}/absent")).exits(2).says("check the path");
    tree.run(&format!("firmware --images {folder} --image-tool {folder}/absent"))
        .exits(2)
        .says("cannot run");
    let mut without_tools = command(&tree.args(&format!("firmware --images {folder}/images")));
    Output::of(without_tools.env("PATH", &folder)).exits(2).says("install the package mstflint");
    shell(&format!("cd {folder}/images; seq 5001 | xargs touch"));
    tree.run(&format!("firmware {flags}")).exits(2).says("more than 5000");
}

#[test]
#[ignore = "needs mstflint"]
fn the_real_mstflint_tells_images_from_damaged_files() {
    let (tree, _) = node(&[
        (RETAIL, "28.39.1002"),
        ("DEL0000000036", "28.43.1014"),
        ("MT_0000000844", "28.39.1002"),
    ]);
    let folder = tree.root().at("images");
    folder.set("readme.txt=Images for the GPU nodes");
    let mut damaged = image("MT_0000000844", [28, 43, 8004]);
    damaged[0x2100] ^= 1;
    for (name, bytes) in [
        ("damaged.bin", damaged),
        ("dell.bin", image("DEL0000000036", [28, 39, 3560])),
        ("retail.bin", image(RETAIL, [28, 43, 8004])),
    ] {
        std::fs::write(folder.at(name).0, bytes).unwrap();
    }
    let path = folder.0.display();
    shell(&format!("mstflint -i {path}/retail.bin verify"));
    let json = tree.run(&format!("firmware --json --images {path}")).exits(0).json();
    assert_eq!(
        rows(&json["cards"], "available change"),
        ["28.43.8004 upgrade", "28.39.3560 downgrade", "null no-image"]
    );
    assert_eq!(
        json["cards"][0]["command"],
        format!("mstflint -d 0000:11:00.0 -i {path}/retail.bin burn")
    );
    assert_eq!(text(&json["images"][2]["error"]), "the tool says: Bad CRC.");
}

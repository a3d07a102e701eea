//! Tests the worklist, the record for a sign-off, and the screen to cable by.

use super::forms::{self, point_to_point};
use super::held_to;
use crate::support::run::hcatop;
use crate::support::subnet::{Subnet, Watched, save};
use crate::support::terminal::Terminal;
use crate::support::tree::Tree;

const WORKBOOK: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/samples/demo-cluster.xlsx");

fn rows(csv: &str) -> Vec<Vec<String>> {
    let mut reader = csv::ReaderBuilder::new().has_headers(false).from_reader(csv.as_bytes());
    reader.deserialize().map(Result::unwrap).collect()
}

#[test]
fn the_worklist_has_each_row_with_its_verdict_and_is_still_a_plan() {
    let mut subnet = Subnet::in_rails(4, 1, 1);
    subnet.plug("gpu2 mlx5_0", "leaf0", 9, "4xNDR");
    subnet.plug("gpu3 mlx5_0", "leaf0", 3, "4xHDR");
    subnet.unplug("gpu4 mlx5_0", 1);
    let plan = "Host,HCA,Switch,Port,Speed,Note\ngpu1,1,leaf0,1,400,=1+1\ngpu2,1,leaf0,2,400,-5\n\
        gpu3,1,leaf0,3,400,-\ngpu4,1,leaf0,4,400,\"@a, b\"";
    let worklist = held_to(&subnet, plan, "--csv").exits(1).stdout;
    let rows = rows(&worklist);
    let starts: Vec<_> = rows.iter().map(|row| row[4..9].join("|")).collect();
    assert_eq!(
        starts,
        [
            "Speed|Note|verdict|found on|actual rate",
            "400|'=1+1|right|leaf0 port 1 (1/1/1)|4X NDR",
            "400|-5|wrong|leaf0 port 9 (1/5/1)|4X NDR",
            "400|-|degraded|leaf0 port 3 (1/2/1)|4X HDR",
            "400|'@a, b|missing||",
        ]
    );
    assert_eq!(
        rows[2][9..],
        ["", "", "", "not counted", "Move the cable to leaf0 port 2 (1/1/2)."]
    );
    assert_eq!(held_to(&subnet, &worklist, "--csv").stdout, worklist);
}

#[test]
fn the_worklist_of_a_plan_without_rows_is_a_plan_too() {
    let subnet = Subnet::in_rails(8, 4, 4);
    let worklist = held_to(&subnet, subnet.text(), "--csv")
        .exits(0)
        .says("gpu7,mlx5_2:1,leaf2,7,,4X NDR,right");
    held_to(&subnet, worklist.stdout, "").exits(0).says("; 48 right\n");
}

#[test]
fn a_remark_goes_with_its_row_and_a_fault_without_a_row_is_told() {
    let mut subnet = Subnet::in_rails(8, 1, 1);
    subnet.plug("gpu3 mlx5_0", "leaf0", 3, "1xNDR");
    let plan = "Host,HCA,Switch,Port\ngpu1,1,leaf0,1";
    held_to(&subnet, plan, "--csv").exits(1).says("no row shows: The link from gpu3 mlx5_0");
    let with_row = held_to(&subnet, format!("{plan}\ngpu3,1,leaf0,3"), "--csv").exits(1);
    assert!(!with_row.says("degraded").stderr.contains("no row shows"));
    let mut subnet = Subnet::in_rails(8, 4, 4);
    (1..=8).for_each(|host| subnet.plug(&format!("gpu{host} mlx5_0"), "leaf0", host, "4xHDR"));
    let row = rows(&held_to(&subnet, plan, "--csv").exits(0).stdout).remove(1);
    assert!(row[4] == "right" && row[11].contains("runs 4X HDR; most like it"), "{row:?}");
}

/// In the demo, spine02 has counted 2,400 symbol errors from leaf01, and counts nine more a second.
#[test]
fn the_record_counts_only_the_errors_of_its_own_time() {
    let record =
        hcatop(&format!("--demo fabric --rate 0 --csv --for 5s --plan {WORKBOOK}")).exits(1);
    let rows = rows(&record.stdout);
    let results = |label: &str| {
        let row = rows.iter().find(|row| row[0] == label).unwrap();
        row[row.len() - 9..].to_vec()
    };
    assert_eq!(results("H001")[2..7], ["4X NDR", "0", "0", "0", "5 s"]);
    assert!(results("H001")[8].parse::<jiff::Timestamp>().is_ok());
    let noisy = results("U005");
    assert!(noisy[0] == "degraded" && (9..2400).contains(&noisy[3].parse().unwrap()), "{noisy:?}");
    assert!(!record.stderr.contains("read only once"));
    // Every port is read before the period and after it, however short that is.
    let brief = hcatop(&format!("--demo fabric --rate 0 --plan {WORKBOOK} --csv --for 100ms"));
    assert!(!brief.says(",0.1 s,").stdout.contains("not counted"));
    hcatop("--demo fabric --csv --for 1s").exits(2).says("name the plan with --plan");
}

#[test]
fn the_screen_shows_each_rack_and_what_is_left() {
    let mut screen = Terminal::hcatop(&format!("--demo fabric --rate 0 --plan {WORKBOOK}"));
    screen.shows("[Plan]").shows("250 right, 2 degraded, 2 wrong, 2 missing").shows("are swapped");
    screen.line_with(&["A07", "61/64"]);
    screen
        .press("/node11\r")
        .until(|text| text.contains("has no link") && !text.contains("swapped"));
    screen.shows("1 of 5 jobs to do");
}

#[test]
fn bring_up_keeps_the_far_end_in_sight_with_a_plan() {
    let mut screen = Terminal::hcatop(&format!("--demo --plan {WORKBOOK}"));
    screen.shows("no errors in");
    screen.line_with(&["mlx5_2:1", "Active", "right", "leaf03 port 7"]);
}

#[test]
#[ignore = "needs ibsim"]
fn the_cable_that_came_up_last_is_shown_and_rung_for() {
    let (tree, subnet) = (Tree::empty(), Subnet::in_rails(4, 2, 1));
    let plan = save(&tree, "plan", point_to_point(&forms::in_rails(4, 2, 1)));
    let (net, flags) = (save(&tree, "net", subnet.text()), format!("--bell --plan {plan}"));
    let mut watched = Watched::start(&net, &subnet.id("gpu1 mlx5_0"), "true", &flags);
    watched.monitor.shows("10 right");
    let (card, leaf) = (subnet.id("gpu3 mlx5_1"), subnet.id("leaf1"));
    for (command, shown, bells) in [
        (format!("Unlink \"{card}\"[1]"), "1 job to do", 2),
        (format!("Link \"{leaf}\"[9] \"{card}\"[1]"), "is on leaf1 port 9", 4),
        (format!("Unlink \"{card}\"[1]"), "has no link", 6),
        (format!("Link \"{leaf}\"[3] \"{card}\"[1]"), "Cable gpu3-2 from gpu3 mlx5_1", 7),
    ] {
        watched.tell(&command);
        watched.monitor.shows(shown);
        let rung = || watched.monitor.bytes().iter().filter(|byte| **byte == 7).count();
        watched.monitor.until(|_| rung() == bells);
    }
    watched.monitor.shows("██").shows("Nothing left to do");
}

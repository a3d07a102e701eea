//! Tests how a user's record and root's work together. `tests/suite` tests one record by itself.

use std::path::Path;

use jiff::Timestamp;

use super::keeper::{Keeper, Node, Step};
use super::places::{Owner, Place, Places};
use crate::probe::update::{News, Update};
use crate::rules::{Criteria, FindingId, Findings};
use crate::state::tests::Rig;

/// Checks a node whose port has these totals at this minute, and returns the ids of its faults.
fn check(places: &Places, minute: i64, [symbols, drops]: [u64; 2], step: Step) -> Vec<FindingId> {
    let mut keeper =
        Keeper::open(places.clone(), Node { host: "node".into(), ..Node::default() }).unwrap();
    let (mut rig, time) =
        (Rig::new(1), Timestamp::from_second(1_800_000_000 + 60 * minute).unwrap());
    rig.state.apply(Update { at: rig.now, news: News::Clock(time) });
    rig.count(0, "symbol_error", Ok(symbols));
    rig.count(0, "link_downed", Ok(drops));
    keeper.update(&mut rig.state, &Criteria::default(), step);
    let all = Findings::of(&rig.state, &Criteria::default()).all;
    all.iter().filter(|finding| finding.severity.is_fault()).map(|fault| fault.id).collect()
}

fn root_and_user(folder: &Path) -> [Places; 2] {
    let place = |name, owner| Some(Place { path: folder.join(name).join("node.json"), owner });
    let of_root = place("root", Owner::Root);
    [
        Places { own: of_root.clone(), of_root: None },
        Places { own: place("user", Owner::User), of_root },
    ]
}

#[test]
fn a_user_sees_roots_faults_and_only_root_clears_them_for_both() {
    let folder = tempfile::tempdir().unwrap();
    let ([root, user], rising) = (root_and_user(folder.path()), [FindingId::ErrorsRising]);
    assert_eq!(check(&root, 0, [0, 0], Step::Write), []);
    assert_eq!(check(&user, 2, [500, 0], Step::Write), rising);
    assert_eq!(check(&root, 5, [500, 0], Step::Write), rising);
    assert_eq!(check(&user, 3000, [500, 0], Step::Acknowledge), rising);
    assert_eq!(check(&root, 3001, [500, 0], Step::Write), rising);
    assert_eq!(check(&user, 3002, [900, 0], Step::Write), rising);
    assert_eq!(check(&root, 3003, [900, 0], Step::Acknowledge), []);
    assert_eq!(check(&user, 3004, [900, 0], Step::Write), []);
}

#[test]
fn a_drop_that_both_records_have_counts_once() {
    let folder = tempfile::tempdir().unwrap();
    let [root, user] = root_and_user(folder.path());
    for drops in 0..=3 {
        let faults = Vec::from_iter((drops == 3).then_some(FindingId::LinkFlapping));
        let minute = 10 * drops as i64;
        assert_eq!(check(&user, minute, [0, drops], Step::Write), faults);
        assert_eq!(check(&root, minute + 1, [0, drops], Step::Write), faults);
        assert_eq!(check(&user, minute + 2, [0, drops], Step::Write), faults);
    }
}

#[test]
fn a_clock_that_was_set_back_stops_no_comparison_for_long() {
    let folder = tempfile::tempdir().unwrap();
    let [root, _] = root_and_user(folder.path());
    check(&root, 9000, [0, 0], Step::Acknowledge);
    assert_eq!(check(&root, 0, [0, 0], Step::Write), []);
    assert_eq!(check(&root, 5, [500, 0], Step::Write), [FindingId::ErrorsRising]);
}

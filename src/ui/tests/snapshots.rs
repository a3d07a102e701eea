//! Whole screens, drawn from a recording of the simulated node. `INSTA_UPDATE=always` rewrites them.

use super::support::{COLOR, lines, press, recorded, recorded_with_signals, with_fabric};
use crate::ui::App;

fn check(mut app: App, name: &str, keys: &str, (width, height): (u16, u16)) {
    press(&mut app, keys);
    let screen = lines(&mut app, width, height).join("\n");
    let screen = screen.replace(env!("CARGO_PKG_VERSION"), "X.Y.Z");
    insta::with_settings!({
        snapshot_path => "../../../tests/screens",
        prepend_module_to_snapshot => false,
        omit_expression => true,
    }, { insta::assert_snapshot!(name, screen) });
}

#[test]
fn each_view_at_80_by_24() {
    let screens = [
        ("ports", ""),
        ("errors", "l"),
        ("congestion", "llj"),
        ("details", "\n"),
        ("bring-up", "2"),
        ("adapters", "3"),
        ("topology", "4"),
        ("processes", "5"),
        ("findings", "6"),
        ("fabric", "7"),
        ("help", "?"),
    ];
    screens.into_iter().for_each(|(name, keys)| check(recorded(), name, keys, (80, 24)));
}

#[test]
fn the_ports_at_200_by_50() {
    check(recorded(), "ports-wide", "", (200, 50));
}

#[test]
fn the_signals() {
    check(recorded_with_signals(), "signal", "h", (80, 24));
    check(recorded_with_signals(), "signal-wide", "h", (200, 50));
    check(recorded_with_signals(), "bring-up-signal", "2", (80, 24));
}

#[test]
fn the_fabric() {
    let screens = [("map", ""), ("top", "l"), ("switch", "\n"), ("port", "l\n"), ("faults", "hj")];
    for (name, keys) in screens {
        check(with_fabric(COLOR), &format!("fabric-{name}"), keys, (80, 24));
    }
    check(with_fabric(COLOR), "fabric-map-wide", "", (200, 24));
}

//! Tests the monitor in a pseudo-terminal.

use std::collections::HashSet;

use crate::support::run::shell;
use crate::support::terminal::{Terminal, command_in_terminal};
use crate::support::tree::{ACTIVE, POLLING, Tree};
use crate::support::{BINARY, eventually};

const DOWN: &str = "\x1b[B";

#[test]
fn eight_ports_the_fault_and_its_remedy_fit_80_by_24() {
    let (tree, cards) = Tree::with_cards(8);
    cards[5].port.set("rate=100 Gb/sec (1X NDR)");
    let monitor = Terminal::hcatop(&tree.args(""));
    monitor.line_with(&["node07", "▲ 1 fault", "8 ports: 7 up, 1 degraded"]);
    for index in 0..8 {
        let rate = if index == 5 { "100 1X NDR" } else { "400 4X NDR" };
        monitor.line_with(&[&format!("mlx5_{index}:1 ib{index}"), "Active", rate, "0  0%"]);
    }
    monitor.line_with(&["╭ mlx5_5:1", "ConnectX-7", "fw 28.39.1002"]);
    monitor.line_with(&["▲ Runs 1X; 7 other ports run 4X"]);
    monitor.line_with(&["→ Reseat both ends"]);
    monitor.line_with(&["LID 7", "SM LID 1"]);
}

#[test]
fn a_narrow_link_and_its_errors_are_one_fault_for_people_and_two_findings_for_programs() {
    let (tree, cards) = Tree::with_cards(8);
    cards[5].port.set("rate=100 Gb/sec (1X NDR)|counters/symbol_error=9000");
    tree.run("check").exits(1).says("+1 related");
    let check = tree.run("check --verbose").exits(1).says("FAILED: 1 warning;");
    let lines: Vec<_> = check.stdout.lines().collect();
    assert!(lines[0].starts_with("warning  mlx5_5:1") && lines[0].ends_with("[link-narrow]"));
    assert!(lines[2].trim().starts_with("Related: ") && lines[2].ends_with("[errors-old]"));
    assert_eq!(tree.run("check --json").faults().len(), 2);
    assert!(tree.run("check --nagios").stdout.contains("faults=1;"));
    let monitor = Terminal::hcatop(&tree.args(""));
    monitor.line_with(&["+1 related"]);
    monitor.line_with(&["hcatop", "▲ 1 fault "]);
}

#[test]
fn the_congestion_lens_shows_who_is_slowed_down() {
    let lens = |node| {
        let mut monitor =
            Terminal::start(&format!("{BINARY} --demo --demo-node {node} -i 0.2"), 120, 24);
        monitor.shows("[Traffic]").press("\x1b[D\x1b[D");
        monitor
    };
    let mut infiniband = lens("ndr");
    infiniband.shows("WAIT TICKS").line_with(&["mlx5_6:1", "k ", "■"]);
    assert!(!infiniband.line_with(&["mlx5_7:1", " 0 ", "··"]).contains(['■', '▪']));
    let mut roce = lens("roce");
    roce.shows("CNP IN").line_with(&["mlx5_1:1", "k ", "■"]);
    roce.line_with(&["mlx5_2:1", " 9", "% "]);
}

#[test]
fn a_down_port_shows_no_rate_and_no_lid() {
    let tree = crate::lookup::mthca();
    let mut monitor = Terminal::hcatop(&tree.args(""));
    monitor.line_with(&["mthca0:1", "Active", "20 4X DDR"]);
    monitor.press(DOWN).line_with(&["╭ mthca0:2"]);
    assert!(!monitor.line_with(&["mthca0:2", "Down, Polling"]).contains(['8', 'X']));
    assert!(!monitor.text().contains("LID"));
}

#[test]
fn all_of_128_virtual_functions_can_be_reached() {
    let tree = Tree::with_virtual_functions();
    let mut monitor = Terminal::hcatop(&tree.args(""));
    monitor.until(|screen| screen.matches(" +16").count() == 8);
    monitor.press("v").line_with(&["of 136"]);
    let selected = |screen: &str| Some(screen.split_once("╭ ")?.1.split_once(':')?.0.to_owned());
    let mut seen: HashSet<_> = selected(&monitor.text()).into_iter().collect();
    for _ in 1..136 {
        let screen = monitor
            .press("j")
            .until(|screen| selected(screen).is_some_and(|name| !seen.contains(&name)));
        seen.extend(selected(&screen));
    }
    assert_eq!(seen, (0..136).map(|index| format!("mlx5_{index}")).collect());
}

#[test]
fn errors_are_compared_soon_after_the_start_whatever_the_interval() {
    let (tree, cards) = Tree::with_cards(1);
    let mut errors = 1;
    cards[0].port.set("counters/symbol_error=1");
    let monitor = Terminal::hcatop(&tree.args("-i 10m"));
    eventually(|| {
        errors += 1;
        cards[0].port.set(&format!("counters/symbol_error={errors}"));
        Some(monitor.text())
            .filter(|screen| screen.contains("symbol_error +"))
            .ok_or(monitor.text())
    });
}

#[test]
fn errors_count_from_the_start_or_from_z() {
    let (tree, cards) = Tree::with_cards(1);
    cards[0].port.set("counters/symbol_error=100");
    let mut monitor = Terminal::start(&format!("{BINARY} {}", tree.args("-i 0.1")), 160, 50);
    monitor.line_with(&["mlx5_0:1", "Active"]);
    monitor.press("\r").line_with(&["symbol_error", " 100 ", "Bad symbols"]);
    cards[0].port.set("counters/symbol_error=312");
    monitor.line_with(&["symbol_error", " 312 ", "+212"]);
    monitor.press("\r").line_with(&["mlx5_0:1", "Active", "+212"]);
    monitor.press("z").until(|screen| {
        !screen.lines().any(|line| line.contains("Active") && line.contains("+212"))
    });
    assert_eq!(tree.run("get symbol_error").stdout, "312\n");
}

#[test]
fn errors_that_were_not_yet_read_at_z_are_not_new() {
    let (tree, cards) = Tree::with_cards(2);
    let mut monitor = Terminal::start(&format!("{BINARY} {}", tree.args("")), 120, 40);
    monitor.line_with(&["2 up"]);
    cards[1].port.set("counters/symbol_error=40");
    monitor.press("z").shows("Errors now count from zero");
    let row = monitor.press("l").line_with(&["mlx5_1:1", "Active", " 40"]);
    assert!(!row.contains("+40"), "{row}");
    // The next `z` makes the monitor read the counters again, and that read fails.
    cards[1].port.remove("counters");
    monitor.press("z").until(|screen| {
        screen.lines().any(|line| line.contains("mlx5_1:1") && !line.contains(" 0 "))
    });
}

#[test]
fn errors_that_were_not_yet_read_at_c_are_acknowledged_too() {
    let (tree, cards) = Tree::with_cards(1);
    let mut monitor = Terminal::start(&format!("{BINARY} {}", tree.args("")), 120, 40);
    monitor.line_with(&["1 up"]);
    cards[0].port.set("counters/symbol_error=900");
    monitor.press("c").shows("Acknowledged");
    monitor.line_with(&["mlx5_0:1", "Active", "+900"]);
    monitor.line_with(&["hcatop", "no faults"]);
}

#[test]
fn pasted_text_is_no_key_and_goes_only_into_a_filter() {
    let mut monitor = Terminal::hcatop("--demo");
    monitor.shows("mlx5_7:1");
    assert!(monitor.screen().bracketed_paste());
    monitor.press("\x1b[200~squeue\x1b[201~/\x1b[200~mlx5_3\n\x1b[201~");
    monitor.until(|screen| screen.contains("mlx5_3:1") && !screen.contains("mlx5_7:1"));
    assert_eq!(monitor.press("\rq").exit_code(), 0);
    crate::support::eventually(|| {
        (!monitor.screen().bracketed_paste()).then_some(()).ok_or(String::new())
    });
}

#[test]
fn a_finding_that_no_event_announces_comes_with_the_samples() {
    let (tree, cards) = Tree::with_cards(1);
    let mut monitor = Terminal::start(&format!("{BINARY} {}", tree.args("-i 0.1")), 160, 50);
    monitor.line_with(&["mlx5_0:1", "Active"]);
    monitor.press("6").line_with(&["No fault was found"]);
    cards[0].port.set(&format!("counters/port_rcv_data={}", u32::MAX));
    monitor.line_with(&["port_rcv_data is stuck at its maximum"]);
}

#[test]
fn filter_sort_freeze_and_mouse() {
    let (tree, cards) = Tree::with_cards(3);
    cards[2].port.set(POLLING);
    let mut monitor = Terminal::hcatop(&tree.args(""));
    let first_row_is = |name: &'static str| {
        move |screen: &str| screen.lines().nth(4).is_some_and(|row| row.contains(name))
    };
    monitor.line_with(&["2 up, 1 down"]);
    monitor.press("s").until(first_row_is("mlx5_2"));
    monitor
        .press("/IB1\r")
        .until(|screen| first_row_is("mlx5_1")(screen) && !screen.contains("mlx5_0"));
    monitor.press("\x1b").until(first_row_is("mlx5_2"));
    monitor.press("\x1b[<0;9;6M").line_with(&["╭ mlx5_0:1"]);
    monitor.press("b").line_with(&["RX GB/s"]);
    monitor.press("f").line_with(&["FROZEN"]);
    cards[2].port.set(ACTIVE);
    monitor.press("]").line_with(&["2 up, 1 down", "2s"]);
    monitor.press("f").line_with(&["mlx5_2:1", "Active"]);
}

#[test]
fn an_empty_node_is_watched_and_a_removed_adapter_stays() {
    let tree = Tree::empty();
    let monitor = Terminal::hcatop(&tree.args(""));
    monitor.line_with(&["No RDMA devices"]);
    tree.card(0);
    monitor.line_with(&["mlx5_0:1", "Active"]);
    tree.sys().remove("class/infiniband/mlx5_0");
    assert!(!monitor.line_with(&["mlx5_0:1", "Gone"]).contains("NDR"));
}

#[test]
fn the_adapters_view_marks_the_odd_card_and_shows_device_text_as_text() {
    let (tree, cards) = Tree::with_cards(3);
    cards[0].device.set("fw_ver=28.36.1010|node_desc=\x1b[2Jgone");
    let mut monitor = Terminal::hcatop(&tree.args(""));
    monitor.line_with(&["3 ports"]);
    monitor.press("3").line_with(&["mlx5_0", "28.36.1010 ▲", "MT_0000000838"]);
    assert!(!monitor.line_with(&["mlx5_1", "28.39.1002"]).contains('▲'));
    monitor.press("\r").line_with(&[r"\x1b[2Jgone"]);
}

#[test]
fn no_color_and_ascii_hold_for_every_byte() {
    let mut monitor = Terminal::start(&format!("env NO_COLOR=1 {BINARY} --demo --ascii"), 120, 40);
    monitor.line_with(&["DEMO"]);
    monitor.line_with(&["mlx5_0:1", "%"]);
    monitor.press("2").line_with(&["STAGE"]);
    let bytes = String::from_utf8(monitor.bytes()).unwrap();
    assert!(bytes.is_ascii() && !(30..50).any(|code| bytes.contains(&format!(";{code}m"))));
}

#[test]
fn a_wrong_selector_is_refused_before_the_screen_opens() {
    let mut monitor = Terminal::hcatop("--demo mlx5_9");
    assert_eq!(monitor.exit_code(), 2);
    monitor.line_with(&["matches no adapter"]);
}

#[test]
fn the_terminal_is_restored_however_the_monitor_is_left() {
    for way in ["q", "\x03", "\x1a", "-TERM", "-TSTP"] {
        let mut monitor = Terminal::hcatop("--demo");
        let is_raw = |terminal: &Terminal| {
            !format!("{:?}", terminal.master.get_termios().unwrap().local_flags).contains("ICANON")
        };
        let send =
            |terminal: &Terminal, signal| shell(&format!("kill {signal} {}", terminal.pid()));
        monitor.line_with(&["mlx5_7:1"]);
        assert!(is_raw(&monitor));
        if way.starts_with('-') {
            send(&monitor, way);
        } else {
            monitor.press(way);
        }
        eventually(|| {
            let screen = monitor.screen();
            let has_mouse = screen.mouse_protocol_mode() != vt100::MouseProtocolMode::None;
            let is_taken =
                screen.alternate_screen() || screen.hide_cursor() || has_mouse || is_raw(&monitor);
            if is_taken { Err(way.to_owned()) } else { Ok(()) }
        });
        if way == "\x1a" || way == "-TSTP" {
            let stat = format!("/proc/{}/stat", monitor.pid());
            eventually(|| {
                std::fs::read_to_string(&stat).unwrap().find(") T ").ok_or("running".into())
            });
            send(&monitor, "-CONT");
            monitor.line_with(&["mlx5_7:1"]);
            monitor.press("q");
        }
        assert_eq!(monitor.exit_code(), 0);
    }
}

#[test]
fn the_bell_rings_once_for_up_and_twice_for_down() {
    let (tree, cards) = Tree::with_cards(2);
    cards[0].port.set("state=2: INIT");
    let monitor = Terminal::hcatop(&tree.args("--bell"));
    let rung = |times| {
        eventually(|| match monitor.bytes().iter().filter(|&&byte| byte == 7).count() {
            rings if rings == times => Ok(()),
            rings => Err(format!("{rings} rings")),
        });
    };
    monitor.line_with(&["mlx5_0:1", "Init"]);
    cards[0].port.set("state=4: ACTIVE");
    rung(1);
    cards[0].port.set("state=1: DOWN");
    rung(3);
}

#[test]
fn a_plan_is_reloaded_when_saved_and_kept_when_broken() {
    let folder = Tree::empty();
    let save = |row: &str| {
        _ = folder.root().set(&format!("plan.csv=host,device,port,switch,switch port\n{row}"))
    };
    save("demo-node,mlx5_0,1,leaf02,5");
    let monitor =
        Terminal::hcatop(&format!("--demo --plan {}/plan.csv", folder.root().0.display()));
    monitor.line_with(&["mlx5_0:1", "✖ wrong", "leaf01 port 7", "leaf02 port 5"]);
    monitor.line_with(&["hcatop", "1 miscabled"]);
    save("demo-node,mlx5_0,1,leaf01,7\ndemo-node,mlx_1,1,leaf02,7");
    monitor.line_with(&["Plan: 1 right, no mlx_1:1 here"]);
    monitor.line_with(&["unplanned", "leaf02 port 7"]);
    save("demo-node,mlx5_0,,leaf01,8");
    monitor.line_with(&["last good plan", "line 2"]);
    monitor.line_with(&["✔ right", "leaf01 port 7"]);
}

#[test]
fn few_descriptors_are_enough_for_many_devices() {
    let tree = Tree::with_virtual_functions();
    let limited = format!("prlimit --nofile=256:256 {BINARY} {}", tree.args(""));
    let shown = shell(&format!("{limited} show --json"));
    assert_eq!(
        (shown.matches("\"ACTIVE\"").count(), shown.matches("\"rx_bytes\":0").count()),
        (136, 136)
    );
    Terminal::start(&limited, 80, 24)
        .until(|screen| screen.contains("8 up") && screen.matches(" +16").count() == 8);
}

#[test]
fn a_hang_up_ends_the_monitor_and_its_reader() {
    // Under setsid no SIGHUP arrives, and only the terminal's errors tell of the hang-up.
    for (wrapper, marker) in [("", "hung-up-1"), ("setsid -w", "hung-up-2")] {
        let marker = format!("{marker}-{}", std::process::id());
        let pty = portable_pty::native_pty_system().openpty(Default::default()).unwrap();
        let words = format!("{wrapper} {BINARY} --demo --host {marker}");
        let mut child = pty.slave.spawn_command(command_in_terminal(&words)).unwrap();
        // If this end stayed open, the read would wait for ever for a monitor that has failed to
        // start.
        drop(pty.slave);
        std::io::Read::read_exact(&mut pty.master.try_clone_reader().unwrap(), &mut [0; 500])
            .unwrap();
        drop(pty.master);
        child.wait().unwrap();
        let left =
            || std::process::Command::new("pgrep").args(["-af", &marker]).output().unwrap().stdout;
        eventually(|| {
            if left().is_empty() { Ok(()) } else { Err(String::from_utf8(left()).unwrap()) }
        });
    }
}

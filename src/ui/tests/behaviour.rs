//! What the screen promises: where the cursor is, what is marked, and what is read for it.

use crossterm::event::Event;
use ratatui::style::Color;

use super::support::{COLOR, draw, lines, press, recorded, showing};
use crate::model::time::Attention;
use crate::model::usage::{Holder, Job, Owner};
use crate::probe::registry::{AdapterValue, Probe};
use crate::probe::update::AdapterNews;
use crate::rules::needed_probes;
use crate::state::State;
use crate::state::held::LostCard;
use crate::state::tests::{NDR, Rig};
use crate::ui::keymap::Action;
use crate::ui::widgets::labels;
use crate::ui::{App, Effect};

const NARROW: &str = "100 Gb/sec (1X NDR)";

fn line_with(app: &mut App, part: &str) -> String {
    let lines = lines(app, 80, 24);
    lines.iter().find(|line| line.contains(part)).unwrap_or_else(|| panic!("{lines:#?}")).clone()
}

#[test]
fn the_cursor_follows_the_worst_fault_until_a_key_is_pressed() {
    let mut rig = Rig::new(8);
    let mut app = showing(rig.state.clone(), COLOR);
    assert!(line_with(&mut app, "▸").contains("hca_0"));
    assert!(line_with(&mut app, "hcatop").contains("✔ no faults"));
    app.handle(&Event::Resize(80, 24));
    rig.link(5, 4, 5, NARROW);
    *app.state_mut() = rig.state.clone();
    assert!(line_with(&mut app, "▸").contains("hca_5"));
    press(&mut app, "b");
    rig.link(5, 4, 5, NDR);
    rig.link(2, 1, 2, "");
    *app.state_mut() = rig.state;
    assert!(line_with(&mut app, "▸").contains("hca_5"));
}

#[test]
fn a_lost_card_whose_name_another_has_taken_has_a_row_under_its_address() {
    let mut state = Rig::new(8).state;
    let (name, pci_address) =
        ("hca_7".into(), crate::model::ids::PciAddress::parse("0000:9a:00.0"));
    state.recalled.lost_cards.push(LostCard { name, pci_address, last_seen: state.now });
    let mut app = showing(state, COLOR);
    assert!(line_with(&mut app, "Missing").starts_with("▸✖ 0000:9a:00.0"));
    assert!(line_with(&mut app, "as hca_7").starts_with('│'));
    assert!(line_with(&mut app, "→").contains("lspci"));
}

#[test]
fn a_node_that_is_not_heard_from_is_not_called_free_of_faults() {
    let mut app = showing(Rig::new(2).state, COLOR);
    app.state_mut().has_reader_stopped = true;
    assert!(!line_with(&mut app, "hcatop").contains('✔'));
}

#[test]
fn only_the_wrong_values_of_a_row_are_marked() {
    let mut app = recorded();
    let row = lines(&mut app, 80, 24).iter().position(|line| line.contains("▲ mlx5_5:1")).unwrap();
    let buffer = draw(&mut app, 80, 24);
    let marked = buffer.content[80 * row..][..80].iter().filter(|cell| cell.bg != Color::Reset);
    let marked: String = marked.map(|cell| cell.symbol()).collect();
    let errors = marked.strip_prefix("100 1X NDR+").expect(&marked);
    assert!(errors.parse::<u32>().is_ok(), "{marked}");
}

#[test]
fn bars_share_a_scale_and_a_little_traffic_shows() {
    let mut rig = Rig::new(4);
    rig.link(3, 4, 5, NARROW);
    // The rates are in four-byte words a second: none, very little, and 100 Gb/s on two ports.
    let rates = [0, 1000, 3_125_000_000, 3_125_000_000];
    for second in 0..5 {
        rig.wait(1.0);
        (0..)
            .zip(rates)
            .for_each(|(index, rate)| drop(rig.count(index, "port_rcv_data", Ok(second * rate))));
    }
    let mut app = showing(rig.state, COLOR);
    let [none, little, wide, narrow] = [0, 1, 2, 3].map(|index| {
        let row = line_with(&mut app, &format!("hca_{index}:1"));
        row.chars().filter(|symbol| "■▪".contains(*symbol)).collect::<String>()
    });
    assert_eq!([&*none, &*little], ["", "▪"]);
    assert!(wide == narrow && wide.starts_with('■'), "{wide} {narrow}");
    assert!(line_with(&mut app, "[Traffic]").ends_with("0 to 400 Gb/s"));
    press(&mut app, "g");
    line_with(&mut app, " .. ");
    press(&mut app, "j");
    line_with(&mut app, "▁▁ ");
}

#[test]
fn a_lens_has_its_probes_read_only_while_it_is_shown() {
    let mut app = recorded();
    let rarely = Probe::Firmware | Probe::DriverSignal | Probe::ToolSignal;
    let always = needed_probes() | Probe::Statistics | Probe::Traffic | rarely;
    let congestion = always | Probe::TransmitWait | Probe::Congestion;
    let signal = always | Probe::Module | Probe::MemberModules;
    for (keys, probes, attention) in [
        ("", always, Attention::Unasked),
        ("l", always, Attention::Unasked),
        ("l", congestion, Attention::Unasked),
        ("l", signal, Attention::OnAllLinks),
        ("l", always, Attention::Unasked),
        ("2", always, Attention::OnChangingLinks),
        ("1h6", always, Attention::Unasked),
    ] {
        press(&mut app, keys);
        let demand = app.demand();
        assert_eq!((demand.probes, demand.pace.unwrap().signal), (probes, attention), "{keys}");
    }
}

#[test]
fn virtual_functions_get_no_attention_until_they_are_known_to_be_few() {
    let shown = |state| showing(state, COLOR).demand().shown_functions;
    assert_eq!(shown(State::default()), Some(Vec::new()));
    let mut rig = Rig::new(9);
    assert_eq!(shown(rig.state.clone()), None);
    (9..18).for_each(|index| drop(rig.tell(index, AdapterNews::Found(format!("new_{index}")))));
    assert_eq!(shown(rig.state), Some(Vec::new()));
}

#[test]
fn counters_at_zero_are_folded_away_until_asked_for() {
    let mut app = recorded();
    press(&mut app, "\n");
    let screen = lines(&mut app, 80, 100).join("\n");
    assert!(screen.find("\n│ symbol_error").unwrap() < screen.find('┤').unwrap(), "{screen}");
    assert!(!screen.contains("port_xmit_discards"), "{screen}");
    press(&mut app, "v");
    assert!(lines(&mut app, 80, 100).join("\n").contains("port_xmit_discards"));
}

#[test]
fn seven_tabs_fit_80_columns() {
    let titles =
        ["Ports", "Bring-up", "Adapters", "Topology", "Processes", "Findings ▲12", "Fabric"];
    for current in 0..titles.len() {
        let tabs = labels::tabs(&titles.map(str::to_owned), current, 80);
        let line: String = tabs.iter().map(ToString::to_string).collect();
        assert!(line.chars().count() <= 80, "{line}");
        assert!((1..).zip(titles).all(|(key, title)| line.contains(&format!(" {key} {title}"))));
    }
}

#[test]
fn processes_are_listed_under_their_jobs_whatever_their_user_is_called() {
    let mut rig = Rig::new(2);
    for index in 0..2 {
        let holders = [(100, "9"), (200, "10")].map(|(pid, job)| {
            let mut holder = Holder::new(Owner::Process(pid + index));
            holder.process.user = Some("firstname.lastname@physics.example.org".into());
            holder.process.job = Some(Job::Slurm(job.into()));
            holder
        });
        rig.tell(index, AdapterNews::Value(Box::new(AdapterValue::Holders(Ok(holders.into())))));
    }
    let mut app = showing(rig.state, COLOR);
    press(&mut app, "5");
    let rows = lines(&mut app, 80, 24);
    for (row, part) in rows[3..].iter().zip(["slurm 9", "100", "101", "slurm 10", "200", "201"]) {
        assert!(row.contains(part) && row.contains("firstname…") && row.ends_with("0 B"), "{row}");
    }
}

#[test]
fn the_selected_row_and_its_command_can_be_copied() {
    let mut rig = Rig::new(4);
    rig.link(2, 2, 5, NDR);
    let mut app = showing(rig.state, COLOR);
    for (width, height) in [(80, 24), (200, 50)] {
        draw(&mut app, width, height);
        let Some(Effect::Copy(row)) = app.act(Action::CopyRow) else { panic!("no row") };
        assert!(row.starts_with("hca_2:1 ") && row.contains("Init") && row.is_ascii(), "{row}");
    }
    assert_eq!(app.act(Action::CopyCommand), Some(Effect::Copy("sminfo -C hca_0 -P 1".to_owned())));
    press(&mut app, "kk");
    assert_eq!(app.act(Action::CopyCommand), None);
    assert!(line_with(&mut app, "no command").contains("to copy"));
    press(&mut app, "6");
    let Some(Effect::Copy(fault)) = app.act(Action::CopyRow) else { panic!("no fault") };
    assert!(fault.starts_with("hca_2:1: ") && fault.contains("`sminfo -C hca_0 -P 1`"), "{fault}");
}

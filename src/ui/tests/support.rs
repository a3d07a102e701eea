//! Apps with a known state, and ways to press their keys and read their screens.

use std::time::Duration;

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use crate::demo::cluster::{adapter, cable, healthy, leaf, spine};
use crate::fabric::walk::tests::rig::Scenario;
use crate::model::fabric::End;
use crate::model::port_errors::DISCARDS;
use crate::model::time::Moment;
use crate::model::walk::{Attention, Goal};
use crate::probe::update::AdapterNews;
use crate::recording::reader::Recording;
use crate::rules::Criteria;
use crate::state::State;
use crate::state::tests::Rig;
use crate::ui::keymap::Key;
use crate::ui::{App, Look, Mode, Options, Units};

pub const COLOR: Look = Look { color: true, ascii: false };
pub const PLAIN: Look = Look { color: false, ascii: true };

/// Returns an app with busy adapters, of which the first few are in every kind of trouble.
pub fn app(adapters: u32, look: Look) -> App {
    let mut rig = Rig::new(adapters);
    for second in 0..20 {
        rig.wait(1.0);
        for index in 0..adapters {
            rig.count(index, "port_rcv_data", Ok(second * 5_000_000_000));
            rig.count(index, "symbol_error", Ok(second * u64::from(index % 2)));
        }
    }
    rig.link(1, 4, 5, "100 Gb/sec (1X NDR)");
    rig.link(2, 1, 2, "");
    rig.tell(3, AdapterNews::Gone);
    rig.fail(4);
    showing(rig.state, look)
}

/// Returns an app that shows the simulated node, from `hcatop --demo record --procs --neighbors
/// --for 64s`.
pub fn recorded() -> App {
    played(include_bytes!("../../../tests/screens/ndr.rec"))
}

/// Returns an app that shows the simulated node with its signals, from `hcatop --demo record --link
/// --for 21s`.
pub fn recorded_with_signals() -> App {
    played(include_bytes!("../../../tests/screens/ndr-signal.rec"))
}

/// Returns an app in the Fabric view. The fabric has congestion, discards and a narrow link, and
/// leaf02 has been open for half a minute.
pub fn with_fabric(look: Look) -> App {
    let (mut fabric, on_leaf) = (healthy(), |rail, port| End { node: leaf(rail), port });
    cable(&mut fabric, [adapter(7, 5), on_leaf(5, 7)], 1);
    let scenario = Scenario::of(fabric)
        .load([on_leaf(1, 12)], 100.0, 290.0)
        .load([0, 1].map(|index| End { node: spine(index), port: 5 }), 50.0, 200.0)
        .load([adapter(2, 4)], 380.0, 0.0)
        .rise(on_leaf(2, 3), DISCARDS, 4000.0, [0.0, 60.0]);
    let attention = Attention { is_on_traffic: false, open: Some(on_leaf(1, 0)) };
    let mut state = State::new("node07".to_owned());
    state.now = Moment::from_millis(30_000);
    let mut app = showing(state, look);
    app.open_fabric(None, Some(scenario.run(Goal::Watch, attention, 30.0).walked));
    app
}

fn played(bytes: &'static [u8]) -> App {
    let recording = Recording::open(bytes).unwrap();
    let mut state = State::new(recording.header.host.clone());
    recording.for_each(|update| drop(state.apply(update)));
    showing(state, COLOR)
}

pub fn showing(state: State, look: Look) -> App {
    let (interval, zone) = (Duration::from_secs(1), jiff::tz::TimeZone::UTC);
    let options = Options {
        interval,
        units: Units::Bits,
        asks_neighbors: false,
        look,
        mode: Mode::Live,
        is_simulated: false,
        zone,
        firmware_data: std::sync::Arc::clone(crate::formats::firmware_data::built_in()),
    };
    let mut app = App::new(options, Criteria::default());
    *app.state_mut() = state;
    app
}

pub fn draw(app: &mut App, width: u16, height: u16) -> Buffer {
    let mut buffer = Buffer::empty(Rect::new(0, 0, width, height));
    app.draw(&mut buffer);
    buffer
}

pub fn text(buffer: &Buffer) -> String {
    buffer.content.iter().map(|cell| cell.symbol()).collect()
}

pub fn event(key: Key) -> Event {
    Event::Key(match key {
        Key::Plain(code) => code.into(),
        Key::Control(letter) => KeyEvent::new(KeyCode::Char(letter), KeyModifiers::CONTROL),
    })
}

pub fn lines(app: &mut App, width: u16, height: u16) -> Vec<String> {
    let buffer = draw(app, width, height);
    let rows = buffer.content.chunks(width.into());
    let rows = rows.map(|row| row.iter().map(|cell| cell.symbol()).collect::<String>());
    rows.map(|row| row.trim_end().to_owned()).collect()
}

/// Draws a frame before each key, as the event loop does.
pub fn press(app: &mut App, keys: &str) {
    for key in keys.chars() {
        draw(app, 80, 24);
        let code = match key {
            '\n' => KeyCode::Enter,
            '\x1b' => KeyCode::Esc,
            _ => KeyCode::Char(key),
        };
        app.handle(&event(Key::Plain(code)));
    }
}

//! Apps with a known state, and ways to press their keys and read their screens.

use std::time::Duration;

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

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
        firmware_data: std::borrow::Cow::Borrowed(crate::formats::firmware_data::built_in()),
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
        let code = if key == '\n' { KeyCode::Enter } else { KeyCode::Char(key) };
        app.handle(&event(Key::Plain(code)));
    }
}

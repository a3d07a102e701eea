//! Tests that every view can be drawn at every size, and that any keys can be pressed in any order.

use crossterm::event::{Event, KeyCode, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use proptest::prelude::*;
use ratatui::style::Color;

use super::support::{PLAIN, app, draw, event, text};
use crate::testing::seeded;
use crate::ui::keymap::{BINDINGS, Key};
use crate::ui::views::VIEWS;
use crate::ui::{Effect, Look, Mode};

#[test]
fn every_view_fits_every_size_in_plain_ascii() {
    for adapters in [0, 1, 8, 64] {
        let mut app = app(adapters, PLAIN);
        let pages = VIEWS.iter().flat_map(|view| {
            let lenses = view.lenses[1..].iter().map(|_| KeyCode::Right);
            lenses.chain([KeyCode::Enter, KeyCode::Char('?'), KeyCode::Tab])
        });
        for key in pages {
            for width in [0, 1, 2, 5, 20, 45, 79, 80, 141, 250] {
                for height in [0, 1, 2, 3, 6, 9, 17, 24, 60] {
                    let buffer = draw(&mut app, width, height);
                    assert!(
                        buffer
                            .content
                            .iter()
                            .all(|cell| cell.symbol().is_ascii() && cell.fg == Color::Reset)
                    );
                }
            }
            app.handle(&event(Key::Plain(key)));
        }
    }
}

#[test]
fn a_narrowing_table_drops_columns_and_cuts_none() {
    let mut app = app(1, PLAIN);
    for width in 25..100 {
        let row = text(&draw(&mut app, width, 1));
        assert!(row.contains("hca_0:1") && row.contains("Active"), "{row}");
        assert_eq!(row.contains('4'), row.contains("400 4X NDR"), "{row}");
        assert_eq!(row.contains(" 16"), row.contains(" 160 "), "{row}");
    }
}

#[test]
fn a_line_that_is_cut_says_so() {
    let mut app = app(3, Look { color: false, ascii: false });
    app.handle(&event(Key::Plain(KeyCode::Char('2'))));
    assert!(text(&draw(&mut app, 48, 60)).contains("state ACTIVE -> DOWN │"));
    assert!(text(&draw(&mut app, 47, 60)).contains("state ACTIVE -> DO… │"));
}

#[test]
fn the_help_names_every_key_in_80_columns() {
    let mut app = app(1, Look { color: true, ascii: false });
    app.handle(&event(Key::Plain(KeyCode::Char('?'))));
    let screen = text(&draw(&mut app, 80, 40));
    for binding in BINDINGS.iter().filter(|binding| binding.action.works_in(Mode::Live)) {
        assert!(
            screen.contains(&format!("{:11}{}", binding.label(), binding.help)),
            "{}",
            binding.help
        );
    }
}

fn input() -> impl Strategy<Value = Event> {
    let keys: Vec<_> =
        BINDINGS.iter().flat_map(|binding| binding.keys).map(|&key| event(key)).collect();
    let click = |(column, row)| {
        let kind = MouseEventKind::Down(MouseButton::Left);
        Event::Mouse(MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE })
    };
    prop_oneof![4 => prop::sample::select(keys), 1 => (0..100u16, 0..30u16).prop_map(click)]
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn after_any_input_ctrl_c_quits(steps in prop::collection::vec((input(), 0..120u16, 0..40u16), 1..40)) {
        let mut app = app(12, PLAIN);
        for (input, width, height) in steps {
            app.handle(&input);
            draw(&mut app, width, height);
        }
        prop_assert_eq!(app.handle(&event(Key::Control('c'))), Some(Effect::Quit));
    }
}

//! The terminal: taking it over, and giving it back whatever happens.

use std::io::{self, Write};
use std::time::Duration;

use crossterm::clipboard::CopyToClipboard;
use crossterm::event::{DisableBracketedPaste, EnableBracketedPaste};
use crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, execute};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::painter::Painter;
use crate::rules::bell::Bell;

/// Asks the terminal to report clicks and the wheel. crossterm's own command reports every movement
/// too, which would wake hcatop.
const MOUSE_ON: &str = "\x1b[?1000h\x1b[?1006h";
const MOUSE_OFF: &str = "\x1b[?1006l\x1b[?1000l";
const BETWEEN_RINGS: Duration = Duration::from_millis(200);

pub struct Screen {
    painter: Painter,
    has_mouse: bool,
}

impl Screen {
    pub fn enter() -> io::Result<Self> {
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            restore();
            report(panic);
            std::process::exit(101);
        }));
        let mut screen = Self { painter: Painter::default(), has_mouse: true };
        screen.take_over()?;
        Ok(screen)
    }

    /// Switches the terminal to full-screen mode. This also repairs a screen that another program
    /// has written on.
    pub fn take_over(&mut self) -> io::Result<()> {
        terminal::enable_raw_mode()?;
        // Pasted text must not run as keys.
        execute!(io::stdout(), EnterAlternateScreen, EnableBracketedPaste)?;
        self.painter.forget();
        self.capture_mouse(self.has_mouse)
    }

    pub fn capture_mouse(&mut self, has_mouse: bool) -> io::Result<()> {
        self.has_mouse = has_mouse;
        write_now(io::stdout(), if has_mouse { MOUSE_ON } else { MOUSE_OFF })
    }

    /// The terminal itself fills the clipboard (OSC 52), so this works over ssh.
    pub fn copy(&self, text: &str) -> io::Result<()> {
        execute!(io::stdout(), CopyToClipboard::to_clipboard_from(text))
    }

    /// Restores the terminal and stops the process. Returns once the process is continued.
    pub fn suspend(&mut self) -> io::Result<()> {
        restore();
        signal_hook::low_level::emulate_default_handler(libc::SIGTSTP)?;
        self.take_over()
    }

    pub fn draw(&mut self, render: impl FnOnce(&mut Buffer)) -> io::Result<()> {
        // crossterm is only the fallback, because it opens /dev/tty each time. It is needed for the
        // size of a serial console.
        let (columns, rows) = match rustix::termios::tcgetwinsize(io::stdout()) {
            Ok(size) if size.ws_col > 0 && size.ws_row > 0 => (size.ws_col, size.ws_row),
            _ => terminal::size()?,
        };
        write_now(io::stdout(), &self.painter.paint(Rect::new(0, 0, columns, rows), render))
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        restore();
    }
}

fn restore() {
    let _ = write_now(io::stdout(), MOUSE_OFF);
    let _ = execute!(io::stdout(), DisableBracketedPaste, LeaveAlternateScreen, cursor::Show);
    let _ = terminal::disable_raw_mode();
}

fn write_now(mut out: impl Write, text: &str) -> io::Result<()> {
    out.write_all(text.as_bytes()).and_then(|()| out.flush())
}

/// Rings the bell, twice for trouble. Terminals merge bells that come together, so the second is
/// delayed.
pub fn ring(bell: Bell, mut out: impl Write + Send + 'static) {
    let _ = write_now(&mut out, "\x07");
    if bell == Bell::Trouble {
        std::thread::spawn(move || {
            std::thread::sleep(BETWEEN_RINGS);
            write_now(out, "\x07")
        });
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use portable_pty::{CommandBuilder, PtySize, native_pty_system};

    const AS_CHILD: &str = "PANIC_ON_SCREEN";

    /// This test runs itself again in a terminal, and panics there.
    #[test]
    fn a_panic_is_printed_on_a_restored_terminal() {
        if std::env::var_os(AS_CHILD).is_some() {
            let _screen = super::Screen::enter().unwrap();
            panic!("on purpose");
        }
        let pty = native_pty_system().openpty(PtySize::default()).unwrap();
        let cooked = pty.master.get_termios();
        let mut command = CommandBuilder::new(std::env::current_exe().unwrap());
        command.args(["a_panic_is_printed_on_a_restored_terminal", "--nocapture"]);
        command.env(AS_CHILD, "1");
        command.env("RUST_BACKTRACE", "0");
        let mut child = pty.slave.spawn_command(command).unwrap();
        drop(pty.slave);
        let (mut output, mut parser) = (Vec::new(), crate::testing::terminal(80, 24));
        pty.master.try_clone_reader().unwrap().read_to_end(&mut output).unwrap();
        parser.process(&output);
        assert_eq!(child.wait().unwrap().exit_code(), 101);
        assert!(parser.screen().contents().contains("on purpose"));
        assert!(!parser.screen().alternate_screen() && !parser.screen().hide_cursor());
        assert_eq!(pty.master.get_termios(), cooked);
    }
}

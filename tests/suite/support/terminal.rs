//! Runs a program in a pseudo-terminal, and reads what its screen shows.

use std::io::{Read, Write};
use std::sync::{Arc, Mutex};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use super::run::{NO_SETTINGS, users_variables};
use super::{BINARY, eventually};

pub struct Terminal {
    pub master: Box<dyn MasterPty + Send>,
    pub child: Box<dyn Child + Send + Sync>,
    keyboard: Box<dyn Write + Send>,
    received: Arc<Mutex<(vt100::Parser, Vec<u8>)>>,
}

/// Returns a command that sees none of the user's settings.
pub fn command_in_terminal(words: &str) -> CommandBuilder {
    let mut command = CommandBuilder::from_argv(words.split_whitespace().map(Into::into).collect());
    command.env("TERM", "xterm-256color");
    users_variables().for_each(|name| command.env_remove(name));
    NO_SETTINGS.into_iter().for_each(|(name, value)| command.env(name, value));
    command.cwd("/");
    command
}

impl Terminal {
    /// Starts hcatop on a screen of 80x24.
    pub fn hcatop(arguments: &str) -> Self {
        Self::start(&format!("{BINARY} {arguments}"), 80, 24)
    }

    pub fn start(words: &str, cols: u16, rows: u16) -> Self {
        let pty =
            native_pty_system().openpty(PtySize { rows, cols, ..PtySize::default() }).unwrap();
        let parser = vt100::Parser::new(rows.try_into().unwrap(), cols.try_into().unwrap(), 0);
        let received = Arc::new(Mutex::new((parser, Vec::new())));
        let (mut reader, shared) = (pty.master.try_clone_reader().unwrap(), Arc::clone(&received));
        std::thread::spawn(move || {
            let mut buffer = [0; 1 << 16];
            while let Ok(count @ 1..) = reader.read(&mut buffer) {
                let (parser, bytes) = &mut *shared.lock().unwrap();
                parser.process(&buffer[..count]);
                bytes.extend(&buffer[..count]);
            }
        });
        let child = pty.slave.spawn_command(command_in_terminal(words)).unwrap();
        Self { keyboard: pty.master.take_writer().unwrap(), master: pty.master, child, received }
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    pub fn screen(&self) -> vt100::Screen {
        self.received.lock().unwrap().0.screen().clone()
    }

    pub fn text(&self) -> String {
        let received = self.received.lock().unwrap();
        received.0.screen().rows(0, u16::MAX).collect::<Vec<_>>().join("\n")
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.received.lock().unwrap().1.clone()
    }

    pub fn until(&self, holds: impl Fn(&str) -> bool) -> String {
        eventually(|| Some(self.text()).filter(|text| holds(text)).ok_or_else(|| self.text()))
    }

    /// Waits for a line that has all of `parts`, and returns it.
    pub fn line_with(&self, parts: &[&str]) -> String {
        let has_all = |line: &&str| parts.iter().all(|part| line.contains(part));
        let screen = self.until(|text| text.lines().any(|line| has_all(&line)));
        screen.lines().find(has_all).unwrap().to_owned()
    }

    pub fn shows(&mut self, part: &str) -> &mut Self {
        self.until(|text| text.contains(part));
        self
    }

    pub fn pid(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    pub fn exit_code(&mut self) -> u32 {
        eventually(|| self.child.try_wait().unwrap().ok_or("running".into())).exit_code()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            let _ = (self.child.kill(), self.child.wait());
        }
    }
}

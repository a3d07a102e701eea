//! Runs `check --for` in the background, so that a test can change the node meanwhile.

use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use super::eventually;
use super::run::{Output, command};
use super::tree::Tree;

pub struct Watched(Child);

impl Watched {
    /// Starts the check, and returns once every adapter has been read. The reader then watches
    /// their files, and sleeps.
    pub fn start(tree: &Tree, arguments: &str) -> Self {
        Self::on_host(&tree.args(arguments))
    }

    pub fn on_host(arguments: &str) -> Self {
        let mut check = command(&format!("check --json {arguments}"));
        let check = Self(
            super::run::isolated(&mut check)
                .stdout(Stdio::piped())
                .stderr(Stdio::piped())
                .spawn()
                .unwrap(),
        );
        let mut asleep = 0;
        eventually(|| {
            asleep = if check.is_reader_asleep() { asleep + 1 } else { 0 };
            (asleep >= 4).then_some(()).ok_or("the reader is busy".to_owned())
        });
        check
    }

    pub fn reader(&self) -> Option<String> {
        reader_of(self.0.id())
    }

    fn is_reader_asleep(&self) -> bool {
        let threads =
            self.reader().and_then(|pid| std::fs::read_dir(format!("/proc/{pid}/task")).ok());
        let stats = threads.into_iter().flatten().flatten();
        let stats =
            stats.filter_map(|thread| std::fs::read_to_string(thread.path().join("stat")).ok());
        let states: Vec<_> = stats.map(|stat| stat.contains(") S ")).collect();
        states.len() > 2 && !states.contains(&false)
    }

    /// Calls `step` with the elapsed seconds, again and again, until the check ends.
    pub fn during(mut self, mut step: impl FnMut(f64)) -> Output {
        let start = Instant::now();
        while self.0.try_wait().unwrap().is_none() {
            step(start.elapsed().as_secs_f64());
            std::thread::sleep(Duration::from_millis(20));
        }
        self.end()
    }

    pub fn end(self) -> Output {
        Output::from(self.0.wait_with_output().unwrap())
    }
}

/// Returns the id of the process that hcatop has forked to read the adapters.
pub fn reader_of(pid: u32) -> Option<String> {
    let children = Output::of(Command::new("pgrep").args(["-P", &pid.to_string()])).stdout;
    children.split_whitespace().next().map(str::to_owned)
}

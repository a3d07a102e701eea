//! Runs another program for its output, and does not wait for one that hangs.

use std::ffi::OsStr;
use std::io::{self, Read};
use std::process::{ChildStderr, ChildStdout, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};

use super::deadline;
use super::program::{Lifetime, Program};

const MAX_BYTES: u64 = 1 << 20;

pub enum Failure {
    NotStarted,
    Failed,
    /// The program was killed, together with whatever it had started.
    TimedOut,
}

pub fn output(program: &str, arguments: &[&str], timeout: Duration) -> Result<Vec<u8>, Failure> {
    let (has_succeeded, bytes) = run(program, arguments, timeout, |output, _| {
        let mut bytes = Vec::new();
        output.take(MAX_BYTES).read_to_end(&mut bytes).map(|_| bytes)
    })?;
    has_succeeded.then_some(bytes).ok_or(Failure::Failed)
}

/// Returns whether the program succeeded, and what `read` made of its output and its errors.
pub fn run<T: Send + 'static>(
    program: &str,
    arguments: &[impl AsRef<OsStr>],
    timeout: Duration,
    read: impl FnOnce(ChildStdout, &mut ChildStderr) -> io::Result<T> + Send + 'static,
) -> Result<(bool, T), Failure> {
    let found = Program::find(program).map_err(|_| Failure::NotStarted)?;
    let mut command = found.command(Lifetime::EndsWithCaller);
    command.args(arguments).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().map_err(|_| Failure::NotStarted)?;
    let group = Pid::from_child(&child);
    let finish = move || {
        let result = read(child.stdout.take()?, child.stderr.as_mut()?);
        Some((child.wait().ok()?.success(), result.ok()?))
    };
    match deadline::within(timeout, finish) {
        Some(result) => result.ok_or(Failure::Failed),
        None => {
            log::warn!("{program} gave no answer in {timeout:?}, and is killed");
            let _ = kill_process_group(group, Signal::KILL);
            Err(Failure::TimedOut)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_answers_fails_is_absent_or_is_given_up_on() {
        let run = |script, timeout| output("sh", &["-c", script], Duration::from_millis(timeout));
        assert!(matches!(run("echo far", 60_000), Ok(text) if text == b"far\n"));
        assert!(matches!(run("echo far; exit 1", 60_000), Err(Failure::Failed)));
        assert!(matches!(run("yes", 60_000), Err(Failure::Failed)));
        assert!(matches!(run("sleep 600 & sleep 600", 10), Err(Failure::TimedOut)));
        assert!(matches!(output("/no/such/program", &[], Duration::MAX), Err(Failure::NotStarted)));
    }
}

//! Runs the user's command as if nothing stood between it and the shell.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus};

use rustix::process::{self, Pid};

use super::signals::{self, SignalSet, Witness};
use crate::host::files::input;
use crate::host::program::Program;

/// A shell's exit codes for a command that it cannot run, and for one that it cannot find.
const NOT_RUNNABLE: u8 = 126;
const NOT_FOUND: u8 = 127;

/// Stops `--output` and `--trace` from overwriting what may be the job's program, script or data.
/// That covers its standard input and each file that it names, also as in `if=FILE` or `sh -c 'cat
/// FILE'`.
pub fn protect_its_files(words: &[OsString]) {
    let program = words.first().and_then(|name| Program::find(name).ok());
    let parts =
        words.iter().flat_map(|word| word.as_bytes().split(|byte| b" =<'\";|,".contains(byte)));
    let named =
        parts.map(OsStr::from_bytes).chain(words.iter().map(OsString::as_os_str)).map(Path::new);
    let all = named.chain(program.iter().map(Program::path)).chain([Path::new("/proc/self/fd/0")]);
    all.filter(|path| path.is_file()).for_each(input::protect);
}

/// Starts the command. The signals stay blocked in this process from here on, so that [`wait`] can
/// receive them.
#[expect(unsafe_code, reason = "pre_exec")]
pub fn start(words: &[OsString]) -> io::Result<Child> {
    let former_mask = SignalSet::awaited().block();
    // While SIGCHLD is ignored, the kernel throws a child's exit code away.
    let ignores_children = signals::set_ignored(libc::SIGCHLD, false);
    let restore = move || {
        signals::set_ignored(libc::SIGCHLD, ignores_children);
        signals::set_ignored(libc::SIGPIPE, signals::did_caller_ignore_sigpipe());
        former_mask.restore();
        Ok(())
    };
    let mut command = Command::new(&words[0]);
    // SAFETY: `restore` makes only calls that are safe in a signal handler.
    unsafe { command.pre_exec(restore) }.args(&words[1..]).spawn()
}

pub fn exit_code_of(failure: &io::Error) -> u8 {
    if failure.kind() == io::ErrorKind::NotFound { NOT_FOUND } else { NOT_RUNNABLE }
}

/// Passes signals on until the command has ended.
pub fn wait(mut child: Child, witness: &mut Witness) -> io::Result<ExitStatus> {
    let pid = Pid::from_child(&child);
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        if let Some(signal) =
            SignalSet::awaited().wait(None).filter(|signal| *signal != libc::SIGCHLD)
        {
            let is_in_our_group = process::getpgid(Some(pid)) == Ok(process::getpgrp());
            if !(witness.also_got(signal) && is_in_our_group) {
                signals::send(pid, signal);
            }
        }
    }
}

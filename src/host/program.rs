//! Finds and starts every helper program.
//!
//! hcatop often runs as root, in a folder that anyone may write to. So a program is looked for only
//! in the absolute folders of PATH, and gets that same PATH for the programs that it starts.

use std::env;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::fs::{Access, access};
use rustix::process::{Signal, set_parent_process_death_signal, setsid};

/// This path is used if PATH is unset or names no absolute folder, as under `env -i`.
const STANDARD_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
/// Distributions put tools for administrators here, and ordinary users' paths lack it.
const ADMINISTRATORS_FOLDER: &str = "/usr/sbin";

/// What becomes of a program that still runs when hcatop ends.
#[derive(Clone, Copy)]
pub enum Lifetime {
    /// The program is killed when the thread that started it ends. It leads a process group of its
    /// own, so that it can be killed together with whatever it has started.
    EndsWithCaller,
    /// The program runs to its end, in a session that no signal from the terminal or to hcatop
    /// reaches.
    RunsToItsEnd,
}

/// The absolute path of a program that exists.
pub struct Program(PathBuf);

impl Program {
    /// A bare name is looked up in PATH. A name with a slash is the user's own choice of a file.
    pub fn find(name: impl AsRef<Path>) -> io::Result<Self> {
        let name = name.as_ref();
        let found = match name.as_os_str().as_encoded_bytes().contains(&b'/') {
            true => std::path::absolute(name).ok().filter(|file| file.is_file()),
            false => folders()
                .into_iter()
                .map(|folder| folder.join(name))
                .find(|file| file.is_file() && access(file, Access::EXEC_OK).is_ok()),
        };
        found.map(Self).ok_or(io::ErrorKind::NotFound.into())
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    #[expect(unsafe_code, reason = "pre_exec")]
    pub fn command(&self, lifetime: Lifetime) -> Command {
        let mut command = Command::new(&self.0);
        command.env("PATH", env::join_paths(folders()).unwrap_or(STANDARD_PATH.into()));
        let prepare = move || match lifetime {
            Lifetime::EndsWithCaller => {
                rustix::process::setpgid(None, None)?;
                Ok(set_parent_process_death_signal(Some(Signal::KILL))?)
            }
            Lifetime::RunsToItsEnd => Ok(setsid().map(drop)?),
        };
        // SAFETY: `prepare` only makes system calls, and neither allocates nor locks.
        unsafe { command.pre_exec(prepare) };
        command
    }
}

fn folders() -> Vec<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let absolute: Vec<_> = env::split_paths(&path).filter(|folder| folder.is_absolute()).collect();
    match absolute.is_empty() {
        true => env::split_paths(STANDARD_PATH).collect(),
        false => absolute.into_iter().chain([ADMINISTRATORS_FOLDER.into()]).collect(),
    }
}

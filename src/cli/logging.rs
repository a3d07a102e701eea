//! Sets up the log of `HCATOP_LOG=FILE`, which tells what was read, skipped and retried. Both
//! processes append to it.

use std::io::Write;
use std::os::fd::{AsRawFd, RawFd};
use std::path::Path;

use env_logger::{Builder, Target};
use log::LevelFilter;

use crate::host::files::output;

/// Returns the log file's descriptor, if there is a log. Trouble with the log is only a warning.
pub fn start() -> Option<RawFd> {
    let path = std::env::var_os("HCATOP_LOG").filter(|path| !path.is_empty())?;
    let path = Path::new(&path);
    let warn = |error: &_| {
        let _ = writeln!(std::io::stderr(), "hcatop: cannot use HCATOP_LOG {path:?}: {error}");
    };
    log_to(path).inspect_err(warn).ok()
}

fn log_to(path: &Path) -> anyhow::Result<RawFd> {
    let file = output::append(path, std::env::args_os())?;
    let descriptor = file.as_raw_fd();
    Builder::new()
        .filter_module("hcatop", LevelFilter::Debug)
        .format(|out, record| {
            let (time, pid) = (jiff::Timestamp::now(), std::process::id());
            writeln!(out, "{time:.6} {pid} {:5} {}", record.level(), record.args())
        })
        .target(Target::Pipe(Box::new(file)))
        .try_init()?;
    log::info!("hcatop {}", env!("CARGO_PKG_VERSION"));
    Ok(descriptor)
}

//! Runs the site's own mlxlink or mstlink, with flags that only read.
//!
//! The tool takes a semaphore in the card that the driver needs too, and one that is killed leaves
//! it taken. So a run has a session of its own, writes to no pipe that could break, and is never
//! killed. It holds the card's lock as its standard input, so that the lock outlasts hcatop.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::{Duration, Instant};

use rustix::fs::{
    FlockOperation, MemfdFlags, Mode, OFlags, SealFlags, fcntl_add_seals, flock, memfd_create,
};

use super::mlxlink;
use crate::host::program::{Lifetime, Program};
use crate::host::replies;
use crate::host::root::{LinkTool, Root};
use crate::host::tree::Dir;
use crate::model::ids::PciAddress;
use crate::model::reading::{Missing, Reading};
use crate::model::signal::{LastDrop, ToolReport};
use crate::model::text::printable_path;

const PROGRAMS: [&str; 2] = ["mlxlink", "mstlink"];
const QUERY: [&str; 3] = ["-m", "-c", "--json"];
const HISTOGRAM: [&str; 2] = ["--rx_fec_histogram", "--show_histogram"];
/// With this module loaded, opening a card that was removed and added again has panicked the kernel
/// (mstflint issue 1786). A DGX Spark removes its card whenever the cable is pulled.
const RISKY_MODULE: &str = "mstflint_access";
const MAX_BYTES: usize = 1 << 20;
pub const LOCK_TIMEOUT: Duration = Duration::from_secs(8);
const LOCK_POLL: Duration = Duration::from_millis(20);

/// One link, as the tool reaches it.
pub struct Target<'a> {
    pub root: &'a Root,
    pub address: PciAddress,
    /// The file that is locked for the link's card. It is the same in every process.
    pub lock: Option<&'a Path>,
}

fn because(why: impl Into<String>) -> Missing {
    Missing::Because(why.into())
}

impl Target<'_> {
    pub fn report(&self) -> Reading<ToolReport> {
        let output = self.reply("report", |tool| {
            let whole = tool.run(QUERY.iter().chain(&HISTOGRAM))?;
            // Older versions refuse the histogram's flags.
            let is_refused = whole.failure.is_some() && mlxlink::report(&whole.text).is_err();
            let Output { text, failure } = if is_refused { tool.run(QUERY)? } else { whole };
            failure.filter(|_| !text.contains(&b'{')).map_or(Ok(text), Err)
        });
        // The tool's error names the card's address. It is taken out, so that equal errors of
        // several cards have equal text and are listed as one.
        output.and_then(|output| mlxlink::report(&output)).map_err(|why| match why {
            Missing::Because(words) => {
                because(words.replace(&self.address.to_string(), "the card"))
            }
            why => why,
        })
    }

    pub fn last_drop(&self) -> Reading<LastDrop> {
        let table = self.reply("last-drop", |tool| {
            let folder = tempfile::tempdir()?;
            let file = folder.path().join("link.csv");
            let failure = tool.run(["--amber_collect".as_ref(), file.as_os_str()])?.failure;
            fs::read(file).map_err(|_| failure.unwrap_or(because("the link tool wrote no file")))
        });
        mlxlink::last_drop(&table?)
    }

    fn reply(&self, name: &str, ask: impl FnOnce(&Tool) -> Reading<Vec<u8>>) -> Reading<Vec<u8>> {
        let Self { root, address, lock } = *self;
        let name = format_args!("link-tool/{address}/{name}");
        let run_locked = |program: Program| {
            if !root.is_link_tool_requested && is_risky_module_loaded(root) {
                return Err(because(format!(
                    "the link tool is not run unasked while {RISKY_MODULE} is loaded, since that has \
                     crashed kernels; run `rmmod {RISKY_MODULE}`, or pass --link"
                )));
            }
            // A tree in memory has no file to lock, so all its cards share a lock on the program.
            let lock = lock_card(lock.unwrap_or(program.path()))?;
            let tool = Tool { program, address, lock };
            let reply = ask(&tool);
            // Whatever the tool has left running must not keep the lock.
            let _ = flock(&tool.lock, FlockOperation::Unlock);
            reply
        };
        match &root.link_tool {
            LinkTool::Off => Err(because("--link-tool is none")),
            LinkTool::Named(path) => {
                replies::fresh(root, name, || run_locked(named_program(path)?))
            }
            LinkTool::Usual => replies::get(root, name, || run_locked(usual_program()?))
                .map_err(|why| replies::explain(root, why)),
        }
    }
}

/// True if asking for a report starts the tool.
pub fn can_run(root: &Root) -> bool {
    let is_found = match &root.link_tool {
        LinkTool::Off => false,
        LinkTool::Named(path) => named_program(path).is_ok(),
        LinkTool::Usual => root.is_host && usual_program().is_ok(),
    };
    is_found && (root.is_link_tool_requested || !is_risky_module_loaded(root))
}

/// The tool runs on this kernel, also where `root` is a tree of files.
fn is_risky_module_loaded(root: &Root) -> bool {
    let has_module = |top: &Dir| top.join("sys/module").join(RISKY_MODULE).list().is_ok();
    has_module(&root.dir) || has_module(&Dir::host())
}

fn usual_program() -> Reading<Program> {
    let found = PROGRAMS.into_iter().find_map(|name| Program::find(name).ok());
    match (found, rustix::process::geteuid().is_root()) {
        (Some(program), true) => Ok(program),
        (Some(_), false) => Err(because("mlxlink and mstlink need root")),
        (None, true) => Err(because("needs mstlink; install the package mstflint")),
        (None, false) => Err(because("needs root, and mstlink from the package mstflint")),
    }
}

/// Finds the program of `--link-tool`. It may be a script that uses sudo, so it is run for any
/// user.
fn named_program(path: &Path) -> Reading<Program> {
    Program::find(path).map_err(|_| {
        let shown = printable_path(path);
        because(format!("--link-tool {shown} does not exist; give the path of mlxlink or mstlink"))
    })
}

fn lock_card(file: &Path) -> Reading<File> {
    let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NONBLOCK;
    let failed = |error| because(format!("the card cannot be locked for the link tool ({error})"));
    let file = File::from(rustix::fs::open(file, flags, Mode::empty()).map_err(failed)?);
    let started = Instant::now();
    while let Err(error) = flock(&file, FlockOperation::NonBlockingLockExclusive) {
        match error {
            rustix::io::Errno::WOULDBLOCK if started.elapsed() < LOCK_TIMEOUT => {
                std::thread::sleep(LOCK_POLL);
            }
            rustix::io::Errno::WOULDBLOCK => {
                return Err(because(
                    "another run of the link tool on this card has not ended; wait, and do not kill it",
                ));
            }
            error => return Err(failed(error)),
        }
    }
    Ok(file)
}

struct Tool {
    program: Program,
    address: PciAddress,
    lock: File,
}

struct Output {
    text: Vec<u8>,
    failure: Option<Missing>,
}

impl Tool {
    fn run(&self, flags: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Reading<Output> {
        let (output, errors) = (file_in_memory()?, file_in_memory()?);
        let mut command = self.program.command(Lifetime::RunsToItsEnd);
        command.args(["-d", &self.address.to_string()]).args(flags);
        command
            .stdin(self.lock.try_clone()?)
            .stdout(output.try_clone()?)
            .stderr(errors.try_clone()?);
        log::info!("running {command:?}");
        let status = command.status().map_err(|error| {
            let shown = printable_path(self.program.path());
            because(format!("{shown} cannot be run ({}); see --link-tool", Missing::from(error)))
        })?;
        let errors = String::from_utf8_lossy(&contents(&errors)?).into_owned();
        // The tool's errors start with "-E-", and a usage text may follow them.
        let words = errors.lines().find_map(|line| Some(line.split_once("-E-")?.1));
        let words = words.or(errors.lines().rfind(|line| !line.trim().is_empty()));
        let failure = (!status.success()).then(|| match words.map(mlxlink::one_line) {
            Some(words) if words.contains("ermission") => {
                format!("the link tool says: {words}; it needs root, and a kernel without lockdown")
            }
            Some(words) => format!("the link tool says: {words}"),
            None => format!("the link tool failed ({status}); run it by hand to see why"),
        });
        Ok(Output { text: contents(&output)?, failure: failure.map(because) })
    }
}

/// Creates a file that cannot grow, so that a tool that never stops printing cannot fill the
/// memory.
fn file_in_memory() -> io::Result<File> {
    let flags = MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING;
    let file = File::from(memfd_create("link-tool", flags)?);
    file.set_len(MAX_BYTES as u64)?;
    fcntl_add_seals(&file, SealFlags::GROW)?;
    Ok(file)
}

/// Returns what the tool has written. Its descriptor shares its position with this one.
fn contents(file: &File) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; (rustix::fs::tell(file)? as usize).min(MAX_BYTES)];
    file.read_exact_at(&mut bytes, 0)?;
    Ok(bytes)
}

//! Starts the reader process, and carries demands and updates between it and its parent.
//!
//! A read of a sick adapter sleeps uninterruptibly, and a process cannot finish exiting while one
//! of its threads does. So the process that the user started reads no driver: it forks a reader,
//! which holds nothing of the user's but its sockets and the log, and ends when they close.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{self, Pid, Resource, WaitOptions};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::clock::Clock;
use super::context::Context;
use super::outbox::Outbox;
use super::supervisor::{Message, Supervisor};
use crate::host::root::Root;
use crate::model::select::Selection;
use crate::model::text::printable;
use crate::probe::demand::Demand;
use crate::probe::update::{News, Update};

/// A healthy reader ends within this time and is reaped. A stuck one is left to init.
const REAP_TIMEOUT: Duration = Duration::from_millis(50);
const MAX_DESCRIPTORS: u64 = 1 << 16;

/// This much of the reader's error output is shown, which is enough for a panic's message.
const STDERR_BYTES: usize = 4096;

/// A handle on the reader process. Dropping it ends the reader.
pub struct Reader {
    pub clock: Clock,
    socket: UnixStream,
    /// The socket whose other end is the reader's standard error.
    errors: UnixStream,
    pid: Pid,
}

/// The reader has ended by itself.
#[derive(Debug, thiserror::Error)]
pub enum Ended {
    #[error(
        "the process that reads the adapters ended; check `ulimit -u`, and dmesg for an OOM kill"
    )]
    Silently,
    #[error(
        "the process that reads the adapters failed: {0}; please report this, with a log made by HCATOP_LOG=FILE"
    )]
    Saying(String),
}

impl Reader {
    /// Must be called before this process has a second thread. The reader keeps `log` open.
    #[expect(unsafe_code, reason = "fork")]
    pub fn spawn(
        root: Root,
        selection: Selection,
        demand: Demand,
        log: Option<RawFd>,
    ) -> io::Result<Self> {
        let ((socket, theirs), (errors, their_errors)) = (UnixStream::pair()?, UnixStream::pair()?);
        // Neither process may ever block on the error sockets.
        errors.set_nonblocking(true)?;
        their_errors.set_nonblocking(true)?;
        share_one_heap();
        let clock = Clock::start();
        // SAFETY: there is no other thread, so the child inherits no lock that is held.
        match unsafe { libc::fork() } {
            -1 => Err(io::Error::last_os_error()),
            0 => {
                let detached = detach(&their_errors, &[Some(theirs.as_raw_fd()), log]);
                let served = detached.and_then(|()| serve(theirs, root, selection, demand, clock));
                std::process::exit(served.is_err().into())
            }
            pid => {
                let pid = Pid::from_raw(pid).ok_or(io::ErrorKind::InvalidData)?;
                Ok(Self { clock, socket, errors, pid })
            }
        }
    }

    pub fn updates(&self) -> io::Result<Updates> {
        let socket = BufReader::new(self.socket.try_clone()?);
        Ok(Updates { socket, errors: self.errors.try_clone()? })
    }

    /// Tells the reader to end, and does not wait for it.
    pub fn stop(&self) {
        let _ = self.socket.shutdown(Shutdown::Both);
    }

    pub fn demand(&self, demand: &Demand) {
        // If the reader has died, its updates say so.
        let _ = write_frame(&self.socket, demand);
    }

    /// Returns a function that sends demands from another thread. It must not be used at the same
    /// time as [`Self::demand`].
    pub fn asker(&self) -> io::Result<impl Fn(&Demand) + use<>> {
        let socket = self.socket.try_clone()?;
        Ok(move |demand: &Demand| drop(write_frame(&socket, demand)))
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        self.stop();
        let clock = Clock::start();
        let started = clock.now();
        while matches!(process::waitpid(Some(self.pid), WaitOptions::NOHANG), Ok(None))
            && clock.now().since(started) < REAP_TIMEOUT
        {
            std::thread::sleep(Duration::from_micros(50));
        }
    }
}

pub struct Updates {
    socket: BufReader<UnixStream>,
    errors: UnixStream,
}

impl Updates {
    /// Returns the next batch, which is empty if `timeout` passes first.
    pub fn next(&mut self, timeout: Option<Duration>) -> Result<Vec<Update>, Ended> {
        match timeout {
            Some(timeout) if !self.arrives_within(timeout) => Ok(Vec::new()),
            _ => read_frame(&mut self.socket).map_err(|_| self.why_ended()),
        }
    }

    fn why_ended(&mut self) -> Ended {
        let mut stderr = Vec::new();
        // The socket does not block, so the read fails once there is no more.
        let _ = self.errors.read_to_end(&mut stderr);
        let last = &stderr[stderr.len().saturating_sub(STDERR_BYTES)..];
        match String::from_utf8_lossy(last).split_whitespace().join(" ") {
            words if words.is_empty() => Ended::Silently,
            words => Ended::Saying(printable(words.as_bytes())),
        }
    }

    pub fn is_waiting(&self) -> bool {
        self.arrives_within(Duration::ZERO)
    }

    fn arrives_within(&self, timeout: Duration) -> bool {
        !self.socket.buffer().is_empty() || is_readable(self.socket.get_ref(), timeout)
    }
}

fn serve(
    socket: UnixStream,
    mut root: Root,
    selection: Selection,
    demand: Demand,
    clock: Clock,
) -> io::Result<()> {
    end_on_panic(socket.try_clone()?);
    let mut demands = socket.try_clone()?;
    let outbox = Arc::new(Outbox::new(move |updates| {
        if write_frame(&socket, &updates).is_err() {
            std::process::exit(0);
        }
    }));
    if demand.is_capture {
        let outbox = Arc::clone(&outbox);
        root.dir.observe(Arc::new(move |path, seen| {
            // A name that is not UTF-8 cannot be sent, and no kernel has one.
            if path.to_str().is_some() {
                outbox.push([Update::new(clock.now(), News::Read(path.to_owned(), seen))]);
            }
        }));
    }
    let takes_demands = demand.pace.is_some() || demand.is_open;
    let context = Context::new(root, selection, clock, outbox);
    let mut supervisor = Supervisor::new(context, demand)?;
    if takes_demands {
        supervisor.run(move |supervisor| {
            while let Ok(demand) = read_frame(&mut demands) {
                let _ = supervisor.send(Message::Demand(Arc::new(demand)));
            }
            std::process::exit(0);
        });
    } else {
        // No demand follows a single look, so all that can arrive is the socket's end.
        supervisor.look(|timeout| is_readable(&demands, timeout));
    }
    Ok(())
}

/// Makes a panic in any thread end the process, since a dead thread would look like a stuck
/// adapter.
fn end_on_panic(socket: UnixStream) {
    std::panic::set_hook(Box::new(move |panic| {
        let _ = rustix::io::write(io::stderr(), panic.to_string().as_bytes());
        log::error!("{}", printable(panic.to_string().as_bytes()));
        // A thread that is stuck in the kernel would keep the socket open past the exit.
        let _ = socket.shutdown(Shutdown::Both);
        std::process::exit(1);
    }));
}

fn is_readable(socket: &UnixStream, timeout: Duration) -> bool {
    let timeout = timeout.try_into().ok();
    poll(&mut [PollFd::new(socket, PollFlags::IN)], timeout.as_ref()) == Ok(1)
}

/// Lets go of the terminal, and of every pipe that somebody might be waiting on.
#[expect(unsafe_code, reason = "closing inherited descriptors")]
fn detach(errors: &UnixStream, keep: &[Option<RawFd>]) -> io::Result<()> {
    // A process group of its own keeps Ctrl-C and Ctrl-Z away. A new session would do too, but
    // would lose the user's scheduling group.
    process::setpgid(None, None)?;
    let null = File::options().read(true).write(true).open("/dev/null")?;
    rustix::stdio::dup2_stdin(&null)?;
    rustix::stdio::dup2_stdout(&null)?;
    rustix::stdio::dup2_stderr(errors)?;
    drop(null);
    let listing = std::fs::read_dir("/proc/self/fd").into_iter().flatten().flatten();
    let open: Vec<RawFd> =
        listing.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    for descriptor in
        open.into_iter().filter(|&descriptor| descriptor > 2 && !keep.contains(&Some(descriptor)))
    {
        // SAFETY: the descriptors' owners live in stack frames that this process never returns to.
        unsafe { libc::close(descriptor) };
    }
    let mut limit = process::getrlimit(Resource::Nofile);
    limit.current = limit.current.max(limit.maximum.map(|most| most.min(MAX_DESCRIPTORS)));
    let _ = process::setrlimit(Resource::Nofile, limit);
    Ok(())
}

/// By default glibc reserves a heap for each thread. These threads are rarely awake together, so
/// one heap is enough.
#[expect(unsafe_code, reason = "mallopt")]
fn share_one_heap() {
    // SAFETY: it only changes a setting, before there is a second thread.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1)
    };
}

/// Writes a length, then the message in postcard. Both ends are the same binary, so the format need
/// not be stable.
fn write_frame(mut socket: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    let mut frame = postcard::to_extend(message, vec![0; 4]).map_err(io::Error::other)?;
    let length = (frame.len() - 4) as u32;
    frame[..4].copy_from_slice(&length.to_ne_bytes());
    socket.write_all(&frame)
}

fn read_frame<T: DeserializeOwned>(socket: &mut impl Read) -> io::Result<T> {
    let mut length = [0; 4];
    socket.read_exact(&mut length)?;
    let mut frame = vec![0; u32::from_ne_bytes(length) as usize];
    socket.read_exact(&mut frame)?;
    postcard::from_bytes(&frame).map_err(io::Error::other)
}

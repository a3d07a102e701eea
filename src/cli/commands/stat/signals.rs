//! Passes signals on to the command, so that it gets each one once.
//!
//! A signal for the whole process group, such as Ctrl-C, reaches the command by itself. One for
//! this process alone must be passed on. Nothing in a signal says which it is, so a second process
//! in the group, the witness, is asked whether it got the signal too.

#![expect(unsafe_code, reason = "signal masks and fork")]

use std::io::{self, Read, Write};
use std::mem::MaybeUninit;
use std::os::unix::net::UnixStream;
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use libc::{c_int, sigset_t};
use rustix::process::{self, Pid, Resource, Rlimit, WaitOptions};

/// The signals that end a process and are not caused by its own faults. The real-time signals are
/// passed on too.
const PASSED_ON: [c_int; 13] = {
    use libc::*;
    [
        SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGVTALRM, SIGPROF, SIGXCPU,
        SIGXFSZ, SIGIO, SIGPWR,
    ]
};
/// The witness waits this long for a signal, because Slurm and systemd signal a job's processes one
/// after the other.
const WITNESS_WAIT: Duration = Duration::from_millis(20);
const WITNESS_TIMEOUT: Duration = Duration::from_millis(500);

#[derive(Clone, Copy)]
pub struct SignalSet(sigset_t);

impl SignalSet {
    fn of(signals: impl IntoIterator<Item = c_int>) -> Self {
        let mut set = MaybeUninit::uninit();
        // SAFETY: `sigemptyset` fills the set in before anything else uses it.
        unsafe {
            libc::sigemptyset(set.as_mut_ptr());
            signals.into_iter().for_each(|signal| _ = libc::sigaddset(set.as_mut_ptr(), signal));
            Self(set.assume_init())
        }
    }

    /// Returns the signals that are passed on, and SIGCHLD, which reports the command's end.
    pub fn awaited() -> Self {
        let real_time = libc::SIGRTMIN()..=libc::SIGRTMAX();
        Self::of(PASSED_ON.into_iter().chain(real_time).chain([libc::SIGCHLD]))
    }

    /// Blocks these signals in this thread, and in the threads and processes that it starts.
    /// Returns the former mask.
    pub fn block(self) -> Self {
        self.change_mask(libc::SIG_BLOCK)
    }

    /// Blocks these signals and no others. This may be called between `fork` and `exec`.
    pub fn restore(self) {
        self.change_mask(libc::SIG_SETMASK);
    }

    fn change_mask(self, how: c_int) -> Self {
        let mut former = Self::of([]);
        // SAFETY: both sets are valid.
        unsafe { libc::pthread_sigmask(how, &self.0, &mut former.0) };
        former
    }

    /// Waits for one of these signals, which must be blocked.
    pub fn wait(self, timeout: Option<Duration>) -> Option<c_int> {
        let timeout = timeout.map(|timeout| libc::timespec {
            tv_sec: timeout.as_secs() as _,
            tv_nsec: timeout.subsec_nanos() as _,
        });
        let timeout = timeout.as_ref().map_or(ptr::null(), ptr::from_ref);
        // SAFETY: the set is valid, and the other two may be null.
        Some(unsafe { libc::sigtimedwait(&self.0, ptr::null_mut(), timeout) })
            .filter(|signal| *signal > 0)
    }
}

static IS_SIGPIPE_IGNORED_AT_START: AtomicBool = AtomicBool::new(false);

/// Rust ignores SIGPIPE before `main` begins. So the caller's setting is noted by a function that
/// the loader runs even earlier.
#[used]
#[unsafe(link_section = ".init_array")]
static NOTE_SIGPIPE_AT_START: extern "C" fn() = {
    extern "C" fn note() {
        // SAFETY: all zeros is a valid `sigaction`, and with no new action nothing is changed.
        let handler = unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(libc::SIGPIPE, ptr::null(), &mut action);
            action.sa_sigaction
        };
        IS_SIGPIPE_IGNORED_AT_START.store(handler == libc::SIG_IGN, Ordering::Relaxed);
    }
    note
};

pub fn did_caller_ignore_sigpipe() -> bool {
    IS_SIGPIPE_IGNORED_AT_START.load(Ordering::Relaxed)
}

/// Ignores the signal, or restores its default action. Returns whether it was ignored before.
pub fn set_ignored(signal: c_int, is_ignored: bool) -> bool {
    // SAFETY: no handler is installed.
    unsafe {
        libc::signal(signal, if is_ignored { libc::SIG_IGN } else { libc::SIG_DFL })
            == libc::SIG_IGN
    }
}

pub fn send(pid: Pid, signal: c_int) {
    // SAFETY: `kill` touches no memory.
    unsafe { libc::kill(pid.as_raw_pid(), signal) };
}

/// Ends this process as the command ended, so that a shell's loop stops at Ctrl-C.
pub fn die_by(signal: c_int) {
    // A second core file would take the place of the command's.
    let _ = process::setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
    let _ = process::set_dumpable_behavior(process::DumpableBehavior::NotDumpable);
    set_ignored(signal, false);
    SignalSet::of([signal]).change_mask(libc::SIG_UNBLOCK);
    send(process::getpid(), signal);
}

pub struct Witness {
    socket: UnixStream,
    pid: Option<Pid>,
}

impl Witness {
    /// Must be called with the signals blocked, and before this process has a second thread.
    pub fn spawn() -> io::Result<Self> {
        let (socket, mut theirs) = UnixStream::pair()?;
        socket.set_read_timeout(Some(WITNESS_TIMEOUT))?;
        // SAFETY: there is no other thread, so the child inherits no lock that is held.
        match unsafe { libc::fork() } {
            -1 => Err(io::Error::last_os_error()),
            0 => {
                drop(socket);
                // The witness takes another name, so that `pkill hcatop` does not reach it.
                // SAFETY: the name ends in a zero byte.
                unsafe { libc::prctl(libc::PR_SET_NAME, c"signal-witness".as_ptr()) };
                let mut asked = [0];
                while theirs.read_exact(&mut asked).is_ok() {
                    let got = SignalSet::of([asked[0].into()]).wait(Some(WITNESS_WAIT));
                    let _ = theirs.write_all(&[got.is_some().into()]);
                }
                std::process::exit(0)
            }
            pid => Ok(Self { socket, pid: Pid::from_raw(pid) }),
        }
    }

    pub fn also_got(&mut self, signal: c_int) -> bool {
        let mut answer = [0];
        let asked = self.socket.write_all(&[signal as u8]);
        asked.and_then(|()| self.socket.read_exact(&mut answer)).is_ok() && answer == [1]
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        if let Some(pid) = self.pid {
            send(pid, libc::SIGKILL);
            let _ = process::waitpid(Some(pid), WaitOptions::empty());
        }
    }
}

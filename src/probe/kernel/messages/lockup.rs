//! Finds a soft lockup in an RDMA driver.
//!
//! The kernel reports a lockup in one line, and names the code that is stuck some lines later. The
//! two are joined into one message, which a capture or a recording can keep like any other.

use std::time::Duration;

use super::drivers::RDMA_DRIVERS;

/// The start of the report, from kernel/watchdog.c. Old kernels put less or more before it.
const START: &str = "BUG: soft lockup - CPU#";
const BEFORE_START: [&str; 3] = ["watchdog: ", "NMI watchdog: ", ""];
/// After one of these lines, a trace belongs to some other report.
const ENDS: [&str; 7] =
    ["</TASK>", "---[ end", "------------[", "WARNING: ", "BUG: ", "INFO: ", "rcu: "];
/// What x86 and arm64 put before the function that a processor is in.
const REGISTERS: [&str; 2] = ["RIP: ", "pc : "];
/// NVSentinel blames mlx5 if one of these is anywhere in the trace.
const POLLING_FUNCTIONS: [&str; 2] = ["mlx5e_poll_ico_cq", "mlx5e_napi_poll"];
/// A report over a slow serial console is printed within this time.
const LONGEST_REPORT: Duration = Duration::from_secs(10);
const SEPARATOR: &str = " ... ";

fn is_start(text: &str) -> bool {
    BEFORE_START
        .iter()
        .any(|before| text.strip_prefix(before).is_some_and(|rest| rest.starts_with(START)))
}

fn is_end(text: &str) -> bool {
    ENDS.iter().any(|end| text.starts_with(end))
}

/// Returns the function in a line such as `RIP: 0010:mlx5e_poll_ico_cq+0x8b/0x1a0 [mlx5_core]`. A
/// frame that the kernel is unsure of begins with `?`, and does not count.
fn driver_function(text: &str) -> Option<&str> {
    let (place, module) = text.strip_suffix(']')?.rsplit_once(" [")?;
    RDMA_DRIVERS.contains(&module.split(' ').next()?).then_some(())?;
    let function = place.rsplit_once("+0x")?.0.rsplit([' ', ':']).next()?;
    let is_running = REGISTERS.iter().any(|register| text.starts_with(register));
    (is_running || POLLING_FUNCTIONS.contains(&function) && !text.contains("? "))
        .then_some(function)
}

/// Returns the driver's function that a joined message names.
pub(super) fn stuck_function(text: &str) -> Option<&str> {
    is_start(text).then(|| driver_function(text.rsplit_once(SEPARATOR)?.1))?
}

/// Follows the lines of one host's log.
#[derive(Default)]
pub struct Lockups {
    /// The first line of the report that is being printed, with its time since the boot.
    open: Option<(String, Option<Duration>)>,
}

impl Lockups {
    /// Whether [`Self::join`] needs to see this line.
    pub fn needs(text: &str) -> bool {
        is_start(text) || is_end(text) || driver_function(text).is_some()
    }

    /// Takes the next line. Returns the joined message, if this line blames a driver for a lockup.
    pub fn join(&mut self, text: &str, uptime: Option<Duration>) -> Option<String> {
        let text = text.trim_ascii();
        if is_start(text) || is_end(text) {
            self.open = is_start(text).then(|| (text.to_owned(), uptime));
        }
        let (start, began) = self.open.take_if(|_| driver_function(text).is_some())?;
        let apart = began.zip(uptime).map(|(began, uptime)| uptime.abs_diff(began));
        (apart <= Some(LONGEST_REPORT)).then(|| format!("{start}{SEPARATOR}{text}"))
    }
}

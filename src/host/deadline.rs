//! Waits a limited time for a call that may never return.

use std::sync::mpsc;
use std::time::Duration;

/// Runs `work` on a new thread. Returns `None` if no thread can be started, or if the time runs
/// out. In the second case `work` keeps running.
pub fn within<T: Send + 'static>(
    timeout: Duration,
    work: impl FnOnce() -> T + Send + 'static,
) -> Option<T> {
    let (sender, result) = mpsc::channel();
    std::thread::Builder::new().spawn(move || sender.send(work()).is_ok()).ok()?;
    result.recv_timeout(timeout).ok()
}

//! Waits a limited time for a call that may never return.

use std::sync::mpsc;
use std::time::Duration;

/// `None` if the time runs out, or there is no thread to be had. `work` then goes on by itself.
pub fn within<T: Send + 'static>(
    timeout: Duration,
    work: impl FnOnce() -> T + Send + 'static,
) -> Option<T> {
    let (sender, result) = mpsc::channel();
    std::thread::Builder::new().spawn(move || sender.send(work()).is_ok()).ok()?;
    result.recv_timeout(timeout).ok()
}

//! The thread that follows the kernel's log.

use std::sync::Arc;
use std::time::Duration;

use super::context::Context;
use crate::model::kernel::{Latest, Message};
use crate::probe::kernel::logs;
use crate::probe::update::News;

/// A flood is read in batches, of which only the last few of each kind are passed on.
const BETWEEN_READS: Duration = Duration::from_millis(250);

pub fn spawn(context: Arc<Context>, follows: bool) {
    std::thread::spawn(move || {
        let send = |news| {
            context.tell(news);
            context.outbox.flush();
        };
        let latest = |messages: Vec<Message>| Latest::from_iter(messages).in_order();
        let (earlier, mut kmsg) = match logs::so_far(&context.root) {
            Ok((earlier, kmsg)) => (earlier, kmsg.filter(|_| follows)),
            Err(why) => {
                log::info!("skipped the kernel log: {why}");
                return send(News::KernelLog(Err(why)));
            }
        };
        log::info!("read the kernel log: {} messages", earlier.len());
        send(News::KernelLog(Ok(latest(earlier))));
        while let Some(kmsg) = &mut kmsg {
            match kmsg.follow() {
                Ok(messages) if messages.is_empty() => {}
                Ok(messages) => send(News::Logged(latest(messages))),
                Err(why) => return send(News::KernelLog(Err(why))),
            }
            std::thread::sleep(BETWEEN_READS);
        }
    });
}

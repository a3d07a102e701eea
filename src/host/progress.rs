//! Tells whoever runs this thread that a read has returned.
//!
//! Many slow reads in a row must not be taken for one that is stuck.

use std::cell::RefCell;

thread_local! {
    static LISTENER: RefCell<Option<Box<dyn Fn()>>> = const { RefCell::new(None) };
}

/// Calls `listener` after each read that `work` makes.
pub fn during<T>(listener: impl Fn() + 'static, work: impl FnOnce() -> T) -> T {
    LISTENER.set(Some(Box::new(listener)));
    let result = work();
    LISTENER.set(None);
    result
}

pub(super) fn note() {
    LISTENER.with_borrow(|listener| listener.iter().for_each(|listener| listener()));
}

//! Looks up user names. They may come from a directory server, which may be down.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::host::deadline;

const TIMEOUT: Duration = Duration::from_millis(500);

enum Lookup {
    Running,
    Done(Option<Vec<u8>>),
}

fn lookups() -> MutexGuard<'static, BTreeMap<u32, Lookup>> {
    static LOOKUPS: Mutex<BTreeMap<u32, Lookup>> = Mutex::new(BTreeMap::new());
    LOOKUPS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Returns `None` for an unknown user, and while the answer is late. Until it comes, no other name
/// is asked for.
pub fn name(uid: u32) -> Option<Vec<u8>> {
    let mut known = lookups();
    match known.get(&uid) {
        Some(Lookup::Done(name)) => return name.clone(),
        _ if known.values().any(|lookup| matches!(lookup, Lookup::Running)) => return None,
        _ => known.insert(uid, Lookup::Running),
    };
    drop(known);
    deadline::within(TIMEOUT, move || {
        let name = uzers::get_user_by_uid(uid).map(|user| user.name().as_bytes().to_vec());
        lookups().insert(uid, Lookup::Done(name.clone()));
        name
    })?
}

//! Who a process is. RDMA netlink sends only its id.

use std::os::unix::ffi::OsStrExt;

use super::tree::Dir;
use crate::decode::attribute::keyed;
use crate::decode::cgroup;
use crate::model::text::printable;
use crate::model::usage::Process;

pub fn describe(root: &Dir, pid: u32) -> Process {
    let dir = root.join(format!("proc/{pid}"));
    let uid = dir.bytes("status").ok().and_then(|status| {
        // The tabs between the ids have been spelled out.
        keyed(&status, "Uid:")?.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
    });
    let name = |uid| uzers::get_user_by_uid(uid).map(|user| printable(user.name().as_bytes()));
    Process {
        user: uid.map(|uid| name(uid).unwrap_or_else(|| uid.to_string())),
        command: dir.text("comm").ok(),
        job: dir.bytes("cgroup").ok().and_then(|text| cgroup::job(&String::from_utf8_lossy(&text))),
    }
}

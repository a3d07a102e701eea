//! Finds a process's user, command and job in /proc. RDMA netlink sends only its id.

use super::{cgroup, limits, users};
use crate::host::attribute::keyed;
use crate::host::replies;
use crate::host::root::Root;
use crate::host::tree::Dir;
use crate::model::gpu::gpudirect::LockedMemory;
use crate::model::reading::Missing;
use crate::model::text::printable;
use crate::model::usage::{Job, Process};

pub fn describe(root: &Root, pid: u32) -> Process {
    let dir = root.dir.join(format!("proc/{pid}"));
    let uid = dir.bytes("status").ok().and_then(|status| {
        // The tabs between the ids are now the two characters `\t`.
        keyed(&status, "Uid:")?
            .split(|character: char| !character.is_ascii_digit())
            .next()?
            .parse()
            .ok()
    });
    let name = |uid: u32| {
        let ask = || users::name(uid).ok_or(Missing::NoAnswer);
        replies::get(root, format_args!("users/{uid}"), ask).ok().map(|name| printable(&name))
    };
    let cgroups = String::from_utf8_lossy(&dir.bytes("cgroup").unwrap_or_default()).into_owned();
    let (mut job, mut pod_container) = (cgroup::job(&cgroups), None);
    if let Some(Job::Pod(pod)) = &mut job {
        pod_container = cgroup::container(&cgroups);
        pod.name = pod_container.as_deref().and_then(|container| pod_name(root, container));
    }
    Process {
        user: uid.map(|uid| name(uid).unwrap_or_else(|| uid.to_string())),
        command: dir.text("comm").ok(),
        job,
        pod_container,
        locked_memory: locked_memory(&dir),
    }
}

/// The kubelet's folder of logs is the one place that names a pod to a user without root.
fn pod_name(root: &Root, container: &str) -> Option<String> {
    let ask = || {
        let logs = std::fs::read_dir("/var/log/containers").into_iter().flatten().flatten();
        let mut names =
            logs.filter_map(|log| cgroup::pod_name(log.file_name().to_str()?, container));
        names.next().map(String::into_bytes).ok_or(Missing::NoAnswer)
    };
    replies::get(root, format_args!("pods/{container}"), ask).ok().map(|name| printable(&name))
}

pub fn locked_memory(process: &Dir) -> Option<LockedMemory> {
    limits::locked_memory(
        &process.bytes("limits").ok()?,
        &process.bytes("status").unwrap_or_default(),
    )
}

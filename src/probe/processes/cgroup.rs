//! The job, pod or container that `/proc/PID/cgroup` puts a process in.

use itertools::Itertools;

use crate::model::usage::{Job, Pod};

const CONTAINER_ID_DIGITS: usize = 64;
const POD_UID_DIGITS: usize = 32;
const SHORT_ID_DIGITS: usize = 12;
/// After its `s`, a SLUID has 13 digits of Crockford's base 32 (Slurm's src/common/sluid.c).
const SLUID_DIGITS: usize = 13;

pub fn job(cgroups: &str) -> Option<Job> {
    let paths = || cgroups.lines();
    let slurm = paths().filter(|path| path.contains("slurm")).flat_map(|path| path.split('/'));
    let slurm = slurm.tuple_windows().find_map(|(parent, name)| slurm_job(parent, name));
    let pod = || paths().flat_map(|path| path.split('/')).filter_map(pod_uid).next_back();
    (slurm.map(|id| Job::Slurm(id.to_owned())))
        .or_else(|| pod().map(|uid| Job::Pod(Pod { uid, name: None })))
        .or_else(|| container(cgroups).map(Job::Container))
}

/// Returns the container's short id. Docker, containerd, CRI-O and Podman all put the id in a
/// folder's name.
pub fn container(cgroups: &str) -> Option<String> {
    let mut runs = cgroups.split(|character: char| !character.is_ascii_hexdigit());
    runs.rfind(|run| run.len() == CONTAINER_ID_DIGITS).map(|id| id[..SHORT_ID_DIGITS].to_owned())
}

/// Parses `podUID` or, under systemd, `kubepods-burstable-podUID.slice` with `_` for each `-` of
/// the UID.
fn pod_uid(folder: &str) -> Option<String> {
    let uid = match folder.rsplit_once("-pod") {
        Some((parents, rest)) if parents.contains("kubepods") => rest.split_once(".slice")?.0,
        _ => folder.strip_prefix("pod")?,
    };
    let uid = uid.replace('_', "-");
    let digits = uid.replace('-', "");
    (digits.len() == POD_UID_DIGITS
        && digits.chars().all(|character| character.is_ascii_hexdigit()))
    .then_some(uid)
}

/// Returns `namespace/name`, if `log` is the kubelet's `NAME_NAMESPACE_CONTAINER-ID.log` for
/// `container`.
pub fn pod_name(log: &str, container: &str) -> Option<String> {
    let (names, id) = log.strip_suffix(".log")?.rsplit_once('-')?;
    let (name, namespace, _) = names.split('_').collect_tuple()?;
    id.starts_with(container).then(|| format!("{namespace}/{name}"))
}

/// Parses `job_4711` or, from Slurm 26.05, a SLUID. The scope may start with the node's name.
fn slurm_job<'a>(parent: &str, name: &'a str) -> Option<&'a str> {
    let is_digit = |digit: char| {
        digit.is_ascii_digit() || digit.is_ascii_uppercase() && !"ILOU".contains(digit)
    };
    let is_sluid = parent.ends_with("slurmstepd.scope")
        && name
            .strip_prefix('s')
            .is_some_and(|digits| digits.len() == SLUID_DIGITS && digits.chars().all(is_digit));
    let number = name.strip_prefix("job_").filter(|id| id.parse::<u64>().is_ok());
    number.or(is_sluid.then_some(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn jobs_of_both_cgroup_versions() {
        let id = "3f4e5d6c7b8a".to_owned() + &"0".repeat(52);
        for (cgroups, expected) in [
            ("4:memory:/slurm/uid_1000/job_4711/step_0/task_0".to_owned(), "slurm 4711"),
            ("0::/system.slice/slurmstepd.scope/job_4711/step_0/user/task_0".into(), "slurm 4711"),
            (format!("0::/system.slice/docker-{id}.scope"), "container 3f4e5d6c7b8a"),
        ] {
            assert_eq!(job(&cgroups).unwrap().to_string(), expected);
        }
        assert_eq!(job("0::/user.slice/user-1000.slice/session-3.scope"), None);
    }

    #[test]
    fn pods_under_both_cgroup_drivers_also_seen_from_another_pod() {
        let id = "3f4e5d6c7b8a".to_owned() + &"0".repeat(52);
        let uid = "5d7c1a52-90be-4c3f-8f0e-6a1b2c3d4e5f";
        let slice = format!("kubepods-burstable-pod{}.slice", uid.replace('-', "_"));
        for cgroups in [
            format!("4:memory:/kubepods/burstable/pod{uid}/{id}"),
            format!("0::/kubepods/pod{uid}/{id}"),
            format!("0::/kubepods.slice/kubepods-burstable.slice/{slice}/crio-{id}.scope"),
            format!("0::/system.slice/containerd.service/{slice}:cri-containerd:{id}"),
            format!("0::/../../{slice}/cri-containerd-{id}.scope"),
            format!("0::/../../pod{uid}/{id}"),
        ] {
            assert_eq!(job(&cgroups).unwrap().to_string(), format!("pod {uid}"), "{cgroups}");
            assert_eq!(container(&cgroups).unwrap(), "3f4e5d6c7b8a");
        }
        let podman = format!("0::/machine.slice/machine-libpod_pod_{id}.slice/libpod-{id}.scope");
        assert_eq!(job(&podman).unwrap().to_string(), "container 3f4e5d6c7b8a");
        assert_eq!(job("0::/system.slice/podman.service"), None);
    }

    #[test]
    fn a_log_names_the_pod_of_its_own_container_only() {
        let log = format!("train-worker-0_ml-team_main-py-3f4e5d6c7b8a{}.log", "0".repeat(52));
        assert_eq!(pod_name(&log, "3f4e5d6c7b8a").unwrap(), "ml-team/train-worker-0");
        assert_eq!(pod_name(&log, "4f4e5d6c7b8a"), None);
    }

    #[test]
    fn a_sluid_names_a_job_and_slurm_s_own_folders_do_not() {
        let job =
            |path: &str| job(&format!("0::/system.slice/{path}\n")).map(|job| job.to_string());
        for path in [
            "slurmstepd.scope/s5K1KKYAYG5D00/step_0/user/task_0",
            "node1_slurmstepd.scope/s5K1KKYAYG5D00/step_batch/user/task_0",
            "slurmstepd.scope/s5K1KKYAYG5D00",
        ] {
            assert_eq!(job(path).as_deref(), Some("slurm s5K1KKYAYG5D00"), "{path}");
        }
        for path in [
            "slurmstepd.scope/system",
            "slurmstepd.scope/system_daemons",
            "slurmstepd.scope",
            "slurmd.service/s5K1KKYAYG5D00",
        ] {
            assert_eq!(job(path), None, "{path}");
        }
    }
}

//! The job or container that `/proc/PID/cgroup` puts a process in.

use crate::model::usage::Job;

const CONTAINER_ID_DIGITS: usize = 64;
const SHORT_ID_DIGITS: usize = 12;

pub fn job(cgroups: &str) -> Option<Job> {
    let paths = || cgroups.lines();
    let slurm = paths().filter(|path| path.contains("slurm")).flat_map(|path| path.split('/'));
    let slurm =
        slurm.filter_map(|name| name.strip_prefix("job_")).find(|id| id.parse::<u64>().is_ok());
    // Docker, containerd, CRI-O and Podman all put the id in a folder's name.
    let container = || {
        let mut runs = cgroups.split(|c: char| !c.is_ascii_hexdigit());
        runs.rfind(|run| run.len() == CONTAINER_ID_DIGITS)
    };
    (slurm.map(|id| Job::Slurm(id.to_owned())))
        .or_else(|| container().map(|id| Job::Container(id[..SHORT_ID_DIGITS].to_owned())))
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
            (format!("0::/kubepods/burstable/pod12ab-34cd/{id}"), "container 3f4e5d6c7b8a"),
        ] {
            assert_eq!(job(&cgroups).unwrap().to_string(), expected);
        }
        assert_eq!(job("0::/user.slice/user-1000.slice/session-3.scope"), None);
    }
}

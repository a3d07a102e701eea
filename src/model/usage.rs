//! Who holds an adapter's queue pairs and memory.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::gpu::gpudirect::LockedMemory;

/// The adapter's totals, which cost no driver call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Totals {
    pub queue_pairs: u64,
    pub completion_queues: u64,
    pub memory_regions: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Owner {
    Process(u32),
    /// The kernel module with this name.
    Kernel(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Holder {
    pub owner: Owner,
    pub process: Process,
    pub queue_pairs: Vec<QueuePair>,
    pub completion_queues: u64,
    pub memory_regions: u64,
    pub memory_bytes: u64,
}

/// What /proc says of a process. Every field is unknown for a kernel module, and where /proc hides
/// other users.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Process {
    pub user: Option<String>,
    pub command: Option<String>,
    pub job: Option<Job>,
    /// The short id of the container that the process runs in, if that is part of a pod.
    pub pod_container: Option<String>,
    pub locked_memory: Option<LockedMemory>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Job {
    Slurm(String),
    /// A container, by its short id.
    Container(String),
    Pod(Pod),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pod {
    pub uid: String,
    /// The pod's `namespace/name`, if the kubelet's folder of logs can be listed.
    pub name: Option<String>,
}

impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Slurm(id) => write!(f, "slurm {id}"),
            Self::Container(id) => write!(f, "container {id}"),
            Self::Pod(pod) => write!(f, "pod {}", pod.name.as_ref().unwrap_or(&pod.uid)),
        }
    }
}

impl Process {
    pub fn slurm_job(&self) -> Option<&str> {
        if let Some(Job::Slurm(id)) = &self.job { Some(id) } else { None }
    }

    pub fn pod(&self) -> Option<&Pod> {
        if let Some(Job::Pod(pod)) = &self.job { Some(pod) } else { None }
    }

    pub fn container(&self) -> Option<&str> {
        match &self.job {
            Some(Job::Container(id)) => Some(id),
            _ => self.pod_container.as_deref(),
        }
    }
}

impl Holder {
    pub fn new(owner: Owner) -> Self {
        let (process, queue_pairs) = Default::default();
        Self {
            owner,
            process,
            queue_pairs,
            completion_queues: 0,
            memory_regions: 0,
            memory_bytes: 0,
        }
    }

    pub fn pid(&self) -> Option<u32> {
        match self.owner {
            Owner::Process(pid) => Some(pid),
            Owner::Kernel(_) => None,
        }
    }

    /// Returns the command, or a kernel module's name in brackets, as `ps` shows kernel threads.
    pub fn name(&self) -> Option<String> {
        let Owner::Kernel(module) = &self.owner else { return self.process.command.clone() };
        let known_as = match &**module {
            "ib_ipoib" => " IPoIB",
            "nvme_rdma" | "nvmet_rdma" => " NVMe-oF",
            "ko2iblnd" => " Lustre",
            "rpcrdma" => " NFS",
            "ib_core" => " management",
            _ => "",
        };
        Some(format!("[{module}]{known_as}"))
    }

    pub fn failed_queue_pairs(&self) -> usize {
        self.queue_pairs.iter().filter(|pair| pair.has_failed()).count()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct QueuePair {
    pub number: u32,
    pub port: Option<u32>,
    pub kind: Option<QpKind>,
    pub state: Option<QpState>,
    /// The number of the remote queue pair, if this one is connected.
    pub remote: Option<u32>,
}

impl QueuePair {
    /// Whether the queue pair is in the state SQE or ERR.
    pub fn has_failed(&self) -> bool {
        matches!(self.state, Some(QpState(5 | 6)))
    }
}

/// A queue pair's type, as the kernel's `enum ib_qp_type` numbers it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct QpKind(pub u8);

impl fmt::Display for QpKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.0 {
            0 => "SMI",
            1 => "GSI",
            2 => "RC",
            3 => "UC",
            4 => "UD",
            8 => "RAW_PACKET",
            9 => "XRC_INI",
            10 => "XRC_TGT",
            255 => "DRIVER",
            other => return other.fmt(f),
        })
    }
}

/// A queue pair's state, as the kernel's `enum ib_qp_state` numbers it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct QpState(pub u8);

impl fmt::Display for QpState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match ["RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR"].get(usize::from(self.0)) {
            Some(name) => f.write_str(name),
            None => self.0.fmt(f),
        }
    }
}

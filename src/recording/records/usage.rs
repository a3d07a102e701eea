//! What a recording stores of the processes and kernel modules that use an adapter.

use super::convert::{Stores, stored, stored_as_number};
use super::gpudirect::LockedMemory;
use crate::model::usage::{self, QpKind, QpState};

stored_as_number!(QpKind(u8), QpState(u8));

stored!(struct Totals for usage::Totals {
    queue_pairs: u64, completion_queues: u64, memory_regions: u64,
});
stored!(struct Holder for usage::Holder {
    owner: Owner, process: Process, queue_pairs: Vec<QueuePair>,
    completion_queues: u64, memory_regions: u64, memory_bytes: u64,
});
stored!(enum Owner for usage::Owner { Process(pid: u32), Kernel(module: String) });
stored!(struct Process for usage::Process {
    user: Option<String>, command: Option<String>, job: Option<Job>,
    #[serde(default, skip_serializing_if = "Option::is_none")] pod_container: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")] locked_memory: Option<LockedMemory>,
});
stored!(enum Job for usage::Job { Slurm(id: String), Container(id: String), Pod(pod: Pod) });
stored!(struct Pod for usage::Pod { uid: String, name: Option<String> });
stored!(struct QueuePair for usage::QueuePair {
    number: u32, port: Option<u32>, kind: Option<u8>, state: Option<u8>, remote: Option<u32>,
});

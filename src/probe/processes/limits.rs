//! A process's locked-memory limit, from its files in /proc.

use crate::host::attribute::keyed;
use crate::model::gpu::gpudirect::LockedMemory;

/// The bit is that of include/uapi/linux/capability.h.
const CAP_IPC_LOCK: u64 = 1 << 14;

pub fn locked_memory(limits: &[u8], status: &[u8]) -> Option<LockedMemory> {
    let limit_bytes = match keyed(limits, "Max locked memory")?.split(' ').next()? {
        "unlimited" => None,
        soft => Some(soft.parse().ok()?),
    };
    let capabilities =
        keyed(status, "CapEff:").and_then(|mask| u64::from_str_radix(&mask, 16).ok());
    Some(LockedMemory { limit_bytes, is_exempt: capabilities.unwrap_or(0) & CAP_IPC_LOCK != 0 })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_soft_limit_holds_all_but_those_who_may_lock_memory() {
        let limits = b"Max open files            1024                 524288               files\n\
            Max locked memory         8388608              unlimited            bytes     \n";
        let limit_for = |status: &[u8]| {
            locked_memory(limits, status).map(|memory| (memory.limit_bytes, memory.is_exempt))
        };
        assert_eq!(limit_for(b"CapEff:\t0000000000000000\n"), Some((Some(8 << 20), false)));
        assert_eq!(limit_for(b"CapEff:\t000001ffffffffff\n"), Some((Some(8 << 20), true)));
        // This is Docker's default set, in which root lacks CAP_IPC_LOCK.
        assert_eq!(limit_for(b"CapEff:\t00000000a80425fb\n"), Some((Some(8 << 20), false)));
        assert_eq!(locked_memory(b"", b""), None);
    }
}

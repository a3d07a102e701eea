//! A port's GID and P_Key tables, and the attributes that rarely matter.

use super::tree::Dir;
use crate::decode::attribute::number;
use crate::model::adapter::{GidEntry, PkeyEntry, PortTables};
use crate::model::ids::Gid;

/// `progress` is called between the reads that are port queries.
pub fn read(port: &Dir, mut progress: impl FnMut()) -> PortTables {
    let (gids, pkeys) = (port.join("gids"), port.join("pkeys"));
    let gid = |index: u32| {
        let gid = gids.read(&index.to_string(), Gid::parse).ok().filter(|gid| !gid.is_empty())?;
        let attribute = |name| port.text(&format!("gid_attrs/{name}/{index}")).ok();
        Some(GidEntry { index, gid, kind: attribute("types"), netdev: attribute("ndevs") })
    };
    let pkey = |index: u32| {
        let entry = PkeyEntry { index, pkey: pkeys.read(&index.to_string(), number).ok()? };
        (!entry.is_empty()).then_some(entry)
    };
    let lmc = port.read("lid_mask_count", number);
    progress();
    let sm_sl = port.read("sm_sl", number);
    progress();
    PortTables {
        lmc,
        sm_sl,
        cap_mask: port.read("cap_mask", number),
        gids: gids.numbered().map(|slots| slots.into_iter().filter_map(gid).collect()),
        pkeys: pkeys.numbered().map(|slots| slots.into_iter().filter_map(pkey).collect()),
    }
}

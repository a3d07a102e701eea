//! A port's GID and P_Key tables, and the attributes that rarely matter.

use crate::host::attribute::number;
use crate::model::adapter::{GidEntry, PkeyEntry, PortTables};
use crate::model::ids::Gid;
use crate::model::reading::Reading;
use crate::probe::spec::{Cadence, Cost, LinkRule, RARE, Spec};
use crate::probe::target::PortTarget;

pub type Value = PortTables;

pub const SPEC: Spec = Spec {
    link_rule: LinkRule::AfterEachStep,
    ..Spec::new("GIDs and P_Keys", Cost::Driver, Cadence::Every(RARE))
};

pub fn read(port: &PortTarget) -> Reading<Value> {
    let port = port.dir();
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
    Ok(PortTables {
        lmc: port.read("lid_mask_count", number),
        sm_sl: port.read("sm_sl", number),
        cap_mask: port.read("cap_mask", number),
        gids: gids.numbered().map(|slots| slots.into_iter().filter_map(gid).collect()),
        pkeys: pkeys.numbered().map(|slots| slots.into_iter().filter_map(pkey).collect()),
    })
}

//! A port's GID and P_Key tables, and the attributes that rarely matter.

use crate::host::attribute::number;
use crate::host::tree::Dir;
use crate::model::adapter::{GidEntry, PkeyEntry, PortTables};
use crate::model::ids::Gid;
use crate::model::partition::Pkey;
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
    let pkeys = port.join("pkeys");
    let pkey = |index: u32| {
        let pkey = Pkey(pkeys.read(&index.to_string(), number).ok()?);
        (!pkey.is_empty()).then_some(PkeyEntry { index, pkey })
    };
    Ok(PortTables {
        lmc: port.read("lid_mask_count", number),
        sm_sl: port.read("sm_sl", number),
        cap_mask: port.read("cap_mask", number),
        gids: gids(&port).map(Iterator::collect),
        pkeys: pkeys.numbered().map(|slots| slots.into_iter().filter_map(pkey).collect()),
    })
}

/// Returns the GIDs in use. Each slot is read only when the iterator reaches it.
pub fn gids(port: &Dir) -> Reading<impl Iterator<Item = GidEntry>> {
    let table = port.join("gids");
    Ok(table.numbered()?.into_iter().filter_map(move |index| {
        let gid = table.read(&index.to_string(), Gid::parse).ok().filter(|gid| !gid.is_empty())?;
        let attribute = |name| port.text(&format!("gid_attrs/{name}/{index}")).ok();
        Some(GidEntry { index, gid, kind: attribute("types"), netdev: attribute("ndevs") })
    }))
}

//! Asks switches and adapters for their firmware.

use std::io;

use super::channel::{Answer, Asked};
use super::walker::Walker;
use crate::host::mad::{self, Attribute, Query};
use crate::model::ids::Guid;

/// Asks one node. Returns `None` if it has no LID to be asked at, and else whether it answered.
pub fn read(walker: &mut Walker, guid: Guid) -> io::Result<Option<bool>> {
    let fabric = &walker.map.fabric;
    let node = &fabric.nodes[&guid];
    let device_id = node.device_id;
    let Some(lid) = node.own_ports().find_map(|(end, _)| fabric.lid_of(end)) else {
        return Ok(None);
    };
    let query = Query::new(Attribute::GeneralInfo { lid }, Vec::new());
    let answer = walker.channel.ask(vec![query], Asked::OneNode)?[0];
    if let Answer::Data(reply, _) = &answer {
        let firmware = mad::firmware(reply, device_id).map(Box::new);
        walker.map.change_node(guid, |node| node.firmware = firmware);
    }
    Ok(Some(answer != Answer::Silent))
}

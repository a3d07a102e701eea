//! Decodes the output of `lldpctl -f json0 NETDEV`. Unlike that of plain `json`, its shape does not
//! change with the number of neighbours.

use serde_json::Value;

use crate::model::cable::{Neighbor, RemotePort};
use crate::model::text::printable;

pub fn neighbor(output: &Value) -> Option<Neighbor> {
    let heard = output.pointer("/lldp/0/interface/0")?;
    let text = |path| Some(printable(heard.pointer(path)?.as_str()?.as_bytes()));
    // Hosts identify a port by its MAC address, and put its name in the description.
    let description = text("/port/0/descr/0/value");
    let is_mac = text("/port/0/id/0/type").as_deref() == Some("mac");
    let port = description.filter(|_| is_mac).or(text("/port/0/id/0/value"))?;
    Some(Neighbor {
        panel_label: None,
        name: text("/chassis/0/name/0/value").or(text("/chassis/0/id/0/value")),
        port: RemotePort::parse(&port),
        guid: None,
        ends: None,
    })
}

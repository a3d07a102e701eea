//! IP addresses and GIDs, as hosts have them and as logs print them.

use std::net::{IpAddr, SocketAddr};

use serde::{Deserialize, Serialize};

use super::ids::Guid;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NetdevAddress {
    pub netdev: String,
    pub ip: IpAddr,
}

/// Parses an IP address or a GID. It takes what NCCL prints, such as `10.0.3.7<45211>` and
/// `remoteGids::ffff:10.0.3.7`, and an address with a port, a zone or a prefix length.
pub fn parse(text: &str) -> Option<IpAddr> {
    // A GUID in eight pairs of digits would pass for an IPv6 address.
    if Guid::parse(text).is_some() && !text.contains("::") {
        return None;
    }
    let text = text.strip_prefix("remoteGids").unwrap_or(text);
    let bare = text.split(['<', '%', '/', ',']).next()?;
    let address = bare.parse().or_else(|_| text.parse().map(|socket: SocketAddr| socket.ip()));
    address.ok().map(|address| address.to_canonical())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_as_logs_print_them() {
        let wanted = "10.0.3.7".parse().ok();
        for text in [
            "10.0.3.7<45211>",
            "remoteGids::ffff:10.0.3.7",
            "0000:0000:0000:0000:0000:ffff:0a00:0307",
            "10.0.3.7/24",
            "10.0.3.7:29500",
        ] {
            assert_eq!(parse(text), wanted, "{text}");
        }
        assert_eq!(parse("fe80::b859:9f03:d4:12%ib0<1>"), "fe80::b859:9f03:d4:12".parse().ok());
        assert_eq!(["00:02:c9:03:00:a1:b2:c0", "3b:00.0", "mlx5_0:1"].map(parse), [None; 3]);
    }
}

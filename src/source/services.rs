//! What cannot be learnt from files: the far end of a cable, and the cable itself.

use super::tree::Dir;
use super::{ethtool, lldp, umad};
use crate::model::adapter::PortIdentity;
use crate::model::cable::{Module, Neighbor};
use crate::model::reading::{Missing, Reading};
use crate::model::text::shell_word;

pub trait Services: Send + Sync {
    fn neighbor(&self, device: &str, port: &PortIdentity) -> Reading<Neighbor>;

    fn module(&self, device: &str, port: &PortIdentity) -> Reading<Module>;
}

pub struct HostServices;

impl Services for HostServices {
    fn neighbor(&self, device: &str, port: &PortIdentity) -> Reading<Neighbor> {
        match (port.is_ethernet(), port.netdev()) {
            (true, Some(netdev)) => lldp::neighbor(netdev),
            (true, None) => Err(Missing::Because("the port has no netdev for LLDP".to_owned())),
            (false, _) => umad::neighbor(&Dir::host(), device, port.number),
        }
    }

    fn module(&self, device: &str, port: &PortIdentity) -> Reading<Module> {
        port.netdev().map_or(Err(Missing::Unsupported), ethtool::module).map_err(|why| {
            let why = match why {
                Missing::Denied if port.is_ethernet() => "root would show it".to_owned(),
                Missing::Because(_) => why.to_string(),
                _ if !port.is_ethernet() => "the kernel does not offer it on InfiniBand".to_owned(),
                Missing::Unsupported => "this kernel or driver does not offer it".to_owned(),
                _ => format!("no module answers ({why})"),
            };
            Missing::Because(format!("{why}; try mlxlink -d {} -m", shell_word(device)))
        })
    }
}

/// Under `--root`, nothing of the running host is consulted.
pub struct NoServices;

fn needs_host<T>() -> Reading<T> {
    Err(Missing::Because("only the live host can be asked, not a --root".to_owned()))
}

impl Services for NoServices {
    fn neighbor(&self, _: &str, _: &PortIdentity) -> Reading<Neighbor> {
        needs_host()
    }

    fn module(&self, _: &str, _: &PortIdentity) -> Reading<Module> {
        Err(Missing::Unsupported)
    }
}

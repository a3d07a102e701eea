//! Asks for what `dcb pfc show` and `dcb app show` would show. Any user may ask.
//!
//! The numbers are those of include/uapi/linux/{dcbnl,rtnetlink}.h.

use crate::host::netlink::message::{Payload, generic_attributes};
use crate::host::netlink::socket::Netlink;
use crate::host::replies;
use crate::host::root::Root;
use crate::model::reading::Reading;

pub const GET_DCB: u16 = 78;
const IEEE_GET: u8 = 21;
const INTERFACE_NAME: u16 = 1;

/// Returns the reply's attributes. The query costs mlx5 over twenty firmware commands, under the
/// RTNL lock.
pub fn ask(root: &Root, netdev: &str) -> Reading<Vec<u8>> {
    let request = Payload(vec![0, IEEE_GET, 0, 0]);
    let request = request.with(INTERFACE_NAME, format!("{netdev}\0").as_bytes());
    let ask = || Ok(Netlink::routing()?.ask((GET_DCB, 0), request)?);
    // DCB's header is as long as that of generic netlink.
    generic_attributes(&replies::get(root, format_args!("dcb/{netdev}"), ask)?)
}

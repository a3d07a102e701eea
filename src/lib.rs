//! Facts about a node's InfiniBand and RoCE adapters, read from sysfs with no root and no
//! libibverbs. This is the library behind the `hcatop` monitor; start at [`Node`], whose
//! [`check`](Node::check) tells what is wrong.
//!
//! ```
//! let node = hcatop::Node::demo(); // or Node::host()
//! for name in node.device_names() {
//!     let adapter = node.adapter(&name)?;
//!     println!("{name}: firmware {:?}", adapter.fw_ver);
//!     for port in node.ports(&name)? {
//!         println!("  port {}: {:?} at {:?} Gb/s", port.number, port.state, port.rate_gbps);
//!     }
//! }
//! assert!(node.counters("mlx5_0")?[0].rx_bytes > Some(0));
//! assert_eq!(node.netdevs("mlx5_0")?, ["ib0"]);
//! assert!(node.adapter("mlx5_99").is_err());
//! # Ok::<(), hcatop::Error>(())
//! ```

// Each layer imports only from those listed above it.
mod model;

mod formats;

mod host;

mod plan;

mod probe;

mod capture;

mod state;

mod demo;

mod rules;

mod recording;

mod record;

mod fabric;

mod reader;

mod report;

mod fleet;

mod ui;

mod cli;

mod api;

#[cfg(test)]
mod robustness;
#[cfg(test)]
mod schemas;
#[cfg(test)]
mod testing;

pub use api::{
    AdapterInfo, Counter, Error, Finding, Node, Placement, PortCounters, PortInfo, PortState,
    Severity, Status, Topology, Verdict,
};
#[doc(hidden)]
pub use cli::run;
pub use rules::node::topology::LinkClass;

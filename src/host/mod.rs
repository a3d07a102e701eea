//! The ways to reach the host: trees of files, netlink, umad and helper programs. A call that reaches a
//! driver may block for minutes.

pub mod adapter;
pub mod adapter_dirs;
pub mod addresses;
pub mod attribute;
pub mod bond;
pub mod changes;
pub mod deadline;
pub mod ethtool;
pub mod files;
pub mod helper;
pub mod mad;
pub mod manifest;
pub mod netdev;
pub mod netlink;
pub mod nldev;
pub mod node;
pub mod pci;
pub mod pci_names;
pub mod program;
pub mod progress;
pub mod replies;
pub mod root;
pub mod system;
pub mod tree;
pub mod umad;
pub mod wire;

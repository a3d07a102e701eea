//! Pure parsers, from bytes to the model. None does I/O, and none panics on any input.

pub mod acs;
pub mod attribute;
pub mod cgroup;
pub mod compression;
pub mod dcb;
pub mod devlink;
pub mod eeprom;
pub mod ethtool;
pub mod expectations;
pub mod fabric;
pub mod gpu_metrics;
pub mod ibnetdiscover;
pub mod json;
pub mod kernel_log;
pub mod limits;
pub mod lines;
pub mod lldp;
pub mod mad;
pub mod mlxlink;
pub mod names;
pub mod netlink;
pub mod nldev;
pub mod pasted;
pub mod plan;
pub mod sheet;
pub mod state_file;
pub mod statistics;
pub mod statistics_table;
pub mod toml_file;
pub mod vpd;

#[cfg(test)]
mod robustness;

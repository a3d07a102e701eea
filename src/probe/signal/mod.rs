//! A link's signal and its cable modules, from the link tool and from ethtool.

pub mod driver_reply;
pub mod driver_signal;
pub mod eeprom;
pub mod last_drop;
pub mod link_tool;
pub mod member_modules;
pub mod mlxlink;
pub mod module;
pub mod module_eeprom;
pub mod tool_signal;
mod tool_target;

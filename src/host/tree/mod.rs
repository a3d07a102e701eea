//! A file tree to read: the host's, a directory that stands in for it, or one held in memory.
//!
//! Files are read and the error handled; nothing is tested for first. Outside the host's own
//! tree, links are followed here and not by the kernel, so that none leads out of the root.

pub mod archive;
mod dir;
mod layout;
pub mod memory;
mod node_count;
mod open_attribute;
mod roots;
mod store;

pub use self::dir::{Dir, Entry};
pub use self::layout::{HOST_NAME_FILES, MANIFEST, REPLIES};
pub use self::open_attribute::{DescriptorPermit, OpenAttribute, descriptor_share};
pub use self::store::Seen;

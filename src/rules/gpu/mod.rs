//! Rules about GPUDirect and the rails of a GPU node.

pub mod gpudirect;
pub mod lag;
pub mod slow_rails;

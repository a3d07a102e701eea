//! Rules about bit errors and cable modules.

pub mod bit_errors;
mod coverage;
pub mod modules;

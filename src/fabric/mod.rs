//! A whole InfiniBand subnet: its walk, its saved forms and its rules.

pub mod changes;
mod port_guids;
pub mod rules;
pub mod saved;
pub mod walk;

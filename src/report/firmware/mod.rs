//! `firmware`: each card, its firmware, and whether that is current.

pub mod assessment;
pub mod card;
pub mod document;
pub mod summary;
pub mod text;
pub mod words;

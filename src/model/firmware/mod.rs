//! What is known about cards and their firmware, apart from what a card says itself.

pub mod catalogue;
pub mod images;
pub mod origin;
pub mod standing;
pub mod version;

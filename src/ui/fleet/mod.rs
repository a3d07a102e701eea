//! The fleet's screen: a grid of nodes, and any one of them in the ordinary views.

mod app;
mod firmware;
mod heat;
mod pages;
mod summary;

pub use self::app::FleetApp;

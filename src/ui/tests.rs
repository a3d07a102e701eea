//! Tests of the screen, which need no terminal.

mod behaviour;
mod fabric;
mod sizes;
mod snapshots;
mod support;

//! Tests the binary on a real kernel. `tests/lab/run` runs these tests, one at a time.

mod cabling;
mod evidence;
mod faults;
mod history;
mod roce;
mod services;
mod signal;
mod slowness;
mod stat;
mod topology;
mod traffic;
mod verdict;

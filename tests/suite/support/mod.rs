//! Helpers that build trees to read, and that run the binary on them.

pub mod changing;
pub mod cluster;
pub mod exporter;
pub mod fakenet;
pub mod kernel_log;
pub mod lab;
pub mod link_tool;
pub mod lspci;
pub mod machines;
pub mod prometheus;
pub mod record;
pub mod roce;
pub mod run;
pub mod subnet;
pub mod terminal;
pub mod tree;

use std::path::PathBuf;
use std::time::{Duration, Instant};

/// The binary under test. CI and the benchmarks set `HCATOP_TEST_BINARY` to an optimised build.
pub const BINARY: &str = match option_env!("HCATOP_TEST_BINARY") {
    Some(binary) => binary,
    None => env!("CARGO_BIN_EXE_hcatop"),
};
/// The longest time that a test waits for anything. It is generous, because no test measures speed.
pub const TIMEOUT: Duration = Duration::from_secs(40);

pub fn captures_folder() -> PathBuf {
    let beside = concat!(env!("CARGO_MANIFEST_DIR"), "/../shared/captures");
    std::env::var_os("HCATOP_TEST_CAPTURES").unwrap_or(beside.into()).into()
}

pub fn eventually<T>(mut attempt: impl FnMut() -> Result<T, String>) -> T {
    let start = Instant::now();
    loop {
        match attempt() {
            Ok(value) => return value,
            Err(seen) if start.elapsed() > TIMEOUT => panic!("gave up waiting; last saw:\n{seen}"),
            Err(_) => std::thread::sleep(Duration::from_millis(20)),
        }
    }
}

/// Runs `test` on all cases at once, for cases that each wait for real time to pass.
pub fn side_by_side<T: Send>(cases: impl IntoIterator<Item = T>, test: impl Fn(T) + Sync) {
    std::thread::scope(|scope| {
        for case in cases {
            scope.spawn(|| test(case));
        }
    });
}

//! A simulated node of eight GPUs and eight adapters, which the ordinary reader reads.

mod script;
mod services;
mod tree;

use std::sync::Arc;

use self::script::Script;
use crate::source::root::Root;
use crate::source::tree::Dir;

const HOST: &str = "demo-node";

pub fn root() -> Root {
    let script = Script::start();
    Root {
        dir: Dir::in_memory(tree::build(script)),
        services: Arc::new(services::DemoServices),
        host_name: HOST.to_owned(),
        is_host: false,
        nvml_library: None,
    }
}

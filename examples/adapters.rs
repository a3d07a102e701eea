//! Prints each adapter and its ports: `cargo run --example adapters [ROOT | --demo]`.

use hcatop::{Error, Node};

fn main() -> Result<(), Error> {
    let node = match std::env::args().nth(1).as_deref() {
        None => Node::host(),
        Some("--demo") => Node::demo(),
        Some(root) => Node::open(root)?,
    };
    for name in node.device_names() {
        let adapter = match node.adapter(&name) {
            Ok(adapter) => adapter,
            Err(error) => {
                eprintln!("{error}");
                continue;
            }
        };
        let model = node.model(&name)?.unwrap_or_default();
        println!("{name}: {model}, firmware {:?}, {:?}", adapter.fw_ver, node.netdevs(&name)?);
        for port in node.ports(&name)? {
            println!("  port {}: {:?} at {:?} Gb/s", port.number, port.state, port.rate_gbps);
        }
    }
    Ok(())
}

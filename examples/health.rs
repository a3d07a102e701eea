//! Prints each port's traffic and errors, then the findings: `cargo run --example health [--demo]`.

use hcatop::{Error, Node, Severity};

fn main() -> Result<(), Error> {
    let is_demo = std::env::args().any(|argument| argument == "--demo");
    let node = if is_demo { Node::demo() } else { Node::host() };
    for name in node.device_names() {
        // An adapter that cannot be read is skipped here, because the findings below report it.
        for port in node.counters(&name).unwrap_or_default() {
            println!("{name}:{}: bytes in {:?}, out {:?}", port.port, port.rx_bytes, port.tx_bytes);
            for counter in port.all.iter().filter(|counter| counter.is_error) {
                if let Some(value @ 1..) = counter.value {
                    println!("  {} {value}", counter.name);
                }
            }
        }
    }
    let verdict = node.check()?;
    for finding in verdict.findings.iter().filter(|finding| finding.severity > Severity::Info) {
        let subject = finding.device.as_deref().unwrap_or("node");
        println!("{subject} {}: {} {}", finding.id, finding.message, finding.action);
    }
    println!("{:?}", verdict.status);
    Ok(())
}

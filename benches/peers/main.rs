//! Benchmarks that compare hcatop with similar tools. Run them with `benches/run`.

mod fabric;
mod lab;
mod measure;
mod plans;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/suite/support/mod.rs"]
mod support;
mod trees;

type Benchmark = (&'static str, fn());

fn main() {
    let mut arguments = std::env::args().skip(1);
    let benchmarks = match arguments.next().as_deref() {
        Some("trees") => trees::BENCHMARKS,
        Some("fabric") => fabric::BENCHMARKS,
        Some("lab") => lab::BENCHMARKS,
        _ => return eprintln!("use benches/run"),
    };
    let filter = arguments.next().unwrap_or_default();
    for (name, run) in benchmarks.iter().filter(|(name, _)| name.contains(&filter)) {
        println!("{name}");
        run();
    }
}

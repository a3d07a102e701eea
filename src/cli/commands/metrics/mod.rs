//! The `metrics` command, which writes Prometheus text once or serves it over HTTP.

mod exporter;
mod http;
mod page;
mod signals;

use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::bail;

use crate::cli::answer::{Answer, Outcome};
use crate::cli::examination::{Examination, Examined, WatchArgs};
use crate::cli::files::destination;
use crate::cli::files::record::RecordArgs;
use crate::cli::flags::{Selectors, VerdictArgs};
use crate::cli::settings::Settings;
use crate::probe::registry::Probe;
use crate::report::metrics;
use crate::rules::verdict::Looks;

#[derive(clap::Args)]
pub struct MetricsArgs {
    #[command(flatten)]
    pub selectors: Selectors,
    /// Replace this file in one step, for node_exporter's textfile collector
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    pub watch: WatchArgs,
    #[command(flatten)]
    pub record: RecordArgs,
    /// Keep reading, and serve /metrics over HTTP at this address: 127.0.0.1:9753, [::1]:9753
    #[arg(long, value_name = "IP:PORT", value_parser = address, conflicts_with_all = ["output", "period"])]
    pub listen: Option<SocketAddr>,
    #[command(flatten)]
    pub judging: VerdictArgs,
}

/// Accepts only an IP address, since a host name may stand for more addresses than the user
/// expects.
fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let advice = "give an IP address and a port, such as 127.0.0.1:9753, or 0.0.0.0:9753 for all";
    text.parse().map_err(|_| advice)
}

pub fn run(settings: &Settings, args: MetricsArgs) -> Outcome {
    let criteria = args.judging.criteria(settings)?;
    let mut keeper = args.record.open(settings)?;
    let other_probes = Probe::Gpus | Probe::GpuLinks;
    if let Some(address) = args.listen {
        let probes = criteria.probes(Looks::Several) | other_probes;
        return exporter::run(settings, address, args.selectors, probes, (criteria, keeper));
    }
    let output =
        args.output.as_deref().map(|path| destination::replacing(path, &keeper)).transpose()?;
    let mut examination = Examination::new(settings, criteria, args.watch, &mut keeper);
    examination.other_probes = other_probes;
    let Examined { state, verdict, unsaved } =
        &examination.run(settings, args.selectors, |session, _| session.check_selectors())?;
    let mut text = Vec::new();
    metrics::write(state, verdict, &mut text)?;
    destination::write_or_print(settings, output, &text)?;
    unsaved.as_ref().map_or(Ok(Answer::Yes), |unsaved| bail!("{}", unsaved.reason))
}

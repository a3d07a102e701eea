//! The `metrics` command, which writes Prometheus text once or serves it over HTTP.

mod exporter;
mod http;
mod page;

use std::io::Write;
use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::{bail, ensure};

use crate::cli::answer::{Answer, Outcome};
use crate::cli::files::destination;
use crate::cli::files::last_run::LastRun;
use crate::cli::flags::{Selectors, VerdictArgs};
use crate::cli::output::print;
use crate::cli::session::Session;
use crate::cli::settings::Settings;
use crate::probe::registry::Probe;
use crate::report::metrics;
use crate::rules::verdict::{Caller, Judge, Looks};

#[derive(clap::Args)]
pub struct MetricsArgs {
    #[command(flatten)]
    pub selectors: Selectors,
    /// Replace this file in one step, for node_exporter's textfile collector
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Keep the counters in this file, and judge their rise since the last run
    #[arg(long, value_name = "FILE")]
    pub state: Option<PathBuf>,
    /// Keep reading, and serve /metrics over HTTP at this address: 127.0.0.1:9753, [::1]:9753
    #[arg(long, value_name = "IP:PORT", value_parser = address, conflicts_with_all = ["output", "state"])]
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
    let criteria = args.judging.criteria()?;
    let probes = criteria.probes(Looks::Several) | Probe::Gpus | Probe::GpuLinks;
    if let Some(address) = args.listen {
        return exporter::run(settings, address, args.selectors, probes, criteria);
    }
    let last_run = args.state.as_deref().map(|path| LastRun::load(path, settings)).transpose()?;
    let output = args.output.as_deref().map(destination::replacing).transpose()?;
    let both = output.as_ref().zip(last_run.as_ref().and_then(LastRun::destination));
    ensure!(
        !both.is_some_and(|(output, state)| destination::are_one_file(output, state)),
        "--output and --state name the same file; give each its own"
    );
    let Session { state, .. } = &mut Session::look(settings, args.selectors, probes)?;
    last_run.iter().for_each(|last_run| last_run.resume(state));
    let unsaved = last_run.and_then(|last_run| last_run.save(state).err());
    let verdict = Judge::new(criteria, Caller::OneLook).conclude(state, unsaved.clone());
    let mut text = Vec::new();
    metrics::write(state, &verdict, &mut text)?;
    match output {
        Some(output) => destination::write(&output, &text)?,
        None => print(settings, |out| out.write_all(&text))?,
    }
    unsaved.map_or(Ok(Answer::Yes), |unsaved| bail!(unsaved.reason))
}

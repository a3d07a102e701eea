//! The nodes of a fleet, and how to reach them.

use std::time::Duration;

use crate::cli::flags::{VerdictArgs, values};

#[derive(clap::Args)]
pub struct FleetArgs {
    /// The nodes, as ClusterShell names them; may be repeated
    #[arg(short = 'w', long, value_name = "NODESET")]
    pub nodes: Vec<String>,
    /// Compare and judge the nodes once; exit 1 on an outlier, a warning, or a node that is unreachable or unknown
    #[arg(long)]
    pub once: bool,
    /// With --once, how long the nodes may take
    #[arg(long, value_name = "TIME", value_parser = values::duration, default_value = "30s")]
    pub timeout: Duration,
    /// The shell command that runs hcatop on a node
    #[arg(long, value_name = "COMMAND", default_value = "hcatop")]
    pub remote_command: String,
    /// An option for clush; may be repeated
    #[arg(long, value_name = "OPTION", allow_hyphen_values = true)]
    pub clush_option: Vec<String>,
    #[command(flatten)]
    pub judging: VerdictArgs,
    /// More options for clush
    #[arg(last = true, value_name = "CLUSH_OPTION")]
    pub clush_options: Vec<String>,
}

/// The nodes, and how to run hcatop on them.
pub struct Fleet {
    pub nodes: Vec<String>,
    pub options: Vec<String>,
    /// A shell command, to which hcatop's arguments are added.
    pub hcatop: String,
}

pub fn not_run(clush_message: &str) -> String {
    format!("clush did not run: {clush_message}; try the same options with `clush -w NODES true`")
}

/// The flags that make `record` on a node read what `judging` needs. Each has a space before it.
pub fn record_flags(judging: &VerdictArgs) -> String {
    let flags = [(" --neighbors", judging.covers_far_ends()), (" --link", judging.link)];
    flags.into_iter().filter_map(|(flag, is_needed)| is_needed.then_some(flag)).collect()
}

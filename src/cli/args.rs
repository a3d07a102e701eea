//! The flags, as typed.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{ColorChoice, CommandFactory, FromArgMatches, Parser, Subcommand};
use strum::VariantNames;

use super::check;
use super::compat::{self, TOOLS, Tool};
use crate::analysis::findings::FindingId;
use crate::model::select::{Pattern, Selector};
use crate::report::field::Field;

/// A terminal monitor for InfiniBand and RoCE adapters.
///
/// With no command, opens the live monitor; press ? in it for the keys. It only reads, and needs
/// no root. Exit codes: 0 yes, 1 a negative answer, 2 could not run.
#[derive(Parser)]
#[command(name = "hcatop", version, max_term_width = 100)]
#[command(after_help = "Examples:
  hcatop                     watch this node's ports
  hcatop --demo              try it on a simulated node
  hcatop --plan rack4.csv    check each cable as it is plugged in
  hcatop --root node.tar.gz  look at a capture")]
pub struct Args {
    #[command(flatten)]
    pub monitor: MonitorArgs,
    #[command(flatten)]
    pub global: Global,
    #[command(subcommand)]
    pub command: Option<Command>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Options of every command")]
pub struct Global {
    /// Read a directory that holds sys/, or a .tar.gz of one, instead of this host
    #[arg(long, global = true, value_name = "PATH")]
    pub root: Option<PathBuf>,
    /// Read a simulated node
    #[arg(long, global = true, conflicts_with = "root")]
    pub demo: bool,
    /// The host's name in output and in cabling plans
    #[arg(long, global = true, value_name = "NAME")]
    pub host: Option<String>,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Time between samples: 2, 0.5, 500ms [default: 1s; 100ms for watch and wait]
    #[arg(short, long, global = true, value_name = "TIME", value_parser = interval)]
    pub interval: Option<Duration>,
    /// Never read the devices with this name or PCI address; may be repeated
    #[arg(long, value_name = "GLOB")]
    pub exclude: Vec<Pattern>,
    /// When to use colour; auto honours NO_COLOR
    #[arg(long, global = true, value_name = "WHEN", num_args = 1)]
    pub color: Option<ColorChoice>,
    /// Draw with ASCII characters only
    #[arg(long, global = true)]
    pub ascii: bool,
    /// Load NVML from this file, also under --root
    #[arg(long, global = true, value_name = "PATH")]
    pub nvml_library: Option<PathBuf>,
}

#[derive(Subcommand)]
pub enum Command {
    /// A line per port: netdev, state, rate, model, firmware
    #[command(after_help = "Examples:\n  hcatop list\n  hcatop list 'mlx5_*' --json")]
    List(Selectors),
    /// Everything about an adapter: identity, PCI, ports, GIDs, counters
    #[command(after_help = "Examples:\n  hcatop show mlx5_0\n  hcatop show 3b:00.0 --json")]
    Show(Selectors),
    /// Bare values for scripts, a line each; exits 1 if one is unknown
    #[command(after_help = "Examples:
  hcatop get fw_ver mlx5_0
  hcatop get rate.gbps ib0
  hcatop get counters.symbol_error")]
    Get {
        /// A field of `show --json`: fw_ver, state, pci.address, counters.NAME
        field: Field,
        #[command(flatten)]
        selectors: Selectors,
    },
    /// A timestamped line per change, until interrupted
    #[command(after_help = "Examples:\n  hcatop watch\n  hcatop watch ib0 --json >> links.log")]
    Watch(WatchArgs),
    /// Block until the ports are Active; exits 1 on a timeout
    #[command(after_help = "Examples:
  hcatop wait --timeout 2m
  hcatop wait ib0 --rate 400 --stable 10s")]
    Wait(WaitArgs),
    /// The far end of each cable; on InfiniBand this needs root
    #[command(after_help = "Examples:
  hcatop neighbors
  hcatop neighbors --csv > plan.csv
  hcatop neighbors --plan plan.csv")]
    Neighbors(NeighborsArgs),
    /// Where each adapter and GPU sits: PCIe tree, affinity matrix, NUMA nodes
    #[command(after_help = "Examples:\n  hcatop topo\n  eval \"$(hcatop topo --env)\"")]
    Topo(TopoArgs),
    /// Who holds queue pairs and memory regions
    #[command(after_help = "Examples:\n  hcatop procs\n  hcatop procs mlx5_0 --qps")]
    Procs(ProcsArgs),
    /// What is wrong and what to do; exits 1 on a warning or worse
    #[command(after_help = "Examples:\n  hcatop check\n  hcatop check --learn > good.toml
  hcatop check --expect good.toml --for 10s")]
    Check(CheckArgs),
    /// Save what hcatop reads on this node, for --root to open
    #[command(
        after_help = "Examples:\n  hcatop capture node.tar.gz\n  hcatop capture --redact report.tar.gz"
    )]
    Capture(CaptureArgs),
    /// Record samples and events, until interrupted
    #[command(
        after_help = "Examples:\n  hcatop record night.rec\n  hcatop record --for 10m job.rec"
    )]
    Record(RecordArgs),
    /// Open a recording in the monitor, or print its events
    #[command(
        after_help = "Examples:\n  hcatop replay night.rec\n  hcatop replay night.rec --csv > samples.csv"
    )]
    Replay(ReplayArgs),
    /// Prometheus text
    #[command(
        after_help = "Examples:\n  hcatop metrics\n  hcatop metrics --output /var/lib/prometheus/node-exporter/hcatop.prom"
    )]
    Metrics(MetricsArgs),
    /// Many nodes live, through ClusterShell
    #[command(after_help = "Examples:
  hcatop fleet -w 'node[01-64]'
  hcatop fleet -w @rack4 --plan rack4.csv --remote-command 'sudo hcatop'
  hcatop fleet -w @gpu --once -- -l root")]
    Fleet(FleetArgs),
    /// The odd ones out among saved snapshots; exits 1 if there are any
    #[command(after_help = "Examples:
  hcatop compare before.json after.json
  pdsh -w 'node[01-16]' hcatop show --json | hcatop compare -")]
    Compare(CompareArgs),
    /// The output of ibstat, ibstatus or ibdev2netdev; a link of that name does the same
    #[command(
        after_help = "Examples:\n  hcatop compat ibstat\n  ln -s /usr/bin/hcatop ~/bin/ibstat"
    )]
    Compat {
        #[command(subcommand)]
        tool: Tool,
    },
}

#[derive(clap::Args, Default)]
pub struct Selectors {
    /// mlx5_0, mlx5_0:1, 'mlx5_*', ib0, 3b:00.0 or a GUID [default: all]
    #[arg(value_name = "SEL")]
    pub selectors: Vec<Selector>,
}

#[derive(clap::Args)]
pub struct Judging {
    /// Silence a finding by its id; may be repeated
    #[arg(long, value_name = "ID", value_delimiter = ',', hide_possible_values = true)]
    #[arg(value_parser = PossibleValuesParser::new(FindingId::VARIANTS).try_map(|id| id.parse::<FindingId>()))]
    pub ignore: Vec<FindingId>,
    /// Hold the node to an expectation file, as `check --learn` writes one
    #[arg(long, value_name = "FILE")]
    pub expect: Option<PathBuf>,
    /// Hold the cables to a plan: a CSV, or ibnetdiscover output. Implies --neighbors
    #[arg(long, value_name = "FILE")]
    pub plan: Option<PathBuf>,
    /// Ask the far end of each cable who it is, once per link-up
    #[arg(long)]
    pub neighbors: bool,
}

#[derive(clap::Args)]
pub struct MonitorArgs {
    #[command(flatten)]
    pub selectors: Selectors,
    #[command(flatten)]
    pub judging: Judging,
    /// Ring once when a link comes up, twice when one goes down or degrades
    #[arg(long)]
    pub bell: bool,
    /// Show throughput in bytes rather than bits
    #[arg(long)]
    pub bytes: bool,
}

#[derive(clap::Args)]
pub struct WatchArgs {
    #[command(flatten)]
    pub selectors: Selectors,
    /// Ask the far end of each cable who it is, once per link-up
    #[arg(long)]
    pub neighbors: bool,
    /// Ring once when a link comes up, twice when one goes down or degrades
    #[arg(long)]
    pub bell: bool,
}

#[derive(clap::Args)]
pub struct WaitArgs {
    #[command(flatten)]
    pub selectors: Selectors,
    /// Give up after this long: 90, 30s, 2m [default: never]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    pub timeout: Option<Duration>,
    /// Also wait for at least this rate
    #[arg(long, value_name = "GBPS", value_parser = gbps)]
    pub rate: Option<f64>,
    /// The ports must stay up for this long
    #[arg(long, value_name = "TIME", value_parser = duration)]
    pub stable: Option<Duration>,
}

#[derive(clap::Args)]
pub struct NeighborsArgs {
    #[command(flatten)]
    pub selectors: Selectors,
    /// Hold the cables to a plan: a CSV, or ibnetdiscover output. Exits 1 if one is wrong or missing
    #[arg(long, value_name = "FILE")]
    pub plan: Option<PathBuf>,
    /// Write the cables as a plan
    #[arg(long, conflicts_with = "plan")]
    pub csv: bool,
}

#[derive(clap::Args)]
pub struct TopoArgs {
    #[command(flatten)]
    pub selectors: Selectors,
    /// Print NCCL, UCX and numactl settings to paste; exits 1 if no port is Active
    #[arg(long)]
    pub env: bool,
}

#[derive(clap::Args)]
pub struct ProcsArgs {
    #[command(flatten)]
    pub selectors: Selectors,
    /// A line per queue pair
    #[arg(long)]
    pub qps: bool,
}

#[derive(clap::Args)]
pub struct CheckArgs {
    #[command(flatten)]
    pub selectors: Selectors,
    #[command(flatten)]
    pub judging: Judging,
    /// Print an expectation file that describes this node
    #[arg(long, conflicts_with_all = ["expect", "nagios"])]
    pub learn: bool,
    /// Watch links and error counters for this long
    #[arg(long = "for", value_name = "TIME", value_parser = period)]
    pub period: Option<Duration>,
    /// Print a Nagios status line; exit 0 OK, 1 warning, 2 critical, 3 unknown
    #[arg(long)]
    pub nagios: bool,
}

#[derive(clap::Args)]
pub struct Target {
    /// Where to write; - is standard output
    pub file: PathBuf,
    /// Overwrite the file if it exists
    #[arg(long)]
    pub force: bool,
}

#[derive(clap::Args)]
pub struct CaptureArgs {
    #[command(flatten)]
    pub target: Target,
    /// Replace host names, serials, addresses and the unique part of GUIDs
    #[arg(long)]
    pub redact: bool,
}

#[derive(clap::Args)]
pub struct RecordArgs {
    #[command(flatten)]
    pub target: Target,
    #[command(flatten)]
    pub selectors: Selectors,
    /// Stop after this long
    #[arg(long = "for", value_name = "TIME", value_parser = period)]
    pub period: Option<Duration>,
    /// Ask the far end of each cable who it is, once per link-up
    #[arg(long)]
    pub neighbors: bool,
    /// Time between port queries [default: 100ms]
    #[arg(long, value_name = "TIME", value_parser = interval)]
    pub poll: Option<Duration>,
    /// Also record who holds queue pairs
    #[arg(long)]
    pub procs: bool,
}

#[derive(clap::Args)]
pub struct ReplayArgs {
    /// A recording; - is standard input
    pub file: PathBuf,
    /// Print its samples
    #[arg(long)]
    pub csv: bool,
    /// Print the findings at its end, as check does
    #[arg(long, conflicts_with = "csv")]
    pub findings: bool,
    #[command(flatten)]
    pub judging: Judging,
}

#[derive(clap::Args)]
pub struct FleetArgs {
    /// The nodes, as ClusterShell names them; may be repeated
    #[arg(short = 'w', long, value_name = "NODESET")]
    pub nodes: Vec<String>,
    /// Print the comparison; exit 1 on an outlier or an unreachable node
    #[arg(long)]
    pub once: bool,
    /// With --once, how long the nodes may take
    #[arg(long, value_name = "TIME", value_parser = duration, default_value = "30s")]
    pub timeout: Duration,
    /// The shell command that runs hcatop on a node
    #[arg(long, value_name = "COMMAND", default_value = "hcatop")]
    pub remote_command: String,
    /// An option for clush; may be repeated
    #[arg(long, value_name = "OPTION", allow_hyphen_values = true)]
    pub clush_option: Vec<String>,
    #[command(flatten)]
    pub judging: Judging,
    /// More options for clush
    #[arg(last = true, value_name = "CLUSH_OPTION")]
    pub clush_options: Vec<String>,
}

#[derive(clap::Args)]
pub struct CompareArgs {
    /// Output of `show --json`, also as clush, pdsh or srun print it; - is standard input
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// Write a CSV of every card instead
    #[arg(long)]
    pub inventory: bool,
}

#[derive(clap::Args)]
pub struct MetricsArgs {
    #[command(flatten)]
    pub selectors: Selectors,
    /// Replace this file in one step, for node_exporter's textfile collector
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    pub judging: Judging,
}

impl Args {
    /// clap keeps a global flag's values from one side of the command only, so each command gets
    /// an `--exclude` of its own.
    pub fn definition() -> clap::Command {
        let command = Self::command();
        let exclude = command.get_arguments().find(|arg| arg.get_id() == "exclude").cloned();
        command.mut_subcommands(|subcommand| subcommand.args(exclude.clone()))
    }

    pub fn from_command_line() -> Self {
        let mut words: Vec<_> = std::env::args_os().collect();
        let program = words.first().and_then(|program| Path::new(program).file_name());
        if let Some(tool) = TOOLS.iter().find(|tool| program == Some(tool.as_ref())) {
            words.splice(..1, ["hcatop", "compat", tool].map(Into::into));
        }
        let matches = Self::definition().try_get_matches_from(&words).unwrap_or_else(|error| {
            // Bad arguments, too, get the exit code that the caller expects.
            let has = |wanted: &str| words.iter().any(|word| word == wanted);
            let code = match () {
                () if !error.use_stderr() => 0,
                () if has("ibstatus") || has("ibdev2netdev") => compat::FAILED.into(),
                () if has("--nagios") => check::NAGIOS_UNKNOWN.into(),
                () => error.exit_code(),
            };
            let _ = error.print();
            std::process::exit(code)
        });
        let mut args = Self::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
        if let Some((name, after)) = matches.subcommand() {
            args.global.exclude.extend(after.get_many("exclude").into_iter().flatten().cloned());
            let monitor_only =
                ["ignore", "expect", "plan", "neighbors", "bell", "bytes"].into_iter();
            let is_given = |id: &&str| {
                matches.value_source(id) == Some(clap::parser::ValueSource::CommandLine)
            };
            if let Some(flag) = monitor_only.into_iter().find(is_given) {
                let message =
                    format!("--{flag} must come after `{name}`, if that command takes it");
                Self::command().error(clap::error::ErrorKind::ArgumentConflict, message).exit();
            }
        }
        args
    }
}

/// Seconds, or a number with a unit.
fn duration(text: &str) -> Result<Duration, String> {
    let bare = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    bare.or_else(|| text.parse::<jiff::SignedDuration>().ok()?.try_into().ok())
        .filter(|duration: &Duration| duration.as_secs() < u32::MAX.into())
        .ok_or_else(|| "give a time such as 2, 0.5, 500ms, 30s or 5m".to_owned())
}

fn interval(text: &str) -> Result<Duration, String> {
    let range = Duration::from_millis(10)..=Duration::from_secs(3600);
    duration(text)
        .and_then(|it| range.contains(&it).then_some(it).ok_or("give 10ms to 1h".to_owned()))
}

fn period(text: &str) -> Result<Duration, String> {
    duration(text).and_then(|it| {
        (it.as_millis() >= 100).then_some(it).ok_or("give at least 100ms".to_owned())
    })
}

fn gbps(text: &str) -> Result<f64, String> {
    let rate = text.parse().ok().filter(|gbps: &f64| gbps.is_finite() && *gbps > 0.0);
    rate.ok_or_else(|| "give gigabits a second, such as 400".to_owned())
}

//! The commands, a file each. CONTRIBUTING.md says how to add one.

mod capture;
pub mod check;
mod compare;
pub mod compat;
mod fabric;
mod firmware;
mod fleet;
mod history;
mod identify;
mod link;
pub mod lookup;
mod manual;
mod metrics;
pub mod monitor;
mod neighbors;
mod path;
mod procs;
mod record;
mod replay;
mod report;
mod stat;
mod topo;
mod wait;
mod watch;

use std::path::PathBuf;

use clap::Subcommand;
use clap_complete::ArgValueCandidates;

use self::compat::Tool;
use super::answer::Outcome;
use super::flags::{Selectors, candidates};
use super::settings::Settings;
use crate::report::field::Field;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// A line per port: netdev, state, rate, model, firmware, PSID
    #[command(after_help = "Examples:\n  hcatop list\n  hcatop list 'mlx5_*' --json")]
    List(Selectors),
    /// Everything about an adapter: card, PCI, ports, GIDs, counters
    #[command(after_help = "Examples:\n  hcatop show mlx5_0\n  hcatop show 3b:00.0 --json")]
    Show(lookup::ShowArgs),
    /// Bare values for scripts, a line each; exits 1 if one is unknown
    #[command(after_help = "Examples:
  hcatop get fw_ver mlx5_0
  hcatop get rate.gbps ib0
  hcatop get counters.symbol_error")]
    Get {
        /// A field of `show --json`: fw_ver, state, pci.address, counters.NAME; or psid, fw, serial
        #[arg(add = ArgValueCandidates::new(candidates::field_names))]
        field: Field,
        #[command(flatten)]
        selectors: Selectors,
    },
    /// Whether the firmware is current, on this node or on many
    #[command(after_help = "Examples:
  hcatop firmware
  hcatop firmware --images /srv/firmware
  hcatop firmware -w 'node[001-256]'
  hcatop firmware --from snapshots/*.json

It never flashes a card. For a cluster, it exits 1 if a node is unreachable.")]
    Firmware(firmware::FirmwareArgs),
    /// What a PSID, GUID, part number or version means; needs no card
    #[command(after_help = "Examples:
  hcatop identify MT_0000000838 28.39.1002
  hcatop identify MT4129 15b3:101b MCX75310AAS-NEAT 0x0002c90300a1b2c0

It exits 1 if a word is not recognised.")]
    Identify(identify::IdentifyArgs),
    /// A timestamped line per change, until interrupted
    #[command(after_help = "Examples:\n  hcatop watch\n  hcatop watch ib0 --json >> links.log")]
    Watch(watch::WatchArgs),
    /// Block until the ports are Active; exits 1 on a timeout
    #[command(after_help = "Examples:
  hcatop wait --timeout 2m
  hcatop wait --expect good.toml
  hcatop wait ib0 --rate 400 --stable 10s")]
    Wait(wait::WaitArgs),
    /// Each link's bit errors, FEC margin and light, or why it is down
    #[command(after_help = "Examples:
  sudo hcatop link
  sudo hcatop link mlx5_0 --for 1m
  hcatop link --link-tool /opt/mft/bin/mlxlink --json

It exits 0 whatever it finds. For a verdict, run `hcatop check --link`.")]
    Link(link::LinkArgs),
    /// The far end of each cable; on InfiniBand this needs root
    #[command(after_help = "Examples:
  hcatop neighbors
  hcatop neighbors --counters
  hcatop neighbors --csv > plan.csv
  hcatop neighbors --plan plan.csv")]
    Neighbors(neighbors::NeighborsArgs),
    /// Every switch and cable of the InfiniBand subnet, live; needs root
    #[command(after_help = "Examples:
  sudo hcatop fabric
  sudo hcatop fabric --csv > cluster.csv
  sudo hcatop fabric --once --plan cluster.csv
  hcatop fabric --from ibnetdiscover.txt

SEL names the local port to start from; by default, the first InfiniBand port that is up.")]
    Fabric(fabric::FabricArgs),
    /// The route between two ports, hop by hop; exits 1 on a bad hop
    #[command(
        after_help = "Examples:\n  sudo hcatop path node12\n  sudo hcatop path 17 mlx5_3\n\nSEL names the local port to start from."
    )]
    Path(path::PathArgs),
    /// Where each adapter and GPU sits: PCIe tree, affinity, NUMA nodes
    #[command(after_help = "Examples:\n  hcatop topo\n  eval \"$(hcatop topo --env)\"")]
    Topo(topo::TopoArgs),
    /// Who holds queue pairs and memory regions
    #[command(after_help = "Examples:\n  hcatop procs\n  hcatop procs mlx5_0 --qps")]
    Procs(procs::ProcsArgs),
    /// Run a command, then tell what the adapters and GPUs did meanwhile
    #[command(after_help = "Examples:
  hcatop stat -- sleep 1
  hcatop stat -i 1ms --trace job.json -- sleep 1

The command keeps its input, output, signals and exit code. The report goes to standard error.")]
    Stat(stat::StatArgs),
    /// What is wrong with this node, and what to do
    #[command(after_help = "Examples:\n  hcatop check\n  hcatop check --scope node,link
  hcatop check --learn > good.toml
  hcatop check --expect good.toml --for 10s

It exits 1 on a fault, 2 if it cannot tell, and 3 if the node is not ready yet.
It remembers what it has seen. After a change on purpose, run `hcatop check --acknowledge`.")]
    Check(check::CheckArgs),
    /// What happened to the adapters in the last day
    #[command(after_help = "Examples:
  sudo hcatop history --since 12h
  sudo hcatop history mlx5_0 --since 03:00 --until 03:30
  hcatop history --kernel-log dmesg.txt")]
    History(history::HistoryArgs),
    /// A support ticket for the vendor, as text
    #[command(after_help = "Examples:
  sudo hcatop report ticket.txt
  sudo hcatop report ticket.txt mlx5_3 --since 2d --redact")]
    Report(report::ReportArgs),
    /// Save what hcatop reads on this node, for --root to open
    #[command(
        after_help = "Examples:\n  hcatop capture node.tar.gz\n  hcatop capture --redact report.tar.gz"
    )]
    Capture(capture::CaptureArgs),
    /// Record samples and events, until interrupted
    #[command(
        after_help = "Examples:\n  hcatop record night.rec\n  hcatop record --for 10m job.rec\n  hcatop record --keep 500M /var/lib/hcatop"
    )]
    Record(record::RecordingArgs),
    /// Open a recording in the monitor, or print its events
    #[command(
        after_help = "Examples:\n  hcatop replay night.rec\n  hcatop replay night.rec --csv > samples.csv\n  hcatop replay /var/lib/hcatop mlx5_3 --since 03:00 --until 03:30"
    )]
    Replay(replay::ReplayArgs),
    /// Prometheus text, once or from a server
    #[command(
        after_help = "Examples:\n  hcatop metrics\n  hcatop metrics --output /var/lib/prometheus/node-exporter/hcatop.prom\n  hcatop metrics --listen 127.0.0.1:9753"
    )]
    Metrics(metrics::MetricsArgs),
    /// Many nodes live, through ClusterShell
    #[command(
        override_usage = "hcatop fleet -w <NODESET> [OPTIONS] [ADDRESS]... [-- <CLUSH_OPTION>...]"
    )]
    #[command(after_help = "Examples:
  hcatop fleet -w 'node[01-64]'
  hcatop fleet -w @rack4 --plan rack4.csv --remote-command 'sudo hcatop'
  hcatop fleet -w @gpu --since 2h
  hcatop fleet -w @gpu 10.0.3.7
  hcatop fleet -w @gpu --once --expect good.toml -- -l root")]
    Fleet(fleet::FleetArgs),
    /// The odd ones among saved snapshots, or what changed in a fabric
    #[command(after_help = "Examples:
  hcatop compare before.json after.json
  pdsh -w 'node[01-16]' hcatop show --json 2>&1 | hcatop compare -

It exits 1 if anything differs.")]
    Compare(compare::CompareArgs),
    /// The output of ibstat, ibstatus or ibdev2netdev
    #[command(
        after_help = "Examples:\n  hcatop compat ibstat\n  ln -s /usr/bin/hcatop ~/bin/ibstat"
    )]
    Compat {
        #[command(subcommand)]
        tool: Tool,
    },
    /// Write the man pages into a folder; for packagers
    #[command(hide = true, after_help = "Examples:\n  hcatop man /usr/local/share/man/man1")]
    Man { folder: PathBuf },
}

impl Command {
    pub fn has_own_format(&self) -> bool {
        matches!(self, Self::Metrics(_) | Self::Compat { .. } | Self::Capture(_) | Self::Record(_))
    }

    /// Runs the command. `definition` describes the whole command line, and is used for the man
    /// pages.
    pub fn run(self, settings: &Settings, definition: fn() -> clap::Command) -> Outcome {
        match self {
            Self::List(selectors) => lookup::list(settings, selectors),
            Self::Show(args) => lookup::show(settings, args),
            Self::Link(args) => link::run(settings, args),
            Self::Get { field, selectors } => lookup::get(settings, &field, selectors),
            Self::Firmware(args) => firmware::run(settings, args),
            Self::Identify(args) => identify::run(settings, args),
            Self::Watch(args) => watch::run(settings, args),
            Self::Wait(args) => wait::run(settings, args),
            Self::Neighbors(args) => neighbors::run(settings, args),
            Self::Fabric(args) => fabric::run(settings, args),
            Self::Path(args) => path::run(settings, args),
            Self::Topo(args) => topo::run(settings, args),
            Self::Procs(args) => procs::run(settings, args),
            Self::Stat(args) => stat::run(settings, args),
            Self::Fleet(args) => fleet::run(settings, args),
            Self::Compare(args) => compare::run(settings, args),
            Self::Capture(args) => capture::run(settings, args),
            Self::History(args) => history::run(settings, args),
            Self::Report(args) => report::run(settings, args),
            Self::Record(args) => record::run(settings, args),
            Self::Replay(args) => replay::run(settings, args),
            Self::Metrics(args) => metrics::run(settings, args),
            Self::Compat { tool } => compat::run(settings, tool),
            Self::Check(args) => check::run(settings, args),
            Self::Man { folder } => manual::write_pages(definition(), &folder),
        }
    }
}

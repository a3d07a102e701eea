//! The flags of every command.

use std::path::PathBuf;
use std::time::Duration;

use clap::ColorChoice;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap_complete::ArgValueCandidates;
use strum::VariantNames;

use super::candidates;
use super::values::any_interval;
use crate::demo::Machine;
use crate::model::select::Pattern;

#[derive(clap::Args)]
#[command(next_help_heading = "Options of every command")]
pub struct Global {
    /// Read a directory that holds sys/, or a .tar, .tar.gz or .tar.xz of one, instead of this host
    #[arg(long, global = true, value_name = "PATH")]
    pub root: Option<PathBuf>,
    /// Read a simulated node
    #[arg(long, global = true, conflicts_with = "root")]
    pub demo: bool,
    /// Which machine --demo simulates [default: ndr]
    #[arg(long, global = true, value_name = "KIND", conflicts_with = "root", ignore_case = true)]
    #[arg(value_parser = PossibleValuesParser::new(Machine::VARIANTS).try_map(|name| name.parse::<Machine>()))]
    pub demo_node: Option<Machine>,
    /// The node's place in the simulated fleet, from 0
    #[arg(long, global = true, hide = true)]
    pub demo_rank: Option<u16>,
    /// The host's name in output and in cabling plans
    #[arg(long, global = true, value_name = "NAME")]
    pub host: Option<String>,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Time between samples: 2, 0.5, 500ms [default: 1s; 2s for fleet; 5s for metrics --listen; 100ms for stat, watch and wait]
    #[arg(short, long, global = true, value_name = "TIME", value_parser = any_interval)]
    pub interval: Option<Duration>,
    /// Never read the devices with this name or PCI address; may be repeated
    #[arg(long, value_name = "GLOB", add = ArgValueCandidates::new(candidates::device_names))]
    pub exclude: Vec<Pattern>,
    /// When to use colour; auto honours NO_COLOR
    #[arg(long, global = true, value_name = "WHEN", num_args = 1)]
    pub color: Option<ColorChoice>,
    /// Draw with ASCII characters only
    #[arg(long, global = true)]
    pub ascii: bool,
    /// Load NVML from this file, also under --root; none for none
    #[arg(long, global = true, value_name = "PATH")]
    pub nvml_library: Option<PathBuf>,
    /// The mlxlink or mstlink to run, also under --root; none for none [default: the one on the path]
    #[arg(long, global = true, value_name = "PATH")]
    pub link_tool: Option<PathBuf>,
    /// Read the kernel's messages from a saved log: dmesg, syslog or journalctl output; - is standard input
    #[arg(long, global = true, value_name = "FILE")]
    pub kernel_log: Option<PathBuf>,
    /// Names for GUIDs, as infiniband-diags takes them; none for none [default: /etc/rdma/ib-node-name-map]
    #[arg(long, global = true, value_name = "FILE")]
    pub node_name_map: Option<PathBuf>,
    /// A CSV of label and device, for the port labels in a plan; none for none [default: /etc/hcatop/port-labels.csv]
    #[arg(long, global = true, value_name = "FILE")]
    pub port_labels: Option<PathBuf>,
    /// True if the command is `link`, or was given `--link`.
    #[arg(skip)]
    pub is_link_tool_requested: bool,
}

impl Global {
    /// The machine to simulate, if any.
    pub fn simulated(&self) -> Option<Machine> {
        self.demo_node.or(self.demo.then(Machine::default))
    }
}

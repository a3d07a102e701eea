//! The flags that every command shares, resolved once.

use std::io;
use std::os::fd::RawFd;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anstream::{AutoStream, ColorChoice};
use anyhow::Context;

use super::clock::local_zone;
use super::flags::{Global, is_none};
use super::logging;
use crate::demo::{self, Machine};
use crate::formats::firmware_data;
use crate::host::files::input;
use crate::host::root::{LinkTool, Root};
use crate::model::firmware::catalogue::Catalogue;
use crate::model::plan::names::NodeNames;
use crate::model::select::Pattern;
use crate::model::text::printable;
use crate::model::time::Pace;
use crate::plan::name_map;
use crate::ui::{Look, Mode, Options, Units};

pub const USUAL_NODE_NAME_MAP: &str = "/etc/rdma/ib-node-name-map";
pub const USUAL_PORT_LABELS: &str = "/etc/hcatop/port-labels.csv";

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Host,
    Tree,
    Demo(Machine),
}

impl Origin {
    pub fn is_demo(self) -> bool {
        matches!(self, Self::Demo(_))
    }
}

pub struct Settings {
    pub root: Root,
    pub origin: Origin,
    pub excluded: Vec<Pattern>,
    pub interval: Option<Duration>,
    pub kernel_log: Option<PathBuf>,
    /// The site's file of port labels. It is read only with a plan.
    pub port_labels: Option<PathBuf>,
    /// The firmware data with the site's additions, once it has been needed.
    pub firmware_data: OnceLock<Arc<Catalogue>>,
    pub json: bool,
    pub ascii: bool,
    pub color: bool,
    pub units: Units,
    /// The descriptor of the `HCATOP_LOG` file, if there is one.
    pub log: Option<RawFd>,
}

impl Settings {
    pub fn resolve(flags: Global, units: Option<Units>) -> anyhow::Result<Self> {
        let log = logging::start();
        let (mut root, origin) = match (flags.simulated(), &flags.root) {
            (Some(machine), _) => (demo::root(machine, flags.demo_rank), Origin::Demo(machine)),
            (None, Some(path)) => {
                let root = Root::open(path)
                    .with_context(|| format!("cannot use --root {}", path.display()))?;
                (root, Origin::Tree)
            }
            (None, None) => (Root::host(), Origin::Host),
        };
        root.is_nvml_off = flags.nvml_library.as_deref().is_some_and(is_none);
        if let Some(path) = flags.nvml_library.as_ref().filter(|_| !root.is_nvml_off) {
            root.nvml_library = Some(
                path.canonicalize()
                    .with_context(|| format!("cannot use --nvml-library {}", path.display()))?,
            );
        }
        root.link_tool = match flags.link_tool.clone() {
            Some(word) if is_none(&word) => LinkTool::Off,
            // A simulated card's address may be that of a real one.
            Some(path) if !origin.is_demo() => LinkTool::Named(path),
            _ => LinkTool::Usual,
        };
        root.is_link_tool_requested = flags.is_link_tool_requested;
        flags.link_tool.iter().chain(&root.nvml_library).for_each(|path| input::protect(path));
        if let Some(host) = &flags.host {
            root.host_name = printable(host.as_bytes());
        }
        root.node_names = Arc::new(node_names(flags.node_name_map.as_deref(), origin)?);
        let usual_labels =
            || Some(PathBuf::from(USUAL_PORT_LABELS)).filter(|_| origin == Origin::Host);
        let port_labels = match flags.port_labels.clone() {
            Some(path) => Some(path).filter(|path| !is_none(path)),
            None => usual_labels().filter(|path| path.exists()),
        };
        let color = match flags.color.unwrap_or_default() {
            clap::ColorChoice::Auto => AutoStream::choice(&io::stdout()) != ColorChoice::Never,
            chosen => chosen == clap::ColorChoice::Always,
        };
        let Global { exclude: excluded, interval, kernel_log, json, ascii, .. } = flags;
        Ok(Self {
            root,
            origin,
            excluded,
            interval,
            kernel_log,
            port_labels,
            firmware_data: OnceLock::new(),
            json,
            ascii,
            color,
            log,
            units: units.unwrap_or(Units::Bits),
        })
    }

    pub fn screen_options(&self) -> Options {
        Options {
            interval: self.interval.unwrap_or(Pace::DEFAULT_INTERVAL),
            units: self.units,
            asks_neighbors: false,
            look: Look { color: self.color, ascii: self.ascii },
            mode: Mode::Live,
            is_simulated: self.origin.is_demo(),
            zone: local_zone(),
            firmware_data: Arc::clone(firmware_data::built_in()),
        }
    }
}

/// Loads the map that the user named, or else this host's own. That one names only the nodes that
/// have no name, so that plans with the others' names stay right.
fn node_names(named: Option<&Path>, origin: Origin) -> anyhow::Result<NodeNames> {
    let load = |path: &Path| {
        let read = || anyhow::Ok(name_map::parse(&input::read_whole(input::open(path)?)?)?);
        read().with_context(|| format!("cannot use the node name map {}", path.display()))
    };
    let usual = Path::new(USUAL_NODE_NAME_MAP);
    match named {
        Some(word) if is_none(word) => Ok(NodeNames::default()),
        Some(path) => load(path),
        None if origin == Origin::Host && usual.exists() => {
            // Most commands need no names, so a broken map must not stop them.
            let names = load(usual).inspect_err(|error| log::warn!("{error:#}"));
            Ok(NodeNames { only_fills_in: true, ..names.unwrap_or_default() })
        }
        None => Ok(NodeNames::default()),
    }
}

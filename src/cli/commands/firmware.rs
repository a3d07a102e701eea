//! The `firmware` command, which tells what each card is and whether its firmware is current. It
//! never flashes a card.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, ensure};
use enumset::enum_set;
use itertools::Itertools;

use super::compare;
use super::fleet::{Fleet, ReachArgs, snapshots};
use crate::cli::answer::{Answer, Outcome};
use crate::cli::files::firmware_data::DataArgs;
use crate::cli::files::snapshots::from_files;
use crate::cli::flags::{Selectors, values};
use crate::cli::output::{note, print, print_json};
use crate::cli::session::Session;
use crate::cli::settings::Settings;
use crate::fleet::firmware::groups::Cluster;
use crate::fleet::firmware::{document as cluster_document, text as cluster_text};
use crate::model::firmware::images::Images;
use crate::probe::demand::Demand;
use crate::probe::firmware::image_files;
use crate::probe::registry::{Probe, Probes};
use crate::report::firmware::assessment::{Assessment, Knowledge};
use crate::report::firmware::card::{Card, Presence};
use crate::report::firmware::document::Document;
use crate::report::firmware::text;
use crate::report::snapshot::Snapshot;

const PROBES: Probes = enum_set!(Probe::Unregistered | Probe::Pci | Probe::Vpd | Probe::Firmware);

#[derive(clap::Args)]
pub struct FirmwareArgs {
    #[command(flatten)]
    pub selectors: Selectors,
    /// Match a firmware file, or a folder of them, to the cards; this needs mstflint or flint
    #[arg(long, value_name = "PATH")]
    pub images: Option<PathBuf>,
    /// The mstflint or flint that reads the images [default: the one on the path]
    #[arg(long, value_name = "PATH", requires = "images")]
    pub image_tool: Option<PathBuf>,
    #[command(flatten)]
    pub data: DataArgs,
    /// Read a cluster from saved output of `show --json`, or a folder of it, as `compare` does; - is standard input
    #[arg(long, value_name = "SNAPSHOT", num_args = 1.., conflicts_with_all = ["nodes", "selectors", "root"])]
    pub from: Vec<PathBuf>,
    #[command(flatten)]
    pub reach: ReachArgs,
    /// With -w, how long the nodes may take
    #[arg(long, value_name = "TIME", value_parser = values::duration, default_value = "30s")]
    pub timeout: Duration,
}

impl FirmwareArgs {
    pub fn is_for_a_cluster(&self) -> bool {
        !self.reach.nodes.is_empty() || !self.from.is_empty()
    }

    fn read_images(&self) -> anyhow::Result<Option<Images>> {
        let Some(path) = &self.images else { return Ok(None) };
        let images = image_files::read(path, self.image_tool.as_deref())
            .with_context(|| format!("cannot use --images {}", path.display()))?;
        if images.usable.is_empty() {
            note(format_args!("{} holds no image that {} reads", path.display(), images.tool));
        }
        Ok(Some(images))
    }
}

pub fn run(settings: &Settings, args: FirmwareArgs) -> Outcome {
    ensure!(
        args.reach.clush_options.is_empty() || !args.reach.nodes.is_empty(),
        "the words after -- are options for clush, which only -w runs"
    );
    match args.is_for_a_cluster() {
        true => of_cluster(settings, &args),
        false => of_node(settings, args),
    }
}

fn of_node(settings: &Settings, mut args: FirmwareArgs) -> Outcome {
    let selectors = std::mem::take(&mut args.selectors);
    let demand = Demand { is_outline: selectors.selectors.is_empty(), ..Demand::once(PROBES) };
    // The reader is forked before any thread starts, and works while the data is parsed.
    let session = Session::start(settings, selectors, demand)?;
    let catalogue = args.data.load(settings)?;
    let session = session.read_whole()?;
    let images = args.read_images()?;
    session.print_notes(settings);
    let snapshot = Snapshot::of(&session.state);
    let (software, cards): (Vec<_>, Vec<_>) =
        Card::all_of(&snapshot).into_iter().partition(|card| card.presence == Presence::Software);
    if cards.is_empty() && !software.is_empty() {
        note("there are only software devices, which have no firmware");
    }
    let knowledge = Knowledge { catalogue: &catalogue, images: images.as_ref() };
    let cards = cards.iter().map(|card| Assessment::of(card, knowledge)).collect_vec();
    match settings.json {
        true => print_json(settings, Document::of(&snapshot.host, &cards, knowledge))?,
        false => print(settings, |out| text::write(&cards, knowledge, out))?,
    }
    Ok(Answer::Yes)
}

fn of_cluster(settings: &Settings, args: &FirmwareArgs) -> Outcome {
    let (catalogue, images) = (args.data.load(settings)?, args.read_images()?);
    let snapshots = match args.from.is_empty() {
        true => {
            let fleet = Fleet::of(settings, &args.reach)?;
            snapshots::from_nodes(&fleet, &args.selectors.selectors, args.timeout)?
        }
        false => from_files(&args.from)?,
    };
    compare::note_repeats(&snapshots);
    let nodes = snapshots.latest().map(|node| (&*node.host, &*node.cards));
    let cluster = Cluster::of(nodes, Knowledge { catalogue: &catalogue, images: images.as_ref() });
    let unreachable = snapshots.unreachable().collect_vec();
    print_cluster(settings, &cluster, &unreachable)?;
    Ok(unreachable.is_empty().into())
}

/// `unreachable` has the name of each node that gave no answer, and the reason.
pub fn print_cluster(
    settings: &Settings,
    cluster: &Cluster,
    unreachable: &[(&str, &str)],
) -> io::Result<()> {
    match settings.json {
        true => print_json(settings, cluster_document::Document::of(cluster, unreachable)),
        false => print(settings, |out| cluster_text::write(cluster, unreachable, out)),
    }
}

//! The `fabric` command, which shows and judges a whole InfiniBand subnet. On a terminal it opens
//! the monitor's Fabric view.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{anyhow, ensure};

use super::monitor::{self, MonitorArgs};
use super::{check, firmware};
use crate::cli::answer::{Answer, Outcome};
use crate::cli::files::firmware_data::DataArgs;
use crate::cli::files::user_files;
use crate::cli::flags::{Ignored, VerdictArgs, values};
use crate::cli::output::{note, print, print_json, print_large};
use crate::cli::settings::Settings;
use crate::cli::walking::{self, WalkArgs};
use crate::fabric::rules::{Survey, plan};
use crate::fabric::saved;
use crate::fabric::walk::walk_from;
use crate::fleet::firmware::groups::Cluster;
use crate::model::text::printable_path;
use crate::model::walk::Goal;
use crate::report::fabric::firmware::Inventory;
use crate::report::fabric::{self, Document, worklist};
use crate::report::firmware::assessment::Knowledge;
use crate::state::walked::Walked;

#[derive(clap::Args)]
pub struct FabricArgs {
    #[command(flatten)]
    pub walk: WalkArgs,
    /// Print what there is, and end; exits 1 on a fault
    #[arg(long)]
    pub once: bool,
    /// The same, after watching for this long, which shows traffic, congestion, discards and rising errors
    #[arg(long = "for", value_name = "TIME", value_parser = values::period, conflicts_with = "from")]
    pub period: Option<Duration>,
    /// Send nothing, and read saved output of ibnetdiscover, iblinkinfo or `fabric --json`
    #[arg(long, value_name = "FILE")]
    pub from: Option<PathBuf>,
    /// Hold every cable to a plan: an .xlsx or CSV sheet, .topo, .dot, or a saved fabric
    #[arg(long, value_name = "FILE")]
    pub plan: Option<PathBuf>,
    /// Write the cables as a plan; with --plan, write each of its rows with a verdict
    #[arg(long)]
    pub csv: bool,
    /// List the firmware of every switch and card, and end
    #[arg(long, conflicts_with_all = ["from", "plan", "csv", "period", "bell"])]
    pub firmware: bool,
    /// Ring once when a cable comes up right, twice when one is wrong or goes down
    #[arg(long)]
    pub bell: bool,
    #[command(flatten)]
    pub ignored: Ignored,
}

fn load(settings: &Settings, path: &Path) -> anyhow::Result<Walked> {
    let mut fabric = user_files::load("fabric", path, saved::parse)?;
    settings.root.node_names.rename_all(&mut fabric);
    Ok(Walked::of_file(fabric, printable_path(path)))
}

fn list_firmware(settings: &Settings, args: WalkArgs) -> Outcome {
    let catalogue = DataArgs::default().load(settings)?;
    let walked = walking::walk(settings, args, Goal::Firmware)?;
    let Inventory { cards, unanswered } = Inventory::of(&walked.fabric);
    let nodes = cards.iter().map(|(name, cards)| (&**name, &**cards));
    let cluster = Cluster::of(nodes, Knowledge { catalogue: &catalogue, images: None });
    let why = "no version was given; it may want a vendor key, or be of another maker";
    let unreachable: Vec<_> = unanswered.iter().map(|name| (&**name, why)).collect();
    firmware::print_cluster(settings, &cluster, &unreachable)?;
    let is_partial = walked.fabric.has_silent_port();
    if is_partial {
        note("some nodes do not answer, and are left out; `hcatop fabric` shows where");
    }
    Ok((unreachable.is_empty() && !is_partial).into())
}

pub fn run(settings: &Settings, args: FabricArgs) -> Outcome {
    if args.firmware {
        return list_firmware(settings, args.walk);
    }
    let writes_plan = args.csv && args.plan.is_none();
    ensure!(
        !writes_plan || args.period.is_none(),
        "with --for, --csv writes a record of each planned cable; name the plan with --plan"
    );
    let judging = VerdictArgs { plan: args.plan, ignored: args.ignored, ..VerdictArgs::default() };
    let saved = args.from.as_deref().map(|path| load(settings, path)).transpose()?;
    if io::stdout().is_terminal()
        && !(args.once || args.csv || settings.json || args.period.is_some())
    {
        let WalkArgs { selectors, rate } = args.walk;
        return monitor::open(
            settings,
            MonitorArgs { selectors, judging, bell: args.bell, ..MonitorArgs::default() },
            Some(Box::new(move |app| {
                let walk = saved.is_none().then(|| walk_from(app.state(), rate, Goal::Watch));
                app.open_fabric(walk.transpose().map_err(|why| anyhow!(why))?, saved);
                Ok(())
            })),
        );
    }
    let criteria = judging.criteria(settings)?;
    criteria.plan.iter().try_for_each(plan::check_size).map_err(|why| anyhow!(why))?;
    let goal = match (writes_plan, args.period) {
        (true, _) => Goal::Cables,
        (_, Some(period)) => Goal::Period(period),
        _ if settings.json => Goal::Counters,
        _ => Goal::Errors,
    };
    let walked = saved.map_or_else(|| walking::walk(settings, args.walk, goal), Ok)?;
    let (fabric, survey) = (&*walked.fabric, Survey::of(&walked, &criteria));
    match &criteria.plan {
        Some(plan) if args.csv => {
            let now = jiff::Timestamp::now();
            print_large(settings, |out| worklist::write(&survey, plan, walked.period, now, out))?;
            worklist::remarks(&survey).into_iter().for_each(note);
        }
        None if args.csv => {
            print(settings, |out| fabric::write_plan(fabric, &survey, out))?;
            if fabric.has_silent_port() {
                note("some nodes do not answer, and their cables are left out");
            }
            return Ok(Answer::Yes);
        }
        _ if settings.json => {
            print_json(settings, Document::of(fabric, &survey, walked.status.queries))?
        }
        plan => {
            print_large(settings, |out| fabric::write(&survey, plan.as_ref(), settings.ascii, out))?
        }
    }
    check::answer(&survey.verdict)
}

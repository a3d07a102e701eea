//! The `list`, `show` and `get` commands, which read the adapters once and print the values.

use std::io::Write;

use enumset::enum_set;

use crate::cli::answer::{Answer, Outcome};
use crate::cli::files::firmware_data::{self, DataArgs};
use crate::cli::flags::Selectors;
use crate::cli::output::{note, print, print_json};
use crate::cli::session::Session;
use crate::cli::settings::Settings;
use crate::probe::demand::Demand;
use crate::probe::registry::{Probe, Probes};
use crate::report::counters::Zeros;
use crate::report::field::{self, Field};
use crate::report::snapshot::Snapshot;
use crate::report::{list, show};
use crate::rules::signal_probes;

/// The probes for everything that `show` prints.
pub const EVERYTHING: Probes = enum_set!(
    Probe::Link
        | Probe::Addresses
        | Probe::AllCounters
        | Probe::Unregistered
        | Probe::Pci
        | Probe::Sensors
        | Probe::Tables
        | Probe::Vpd
        | Probe::Firmware
        | Probe::DriverVersion
        | Probe::KernelRelease
        | Probe::Settings
        | Probe::Health
        | Probe::Module
        | Probe::MemberModules
        | Probe::Lossless
        | Probe::Statistics
);

#[derive(clap::Args)]
pub struct ShowArgs {
    #[command(flatten)]
    pub selectors: Selectors,
    /// Also each link's signal, and modules on InfiniBand; as root, this runs mlxlink or mstlink
    #[arg(long)]
    pub link: bool,
    /// Also the counters that are at zero
    #[arg(short, long)]
    pub verbose: bool,
}

pub fn list(settings: &Settings, selectors: Selectors) -> Outcome {
    if settings.json {
        return show(settings, ShowArgs { selectors, link: false, verbose: false });
    }
    // A selector may match any property of an adapter, so with selectors an outline is not enough.
    let is_outline = selectors.selectors.is_empty();
    let demand = Demand { is_outline, ..Demand::once(Probe::Link | Probe::Unregistered) };
    let session = Session::look_for(settings, selectors, demand)?;
    print(settings, |out| list::write(&session.state, out))?;
    Ok(Answer::Yes)
}

pub fn show(settings: &Settings, ShowArgs { selectors, link, verbose }: ShowArgs) -> Outcome {
    let probes = if link { EVERYTHING | signal_probes() } else { EVERYTHING };
    let probes = probes | Probe::IpAddresses.only_if(settings.json);
    let session = Session::look(settings, selectors, probes)?;
    match settings.json {
        true => print_json(settings, Snapshot::of(&session.state))?,
        false => {
            let catalogue = firmware_data::or_built_in(settings);
            let zeros = if verbose { Zeros::Shown } else { Zeros::LeftOut };
            print(settings, |out| show::write(&session.state, &catalogue, zeros, out))?
        }
    }
    Ok(Answer::Yes)
}

/// Prints one field. An unknown value is an empty line, so that the lines still match those of `get
/// name`.
pub fn get(settings: &Settings, field: &Field, selectors: Selectors) -> Outcome {
    let session = Session::look(settings, selectors, field.probes)?;
    let values = match field.of_firmware_data() {
        Some(value) => {
            let catalogue = DataArgs::default().load(settings)?;
            field::assessed(&session.state, &catalogue, value)
        }
        None => field.values(&Snapshot::of(&session.state)),
    };
    let lines: Vec<_> = values.iter().map(|(_, value)| field::lines(value)).collect();
    if settings.json {
        print_json(settings, field::Document::of(field, &values))?;
    } else if lines.iter().any(|lines| !lines.is_empty()) {
        print(settings, |out| {
            lines.iter().try_for_each(|lines| writeln!(out, "{}", lines.join("\n")))
        })?;
    }
    for ((subject, _), _) in values.iter().zip(&lines).filter(|(_, lines)| lines.is_empty()) {
        note(format_args!(
            "{subject} has no {}; `hcatop show {subject}` tells what it has",
            field.path
        ));
    }
    Ok((!lines.is_empty() && lines.iter().all(|lines| !lines.is_empty())).into())
}

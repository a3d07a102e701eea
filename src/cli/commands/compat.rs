//! The `compat` command, which has the arguments and exit codes of `ibstat`, `ibstatus` and
//! `ibdev2netdev`. Unlike those tools, it continues after a broken device.

use std::io::Write;

use clap::Subcommand;

use crate::cli::answer::{Answer, Outcome};
use crate::cli::flags::Selectors;
use crate::cli::output::{note, print};
use crate::cli::session::{FirstLook, Session};
use crate::cli::settings::Settings;
use crate::model::ids::PortNumber;
use crate::model::select::Selector;
use crate::model::text::printable;
use crate::probe::demand::Demand;
use crate::probe::registry::Probe;
use crate::report::compat::{adapters, ibdev2netdev, ibstat, ibstatus};
use crate::state::State;

pub const TOOLS: [&str; 3] = ["ibstat", "ibstatus", "ibdev2netdev"];
pub const FAILED: u8 = 255;

#[derive(Subcommand)]
pub enum Tool {
    /// As rdma-core's ibstat
    #[command(after_help = "Examples:\n  hcatop compat ibstat -p\n  hcatop compat ibstat mlx5_0 1")]
    Ibstat(Ibstat),
    /// As rdma-core's ibstatus
    #[command(after_help = "Examples:\n  hcatop compat ibstatus mlx5_0:1")]
    Ibstatus {
        /// Which ports [default: all]
        #[arg(value_name = "DEV[:PORT]")]
        ports: Vec<String>,
    },
    /// As mlnx-tools' ibdev2netdev
    #[command(after_help = "Examples:\n  hcatop compat ibdev2netdev -v")]
    Ibdev2netdev {
        /// Add the PCI address, model, firmware and state
        #[arg(short, long)]
        verbose: bool,
    },
}

#[derive(clap::Args)]
pub struct Ibstat {
    /// Only the devices' names
    #[arg(short, long = "list_of_cas")]
    list: bool,
    /// Only the ports' GUIDs
    #[arg(short, long = "port_list")]
    port_list: bool,
    /// No ports
    #[arg(short, long)]
    short: bool,
    /// Which device [default: all]
    device: Option<String>,
    /// Which of its ports [default: all]
    port: Option<PortNumber>,
}

pub fn run(settings: &Settings, tool: Tool) -> Outcome {
    let (probes, named) = match &tool {
        Tool::Ibstat(args) => {
            (Probe::Raw.only_if(!args.list), args.device.iter().cloned().collect())
        }
        Tool::Ibstatus { ports } => (
            Probe::Raw.into(),
            ports.iter().map(|argument| device_and_port(argument).0.to_owned()).collect(),
        ),
        Tool::Ibdev2netdev { verbose: false } => (Probe::Link | Probe::Addresses, Vec::new()),
        Tool::Ibdev2netdev { verbose: true } => {
            (Probe::Link | Probe::Addresses | Probe::Vpd, Vec::new())
        }
    };
    let selectors = Selectors {
        selectors: named
            .iter()
            .flat_map(|name: &String| name.parse())
            .map(Selector::without_key)
            .collect(),
    };
    let mut session = Session::start(settings, selectors, Demand::once(probes))?;
    session.first_look(FirstLook::Whole)?;
    let (state, mut is_ok) = (&session.state, true);
    print(settings, |out| {
        is_ok = match tool {
            Tool::Ibstat(args) => write_ibstat(state, &args, out)?,
            Tool::Ibstatus { ports } => write_ibstatus(state, ports, out)?,
            Tool::Ibdev2netdev { verbose } => {
                adapters(state)
                    .try_for_each(|adapter| ibdev2netdev::write(adapter, verbose, out))?;
                state.devices().next().is_some() || report_failure(session.what_exists())
            }
        };
        Ok(())
    })?;
    Ok(if is_ok { Answer::Yes } else { Answer::Code(FAILED) })
}

fn report_failure(message: String) -> bool {
    note(message);
    false
}

fn write_ibstat(state: &State, args: &Ibstat, out: &mut Vec<u8>) -> std::io::Result<bool> {
    let is_wanted = |name: &String| args.device.as_ref().is_none_or(|wanted| wanted == name);
    let listed: Vec<_> = adapters(state)
        .filter(|adapter| ibstat::node_type(adapter).is_some() && is_wanted(&adapter.name))
        .collect();
    if let (Some(device), []) = (&args.device, &listed[..]) {
        return Ok(report_failure(format!("'{device}' IB device can't be found; see `ibstat -l`")));
    }
    let mut is_ok = true;
    for adapter in listed {
        let mut ports = adapter.ports.iter().map(|port| port.number());
        match args.port {
            _ if args.list => writeln!(out, "{}", adapter.name)?,
            _ if !ibstat::is_readable(adapter) => {
                is_ok = report_failure(format!("'{}' cannot be read; see dmesg", adapter.name))
            }
            _ if args.port_list => {
                ports.try_for_each(|port| writeln!(out, "{}", ibstat::port_guid(adapter, port)))?
            }
            _ if args.short => ibstat::write_card(adapter, out)?,
            Some(port) if ports.any(|number| number == port) => {
                writeln!(
                    out,
                    "{}: '{}'",
                    ibstat::node_type(adapter).unwrap_or_default(),
                    adapter.name
                )?;
                ibstat::write_port(adapter, port, true, out)?;
            }
            Some(port) => {
                is_ok = report_failure(format!(
                    "'{}' has no port number {port}; see `ibstat`",
                    adapter.name
                ))
            }
            None => {
                ibstat::write_card(adapter, out)?;
                ports.try_for_each(|port| ibstat::write_port(adapter, port, false, out))?;
            }
        }
    }
    Ok(is_ok)
}

fn device_and_port(argument: &str) -> (&str, Option<&str>) {
    argument.split_once(':').map_or((argument, None), |(device, port)| (device, Some(port)))
}

/// Imitates `ibstatus`. Errors go to standard output, as they do in the original tool.
fn write_ibstatus(
    state: &State,
    mut wanted: Vec<String>,
    out: &mut Vec<u8>,
) -> std::io::Result<bool> {
    if wanted.is_empty() {
        wanted.extend(adapters(state).map(|adapter| adapter.name.clone()));
    }
    if wanted.is_empty() {
        return writeln!(out, "Fatal error:  No devices").map(|()| false);
    }
    let mut is_ok = true;
    for argument in wanted.iter().map(|argument| printable(argument.as_bytes())) {
        let (device, port) = device_and_port(&argument);
        match (adapters(state).find(|adapter| adapter.name == device), port) {
            (Some(adapter), Some(port)) => ibstatus::write(adapter, port, out)?,
            (Some(adapter), None) => adapter
                .ports
                .iter()
                .try_for_each(|port| ibstatus::write(adapter, &port.number().to_string(), out))?,
            (None, _) => {
                writeln!(
                    out,
                    "Fatal error:  device '{device}': sys files not found (/sys/class/infiniband/{device}/ports)"
                )?;
                is_ok = false;
            }
        }
    }
    Ok(is_ok)
}

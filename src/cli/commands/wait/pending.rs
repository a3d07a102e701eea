//! Lists the ports that `wait` is still waiting for, each with the reason.

use std::time::Duration;

use crate::cli::flags::{Selectors, values};
use crate::cli::session::{ReaderGone, Session};
use crate::report::table::or_dash;
use crate::report::wait::Pending;
use crate::rules::node::likeness::DevicePort;
use crate::rules::node::waiting::waiting_for;
use crate::state::part::Part;

#[derive(clap::Args)]
pub struct WaitArgs {
    #[command(flatten)]
    pub selectors: Selectors,
    /// Give up after this long: 90, 30s, 2m [default: never]
    #[arg(long, value_name = "TIME", value_parser = values::duration)]
    pub timeout: Option<Duration>,
    /// Also wait for at least this rate
    #[arg(long, value_name = "GBPS", value_parser = values::gbps)]
    pub rate: Option<f64>,
    /// The ports must stay up for this long
    #[arg(long, value_name = "TIME", value_parser = values::duration)]
    pub stable: Option<Duration>,
}

pub fn awaited(session: &Session) -> impl Iterator<Item = DevicePort<'_>> {
    let state = &session.state;
    state.ports().filter(|(adapter, port)| {
        (adapter.is_judged() || !state.selectors.is_empty())
            && !adapter.is_dormant(port)
            && !matches!(port.part, Part::Plane(_))
    })
}

pub fn pending(session: &Session, args: &WaitArgs) -> Vec<Pending> {
    let state = &session.state;
    let of_port = |(adapter, port): DevicePort| {
        let rate = port.rate().ok();
        let is_watched_closely = adapter.is_settled && !adapter.is_slow();
        let (reason, action) = match (
            adapter.staleness(port, state.now),
            waiting_for(state, adapter, port),
            args.rate,
        ) {
            (None, Some(wait), _) if !port.link.is_active() => (wait.reason, wait.action),
            (Some(_), ..) => ("The adapter cannot be read.".to_owned(), "Read `dmesg`.".to_owned()),
            _ if !port.link.is_active() => ("Its state is unknown.".to_owned(), String::new()),
            (.., Some(gbps)) if rate.as_ref().is_none_or(|rate| rate.nominal.gbps() < gbps) => (
                format!("Runs {}, not {gbps} Gb/s.", or_dash(rate)),
                "Reseat both ends; check the cable's rating and the far port's speed.".to_owned(),
            ),
            _ if args.stable.is_some() && !is_watched_closely => (
                "The adapter answers too slowly to show that the link is stable.".to_owned(),
                "Read `dmesg`.".to_owned(),
            ),
            _ => return None,
        };
        Some(Pending {
            name: adapter.label(port),
            state: adapter.describe(port, state.now),
            reason,
            action,
        })
    };
    let absent = |name: String, reason| Pending {
        name,
        state: "Absent".to_owned(),
        reason,
        action: String::new(),
    };
    let mut pending: Vec<_> = awaited(session).filter_map(of_port).collect();
    let unread = state.devices().filter(|adapter| {
        adapter.ports.is_empty() && (!adapter.is_settled || !session.state.selectors.is_empty())
    });
    pending.extend(
        unread.map(|adapter| absent(adapter.name.clone(), "It has no port yet.".to_owned())),
    );
    for idle in state.scan.iter().flat_map(|scan| &scan.unregistered) {
        if !session.state.selectors.is_empty() || !idle.is_spare() && !idle.is_ethernet {
            pending.push(absent(
                idle.function.address.to_string(),
                format!("No RDMA device: {}.", idle.reason()),
            ));
        }
    }
    if state.has_reader_stopped {
        pending.push(absent("any port".to_owned(), format!("Not known: {}.", ReaderGone::Stopped)));
    }
    if let Some(selector) = session.unmatched().next() {
        pending.push(absent(
            selector.text.clone(),
            format!("It matches nothing. {}", session.what_exists_for(selector)),
        ));
    } else if pending.is_empty() && awaited(session).next().is_none() {
        pending.push(absent("any port".to_owned(), session.what_exists()));
    }
    pending
}

//! What the kernel's log says of one cable since the boot: why it is down, and when it dropped.

use std::time::Duration;

use super::cable::Cable;
use crate::model::kernel::{Kind, Message, Sender};
use crate::model::signal::link_status::LinkStatus;
use crate::model::time::Moment;
use crate::model::units::whole_age;
use crate::state::State;
use crate::state::link::drops::LinkDrop;

/// A netdev starts without a carrier, and loses it whenever its MTU, queues or bond are set.
pub const CARRIER_LOSSES_OF_A_BOOT: u64 = 6;
/// The network's own service has set a netdev up within this time after its driver started.
const SETUP_TIME: Duration = Duration::from_secs(300);
/// The kernel's dates drift, so a line and a reading this close may be of one event.
pub const DATE_PRECISION: Duration = Duration::from_secs(60);

/// Returns words such as "kernel logged 5 h ago: …".
pub fn logged(state: &State, message: &Message) -> String {
    let age = message.time.and(state.age_of(message));
    let when = age.map_or(String::new(), |age| format!(" {} ago", whole_age(age)));
    format!("kernel logged{when}: {}", message.plain_words)
}

fn is_about(state: &State, cable: Cable, sender: &Sender, kind: Kind) -> bool {
    (kind.is_of_a_port() || matches!(kind, Kind::HighTemperature | Kind::DriverStarted))
        && state.is_of_link(sender, cable.adapter, cable.port, cable.member_name())
}

fn moment_of(state: &State, message: &Message) -> Option<Moment> {
    state.age_of(message).map(|age| state.now.earlier_by(age))
}

/// Returns the message that says why the cable has no link, and its time. There is none if the
/// link has been up since, or if the cable was plugged in again.
pub fn cause<'a>(state: &'a State, cable: Cable) -> Option<(&'a Message, Moment)> {
    let all = state.kernel_log.of_this_boot(|sender, kind| is_about(state, cable, sender, kind));
    let (_, last) = all.into_iter().rfind(|(_, message)| {
        message.link_status.is_some()
            || matches!(message.kind, Kind::LinkUp | Kind::CablePlugged | Kind::DriverStarted)
    })?;
    let at = moment_of(state, last).unwrap_or(Moment::START);
    // Before Linux 6.14, nothing is logged when an InfiniBand link comes up.
    let last_drop = cable.port.flaps.all().last().filter(|_| cable.member.is_none());
    let was_up_since = last_drop.is_some_and(|drop| drop.since.since(at) > DATE_PRECISION);
    (last.link_status.is_some() && !was_up_since).then_some((last, at))
}

/// Returns the times that the link went down since its last repair, oldest first. The drops of a
/// netdev that is being set up are left out.
pub fn drops(state: &State, cable: Cable) -> Vec<LinkDrop> {
    let all = state.kernel_log.unacknowledged(|sender, kind| is_about(state, cable, sender, kind));
    let (mut drops, mut is_up, mut is_unplugged) = (Vec::new(), None, false);
    let (mut started, mut excused) = (None, 0);
    for (_, message) in all {
        let Some(at) = moment_of(state, message) else { continue };
        match message.kind {
            Kind::DriverStarted => (started, is_up, excused) = (Some(at), Some(false), 0),
            Kind::CableUnplugged => is_unplugged = true,
            Kind::CablePlugged if std::mem::take(&mut is_unplugged) => {
                drops.clear();
                is_up = Some(false);
            }
            Kind::LinkUp => is_up = Some(true),
            // Newer kernels log one drop twice: for the netdev, and for the RDMA port.
            Kind::LinkDown if is_up.replace(false) != Some(false) => {
                let age_of_driver = started.map(|started| at.since(started)).or(message.uptime);
                let is_setup = age_of_driver.is_some_and(|age| age < SETUP_TIME)
                    && excused < CARRIER_LOSSES_OF_A_BOOT;
                excused += u64::from(is_setup);
                drops.extend((!is_setup).then_some(LinkDrop { count: 1, since: at, at }));
            }
            _ => {}
        }
    }
    drops.retain(|drop| Some(drop.at) > cable.port.cleared_at);
    drops
}

/// Returns the last message about damage to the cable from the time of `run`, such as its heat.
pub fn damage_during<'a>(state: &'a State, cable: Cable, run: LinkDrop) -> Option<&'a Message> {
    let all = state.kernel_log.unacknowledged(|sender, kind| is_about(state, cable, sender, kind));
    all.into_iter().map(|(_, message)| message).rfind(|message| {
        let is_during = |at: Moment| run.since.since(at).max(at.since(run.at)) <= DATE_PRECISION;
        message.link_status.is_some_and(LinkStatus::is_damage)
            && moment_of(state, message).is_some_and(is_during)
    })
}

/// Returns whether the log shows that the link was up in this boot, and has gone down since.
pub fn was_up(state: &State, cable: Cable) -> bool {
    let is_up_line =
        |sender: &Sender, kind| kind == Kind::LinkUp && is_about(state, cable, sender, kind);
    !state.kernel_log.unacknowledged(is_up_line).is_empty() && !drops(state, cable).is_empty()
}

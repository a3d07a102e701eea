//! What a verdict does not cover of pause and lossless settings.

use itertools::Itertools;
use strum::VariantArray;

use super::gaps::List;
use crate::analysis::advice::Fabric;
use crate::analysis::findings::{Criteria, expected_settings, roce_netdevs};
use crate::analysis::hints::Hints;
use crate::analysis::like_rails::Rails;
use crate::analysis::roce::Netdev;
use crate::model::cable::Direction;
use crate::model::congestion::Quantity;
use crate::model::lossless::Key;
use crate::model::order::Ordered;
use crate::model::reading::Missing;
use crate::state::State;
use crate::state::counters::NoComparison;
use crate::state::periods::Periods;

fn title(key: Key) -> &'static str {
    match key {
        Key::Mtu => "the MTU",
        Key::Pfc => "PFC",
        Key::Trust => "trust",
        Key::RoutableGid => "the GIDs",
    }
}

pub fn add(state: &State, criteria: &Criteria, hints: Hints, list: &mut List) {
    let all = roce_netdevs(state)
        .filter(|it| Fabric::of(it.adapter, it.port) == Fabric::Ethernet)
        .map(|it| (it.label(), it))
        .collect_vec();
    list.add_each("pause and discards", &all, |netdev| {
        Some((false, of_statistics(*netdev, hints)?))
    });
    let counted =
        all.iter().filter(|it| of_statistics(it.1, hints).is_none()).cloned().collect_vec();
    let gap = |why: &str| Some((false, why.to_owned()));
    list.add_each("time paused", &counted, |netdev| {
        gap("the driver counts only frames").filter(|_| netdev.periods().is_some_and(lacks_time))
    });
    list.add_each("loss despite PFC", &counted, |netdev| match netdev.pfc() {
        Err(why) => gap(&format!("PFC is unknown: {why}")),
        Ok(pfc) if pfc.is_empty() || netdev.periods()?.counts(Quantity::Packets) => None,
        Ok(_) => gap("the driver counts no traffic by priority"),
    });

    let rails = Rails::of_roce(state);
    if state.is_partial && state.has_gpus() && rails.is_empty() && !all.is_empty() {
        list.add(false, "differences between rails", "no two rails are selected");
    }
    let rails = rails.into_iter().flat_map(|rails| rails.ports).flat_map(Netdev::all_of);
    let rails = rails.filter(|it| it.is_up() && it.is_real()).map(|it| (it.label(), it));
    let rails = rails.ordered_by(|a, b| natord::compare(&a.0, &b.0)).collect_vec();
    let expected = expected_settings(state, criteria);
    for &key in Key::VARIANTS {
        let of_key = expected.iter().filter(|(_, setting)| setting.key() == key);
        let mut own = of_key.map(|(netdev, _)| (netdev.label(), (*netdev, true))).collect_vec();
        own.extend(rails.iter().map(|(name, netdev)| (name.clone(), (*netdev, false))));
        let own = own.into_iter().unique_by(|it| it.0.clone()).collect_vec();
        list.add_each(title(key), &own, |(netdev, is_expected)| match netdev.setting(key) {
            _ if netdev.is_being_set_up() => gap("the link has only just come up"),
            setting => Some((*is_expected, setting.err()?.to_string())),
        });
    }
}

fn of_statistics(netdev: Netdev, hints: Hints) -> Option<String> {
    let no_comparison = netdev.port.counters.no_comparison;
    Some(match (netdev.statistics(), no_comparison) {
        _ if !netdev.is_real()
            && !netdev.periods().is_some_and(|it| it.counts(Quantity::PauseFrames)) =>
        {
            "a virtual function does not count them; check its host".to_owned()
        }
        _ if netdev.periods().is_some_and(|periods| periods.has_rates()) => return None,
        (Ok(_), None) => {
            hints.needs_time("there are no two readings to compare, a second or more apart")
        }
        (Err(Missing::NoAnswer), _) | (Ok(_), Some(NoComparison::OneLook)) => {
            hints.needs_time("they need --for 2s or more, or --state")
        }
        (Err(why), _) => why.to_string(),
        (Ok(_), Some(why)) => why.to_string(),
    })
}

/// bnxt_en counts the time for PFC, and only the frames for pause of the whole link.
fn lacks_time(periods: &Periods) -> bool {
    let risen = || periods.gained.iter().flat_map(|gained| gained.keys());
    let is_untimed = |way| {
        risen().any(|&statistic| statistic == Quantity::PauseFrames.of(way, None))
            && !periods.totals.contains_key(&Quantity::PausedMicroseconds.of(way, None))
            && !risen().any(|statistic| statistic.quantity == Quantity::PausedMicroseconds)
    };
    periods.counts(Quantity::PauseFrames) && !periods.counts(Quantity::PausedMicroseconds)
        || Direction::BOTH.into_iter().any(is_untimed)
}

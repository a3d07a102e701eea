//! The DGX Spark, which switches its card off while no cable is plugged in. The card then leaves the
//! PCI bus.

use crate::model::driver::Driver;
use crate::model::kernel::Kind;
use crate::model::scan::Absence;
use crate::state::State;

pub const PLUG_IN: &str = "Plug in a cable, and the card comes back.";

fn is_absent_by_hotplug(state: &State) -> bool {
    state.scan.as_ref().is_some_and(|scan| scan.absence == Some(Absence::SwitchedOff))
}

pub fn is_spark(state: &State) -> bool {
    let mut gpus = state.survey.iter().flat_map(|survey| &survey.gpus);
    gpus.any(|gpu| gpu.is_gb10())
        || is_absent_by_hotplug(state)
        || !state.kernel_log.of_this_boot(|sender, _| sender.is_spark_hotplug()).is_empty()
}

/// The log decides where it can be read. Otherwise the card's absence is the only sign.
pub fn is_card_switched_off(state: &State) -> bool {
    let has_card = || {
        let is_hidden = state.scan.as_ref().is_none_or(|scan| !scan.excluded.is_empty());
        is_hidden
            || !state.unselected.is_empty()
            || state
                .devices()
                .any(|card| card.gone_since.is_none() && card.driver() == Some(Driver::Mlx5))
    };
    let last_switch = || {
        let is_switch = |kind| matches!(kind, Kind::CardSwitchedOff | Kind::CardSwitchedOn);
        state
            .kernel_log
            .of_this_boot(|_, kind| is_switch(kind))
            .last()
            .map(|(_, message)| message.kind)
    };
    !has_card()
        && last_switch().map_or(is_absent_by_hotplug(state), |kind| kind == Kind::CardSwitchedOff)
}

/// Returns `advice` for a card that is gone, unless the card is only switched off.
pub fn unless_switched_off(advice: &str, state: &State) -> String {
    if is_card_switched_off(state) { PLUG_IN } else { advice }.to_owned()
}

//! A link's signal, module and diagnosis, from mlxlink or mstlink.

use std::time::Duration;

use enumset::enum_set;

use super::link_tool::LOCK_TIMEOUT;
use super::tool_target;
use crate::model::reading::Reading;
use crate::model::signal::{PerCable, ToolReport};
use crate::probe::spec::{Cadence, Cost, DeviceKind, LinkRule, Spec};
use crate::probe::target::PortTarget;

pub type Value = PerCable<ToolReport>;

const PERIOD_WHILE_WATCHED: Duration = Duration::from_secs(10);

pub const SPEC: Spec = Spec {
    applies_to: enum_set!(DeviceKind::Physical),
    link_rule: LinkRule::AfterEachChange,
    timeout: LOCK_TIMEOUT.saturating_add(Duration::from_secs(2)),
    advice_if_silent: " from the link tool, which may have waited for another run on this card; try again, and do not kill it",
    ..Spec::new(
        "the link tool's report",
        Cost::Helper,
        Cadence::Varies(|now| {
            now.is_signal_watched().then_some(now.pace.pcie.min(PERIOD_WHILE_WATCHED))
        }),
    )
};

pub fn read(port: &PortTarget) -> Reading<Value> {
    tool_target::for_each_cable(port, |link| link.report())
}

//! Who dropped a link last, and why. The link tool gives that only among hundreds of other values,
//! so it is read only on request.

use enumset::EnumSet;

use super::{tool_signal, tool_target};
use crate::model::reading::Reading;
use crate::model::signal::{LastDrop, PerCable};
use crate::probe::spec::{Cadence, LinkRule, Spec};
use crate::probe::target::PortTarget;

pub type Value = PerCable<LastDrop>;

pub const SPEC: Spec = Spec {
    name: "the last drop",
    cadence: Cadence::Once,
    link_rule: LinkRule::None,
    kept_in: EnumSet::empty(),
    ..tool_signal::SPEC
};

pub fn read(port: &PortTarget) -> Reading<Value> {
    tool_target::for_each_cable(port, |link| link.last_drop())
}

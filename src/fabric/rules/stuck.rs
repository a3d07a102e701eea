//! What cannot be checked because a narrow counter is stuck at its maximum.

use std::collections::BTreeMap;

use crate::model::counters::Class;
use crate::model::fabric::{Fabric, Node, Port};
use crate::model::port_errors::{DISCARDS, FIELDS, NOT_RELAYED, WAIT, spec_of};
use crate::rules::gap::{Gap, Reason};

const WHY: &str = "the counter is stuck at its maximum; `perfquery -R` resets it";
const WHY_IN_PERIOD: &str = "the counter is stuck at its maximum, and cannot show a rise; clear it with `perfquery -R LID PORT`, and watch again";

/// With `covers_period`, a counter that could hide a fault keeps the verdict from being OK.
pub fn gaps(fabric: &Fabric, covers_period: bool) -> Vec<Gap> {
    let mut stuck = BTreeMap::<_, Vec<_>>::new();
    for (node, end, port) in fabric.cabled_ports() {
        for counter in (0..FIELDS.len()).filter(|&counter| node.is_stuck(port, counter)) {
            let is_required = covers_period && hides_fault(fabric, port, counter);
            if is_required || node.is_switch() && matches!(counter, DISCARDS | WAIT) {
                stuck.entry((counter, is_required)).or_default().push(fabric.describe(end));
            }
        }
    }
    let gap = |((counter, is_required), whose): ((usize, bool), Vec<String>)| {
        let what = match counter {
            DISCARDS => "discards",
            WAIT => "waiting",
            _ => FIELDS[counter].0,
        };
        let why = Reason::other(if is_required { WHY_IN_PERIOD } else { WHY });
        Gap { whose, is_required, ..Gap::new(what, why) }
    };
    stuck.into_iter().map(gap).collect()
}

fn hides_fault(fabric: &Fabric, port: &Port, counter: usize) -> bool {
    // Ordinary traffic fills the counter of waiting, and multicast that of relay errors.
    if matches!(counter, WAIT | NOT_RELAYED) {
        return false;
    }
    match spec_of(FIELDS[counter].0).class {
        Class::Signal | Class::Discard => true,
        // Both ends count each drop of their link.
        Class::LinkDown => {
            let far = fabric.far_node(port).zip(port.far_end().and_then(|far| fabric.port(far)));
            far.is_none_or(|(node, port): (&Node, &Port)| {
                port.errors.is_none() || node.is_stuck(port, counter)
            })
        }
        _ => false,
    }
}

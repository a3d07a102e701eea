//! Which subnet manager was the master while a fabric was watched, and when there was none.

use std::time::Duration;

use crate::model::fabric::{End, Fabric};
use crate::model::manager::ManagerState;
use crate::model::time::Moment;

/// A manager may answer late while it sweeps. A standby OpenSM asks the master this often, so a
/// shorter silence is no outage.
const MIN_SILENCE: Duration = Duration::from_secs(10);

#[derive(Clone, Default)]
pub struct Mastership {
    /// The latest manager that was the only master.
    master: Option<End>,
    /// The former and the new master of the latest change.
    pub change: Option<[End; 2]>,
    /// The start of the present time without a manager, and whether all of them had ended in it.
    absence: Option<(Moment, bool)>,
    /// The longest time in which no manager ran, of those that are over.
    pub longest_outage: Option<Duration>,
}

impl Mastership {
    pub fn note(&mut self, at: Moment, fabric: &Fabric) {
        let all = fabric.managers();
        if all.iter().any(|(_, manager)| !manager.state.is_lost()) {
            let outage = self.absence.take().and_then(|(since, had_ended)| {
                Some(at.since(since)).filter(|lasted| had_ended || *lasted >= MIN_SILENCE)
            });
            self.longest_outage = self.longest_outage.max(outage);
        } else if !all.is_empty() && all.iter().all(|(end, _)| fabric.nodes[&end.node].is_reached) {
            // A manager that is out of reach may be alive, and so starts no outage.
            let (_, had_ended) = self.absence.get_or_insert((at, false));
            *had_ended |= all.iter().all(|(_, manager)| manager.state == ManagerState::Gone);
        }
        let mut masters = all.iter().filter(|(_, manager)| manager.state == ManagerState::Master);
        if let (Some(&(master, _)), None) = (masters.next(), masters.next())
            && let Some(former) = self.master.replace(master).filter(|former| *former != master)
        {
            self.change = Some([former, master]);
        }
    }
}

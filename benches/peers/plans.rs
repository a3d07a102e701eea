//! Measures how long a plan of 12,000 cables takes, in each form.

#[path = "../../tests/suite/cabling/forms.rs"]
mod forms;

use crate::measure::{milliseconds, percentile, report};
use crate::support::run::hcatop;
use crate::support::subnet::{Subnet, save};
use crate::support::tree::Tree;

pub fn read() {
    let (tree, subnet) = (Tree::empty(), Subnet::in_rails(1000, 8, 16));
    let mut plans = forms::all(&forms::in_rails(1000, 8, 16));
    plans.push(("ibnetdiscover", subnet.text().into_bytes()));
    plans.push(("fabric --json", subnet.run("--json").stdout.into_bytes()));
    let fabric = save(&tree, "fabric", subnet.text());
    for (form, plan) in plans {
        let plan = save(&tree, "plan", plan);
        let median = |command: &str, answer: &str| {
            let once =
                |_| milliseconds(|| _ = hcatop(&format!("{command} --plan {plan}")).says(answer));
            percentile((0..5).map(once).collect(), 50)
        };
        // This command ends as soon as it has read the plan and found that it is not in it.
        let reading =
            median("--demo --host nobody --exclude mlx5_[1-7] neighbors", "names no port");
        report(&format!("{form}: ms to read, median of 5"), reading);
        report(
            "and to hold a saved fabric to it",
            median(&format!("fabric --from {fabric}"), "OK: "),
        );
    }
}

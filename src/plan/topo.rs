//! Reads a `.topo` file, as ibdiagnet writes one.
//!
//! ```text
//! MQM8700 leaf01
//!    P2 -4x-50G-> HCA_mlx5_3 node07 mlx5_0/P1
//!    P40 -4x-50G-> MQM9700 spine01 P62
//! ```

use super::ends::{ListedEnd, Listing, Role};
use super::format::PlanError;
use crate::model::plan::notes::Notes;
use crate::model::plan::rate::PlannedRate;

fn words(line: &str) -> Vec<&str> {
    line.split('#').next().unwrap_or_default().split_whitespace().take(6).collect()
}

fn is_arrow(word: &str) -> bool {
    word.starts_with('-') && word.ends_with("->")
}

pub fn is_topology(text: &str) -> bool {
    let mut arrows =
        text.lines().filter(|line| line.contains("->") && !line.contains([',', ';', '|']));
    arrows.any(|line| {
        let [port, arrow, _, _, _] = words(line)[..] else { return false };
        is_arrow(arrow) && port.ends_with(|c: char| c.is_ascii_digit())
    })
}

fn end(model: &str, node: &str, port: &str) -> ListedEnd {
    if !model.to_ascii_uppercase().starts_with("HCA") {
        // A switch with one chip may name it in each port.
        return ListedEnd::new(node, port.strip_prefix("U1/").unwrap_or(port), Role::Switch);
    }
    ListedEnd::new(node, port, Role::Host)
}

pub fn read(text: &str, listing: &mut Listing) -> Result<(), PlanError> {
    let (mut system, mut has_cable) = (None, false);
    for (number, line) in (1..).zip(text.lines()) {
        let error = |problem: &str| PlanError::at(number, problem);
        match words(line)[..] {
            [port, arrow, far_model, far_node, far_port] if is_arrow(arrow) => {
                let (model, node) = system.ok_or_else(|| {
                    error("put the port's system above it, as in \"MQM9700 leaf01\"")
                })?;
                let rate = arrow.trim_matches(['-', '>']);
                // The arrow may have a width alone, which is no rate.
                let is_whole = rate.contains('-');
                let rate = is_whole.then(|| {
                    PlannedRate::parse(rate)
                        .ok_or_else(|| error("the rate in the arrow is not known"))
                });
                let notes = Notes { rate: rate.transpose()?, ..Notes::default() };
                let ends = [end(model, node, port), end(far_model, far_node, far_port)];
                listing.add(number, ends, notes).map_err(|problem| error(&problem))?;
                has_cable = true;
            }
            [] => {}
            [model, node] if !line.contains("->") && !node.starts_with('-') => {
                system = Some((model, node))
            }
            [model, node, more, ..] if more.to_ascii_uppercase().starts_with("CFG") => {
                system = Some((model, node))
            }
            // A title may stand above the first cable.
            _ if !has_cable && !line.contains("->") => system = None,
            _ => {
                return Err(error(
                    "this is neither a system such as \"MQM9700 leaf01\" nor a port such as \
                     \"P2 -4x-100G-> HCA node07 mlx5_0/P1\"; it may have been wrapped or cut short",
                ));
            }
        }
    }
    Ok(())
}

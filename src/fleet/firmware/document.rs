//! The JSON of `firmware` for a cluster.

use itertools::Itertools;
use serde::Serialize;

use super::groups::{self, Cluster, Tally};
use crate::report::firmware::document::{Data, Firmware, ImageFile};

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Document<'a> {
    /// A group for each PSID and running version.
    groups: Vec<Group<'a>>,
    /// An entry for each PSID that has a card below the target.
    rollouts: Vec<Rollout<'a>>,
    without_cards: &'a [&'a str],
    unreachable: Vec<&'a str>,
    data: Data<'a>,
    /// With `--images`: every file that was found.
    images: Option<Vec<ImageFile<'a>>>,
    /// With `--images`: the commands that would upgrade the cards.
    commands: Vec<String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Group<'a> {
    #[serde(flatten)]
    firmware: Firmware<'a>,
    #[serde(flatten)]
    cards: Cards<'a>,
    /// Those of the cards on which another version waits for a reset.
    pending: Vec<Pending<'a>>,
    /// With `--images`: each `change` that a card of the group has, as on one node.
    changes: Vec<String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Cards<'a> {
    /// The number of cards.
    count: usize,
    hosts: Vec<&'a str>,
    /// The same hosts, folded as ClusterShell takes them.
    node_set: String,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Pending<'a> {
    version: &'a str,
    #[serde(flatten)]
    cards: Cards<'a>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Rollout<'a> {
    psid: &'a str,
    /// The version of the site's image, or else the one that these cards are being moved to.
    target: String,
    done: Cards<'a>,
    to_reset: Cards<'a>,
    to_flash: Cards<'a>,
}

impl<'a> Cards<'a> {
    fn of(tally: &Tally<'a>) -> Self {
        Self { count: tally.cards(), hosts: tally.hosts(), node_set: tally.node_set() }
    }
}

impl<'a> Document<'a> {
    pub fn of(cluster: &'a Cluster<'a>, unreachable: &[(&'a str, &str)]) -> Self {
        let group = |group: &groups::Group<'a>| {
            let pending = group.pending().into_iter();
            let changes = group.0.iter().filter_map(|(_, card)| card.change).unique();
            Group {
                firmware: Firmware::of(group.first()),
                cards: Cards::of(&group.tally()),
                pending: pending
                    .map(|(version, tally)| Pending { version, cards: Cards::of(&tally) })
                    .collect(),
                changes: changes.map(|change| change.to_string()).collect(),
            }
        };
        let rollout = |board: &groups::Board<'a>| {
            let rollout = board.rollout()?;
            Some(Rollout {
                psid: board.first().card.psid()?,
                target: rollout.target.to_string(),
                done: Cards::of(&rollout.done),
                to_reset: Cards::of(&rollout.waiting),
                to_flash: Cards::of(&rollout.remaining),
            })
        };
        Self {
            groups: cluster.groups().map(group).collect(),
            rollouts: cluster.boards.iter().filter_map(rollout).collect(),
            without_cards: &cluster.without_cards,
            unreachable: unreachable.iter().map(|(host, _)| *host).collect(),
            data: Data::of(cluster.knowledge.catalogue),
            images: cluster.knowledge.images.map(ImageFile::all_of),
            commands: cluster.flash_commands(),
        }
    }
}

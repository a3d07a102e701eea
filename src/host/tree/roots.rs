//! Finds the folders of an archive that are a node's root, at any depth.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::layout::{is_top_level, sign_of_a_node};

pub struct Roots(BTreeSet<PathBuf>);

impl Roots {
    /// Where no folder shows a sign of a node, the uppermost that has a `sys` is taken.
    pub fn find<'a>(paths: impl Iterator<Item = &'a Path>) -> Self {
        let (mut with_sign, mut uppermost) = (BTreeSet::new(), None::<PathBuf>);
        for path in paths {
            let mut places = splits(path).filter(|(_, rest)| sign_of_a_node(rest).is_some());
            if let Some((root, _)) = places.next() {
                with_sign.insert(root);
            } else if let Some((root, _)) = splits(path).find(|(_, rest)| rest.starts_with("sys"))
                && uppermost.as_ref().is_none_or(|best| root.iter().count() < best.iter().count())
            {
                uppermost = Some(root.to_owned());
            }
        }
        // A folder comes before those inside it. What is inside a node's own folders, such as its
        // `proc/sys/bus`, is no other node.
        let mut roots = Self(BTreeSet::new());
        for root in with_sign {
            if roots.split(root).is_none() {
                roots.0.insert(root.to_owned());
            }
        }
        if roots.0.is_empty() {
            roots.0.extend(uppermost);
        }
        roots
    }

    /// The root that `path` belongs to, and the path from there.
    pub fn split<'a>(&self, path: &'a Path) -> Option<(&'a Path, &'a Path)> {
        splits(path).find(|(root, _)| self.0.contains(*root))
    }
}

/// Each way to cut `path` before a name such as `sys` or `proc`, from the top down.
fn splits(path: &Path) -> impl Iterator<Item = (&Path, &Path)> {
    let tops = path.ancestors().filter(|place| place.file_name().is_some_and(is_top_level));
    let roots: Vec<_> = tops.filter_map(Path::parent).collect();
    roots.into_iter().rev().filter_map(move |root| Some((root, path.strip_prefix(root).ok()?)))
}

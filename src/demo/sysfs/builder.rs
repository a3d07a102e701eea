//! Builds the tree of a simulated node from files, links and files that change with time.

use std::collections::BTreeSet;

use crate::demo::kernel;
use crate::demo::replies::Replies;
use crate::demo::script::Script;
use crate::host::tree::memory::{MemoryTree, Node};
use crate::model::ids::PciAddress;

pub struct Builder {
    pub(super) tree: MemoryTree,
    pub(super) script: Script,
    pub(super) gpus: Vec<PciAddress>,
    pub(super) functions: Vec<kernel::Function>,
}

impl Builder {
    pub fn new(script: Script) -> Self {
        Self { tree: MemoryTree::default(), script, gpus: Vec::new(), functions: Vec::new() }
    }

    pub fn finish(mut self) -> (MemoryTree, Vec<PciAddress>) {
        self.files("sys/module/nvidia_peermem", &[("version", "570.86.15")]);
        self.files("proc/self", &[("limits", "Max locked memory unlimited unlimited bytes")]);
        self.tree.insert("sys/class/iommu", Node::Dir(BTreeSet::new()));
        kernel::add(&mut self.tree, self.script, &self.functions);
        (self.tree, self.gpus)
    }

    pub(super) fn replies(&mut self, index: u8) -> Replies<'_> {
        Replies { tree: &mut self.tree, script: self.script, index }
    }

    pub(super) fn files(&mut self, dir: &str, files: &[(&str, &str)]) {
        for (name, text) in files {
            self.tree.insert(format!("{dir}/{name}"), Node::File(format!("{text}\n").into()));
        }
    }

    pub(super) fn live(
        &mut self,
        path: String,
        text: impl Fn(Script) -> String + Send + Sync + 'static,
    ) {
        let script = self.script;
        self.tree.insert(path, Node::Generated(Box::new(move || text(script).into())));
    }

    pub(super) fn link(&mut self, path: String, target: &str) {
        self.tree.insert(path, Node::Link(format!("/{target}").into()));
    }

    /// Lists `dir` in a class or on a bus, and returns it.
    pub(super) fn listed(&mut self, listing: &str, dir: String) -> String {
        let name = dir.rsplit('/').next().unwrap_or_default();
        self.link(format!("sys/{listing}/{name}"), &dir);
        dir
    }
}

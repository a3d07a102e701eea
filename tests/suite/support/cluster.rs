//! Builds a cluster of trees. Each tree stands for a node that clush's exec worker reaches.

use super::BINARY;
use super::run::shell;
use super::tree::{Card, Tree};

pub struct Cluster {
    pub nodes: Vec<(Tree, Vec<Card>)>,
    /// A folder with the script `remote`, and with a link to each node's tree under the node's
    /// name.
    pub home: Tree,
}

impl Cluster {
    /// Builds the nodes `n1` upwards. A node that has a script `etc/instead` runs that first.
    pub fn new(nodes: usize, cards: u32) -> Self {
        let cluster = Self {
            nodes: (0..nodes).map(|_| Tree::with_cards(cards)).collect(),
            home: Tree::empty(),
        };
        let home = cluster.path();
        for (number, (tree, _)) in (1..).zip(&cluster.nodes) {
            cluster.home.root().link(&format!("n{number}"), tree.root().0);
        }
        let script = format!(
            "root={home}/$1; shift\n[ ! -e $root/etc/instead ] || . $root/etc/instead\nexec {BINARY} --root $root \"$@\""
        );
        std::fs::write(format!("{home}/remote"), script).unwrap();
        // The test helpers split arguments at spaces, so the whole command is saved as a script.
        let fleet = format!(
            "exec {BINARY} fleet -w 'n[1-{nodes}]' --remote-command 'sh {home}/remote %h' \"$@\" -- --worker=exec"
        );
        std::fs::write(format!("{home}/fleet"), fleet).unwrap();
        cluster
    }

    pub fn path(&self) -> String {
        self.home.root().0.display().to_string()
    }

    pub fn command(&self, arguments: &str) -> String {
        format!("sh {}/fleet {arguments}", self.path())
    }

    /// Sends a signal to hcatop on a node.
    pub fn signal(&self, node: &str, signal: &str) {
        shell(&format!("pkill -{signal} -f '^{BINARY} --root {}/{node} '", self.path()));
    }

    /// Lists the processes that still run for this cluster.
    pub fn processes(&self) -> String {
        let output =
            std::process::Command::new("pgrep").args(["-af", &self.path()]).output().unwrap();
        String::from_utf8(output.stdout).unwrap()
    }
}

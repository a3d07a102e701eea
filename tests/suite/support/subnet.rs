//! Builds fabrics, and writes them as ibnetdiscover prints them. ibsim loads that format too.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::BINARY;
use super::run::{Output, shell};
use super::terminal::Terminal;
use super::tree::Tree;

const LAB: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/lab");

/// The id of a host's adapter in the fabric that `real_fabric` names.
pub const REAL_HOST: &str = "H-e09d7303007a4bd8";

type End = (usize, u32);

#[derive(Default)]
pub struct Subnet {
    /// Each node's description, and whether it is a switch.
    nodes: Vec<(String, bool)>,
    /// The far end and the rate of each cable. A cable is listed twice, once from each end.
    cables: BTreeMap<End, (End, &'static str)>,
}

impl Subnet {
    /// Builds a fabric where `gpuN mlx5_R` is on port N of `leafR`. Each further 32 hosts get
    /// leaves of their own. Each leaf has `uplinks` cables, from port 33 on, and each spine takes
    /// one cable from each of up to 60 leaves.
    pub fn in_rails(hosts: u32, rails: u32, uplinks: u32) -> Self {
        let mut subnet = Self::default();
        let (mut spines, mut tops) = (Vec::new(), Vec::new());
        for index in 0..hosts.div_ceil(32) * rails {
            let (leaf, first) = (subnet.add(&format!("leaf{index}"), true), index / rails * 32);
            for host in first + 1..=hosts.min(first + 32) {
                let adapter = subnet.add(&format!("gpu{host} mlx5_{}", index % rails), false);
                subnet.join((adapter, 1), (leaf, host - first), "4xNDR");
            }
            if index % 60 == 0 {
                spines = (0..uplinks)
                    .map(|uplink| {
                        subnet.add(&format!("spine{}", index / 60 * uplinks + uplink), true)
                    })
                    .collect();
                tops.push(spines[0]);
            }
            (33..).zip(&spines).for_each(|(port, &spine)| {
                subnet.join((leaf, port), (spine, 1 + index % 60), "4xNDR")
            });
        }
        tops.windows(2).for_each(|pair| subnet.join((pair[0], 63), (pair[1], 64), "4xNDR"));
        subnet
    }

    /// Builds three levels. Each pod has four leaves of eight hosts, and four spines. Spine N of
    /// every pod has a cable from port 33 to `coreN-0`, and one from port 34 to `coreN-1`.
    pub fn in_pods(pods: u32) -> Self {
        let mut subnet = Self::default();
        for index in 0..8 {
            subnet.add(&format!("core{}-{}", index / 2, index % 2), true);
        }
        for pod in 0..pods {
            (0..4).for_each(|spine| _ = subnet.add(&format!("spine{pod}-{spine}"), true));
            for index in 0..4 {
                let (leaf, spine) = (format!("leaf{pod}-{index}"), format!("spine{pod}-{index}"));
                subnet.add(&leaf, true);
                for host in 1..=8 {
                    subnet.plug(&format!("cpu{pod}-{index}-{host} mlx5_0"), &leaf, host, "4xNDR");
                }
                for above in 0..4 {
                    subnet.wire((&leaf, 33 + above), (&format!("spine{pod}-{above}"), 1 + index));
                }
                for core in 0..2 {
                    subnet.wire((&spine, 33 + core), (&format!("core{index}-{core}"), 1 + pod));
                }
            }
        }
        subnet
    }

    /// Sets the rate of every cable between two switches.
    pub fn set_uplinks(&mut self, new_rate: &'static str) {
        for ((near, _), ((far, _), rate)) in &mut self.cables {
            if self.nodes[*near].1 && self.nodes[*far].1 {
                *rate = new_rate;
            }
        }
    }

    pub fn add(&mut self, name: &str, is_switch: bool) -> usize {
        self.nodes.push((name.to_owned(), is_switch));
        self.nodes.len() - 1
    }

    pub fn node(&self, name: &str) -> usize {
        self.nodes.iter().position(|(description, _)| description == name).unwrap()
    }

    pub fn rename(&mut self, name: &str, new: &str) {
        let index = self.node(name);
        self.nodes[index].0 = new.to_owned();
    }

    fn join(&mut self, a: End, b: End, rate: &'static str) {
        [a, b].into_iter().for_each(|end| self.cut(end));
        self.cables.extend([(a, (b, rate)), (b, (a, rate))]);
    }

    fn cut(&mut self, end: End) {
        self.cables.remove(&end).map(|(far, _)| self.cables.remove(&far));
    }

    pub fn unplug(&mut self, name: &str, port: u32) {
        self.cut((self.node(name), port));
    }

    /// Cables the adapter to a port of the switch. The adapter is added if it is new.
    pub fn plug(&mut self, adapter: &str, switch: &str, port: u32, rate: &'static str) {
        let known = self.nodes.iter().position(|(description, _)| description == adapter);
        let adapter = known.unwrap_or_else(|| self.add(adapter, false));
        self.join((adapter, 1), (self.node(switch), port), rate);
    }

    pub fn wire(&mut self, a: (&str, u32), b: (&str, u32)) {
        self.join((self.node(a.0), a.1), (self.node(b.0), b.1), "4xNDR");
    }

    /// Returns the id by which ibsim knows the node.
    pub fn id(&self, name: &str) -> String {
        self.id_of(self.node(name))
    }

    fn id_of(&self, index: usize) -> String {
        format!("{}-{:016x}", if self.nodes[index].1 { 'S' } else { 'H' }, 0x10_0000 + 16 * index)
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        for (index, (name, is_switch)) in self.nodes.iter().enumerate() {
            let (id, mut cables) =
                (self.id_of(index), self.cables.range((index, 0)..(index + 1, 0)).peekable());
            let (device, word, kind) =
                if *is_switch { ("d2f2", "switch", "Switch\t65") } else { ("1021", "ca", "Ca\t1") };
            if cables.peek().is_some() {
                writeln!(
                    text,
                    "\ndevid=0x{device}\n{word}guid=0x{}\n{kind} \"{id}\"\t\t# \"{name}\"",
                    &id[2..]
                )
                .unwrap();
            }
            for ((_, port), ((far, far_port), rate)) in cables {
                let guid = if *is_switch { String::new() } else { format!("({}) ", &id[2..]) };
                let (far_id, far_name) = (self.id_of(*far), &self.nodes[*far].0);
                writeln!(
                    text,
                    "[{port}]{guid}\t\"{far_id}\"[{far_port}]\t\t# \"{far_name}\" lid 0 {rate}"
                )
                .unwrap();
            }
        }
        text
    }

    /// Saves this fabric, and runs `fabric --from` on the file.
    pub fn run(&self, arguments: &str) -> Output {
        let tree = Tree::empty();
        tree.run(&format!("fabric --from {} {arguments}", save(&tree, "fabric.txt", self.text())))
    }
}

pub fn save(tree: &Tree, name: &str, bytes: impl AsRef<[u8]>) -> String {
    let path = tree.root().at(name).0;
    std::fs::write(&path, bytes).unwrap();
    path.display().to_string()
}

/// Returns the words that run a command on `node` of the fabric in the file `net`.
fn on_node(net: &str, node: &str) -> String {
    format!("{LAB}/ib-fabric {net} {node}")
}

/// Runs `script` on `node`, and returns its output in the parts that `echo ---` divides. In the
/// script, `tell` writes to ibsim's console.
pub fn simulate(net: &str, node: &str, script: &str) -> Vec<String> {
    let prelude = format!(
        r#"hcatop() {{ {BINARY} "$@"; }}; tell() {{ echo "$1" >"$IB_FABRIC_CONSOLE"; sleep 0.3; }}
        manage() {{ opensm -o >/dev/null; }}"#
    );
    let script = format!("\"$(cat <<'END'\n{prelude}\n{script}\ntrue\nEND\n)\"");
    let output = shell(&format!("timeout 150 {} bash -c {script}", on_node(net, node)));
    output.split("---\n").map(str::to_owned).collect()
}

/// The monitor's Fabric view, running on a node of a simulated fabric.
pub struct Watched {
    pub monitor: Terminal,
    folder: Tree,
}

impl Watched {
    /// Runs the command `before` on the node, and then starts the monitor there.
    pub fn start(net: &str, node: &str, before: &str, flags: &str) -> Self {
        let folder = Tree::empty();
        let here = folder.root().0.display().to_string();
        let script = format!(
            "{before}; ln -s $IB_FABRIC_CONSOLE {here}/console; exec {BINARY} fabric {flags}"
        );
        let command = format!("{} bash {}", on_node(net, node), save(&folder, "run", script));
        Self { monitor: Terminal::start(&command, 120, 40), folder }
    }

    /// Writes to ibsim's console.
    pub fn tell(&self, line: &str) {
        save(&self.folder, "console", format!("{line}\n"));
    }
}

pub fn real_fabric() -> String {
    super::captures_folder().join("other/ndr-dgx-2025.ibnetdiscover.txt").display().to_string()
}

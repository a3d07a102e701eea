//! Runs the real Prometheus with the example alert rules, on a free port of the loopback address.

use std::net::{SocketAddr, TcpListener};
use std::process::Command;

use serde_json::{Value, json};

use super::eventually;
use super::exporter::get;
use super::run::{Output, Running};
use super::tree::Tree;

pub const ALERTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/assets/examples/alerts.yml");

/// A running Prometheus, which is killed when dropped.
pub struct Prometheus {
    address: SocketAddr,
    _process: Running,
    _folder: Tree,
}

impl Prometheus {
    pub fn scraping(targets: &[SocketAddr]) -> Self {
        let settings = json!({
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [ALERTS],
            "scrape_configs": [{"job_name": "hcatop", "static_configs": [{"targets": targets}]}],
        });
        let tree = Tree::empty();
        let folder = tree.root().0;
        std::fs::write(folder.join("prometheus.yml"), settings.to_string()).unwrap();
        let mut promtool = Command::new("promtool");
        Output::of(promtool.args(["check", "config", "prometheus.yml"]).current_dir(&folder))
            .exits(0);
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let mut command = Command::new("prometheus");
        command.current_dir(&folder).arg(format!("--web.listen-address={address}"));
        command.args(["--config.file=prometheus.yml", "--storage.tsdb.path=data"]);
        Self { address, _process: Running::start(command), _folder: tree }
    }

    /// Waits until the query has a result, and returns the first one.
    #[track_caller]
    pub fn first_result(&self, query: &str) -> Value {
        let encoded: String = query.bytes().map(|byte| format!("%{byte:02X}")).collect();
        eventually(|| {
            let (_, body) = get(self.address, &format!("/api/v1/query?query={encoded}"));
            let json: Value = serde_json::from_str(&body).unwrap_or_default();
            json["data"]["result"].get(0).cloned().ok_or(format!("{query}: {body}"))
        })
    }
}

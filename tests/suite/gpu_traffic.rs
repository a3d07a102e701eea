//! Tests how `stat`, the metrics and the Topology view show the GPUs' own links.

use serde_json::{Value, json};

use crate::stat::script;
use crate::support::machines::hgx_b300;
use crate::support::run::shell;
use crate::support::terminal::Terminal;
use crate::topology::with_nvml;

const ADDRESS: &str = "0000:04:00.0";

/// Returns the value of the first sample of this metric that has this label value.
fn sample<'a>(metrics: &'a str, name: &str, label: &str) -> &'a str {
    let is_it = |line: &&str| line.starts_with(&format!("hcatop_{name}{{")) && line.contains(label);
    metrics.lines().find(is_it).unwrap().rsplit_once(' ').unwrap().1
}

#[test]
fn nvlink_is_summed_over_its_links_whether_or_not_nvml_does_that() {
    // From nvml.h: 138 and 139 are KiB sent and received, 163 CRC errors, 94 PCIe replays.
    let by_link =
        |kib: u64| format!("138 0 {kib}\n138 1 {kib}\n139 0 7\n139 1 {kib}\n163 1 {kib}\n94 0 5");
    let summed = |kib: u64| format!("138 -1 {}\n139 -1 {}\n163 -1 {kib}\n94 0 5", 2 * kib, kib + 7);
    for fields in [&by_link as &dyn Fn(u64) -> String, &summed] {
        let ((tree, _), gpus) = (hgx_b300(1), [format!("{ADDRESS} 0")]);
        tree.root().set(&format!("fields={}|later={}", fields(100), fields(400)));
        let root = tree.root().0.display().to_string();
        let job = script(&tree, &format!("mv {root}/later {root}/fields; sleep 1.5"));
        let stat = with_nvml(&tree, &gpus, &format!("stat --json -- {job}"));
        let gpu = &serde_json::from_str::<Value>(&stat.stderr).unwrap()["gpus"][0];
        assert_eq!(
            json!([
                gpu["device"],
                gpu["link"],
                gpu["rx_bytes"],
                gpu["tx_bytes"],
                gpu["pcie_rx_gbps"]
            ]),
            json!(["mlx5_0", "NVLink", 300 * 1024, 600 * 1024, 16.384])
        );
        assert_eq!(gpu["counters"], json!({"nvlink_crc_errors": 300}));
        let metrics = with_nvml(&tree, &gpus, "metrics").stdout;
        assert_eq!(sample(&metrics, "gpu_link_transmitted_bytes_total", "mlx5_0"), "819200");
        assert_eq!(sample(&metrics, "gpu_link_errors_total", "pcie_replays"), "5");
    }
}

#[test]
fn without_nvml_the_adapters_are_told_and_the_gpus_are_unknown() {
    let (tree, _) = hgx_b300(1);
    tree.run("stat -- true").exits(0).says("mlx5_0:1").says("GPU traffic is unknown");
    assert!(!tree.run("metrics").exits(0).stdout.contains("gpu_link"));
}

#[test]
fn an_amd_gpu_is_read_without_the_file_that_clears() {
    let (tree, rails) = hgx_b300(1);
    let gpu = rails[0].gpu.set("vendor=0x1002|device=0x74a1|class=0x120000");
    // `gpu_metrics_v1_4` has `xgmi_read_data_acc` at byte 104, and `xgmi_write_data_acc` after it.
    let mut table = [vec![0x20, 1, 1, 4], vec![0; 284]].concat();
    (table[104], table[112], table[168]) = (3, 4, 9);
    std::fs::write(gpu.at("gpu_metrics").0, table).unwrap();
    let cleared = gpu.set("xgmi_error=2").at("xgmi_error").0.display().to_string();
    // The access time is set so far back that any read of the file updates it.
    shell(&format!("touch -a -d @1000 {cleared}"));
    let metrics = tree.run("metrics").stdout;
    assert_eq!(sample(&metrics, "gpu_link_received_bytes_total", "xgmi"), "7168");
    assert_eq!(sample(&metrics, "gpu_link_transmitted_bytes_total", "xgmi"), "9216");
    tree.run("stat -- true").says("xGMI RX");
    Terminal::hcatop(&tree.args("")).shows("mlx5_0").press("4").line_with(&["xGMI"]);
    assert_eq!(shell(&format!("stat -c %X {cleared}")), "1000\n");
}

#[test]
fn the_topology_view_has_each_gpus_traffic_beside_its_adapters() {
    let mut monitor = Terminal::hcatop("--demo");
    monitor.shows("mlx5_0").press("4").line_with(&["NVLink", "PCIe"]);
}

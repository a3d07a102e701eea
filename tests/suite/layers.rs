//! The one-way imports of docs/architecture.md.

use crate::support::run::shell;

#[test]
fn each_layer_imports_only_from_those_above_it() {
    let rows = include_str!("../../docs/architecture.md").lines();
    let layers: Vec<_> =
        rows.filter_map(|row| row.strip_prefix("| `")?.split('`').next()).collect();
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/src");
    let folders = shell(&format!("cd '{source}'; ls -d */"));
    for folder in folders.lines().map(|folder| folder.trim_end_matches('/')) {
        let place = layers.iter().position(|layer| *layer == folder).expect(folder);
        // A brace after `crate::` would hide the layer, so it is refused too.
        let uses =
            shell(&format!("grep -rnoE '\\bcrate::([a-z_]+|\\{{)' '{source}/{folder}' || true"));
        for found in uses.lines() {
            let used = found.rsplit("::").next().unwrap();
            assert!(used == "testing" || layers[..=place].contains(&used), "{found}");
        }
    }
}

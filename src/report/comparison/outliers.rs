//! Groups like nodes, and finds the minority in each group.

use std::cmp::{Ordering, Reverse};
use std::collections::HashMap;

use itertools::Itertools;
use serde_json::Value;

use super::profile::{Profile, is_error_count};
use crate::model::text::count;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Key<'a> {
    pub device: Option<&'a str>,
    pub port: Option<u32>,
    pub field: &'static str,
}

impl Key<'_> {
    const ADAPTER_COUNT: Self = Self { device: None, port: None, field: "devices" };

    pub fn subject(self) -> Option<String> {
        Some(self.port.map_or(self.device?.to_owned(), |port| {
            format!("{}:{port}", self.device.unwrap_or_default())
        }))
    }
}

pub struct Difference<'a> {
    pub key: Key<'a>,
    pub usual: Value,
    pub usual_hosts: Vec<&'a str>,
    pub odd: Vec<(Value, Vec<&'a str>)>,
}

pub struct Group<'a> {
    pub hosts: Vec<&'a str>,
    pub description: String,
    pub differences: Vec<Difference<'a>>,
    /// The usual adapters that a node with fewer lacks.
    pub lacking: Vec<(&'a str, Vec<&'a str>)>,
}

fn lacking<'a>(usual: &'a Profile, nodes: &[&'a Profile]) -> Vec<(&'a str, Vec<&'a str>)> {
    let short = nodes.iter().filter(|node| node.devices.len() < usual.devices.len());
    let absent = |node| names(usual).into_iter().filter(|it| !names(node).contains(it)).collect();
    short.map(|node| (&*node.host, absent(node))).collect()
}

fn names(node: &Profile) -> Vec<&str> {
    node.devices.iter().map(|(name, _)| &**name).collect()
}

/// Nodes with the same adapters are of one kind. A smaller kind joins a larger one that it looks
/// like a broken copy of; a node that is alone of its kind joins in any case, being the odd one.
pub fn among<'a>(nodes: impl Iterator<Item = &'a Profile>) -> Vec<Group<'a>> {
    let kinds = nodes.into_group_map_by(|node| (&node.make, names(node))).into_iter();
    let kinds = kinds.sorted_by_key(|((make, names), nodes)| {
        (Reverse((nodes.len(), names.len())), *make, &nodes[0].host)
    });
    let mut groups: Vec<Vec<&Profile>> = Vec::new();
    for (_, nodes) in kinds {
        let (own, size) = (nodes[0], nodes[0].devices.len());
        let resembles = |group: &Vec<&Profile>| {
            let (usual, other) = (group[0], group[0].devices.len());
            usual.make == own.make && 2 * size.min(other) > size.max(other)
                || names(usual) == names(own) && 4 * nodes.len() <= group.len()
        };
        let is_odd = !groups.is_empty() && (nodes.len() == 1 || size == 0);
        match groups.iter().position(resembles).or(is_odd.then_some(0)) {
            Some(index) => groups[index].extend(nodes),
            None => groups.push(nodes),
        }
    }
    let compare = |nodes: Vec<&'a Profile>| {
        let differences =
            tabulate(&nodes).into_iter().filter_map(|(key, values)| minority(key, values));
        group(nodes[0], &nodes, differences)
    };
    groups.into_iter().map(compare).collect()
}

/// Here the earlier value is the usual one, and an error count differs if it has risen.
pub fn between<'a>(before: &'a Profile, after: &'a Profile) -> Group<'a> {
    let changed = |(key, values): (Key<'a>, Vec<(&'a str, Text)>)| {
        let [(_, was), (host, is)] = &values[..] else { return None };
        let (usual, value) = (parse(was), parse(is));
        let differs = if is_error_count(key.field) {
            value.as_u64() > usual.as_u64()
        } else {
            value != usual
        };
        differs.then(|| Difference {
            key,
            usual,
            usual_hosts: Vec::new(),
            odd: vec![(value, vec![*host])],
        })
    };
    group(before, &[after], tabulate(&[before, after]).into_iter().filter_map(changed))
}

fn group<'a>(
    usual: &'a Profile,
    nodes: &[&'a Profile],
    differences: impl Iterator<Item = Difference<'a>>,
) -> Group<'a> {
    let order = |a: &Difference, b: &Difference| {
        let [device_a, device_b] = [a, b].map(|it| it.key.device.unwrap_or_default());
        natord::compare(device_a, device_b)
            .then((a.key.port, a.key.field).cmp(&(b.key.port, b.key.field)))
    };
    let make = nodes[0].make.as_ref().map_or(String::new(), |(_, name)| format!(", {name}"));
    let is_uniform = nodes.iter().map(|node| (&node.make, node.devices.len())).all_equal();
    let most = if is_uniform { "" } else { "most have " };
    Group {
        hosts: nodes.iter().map(|node| &*node.host).collect(),
        description: format!("{most}{}{make}", count(nodes[0].devices.len(), "adapter")),
        differences: differences.sorted_by(order).collect(),
        lacking: lacking(usual, nodes),
    }
}

type Text<'a> = std::borrow::Cow<'a, str>;

fn parse(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_default()
}

/// Each node's value for each key. Adapters go by the first node's names where there are as many.
fn tabulate<'a>(nodes: &[&'a Profile]) -> HashMap<Key<'a>, Vec<(&'a str, Text<'a>)>> {
    let (mut table, usual): (HashMap<_, Vec<_>>, _) = (HashMap::new(), names(nodes[0]));
    for node in nodes {
        let host = &*node.host;
        table
            .entry(Key::ADAPTER_COUNT)
            .or_default()
            .push((host, node.devices.len().to_string().into()));
        for (index, (name, facts)) in node.devices.iter().enumerate() {
            let device = Some(if node.devices.len() == usual.len() { usual[index] } else { name });
            for fact in facts {
                let key = Key { device, port: fact.port, field: fact.field };
                table.entry(key).or_default().push((host, Text::Borrowed(&fact.value)));
            }
        }
    }
    table
}

fn minority<'a>(key: Key<'a>, values: Vec<(&'a str, Text)>) -> Option<Difference<'a>> {
    if values.iter().map(|(_, value)| value).all_equal() {
        return None;
    }
    let total = values.len();
    let by_value = values.into_iter().map(|(host, value)| (value, host)).into_group_map();
    let mut odd: Vec<_> =
        by_value.into_iter().map(|(value, hosts)| (parse(&value), hosts)).collect();
    odd.sort_by(|a, b| a.1.len().cmp(&b.1.len()).then_with(|| merit(key, &a.0, &b.0)));
    let (usual, usual_hosts) = odd.pop()?;
    // Counts differ wherever there are any. What stands out is errors where most have none.
    let is_noise = is_error_count(key.field) && (usual != 0 || 2 * usual_hosts.len() < total);
    (!is_noise).then_some(Difference { key, usual, usual_hosts, odd })
}

/// Which value a tie goes to: the healthier, the faster, the newer.
fn merit(key: Key, a: &Value, b: &Value) -> Ordering {
    let score = |value: &Value| match value {
        Value::Null => f64::MAX,
        Value::String(state) if state == "ACTIVE" => 1.0,
        Value::Number(number) if is_error_count(key.field) => -number.as_f64().unwrap_or(0.0),
        Value::Object(parts) => parts.values().filter_map(Value::as_f64).product(),
        other => other.as_f64().unwrap_or(0.0),
    };
    score(a).total_cmp(&score(b)).then_with(|| natord::compare(&a.to_string(), &b.to_string()))
}

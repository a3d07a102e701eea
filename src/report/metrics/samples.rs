//! The samples of all metrics, gathered by name.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::{self, Write};

use itertools::Itertools;

pub type Labels<'a> = &'a [(&'a str, &'a str)];

/// For each metric's name, its help text and a map from labels to values.
#[derive(Default)]
pub struct Metrics(BTreeMap<String, (&'static str, BTreeMap<String, String>)>);

impl Metrics {
    pub fn add(
        &mut self,
        name: &str,
        help: &'static str,
        labels: Labels,
        value: Option<impl Display>,
    ) {
        let Some(value) = value else { return };
        // Line breaks need no escape, because text from outside is made printable where it is read.
        let escaped = |text: &str| text.replace('\\', r"\\").replace('"', "\\\"");
        let labels = labels
            .iter()
            .sorted()
            .map(|(key, text)| format!("{key}=\"{}\"", escaped(text)))
            .join(",");
        let labels = if labels.is_empty() { labels } else { format!("{{{labels}}}") };
        let (_, samples) = self.0.entry(name.to_owned()).or_insert((help, BTreeMap::new()));
        samples.insert(labels, value.to_string());
    }

    pub fn write(self, out: &mut impl Write) -> io::Result<()> {
        for (name, (help, samples)) in self.0 {
            let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
            writeln!(out, "# HELP hcatop_{name} {help}.\n# TYPE hcatop_{name} {kind}")?;
            samples
                .iter()
                .try_for_each(|(labels, value)| writeln!(out, "hcatop_{name}{labels} {value}"))?;
        }
        Ok(())
    }
}

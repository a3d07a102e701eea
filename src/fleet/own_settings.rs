//! The settings by which a node judges itself. It sends them to `fleet --once`, a line for each.

use serde::{Deserialize, Serialize};

use crate::formats::expectations;
use crate::model::expectation::Expectations;
use crate::model::text::printable;
use crate::rules::{Criteria, FindingId};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sent {
    ExpectationFile(Vec<u8>),
    /// The reason why the node's expectation file cannot be used.
    ExpectationError(String),
    /// The ids of the findings that the node ignores. They are text, because a newer hcatop on the
    /// node may have ids that this one does not know.
    Ignored(Vec<String>),
}

impl Sent {
    /// Returns `None` for any other line of the node's output.
    pub fn of_line(line: &[u8]) -> Option<Self> {
        serde_json::from_slice(line).ok()
    }
}

#[derive(Default)]
pub struct OwnSettings {
    /// The node's expectation file, or why it cannot be used.
    pub expectations: Option<Result<Expectations, String>>,
    ignored: Vec<FindingId>,
}

impl OwnSettings {
    pub fn add(&mut self, sent: Sent) {
        match sent {
            Sent::ExpectationFile(bytes) => {
                let failure = |why| format!("cannot use its expectation file: {why}");
                self.expectations = Some(expectations::parse(&bytes).map_err(failure));
            }
            Sent::ExpectationError(why) => self.expectations = Some(Err(printable(why.as_bytes()))),
            Sent::Ignored(ids) => {
                self.ignored = ids.iter().filter_map(|id| id.parse().ok()).collect()
            }
        }
    }

    /// Returns the criteria of all nodes, with this node's settings. As on the node itself, the flag
    /// `--ignore` takes the place of the setting.
    pub fn criteria(&self, shared: &Criteria) -> Criteria {
        let expectations = self.expectations.clone().and_then(Result::ok);
        Criteria {
            expectations: expectations.or_else(|| shared.expectations.clone()),
            ignored: if shared.ignored.is_empty() { &self.ignored } else { &shared.ignored }
                .clone(),
            ..shared.clone()
        }
    }
}

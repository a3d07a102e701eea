//! What is wrong with a node.

use super::node::{Error, Node};
use crate::report::gaps::NotChecked;
use crate::rules::verdict::{self, Caller, Judge, Looks};
use crate::rules::{self, Criteria};

/// What `hcatop check` says of a node.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Verdict {
    /// The answer for the node as a whole.
    pub status: Status,
    /// The findings, with the worst first.
    pub findings: Vec<Finding>,
    /// What the verdict does not cover, each with the reason.
    pub not_checked: Vec<String>,
}

/// The answer for a node as a whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// No finding is a warning or worse.
    Ok,
    /// The worst finding is a warning.
    Warning,
    /// A finding is critical.
    Critical,
    /// No fault was found, but something basic could not be checked.
    Unknown,
}

/// One thing that is wrong, or worth knowing.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// The finding's id, such as `link-narrow`. No id is ever renamed; `docs/findings.md` lists
    /// them.
    pub id: String,
    /// How bad the finding is.
    pub severity: Severity,
    /// Where it must be fixed: `node`, `link`, `network` or `application`.
    pub scope: String,
    /// An adapter's name, or the PCI address of a card that has none. It is `None` if the finding
    /// is about the whole node.
    pub device: Option<String>,
    /// The port's number, or `None` if the finding is not about one port.
    pub port: Option<u32>,
    /// The evidence, for a person to read.
    pub message: String,
    /// What to do next.
    pub action: String,
}

/// How bad a finding is. A worse one compares greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Severity {
    /// The finding is worth knowing, but is not a fault.
    Info,
    /// Something works less well than it should.
    Warning,
    /// Something does not work.
    Critical,
}

impl Node {
    /// Judges the node at one look, without the node's record and without the links' signals. Errors
    /// that rise take two looks, and so are not found. An adapter that is stuck is a finding
    /// after two seconds.
    ///
    /// ```
    /// let verdict = hcatop::Node::demo().check()?;
    /// let findings = verdict.findings.iter();
    /// for finding in findings.filter(|finding| finding.severity > hcatop::Severity::Info) {
    ///     println!("{:?}: {} {}", finding.device, finding.message, finding.action);
    /// }
    /// assert_eq!(verdict.status, hcatop::Status::Warning);
    /// # Ok::<(), hcatop::Error>(())
    /// ```
    pub fn check(&self) -> Result<Verdict, Error> {
        let mut judge = Judge::new(Criteria::default(), Caller::Library);
        let state = self.look(Vec::new(), judge.criteria.probes(Looks::One))?;
        let verdict = judge.conclude(&state, []);
        Ok(Verdict {
            status: match verdict.status() {
                verdict::Status::Ok => Status::Ok,
                verdict::Status::Warning => Status::Warning,
                verdict::Status::Critical => Status::Critical,
                verdict::Status::Unknown => Status::Unknown,
            },
            not_checked: NotChecked::all(&verdict).iter().map(NotChecked::as_complaint).collect(),
            findings: verdict.findings.all.into_iter().map(Finding::of).collect(),
        })
    }
}

impl Finding {
    fn of(finding: rules::Finding) -> Self {
        Self {
            id: finding.id.to_string(),
            severity: match finding.severity {
                rules::Severity::Info => Severity::Info,
                rules::Severity::Warning => Severity::Warning,
                rules::Severity::Critical => Severity::Critical,
            },
            scope: finding.scope.to_string(),
            device: finding.subject.device().map(str::to_owned),
            port: finding.subject.port(),
            message: finding.message,
            action: finding.action,
        }
    }
}

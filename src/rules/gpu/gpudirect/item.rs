//! The items of the checklist, and what can come of each.

use serde::Serialize;
use strum::{Display, VariantArray};

use crate::model::finding::FindingId;
use crate::rules::finding::subject::Subject;
use crate::rules::finding::{Finding, Severity};

/// Their names are in JSON and metrics.
#[derive(Clone, Copy, Debug, Display, VariantArray, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub enum Item {
    PeerMemory,
    Acs,
    Iommu,
    Route,
    LockedMemory,
    DeviceFiles,
}

impl Item {
    pub fn title(self) -> &'static str {
        match self {
            Self::PeerMemory => "peermem or dmabuf",
            Self::Acs => "ACS",
            Self::Iommu => "IOMMU",
            Self::Route => "route to each GPU",
            Self::LockedMemory => "locked memory",
            Self::DeviceFiles => "device files",
        }
    }

    /// Returns the finding that reports this item's failure.
    pub fn finding(self) -> FindingId {
        match self {
            Self::PeerMemory => FindingId::NoPeerMemory,
            Self::Acs => FindingId::AcsRedirect,
            Self::Iommu => FindingId::IommuTranslates,
            Self::Route => FindingId::GpuFarFromAdapter,
            Self::LockedMemory => FindingId::LockedMemoryLow,
            Self::DeviceFiles => FindingId::DeviceFileUnusable,
        }
    }
}

/// The message of each outcome is a clause, without a capital or a full stop.
pub enum Outcome {
    Passed(String),
    Failed(Box<Finding>),
    /// An unknown item is a gap, and leaves the verdict as it is. The action says how to find out.
    Unknown {
        why: String,
        action: &'static str,
    },
}

impl Outcome {
    pub(super) fn passed(message: impl Into<String>) -> Self {
        Self::Passed(message.into())
    }

    pub(super) fn failed(
        item: Item,
        message: impl Into<String>,
        action: impl Into<String>,
    ) -> Self {
        let kind = (item.finding(), Severity::Warning);
        Self::Failed(Box::new(Finding::new(kind, Subject::Host, message, action)))
    }

    pub(super) fn unknown(why: impl Into<String>, action: &'static str) -> Self {
        Self::Unknown { why: why.into(), action }
    }
}

//! What can be wrong with a saved fabric.

use crate::model::fabric::MAX_CABLES;

#[derive(Debug, thiserror::Error)]
pub enum FabricError {
    #[error(
        "it is neither the output of `ibnetdiscover` or `iblinkinfo`, nor that of `hcatop fabric --json`"
    )]
    Unrecognised,
    #[error("it is empty; saving a fabric may need root")]
    Blank,
    #[error(
        "the far end of line {0} has no line of its own; the file is cut short, or was saved with \
         a flag that leaves nodes out"
    )]
    OneSided(u64),
    #[error(
        "the far end of line {0} has the same name and LID as another node; save it again with \
         `iblinkinfo --line`"
    )]
    Ambiguous(u64),
    #[error("it has no cable; it is cut short, or was saved on a node that had no link")]
    NoCable,
    #[error(
        "line {0} is not as its program prints it; it may have been wrapped or cut short, \
         so save the output straight to a file"
    )]
    Damaged(u64),
    #[error("{0}; the file is cut short, or joins two runs")]
    Cable(String),
    #[error("it has more than {max} {0}, which no subnet has", max = .0.maximum())]
    TooLarge(Limit),
    #[error("it is of schema {0}, which needs a newer hcatop")]
    Newer(u32),
    #[error("it is not as `hcatop fabric --json` prints it: {0}")]
    Json(String),
}

/// Within these limits, a fabric and its findings take less than 1 GiB of memory.
#[derive(Clone, Copy, Debug, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Limit {
    Nodes,
    Ports,
    Cables,
}

impl Limit {
    fn maximum(self) -> usize {
        match self {
            // A subnet has only this many LIDs.
            Self::Nodes => 49_152,
            Self::Ports => 500_000,
            Self::Cables => MAX_CABLES,
        }
    }

    pub fn check(self, count: usize) -> Result<(), FabricError> {
        (count <= self.maximum()).then_some(()).ok_or(FabricError::TooLarge(self))
    }
}

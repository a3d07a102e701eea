//! A plan's columns, version and limits, and what can be wrong with one.

pub const HEADER: [&str; 6] = ["host", "device", "port", "switch", "switch port", "schema"];
pub const SCHEMA: u32 = 1;
/// Within these two limits, a plan takes less than 1 GiB of memory whatever it holds.
pub const MAX_ROWS: usize = 2_000_000;
pub const MAX_LINE_MEBIBYTES: usize = 1;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum PlanError {
    #[error(
        "it is neither ibnetdiscover output nor a CSV with the header \
         \"host,device,port,switch,switch port\""
    )]
    Unrecognised,
    #[error("it is empty")]
    Blank,
    #[error("it is ibnetdiscover output that is cut short; save the output again")]
    CutShort,
    #[error("line {0}: {1}")]
    Line(u64, String),
}

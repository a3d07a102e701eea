//! Conclusions drawn from the state: findings, and verdicts on the node and its cabling.

pub mod advice;
pub mod bell;
pub mod cable;
pub mod cabling;
pub mod causes;
pub mod down_reason;
pub mod fabric;
pub mod findings;
pub mod gap;
pub mod lag;
pub mod like_rails;
pub mod likeness;
pub mod presence;
pub mod rails;
pub mod roce;
pub mod topology;
pub mod verdict;
pub mod waiting;

//! Tests of sick nodes that were rebuilt from public reports, each beside its healthy twin.

mod advice;
mod cards;
mod kernel_log;

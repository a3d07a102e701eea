//! Like `library.rs`, for the counters and the verdict. It is never edited either.

use std::fmt::Debug;

use hcatop::{Counter, Error, Finding, Node, PortCounters, Severity, Status, Verdict};

const _: fn(&Node, &str) -> Result<Vec<PortCounters>, Error> = Node::counters;
const _: fn(&PortCounters, &str) -> Option<u64> = PortCounters::get;
const _: fn(&Node) -> Result<Verdict, Error> = Node::check;

const fn is_value<T: Clone + Debug + Eq + Send + Sync + Unpin>() {}
const fn is_copy<T: Copy>() {}

const _: &[()] =
    &[is_value::<(PortCounters, Counter, Verdict, Finding)>(), is_copy::<(Status, Severity)>()];

#[test]
fn the_released_counters_and_findings_keep_their_types() -> Result<(), Error> {
    let mut port = Node::demo().counters("mlx5_0")?.remove(0);
    let _: [Option<u64>; 4] = [port.rx_bytes, port.tx_bytes, port.rx_packets, port.tx_packets];
    let counter: Counter = port.all.remove(0);
    let _: (u32, &'static str, String) = (port.port, counter.group, counter.name);
    let _: (Option<u64>, [bool; 2]) = (counter.value, [counter.is_error, counter.is_saturated]);

    let mut verdict = Node::demo().check()?;
    let finding: Finding = verdict.findings.remove(0);
    let _: [String; 4] = [finding.id, finding.scope, finding.message, finding.action];
    let _: (Option<String>, Option<u32>, Vec<String>) =
        (finding.device, finding.port, verdict.not_checked);
    assert_eq!((verdict.status, finding.severity), (Status::Warning, Severity::Warning));
    assert!([Severity::Info, Severity::Warning, Severity::Critical].is_sorted());
    let statuses = [Status::Ok, Status::Warning, Status::Critical, Status::Unknown];
    assert_eq!(statuses.map(|status| status as u8), [0, 1, 2, 3]);
    Ok(())
}

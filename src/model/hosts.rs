//! Folds lists of host names, and checks that a name is safe on a command line.

use itertools::Itertools;

/// Folds names on their last number, as ClusterShell does: `node[01-06,08]`.
pub fn fold<'a>(hosts: impl IntoIterator<Item = &'a str>) -> String {
    let parts = hosts.into_iter().map(|host| {
        let end = host.rfind(|c: char| c.is_ascii_digit()).map_or(0, |index| index + 1);
        let prefix = host[..end].trim_end_matches(|c: char| c.is_ascii_digit());
        ((prefix, &host[end..]), &host[prefix.len()..end])
    });
    let folded =
        parts.into_group_map().into_iter().sorted().map(|((prefix, suffix), mut numbers)| {
            numbers.sort_by_key(|digits| (digits.len(), *digits));
            numbers.dedup();
            match numbers[..] {
                [only] => format!("{prefix}{only}{suffix}"),
                _ => format!("{prefix}[{}]{suffix}", ranges(&numbers)),
            }
        });
    folded.sorted_by(|a, b| natord::compare(a, b)).join(",")
}

fn ranges(numbers: &[&str]) -> String {
    let follows = |last: &str, next: &str| {
        last.parse::<u64>()
            .is_ok_and(|number| format!("{:01$}", number.wrapping_add(1), last.len()) == next)
    };
    let runs = numbers.chunk_by(|last, next| follows(last, next));
    runs.map(|run| [run[0], run[run.len() - 1]].iter().dedup().join("-")).join(",")
}

/// Whether a name can go on a command line as it is. ssh would take a leading dash for an option.
pub fn is_plain(host: &str) -> bool {
    host.starts_with(|c: char| c.is_ascii_alphanumeric())
        && host.chars().all(|c| c.is_ascii_alphanumeric() || "._-@".contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The expected texts are those of `nodeset -f`.
    #[test]
    fn folding() {
        for (hosts, folded) in [
            ("node03 node01 node02 node08", "node[01-03,08]"),
            ("n9 n10 n11 login", "login,n[9-11]"),
            ("r1n1-ib r1n2-ib r2n7-ib", "r1n[1-2]-ib,r2n7-ib"),
        ] {
            assert_eq!(fold(hosts.split(' ')), folded);
        }
    }
}

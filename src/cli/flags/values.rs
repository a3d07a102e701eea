//! Parses the times, rates and sizes that users type.

use std::time::Duration;

/// Parses a number of seconds, or a number with a unit.
pub fn duration(text: &str) -> Result<Duration, String> {
    let bare = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    bare.or_else(|| text.parse::<jiff::SignedDuration>().ok()?.try_into().ok())
        .filter(|duration: &Duration| duration.as_secs() < u32::MAX.into())
        .ok_or_else(|| "give a time such as 2, 0.5, 500ms, 30s or 5m".to_owned())
}

/// The shortest interval of every command except `stat`.
pub const SHORTEST_INTERVAL: Duration = Duration::from_millis(10);

/// Parses `--interval`. It is read before the command is known, so it also accepts the shorter
/// intervals of `stat`.
pub fn any_interval(text: &str) -> Result<Duration, String> {
    let of_stat = Duration::from_millis(1)..SHORTEST_INTERVAL;
    interval(text).or_else(|why| {
        let time = duration(text)?;
        of_stat.contains(&time).then_some(time).ok_or(why + "; for stat, from 1ms")
    })
}

pub fn interval(text: &str) -> Result<Duration, String> {
    let range = SHORTEST_INTERVAL..=Duration::from_secs(3600);
    let time = duration(text)?;
    range.contains(&time).then_some(time).ok_or("give 10ms to 1h".to_owned())
}

pub fn period(text: &str) -> Result<Duration, String> {
    let time = duration(text)?;
    (time.as_millis() >= 100).then_some(time).ok_or("give at least 100ms".to_owned())
}

pub fn period_or_zero(text: &str) -> Result<Duration, String> {
    let is_zero = duration(text)?.is_zero();
    period(text).or_else(|why| is_zero.then_some(Duration::ZERO).ok_or(why + ", or 0 for one look"))
}

pub fn gbps(text: &str) -> Result<f64, String> {
    let rate = text.parse().ok().filter(|gbps: &f64| gbps.is_finite() && *gbps > 0.0);
    rate.ok_or_else(|| "give gigabits a second, such as 400".to_owned())
}

/// Parses a size such as 500M or 2GiB. Less than 100 kB would not hold a node's description.
pub fn size(text: &str) -> Result<u64, String> {
    let bytes = text.parse::<bytesize::ByteSize>().map(|size| size.as_u64());
    let bytes = bytes.map_err(|_| "give a size such as 500M or 2G".to_owned())?;
    (bytes >= 100_000).then_some(bytes).ok_or("give at least 100k, with its unit".to_owned())
}

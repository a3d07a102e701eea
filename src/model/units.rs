//! Numbers as people read them.

use std::time::Duration;

/// Formats a duration in its largest useful unit: "0.3 s", "12 s", "3 min", "5 h".
pub fn age(duration: Duration) -> String {
    match duration.as_secs() {
        0..10 if duration.subsec_millis() >= 100 => {
            format!("{}.{} s", duration.as_secs(), duration.subsec_millis() / 100)
        }
        seconds @ 0..120 => format!("{seconds} s"),
        seconds @ 120..7200 => format!("{} min", seconds / 60),
        seconds @ 7200..172_800 => format!("{} h", seconds / 3600),
        seconds => format!("{} d", seconds / 86_400),
    }
}

/// Formats a duration as [`age`] does but without tenths, for a time that is still running.
pub fn whole_age(duration: Duration) -> String {
    age(Duration::from_secs(duration.as_secs()))
}

/// Formats a number with about three significant digits. Up to 9999, it takes at most four
/// characters.
pub fn short(value: f64) -> String {
    match value {
        0.0 => "0".to_owned(),
        ..0.005 => "<.01".to_owned(),
        ..9.995 => format!("{value:.2}"),
        ..99.95 => format!("{value:.1}"),
        _ => format!("{value:.0}"),
    }
}

/// Formats a share from 0 to 1 as a percentage, such as "0.25%" or "87%".
pub fn percent(share: f64) -> String {
    match 100.0 * share {
        whole @ 9.995.. => format!("{whole:.0}%"),
        part => format!("{}%", short(part)),
    }
}

/// Returns a number and its decimal prefix, such as `("4.88", "M")`.
pub fn prefixed(mut value: f64) -> (String, &'static str) {
    if value < 999.5 && value.fract() == 0.0 {
        return (value.to_string(), "");
    }
    for prefix in ["", "k", "M", "G", "T", "P"] {
        if value < 999.5 {
            return (short(value), prefix);
        }
        value /= 1000.0;
    }
    (short(value), "E")
}

/// Formats a number with its decimal prefix, such as "212" or "4.88M".
pub fn compact(value: f64) -> String {
    let (number, prefix) = prefixed(value);
    number + prefix
}

/// Formats a number with its prefix and unit, such as "1.29 GB".
pub fn quantity(value: f64, unit: &str) -> String {
    let (number, prefix) = prefixed(value);
    format!("{number} {prefix}{unit}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_never_widens_a_number_or_hides_traffic() {
        let shown = [0.0, 0.001, 9.999, 99.99, 160.4].map(short);
        assert_eq!(shown, ["0", "<.01", "10.0", "100", "160"]);
        assert_eq!([7.0, 999.7, 4_882_812.0].map(compact), ["7", "1.00k", "4.88M"]);
    }
}

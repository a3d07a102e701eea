//! The names that people give the ports of an InfiniBand switch, which tells only their numbers.

use crate::model::ids::PortNumber;

/// Reads a port number such as `3`, `03`, `3.0`, `3,00`, `P3` or `port 3`.
pub fn port_number(cell: &str) -> Option<PortNumber> {
    let after = |prefix: &str| {
        let (start, rest) = cell.split_at_checked(prefix.len())?;
        start.eq_ignore_ascii_case(prefix).then_some(rest)
    };
    let digits = after("port").or(after("p")).unwrap_or(cell).trim_ascii();
    let (whole, fraction) = digits.split_once(['.', ',']).unwrap_or((digits, ""));
    whole.parse().ok().filter(|_| fraction.bytes().all(|digit| digit == b'0'))
}

/// Returns the numbers in `1/17/2`, `IB1/17/2` or `sw17p2`.
fn numbers(name: &str) -> Option<Vec<PortNumber>> {
    let name = name.to_ascii_lowercase();
    let (rest, separator) = match name.strip_prefix("sw") {
        Some(rest) => (rest, ['p', 's']),
        None => {
            let prefixed = ["port", "ib", "p"].iter().find_map(|prefix| name.strip_prefix(prefix));
            (prefixed.unwrap_or(&name), ['/'; 2])
        }
    };
    rest.split(separator).map(|number| number.trim().parse::<u8>().ok().map(Into::into)).collect()
}

/// Returns whether `name` means the port with this number and this label on the front panel.
/// Returns `None` if that cannot be told.
pub fn means(name: &str, number: PortNumber, panel_label: Option<&str>) -> Option<bool> {
    let (name, panel) = (numbers(name)?, panel_label.and_then(numbers));
    match (&name[..], panel.as_deref()) {
        (name, Some(panel)) if name.len() == panel.len() => Some(name == panel),
        // `1/17` is port 17 of the only module. On a switch that is set up for split cables, the
        // same name belongs to number 33.
        (&[1, port], None) if port > 2 && number + 1 == 2 * port => None,
        (&[1, port], None | Some([_, _, _])) => Some(port == number),
        (name, Some([_, cage @ ..])) if name.len() == cage.len() => Some(name == cage),
        // Without a known panel, two ports to a cage are only likely, and cannot prove a mistake.
        (&([cage, half @ 1..=2] | [1, cage, half @ 1..=2]), None) => {
            (2 * cage + half == number + 2).then_some(true)
        }
        (&[port], _) => (port == number).then_some(true),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_proves_a_mistake_only_where_the_panel_is_known() {
        for (name, number, panel, expected) in [
            ("IB1/4/1", 7, Some("1/4/1"), Some(true)),
            ("4/1", 7, Some("1/4/1"), Some(true)),
            ("sw4p2", 7, Some("1/4/1"), Some(false)),
            ("1/7", 7, Some("1/4/1"), Some(true)),
            ("1/3", 4, None, Some(false)),
            ("1/3", 5, None, None),
            ("4/1", 7, None, Some(true)),
            ("4/1", 4, None, None),
            ("swp7", 7, Some("1/4/1"), None),
            ("Blade 1_Port 1/1", 1, None, None),
        ] {
            assert_eq!(means(name, number, panel), expected, "{name} and {number}");
        }
    }
}

//! The names that people give the ports of an InfiniBand switch, which tells only their numbers.

use crate::model::ids::PortNumber;

/// The names of Ethernet ports start with one of these, and go on with a digit or a dash. The first
/// line has those of hosts.
#[rustfmt::skip]
const ETHERNET_PORTS: [&str; 20] = [
    "eth", "eno", "ens", "enp", "em", "bond", "mgmt",
    "swp", "ethernet", "et", "xe", "ge", "gi", "te", "hu", "gigabitethernet", "tengigabitethernet",
    "twentyfivegige", "hundredgige", "management",
];
const MANAGEMENT_PORTS: [&str; 5] = ["bmc", "ipmi", "idrac", "ilo", "mgmt"];

pub fn is_of_ethernet(name: &str) -> bool {
    let (word, rest) =
        name.split_at(name.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(name.len()));
    let known = if rest.is_empty() { &MANAGEMENT_PORTS[..] } else { &ETHERNET_PORTS };
    known.iter().any(|known| known.eq_ignore_ascii_case(word))
}

/// Returns whether a spreadsheet has made this date of a port such as `1/3` or `1/3/2`.
pub fn is_date(cell: &str) -> bool {
    /// These are the months in English, and those that start otherwise in German, French, Spanish,
    /// Italian and Dutch.
    const MONTHS: &str = "jan feb mar apr may jun jul aug sep oct nov dec mär mrz mai okt dez fév avr \
        jui aoû déc ene abr ago dic gen mag giu lug set ott mrt mei";
    /// A spreadsheet counts days from 1900. These are the years 2000 to 2099.
    const DAYS: std::ops::Range<u32> = 36_526..73_051;
    let cell = cell.to_lowercase();
    let parts: Vec<_> =
        cell.split(['-', '/', '.', ' ', ',']).filter(|part| !part.is_empty()).collect();
    let is_number = |part: &&str| part.bytes().all(|byte| byte.is_ascii_digit());
    let is_month = |part: &&str| {
        part.chars().all(char::is_alphabetic)
            && MONTHS.split(' ').any(|month| part.starts_with(month))
    };
    let is_year = |part: &&str| part.parse().is_ok_and(|year: u32| (1900..2100).contains(&year));
    match parts[..] {
        [one] => one.parse().is_ok_and(|days| DAYS.contains(&days)) || one.contains('月'),
        [a, b] if is_month(&a) && is_number(&b) || is_number(&a) && is_month(&b) => true,
        [a, b, c, ..] => {
            let date = [a, b, c];
            date.iter().all(|part| is_number(part) || is_month(part))
                && date.iter().any(is_number)
                && date.iter().any(|part| is_year(part) || is_month(part))
        }
        _ => false,
    }
}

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
    fn a_date_is_told_from_a_port() {
        for date in
            "1-Jan|Jan-17|02. Mai|1/3/2001|2026-03-01 00:00:00|01.03.2026|46023|1月3日|3-Jan-26"
                .split('|')
        {
            assert!(is_date(date), "{date}");
        }
        for port in "1/3|1/3/2|1/1/1/2|Port 1|IB1/3|sw1p1|17|3.0|Blade 1_Port 1/1|1-3".split('|') {
            assert!(!is_date(port), "{port}");
        }
    }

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

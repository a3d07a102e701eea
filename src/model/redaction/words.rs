//! The words that tell nothing about whose node it is.

use std::collections::HashSet;
use std::net::IpAddr;
use std::sync::LazyLock;

use itertools::Itertools;

use super::names::is_generic;
use crate::model::ids::PciAddress;
use crate::model::reading::Missing;

/// The words of every message in hcatop's source. The build script collects them.
const OWN_WORDS: &str = include_str!(concat!(env!("OUT_DIR"), "/own-words.txt"));
/// The words that drivers log beside a known message, such as the firmware's report on its health.
const DRIVERS_WORDS: &str = "pid print_health_info poll_health wait_func wait_func_handle_exec_timeout \
    mlx5_cmd_out_err mlx5_cmd_check mlx5_port_module_event mlx5_pcie_event mlx5_temp_warning_event \
    mlx5_health_try_recover assert_var assert_exit_ptr assert_callra hw_id rfr irisc_index ext_synd \
    op_mod syndrome err miss resource";
/// The words in the names of distributions and of their kernels.
const SYSTEMS_WORDS: &str = "ubuntu lts debian gnu/linux bullseye bookworm trixie red hat enterprise \
    ootpa plow rocky green obsidian blue onyx almalinux centos stream core suse server oracle amazon \
    generic amd64 arm64 aarch64 x86 nvidia azure aws gcp default";
/// In these words, `#` stands for a number. Letter case counts, since `gpu12` may be a host.
const NUMBERED: [&str; 11] =
    ["Gen#", "x#", "GPU#", "NV#", "v#", "name#", "SP#", "el#", "el#uek", "deb#", "amzn#"];
/// These units are listed here because messages put them together from a prefix and a unit.
const UNITS: &str = "kb mb gb tb pb eb kb/s mb/s gb/s tb/s";
/// A number of this many hexadecimal digits may be a MAC address or a GUID.
const IDENTIFYING_DIGITS: usize = 12;
/// A time, a date, a version and a port's label have at most this many separators of one kind.
const MAX_SEPARATORS: usize = 2;
const LAST_ERRNO: i32 = 133;

static KNOWN: LazyLock<HashSet<String>> = LazyLock::new(|| {
    let errors = (1..=LAST_ERRNO).map(|errno| Missing::Failed(errno).to_string().to_lowercase());
    let texts = [OWN_WORDS, DRIVERS_WORDS, SYSTEMS_WORDS, UNITS].map(str::to_owned).into_iter();
    texts.chain(errors).join(" ").split_whitespace().map(str::to_owned).collect()
});

/// True for a word of hcatop's own, a figure, a PCI address, or a name that the kernel gives.
pub fn is_known(word: &str) -> bool {
    let is_simple = |word: &str| {
        is_own(word)
            || is_figure(word)
            || is_generic_name(word)
            || PciAddress::parse(word).is_some()
    };
    // A port's number follows its device, and a line's number follows a driver's function.
    let before_number = word.rsplit_once([':', '/']).filter(|(_, end)| end.parse::<u16>().is_ok());
    is_own(word)
        || !is_identifier(word)
            && (is_simple(word)
                || before_number.is_some_and(|(start, _)| {
                    !start.starts_with(|c: char| c.is_ascii_digit()) && is_simple(start)
                }))
}

/// True for what looks like an IP address, a MAC address, a GUID or a path.
pub fn is_identifier(word: &str) -> bool {
    let digits = word.trim_start_matches("0x").replace([':', '-'], "");
    let is_long_number = digits.len() >= IDENTIFYING_DIGITS
        && digits.bytes().all(|byte| byte.is_ascii_hexdigit())
        // A counter's value is no secret.
        && !word.bytes().all(|byte| byte.is_ascii_digit());
    let before_port = word.split([':', '/']).next().unwrap_or(word);
    let is_address = [word, before_port].iter().any(|text| text.parse::<IpAddr>().is_ok());
    is_long_number || is_address || word.contains('/') && word.starts_with(['/', '.'])
}

fn is_own(word: &str) -> bool {
    let lower = word.to_lowercase();
    let runs = word.chars().chunk_by(char::is_ascii_digit);
    let shape: String = (runs.into_iter())
        .map(|(is_number, run)| if is_number { "#".to_owned() } else { run.collect() })
        .collect();
    let singular = lower.strip_suffix('s').unwrap_or(&lower);
    KNOWN.contains(&lower) || KNOWN.contains(singular) || NUMBERED.contains(&&*shape)
}

fn is_generic_name(word: &str) -> bool {
    word.starts_with(char::is_alphabetic) && is_generic(word)
}

/// True for a figure such as "400", "-2.5", "5e-10", "1.2k", "4X", "0x41", "03:12:01.500",
/// "2026-12-28" or "28.39.1002".
fn is_figure(word: &str) -> bool {
    if let Some(digits) = word.strip_prefix("0x") {
        return u32::from_str_radix(digits, 16).is_ok();
    }
    let unit_starts = word.trim_end_matches(char::is_alphabetic).len();
    let (number, unit) = word.split_at(unit_starts);
    number.starts_with(|first: char| first.is_ascii_digit() || first == '-')
        && number.chars().all(|digit| digit.is_ascii_digit() || ".:-/e".contains(digit))
        && ['.', ':', '-', '/'].iter().all(|mark| number.matches(*mark).count() <= MAX_SEPARATORS)
        && (unit.len() <= 1 || is_own(unit))
}

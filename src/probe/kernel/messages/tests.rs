//! Tests the parsing of kernel messages. The lines are made from the kernel's format strings, and
//! the tools' own forms.

use std::time::Duration;

use jiff::ZonedDateTime;
use proptest::prelude::*;
use strum::VariantArray;

use super::*;
use crate::model::kernel::{Kind, Latest, Message};
use crate::testing::seeded;

const FATAL: &str = "mlx5_core 0000:5c:00.0: poll_health:836:(pid 0): Fatal error 1 detected";

fn now() -> ZonedDateTime {
    "2026-12-29T10:00:00+01:00[+01:00]".parse().unwrap()
}

fn read(line: &str) -> Option<Message> {
    let line = Line::parse(line);
    let found = message(&line.text, line.date.and_then(|stamp| date(&stamp, &now())), line.uptime);
    assert_eq!(found.is_some(), is_about_a_card(&line.text));
    found
}

#[test]
fn every_tool_s_form_gives_the_same_message_and_its_time() {
    let (time, exact) = (Some("2026-12-29T02:12:01Z"), Some("2026-12-29T02:12:01.25Z"));
    for (start, time, has_uptime, host) in [
        ("", None, false, None),
        ("[   81.500000] ", None, true, None),
        ("812:[   81.500000] ", None, true, None),
        ("<3>[   81.500000] ", None, true, None),
        ("kern  :err   : [   81.500000] ", None, true, None),
        ("[   81.500000] [  T412] ", None, true, None),
        ("[   81.500000 <    0.000210>] ", None, true, None),
        ("3,912,81500000,-;", None, true, None),
        ("3,912,81500000,-,caller=T412;", None, true, None),
        ("[Tue Dec 29 03:12:01 2026] ", time, false, None),
        ("[Di Dez 29 03:12:01 2026] ", None, false, None),
        ("[  +0.000210] ", None, false, None),
        ("2026-12-29T03:12:01,250000+01:00 ", exact, false, None),
        ("n1: [Tue Dec 29 03:12:01 2026] ", time, false, Some("n1")),
        ("Dec 29 03:12:01 n1 kernel: ", time, false, Some("n1")),
        ("Dec 29 03:12:01 kernel: ", time, false, None),
        ("Dec 29 03:12:01 n1 kern.err kernel: ", time, false, Some("n1")),
        ("Dec 29 03:12:01.250000 n1 kernel: [   81.500000] ", exact, true, Some("n1")),
        ("2026-12-29T04:12:01.250000+02:00 n1 kernel: [81.500000] ", exact, true, Some("n1")),
        ("2026-12-29T02:12:01+0000 n1 kernel: ", time, false, Some("n1")),
        ("Tue 2026-12-29 02:12:01 UTC n1 kernel: ", time, false, Some("n1")),
        ("Tue 2026-12-29 03:12:01 CET n1 kernel: ", time, false, Some("n1")),
        ("Mon 2026-12-28 18:12:01 PST n1 kernel: ", time, false, Some("n1")),
        ("Tue 2026-12-29 10:12:01 CST n1 kernel: ", None, false, Some("n1")),
        ("/var/log/messages:Dec 29 03:12:01 n1 kernel: ", time, false, Some("n1")),
        ("<3>1 2026-12-29T02:12:01Z n1 kernel - - - [   81.500000] ", time, true, Some("n1")),
        ("1798510321.250000 n1 kernel: ", exact, false, Some("n1")),
        ("[   81.500000] n1 kernel: ", None, true, Some("n1")),
    ] {
        let line = format!("{start}{FATAL}\r");
        let found = read(&line).expect(start);
        assert_eq!((&*found.original, found.kind), (FATAL, Kind::FirmwareFatal), "{start}");
        assert_eq!(found.time, time.map(|time| time.parse().unwrap()), "{start}");
        assert_eq!(found.uptime, has_uptime.then_some(Duration::from_millis(81_500)), "{start}");
        assert_eq!(Line::parse(&line).host.as_deref(), host, "{start}");
        assert_eq!(read(&kept_line(&found)), Some(found), "{start}");
    }
}

#[test]
fn a_date_without_a_year_is_the_latest_that_has_passed() {
    let day = |text, now: &str| date(text, &now.parse().unwrap()).unwrap().to_string();
    assert_eq!(day("Dec 31 23:00:00", "2027-01-02T00:00[UTC]"), "2026-12-31T23:00:00Z");
    assert_eq!(day("Jan  1 01:00:00", "2026-12-31T23:00[UTC]"), "2027-01-01T01:00:00Z");
    assert_eq!(day("Feb 29 01:00:00", "2026-12-29T00:00[UTC]"), "2024-02-29T01:00:00Z");
}

#[test]
fn what_a_program_logs_about_a_driver_is_not_the_driver_s() {
    for start in [
        "Dec 29 03:12:01 n1 sudo[81]: ",
        "Dec 29 03:12:01 n1 root: kernel: ",
        "2026-12-29T03:12:01+01:00 n1 gpud[9]: ",
        "[   81.500000] n1 bash[7]: ",
        "[   81.500000] systemd[1]: ",
    ] {
        assert_eq!(read(&format!("{start}{FATAL}")), None, "{start}");
    }
    let json = |transport| format!(r#"{{"MESSAGE":"{FATAL}","_TRANSPORT":"{transport}"}}"#);
    assert_eq!([read(&json("kernel")).is_some(), read(&json("syslog")).is_some()], [true, false]);
}

#[test]
fn look_alikes_get_their_own_kinds() {
    let mlx5 = |text| format!("mlx5_core 0000:5c:00.0: {text}");
    let aer = |severity| {
        format!("pcieport 0000:5b:01.0: AER: PCIe Bus Error: severity={severity}, type=x")
    };
    let command = |end| mlx5(format!("wait_func:1174:(pid 7): cmd[2]: CREATE_QP(0x500) {end}"));
    let bandwidth = |end| mlx5(format!("63.008 Gb/s available PCIe bandwidth{end}"));
    for (line, kind) in [
        (aer("Corrected"), Some(Kind::PcieCorrected)),
        (aer("Correctable"), Some(Kind::PcieCorrected)),
        (aer("Uncorrected (Non-Fatal)"), Some(Kind::PcieUncorrected)),
        (aer("Uncorrectable (Fatal)"), Some(Kind::PcieFatal)),
        (command("timeout. Will cause a leak of a command resource"), Some(Kind::CommandTimeout)),
        (command("Async, timeout. Will cause a leak of a command"), Some(Kind::CommandTimeout)),
        (command("recovered after timeout"), Some(Kind::Other)),
        (command("op_mod(0x0) failed, status bad parameter(0x3)"), Some(Kind::CommandFailed)),
        (bandwidth(" (8.0 GT/s PCIe x8 link)"), Some(Kind::Other)),
        (bandwidth(", limited by 8.0 GT/s PCIe x8 link at 0000:5b:01.0"), Some(Kind::PcieLimited)),
        (mlx5("E-Switch: Total vports 10".to_owned()), Some(Kind::Other)),
        ("nvme nvme0: I/O 12 QID 3 timeout, aborting".to_owned(), None),
    ] {
        assert_eq!(read(&line).map(|message| message.kind), kind, "{line}");
    }
    let words = read(&command("timeout. Will cause a leak")).unwrap().plain_words;
    assert_eq!(words, "the firmware command CREATE_QP got no answer (timeout)");
}

#[test]
fn a_sender_is_an_address_a_name_or_unknown() {
    let sender = |line| {
        let sender = read(line).unwrap().sender;
        (sender.address.map(|address| address.short()), sender.name, sender.is_rdma)
    };
    let some = |text: &str| Some(text.to_owned());
    assert_eq!(
        sender("mlx5_core 0000:5c:00.1 eth2: Link up"),
        (some("5c:00.1"), some("eth2"), true)
    );
    assert_eq!(
        sender("ice 0000:5c:00.0 e0: NIC Link is Down"),
        (some("5c:00.0"), some("e0"), false)
    );
    assert_eq!(sender("infiniband rail0: Port: 1 Link DOWN"), (None, some("rail0"), true));
    assert_eq!(sender("mlx5_2:poll_cq:9:(pid 4): odd"), (None, some("mlx5_2"), true));
    assert_eq!(sender("ib0: transmit timeout: latency 9 msecs"), (None, some("ib0"), false));
    assert_eq!(sender("poll_health:836:(pid 0): Fatal error 1 detected"), (None, None, true));
}

#[test]
fn no_flood_pushes_a_fault_out() {
    let of_function = |number| format!("mlx5_core 0000:5c:00.1 v{number}: Link up");
    let flood = (0..20_000).flat_map(|number| [of_function(0), of_function(number)]);
    let latest: Latest =
        [FATAL.to_owned()].into_iter().chain(flood).flat_map(|line| read(&line)).collect();
    assert_eq!(latest.in_order()[0].original, FATAL);
    assert!(latest.in_order().len() < 9000);
}

#[test]
fn every_kind_is_documented() {
    let page = include_str!("../../../../docs/history.md");
    for kind in Kind::VARIANTS {
        assert!(page.contains(&format!("`{}`", <&str>::from(kind))), "{kind:?}");
    }
}

proptest! {
    #![proptest_config(seeded(2048))]

    #[test]
    fn any_line_yields_plain_text(
        start in r"(<3>|\[|\]|[0-9]{1,22}|[.,;:+T -]|Dec |é|kernel: |\{)*",
        end in r"(\PC|\x1b|\x07){0,12}",
    ) {
        let line = format!("{start}mlx5_core 0000:5c:00.0: firmware version: {end}");
        if let Some(Message { original, plain_words, .. }) = read(&line) {
            prop_assert!(!(original + &plain_words).contains(char::is_control));
        }
    }
}

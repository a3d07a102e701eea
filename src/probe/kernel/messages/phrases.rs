//! What drivers log, and what it means.
//!
//! The patterns are the format strings of the Linux files named here. Which ones are fatal follows
//! NVIDIA's NVSentinel, and the driver's own handling where that has no rule.

use crate::model::kernel::Kind::{self, *};

/// A pattern matches the start of a message. Each `*` in it matches some text, which stands for
/// `$1` or `$2` in the plain words. The first that fits is taken.
#[rustfmt::skip]
const PHRASES: &[(&str, Kind, &str)] = &[
    // mlx5/core/events.c
    ("Port module event: module *, Cable plugged", CablePlugged, "cable plugged into cage $1"),
    ("Port module event: module *, Cable unplugged", CableUnplugged, "cable unplugged: cage $1 is empty"),
    ("Port module event[error]: module *, Cable error, High Temperature", HighTemperature, "the cable module in cage $1 is too hot (high temperature)"),
    ("Port module event[error]: module *, Cable error, *", CableError, "the card refuses the cable in cage $1: $2"),
    ("High temperature on sensors", HighTemperature, "the card or a cable module is too hot (high temperature)"),
    ("Detected insufficient power on the PCIe slot (*W)", SlotPowerLow, "the PCIe slot offers too little power ($1 W)"),
    ("PCIe slot advertised sufficient power (*W)", SlotPowerEnough, "the PCIe slot offers enough power ($1 W)"),
    // mlx5/core/health.c
    // A mail or a web page may have put another apostrophe, here and below.
    ("device*s health compromised", FirmwareFatal, "the firmware has stopped running (health compromised)"),
    ("Fatal error * detected", FirmwareFatal, "the card has failed (fatal error $1)"),
    ("Health issue observed, unrecoverable hardware error", FirmwareFatal, "the firmware reports an unrecoverable hardware error"),
    ("Health issue observed, HW fatal error", FirmwareFatal, "the firmware reports a fatal hardware error"),
    ("Health issue observed, High temperature", HighTemperature, "the firmware reports a high temperature"),
    ("Health issue observed, *, severity", FirmwareError, "the firmware reports a health issue: $1"),
    ("synd 0x*: unrecoverable hardware error", FirmwareFatal, "the firmware reports an unrecoverable hardware error (syndrome 0x$1)"),
    ("synd 0x*: *", FirmwareError, "the firmware gives syndrome 0x$1: $2"),
    ("PCI slot is unavailable", FirmwareFatal, "the card no longer answers on the PCI bus"),
    ("starting health recovery flow", FirmwareReset, "the driver is resetting the card"),
    ("health recovery succeeded", Recovered, "the card has recovered"),
    ("health recovery failed", FirmwareFatal, "the card's recovery has failed"),
    ("health recovery flow aborted", FirmwareFatal, "the card's recovery has failed: it does not answer on the PCI bus"),
    ("Driver is in error state", FirmwareFatal, "the driver has given up on the card"),
    // mlx5/core/main.c, fw_reset.c and en_main.c
    ("firmware version: *", DriverStarted, "the driver has started the card, with firmware $1"),
    ("Firmware over * in pre-initializing state, aborting", FirmwareFatal, "the firmware does not start"),
    ("mlx5_*_one failed with error code *", FirmwareFatal, "the driver cannot start the card (error $2)"),
    ("mlx5_pci_resume *device recovered", Recovered, "the card has recovered from a PCIe error"),
    ("mlx5_pci_resume *device Failed", FirmwareFatal, "the card's recovery from a PCIe error has failed"),
    ("Got Device Reset", FirmwareReset, "the card was reset on request"),
    ("Link up", LinkUp, "link up"),
    ("Link down", LinkDown, "link down"),
    ("TX timeout detected", TransmitTimeout, "a send queue is stuck (transmit timeout)"),
    // infiniband/core/cache.c and ulp/ipoib/ipoib_main.c
    ("Port: * Link ACTIVE", LinkUp, "link up on port $1"),
    ("Port: * Link DOWN", LinkDown, "link down on port $1"),
    ("transmit timeout: latency", TransmitTimeout, "IPoIB's send queue is stuck (transmit timeout)"),
    // mlx4/catas.c and cmd.c
    ("Internal error detected", FirmwareFatal, "the card has failed (internal error)"),
    ("Internal error mark was detected", FirmwareFatal, "the card has failed (internal error)"),
    ("device was reset successfully", FirmwareReset, "the driver has reset the card"),
    ("mlx4_restart_one was ended, ret=0", Recovered, "the card has recovered"),
    ("mlx4_restart_one was ended, ret=*", FirmwareFatal, "the card's recovery has failed (error $1)"),
    ("command * timed out (go bit not cleared)", CommandTimeout, "the firmware command $1 got no answer (timeout)"),
    // bnxt/bnxt.c; Intel's drivers word their links alike.
    ("NIC Link is Up", LinkUp, "link up"),
    ("NIC Link is up", LinkUp, "link up"),
    ("NIC Link is Down", LinkDown, "link down"),
    ("Detected firmware fatal condition", FirmwareError, "the firmware has failed, and the driver resets it"),
    ("Fatal firmware reset event", FirmwareError, "the firmware has failed, and resets itself"),
    ("Firmware reset aborted", FirmwareFatal, "the card's recovery has failed"),
    ("Broadcom * found at mem", DriverStarted, "the driver has started the card"),
    // bnxt_re/qplib_rcfw.c
    ("cmdq[* timedout", CommandTimeout, "a firmware command got no answer (timeout)"),
    ("*FW STALL Detected", FirmwareFatal, "the firmware has stopped running (stall)"),
    // efa/efa_com.c
    ("Wait for completion (polling) timeout", CommandTimeout, "a firmware command got no answer (timeout)"),
    ("The device didn*t send any completion", CommandTimeout, "a firmware command got no answer (timeout)"),
    ("Admin queue is closed", FirmwareFatal, "the card takes no more commands (admin queue closed)"),
    // pci/pcie/aer.c, dpc.c and err.c; pci/hotplug/pciehp_ctrl.c
    ("PCIe Bus Error: severity=Correct", PcieCorrected, "a PCIe error was corrected"),
    ("PCIe Bus Error: severity=Uncorrect*(Fatal)", PcieFatal, "a fatal PCIe error"),
    ("PCIe Bus Error: severity=Uncorrect", PcieUncorrected, "a PCIe error could not be corrected"),
    ("aer_uncor_severity", PcieUncorrected, "the BIOS reports a PCIe error that could not be corrected"),
    ("Slot(*): Link Down", PcieUncorrected, "the PCIe link of slot $1 went down"),
    ("Slot(*): Card not present", PcieUncorrected, "slot $1 has lost its card"),
    ("containment event", PcieFatal, "the PCIe link was shut down to contain an error"),
    ("device recovery successful", PcieRecovered, "the PCIe link has recovered"),
    // Also logged if only some other device below the same bridge cannot recover.
    ("device recovery failed", PcieUncorrected, "a device has not recovered from a PCIe error"),
    // mlx5/core/cmd.c
    ("Command completion arrived after timeout", CommandLate, "the firmware has answered a command, too late"),
    ("*(0x*) failed, status", CommandFailed, "the firmware has refused the command $1"),
    ("*(0x*timeout. Will cause a leak", CommandTimeout, "the firmware command $1 got no answer (timeout)"),
    ("*(0x*No done completion", CommandTimeout, "the firmware command $1 got no answer (timeout)"),
    // pci/pci.c
    ("* Gb/s available PCIe bandwidth, limited by * link", PcieLimited, "PCIe gives only $1 Gb/s, over a link of $2"),
];

pub struct Phrase<'a> {
    pub kind: Kind,
    words: &'static str,
    parts: [&'a str; 2],
}

impl<'a> Phrase<'a> {
    pub fn of(text: &'a str) -> Option<Self> {
        let first = *text.as_bytes().first()?;
        let may_match =
            |pattern: &str| pattern.as_bytes()[0] == first || pattern.as_bytes()[0] == b'*';
        let mut likely = PHRASES.iter().filter(|(pattern, ..)| may_match(pattern));
        likely.find_map(|&(pattern, kind, words)| {
            Some(Self { kind, words, parts: matched(pattern, text)? })
        })
    }

    pub fn plain_words(&self) -> String {
        let mut pieces = self.words.split('$');
        let start = pieces.next().unwrap_or_default();
        let filled =
            pieces.flat_map(|piece| [self.parts[piece.starts_with('2') as usize], &piece[1..]]);
        [start].into_iter().chain(filled).collect()
    }
}

/// True if `start` is how a fatal message begins. A few letters could begin anything.
pub fn begins_a_fatal_phrase(start: &str) -> bool {
    const FEWEST_BYTES: usize = 8;
    let begins = |pattern: &str| pattern.replace("*s ", "'s ").starts_with(start);
    start.len() >= FEWEST_BYTES
        && PHRASES.iter().any(|(pattern, kind, _)| kind.is_fatal() && begins(pattern))
}

fn matched<'a>(pattern: &str, text: &'a str) -> Option<[&'a str; 2]> {
    let (mut pieces, mut parts) = (pattern.split('*'), [""; 2]);
    let mut rest = text.strip_prefix(pieces.next()?)?;
    for (part, piece) in parts.iter_mut().zip(pieces) {
        // Most lines match nothing, and this test is many times quicker than the split.
        rest.contains(piece).then_some(())?;
        (*part, rest) = if piece.is_empty() { (rest, "") } else { rest.split_once(piece)? };
    }
    Some(parts)
}

//! What drivers log, and what it means.
//!
//! The patterns are the format strings of the Linux files named here. Which ones are fatal follows
//! NVIDIA's NVSentinel, and the driver's own handling where that has no rule.

use std::sync::LazyLock;

use crate::model::ids::PortNumber;
use crate::model::kernel::Kind::{self, *};
use crate::model::signal::link_status::LinkStatus::{
    self, CableRefused, LacksPower, ModuleFault, ModuleUnreadable, NoCable, Overheated,
};

/// These phrases say why a link cannot be up. They are tried before [`PHRASES`].
#[rustfmt::skip]
const CABLE_PHRASES: &[(&str, Kind, &str, LinkStatus)] = &[
    // mlx5/core/events.c
    ("Port module event: module *, Cable unplugged", CableUnplugged, "cable unplugged: cage $1 is empty", NoCable),
    ("Port module event[error]: module *, Cable error, High Temperature", HighTemperature, "the cable module in cage $1 is too hot (high temperature)", Overheated),
    ("Port module event[error]: module *, Cable error, Power budget exceeded", CableError, "the cable module in cage $1 needs more power than the card gives (power budget exceeded)", LacksPower),
    ("Port module event[error]: module *, Cable error, One or more network ports have been powered down", CableError, "cage $1 is switched off, since the PCIe slot offers too little power", LacksPower),
    ("Port module event[error]: module *, Cable error, Bus stuck", CableError, "the card cannot read the cable module in cage $1 (bus stuck)", ModuleUnreadable),
    ("Port module event[error]: module *, Cable error, No EEPROM", CableError, "the card cannot read the cable module in cage $1 (no EEPROM)", ModuleUnreadable),
    ("Port module event[error]: module *, Cable error, Bad or shorted", CableError, "the cable in cage $1 is bad or shorted", ModuleFault),
    ("Port module event[error]: module *, Cable error, *", CableError, "the card refuses the cable in cage $1: $2", CableRefused),
    // mlx4/eq.c
    ("Bad cable detected on port *", CableError, "the cable in port $1 is bad", ModuleFault),
    ("Unsupported cable detected", CableError, "the card refuses an unsupported cable", CableRefused),
    // ice/ice_main.c and i40e/i40e_main.c
    ("Rx/Tx is disabled on this device because an unsupported", CableError, "the card refuses an unsupported cable module", CableRefused),
    ("Rx/Tx is disabled on this device because the module does not meet thermal", CableError, "the card refuses a cable module that may get too hot", CableRefused),
    ("The installed module is incompatible with the device", CableError, "the card's firmware refuses the cable module", CableRefused),
    ("The module*s power requirements exceed", CableError, "the cable module needs more power than the card gives", LacksPower),
    // bnxt/bnxt.c
    ("SFP+ module is shutdown", CableError, "the card refuses an unqualified cable module", CableRefused),
];

/// In the patterns that begin like this, the first `*` is a port's number.
const STARTS_BEFORE_A_PORT: [&str; 2] = ["Port: ", "Bad cable detected on port "];

/// A pattern matches the start of a message. Each `*` in it matches some text, which stands for
/// `$1` or `$2` in the plain words. The first that fits is taken.
#[rustfmt::skip]
const PHRASES: &[(&str, Kind, &str)] = &[
    // mlx5/core/events.c
    ("Port module event: module *, Cable plugged", CablePlugged, "cable plugged into cage $1"),
    ("High temperature on sensors", HighTemperature, "the card or a cable module is too hot (high temperature)"),
    ("Detected insufficient power on the PCIe slot (*W)", SlotPowerLow, "the PCIe slot offers too little power ($1 W)"),
    ("PCIe slot advertised sufficient power (*W)", SlotPowerEnough, "the PCIe slot offers enough power ($1 W)"),
    // mlx5/core/health.c
    // A mail or a web page may have put another apostrophe, here and below.
    ("device*s health compromised", FirmwareStall, "the firmware has stopped running (health compromised)"),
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
    ("Firmware over * in *initializing state, aborting", FirmwareFatal, "the firmware does not start"),
    ("mlx5_*_one failed with error code *", FirmwareFatal, "the driver cannot start the card (error $2)"),
    ("mlx5_pci_resume *device recovered", Recovered, "the card has recovered from a PCIe error"),
    ("mlx5_pci_resume *device Failed", FirmwareFatal, "the card's recovery from a PCIe error has failed"),
    ("reset reload flow aborted", FirmwareFatal, "the card does not answer on the PCI bus after a reset"),
    ("Firmware is not responsive", FirmwareFatal, "the firmware does not answer after a reset"),
    ("Got Device Reset", FirmwareReset, "the card was reset on request"),
    ("Link up", LinkUp, "link up"),
    ("Link down", LinkDown, "link down"),
    ("TX timeout detected", TransmitTimeout, "a send queue is stuck (transmit timeout)"),
    // mlx5/core/en/reporter_rx.c and reporter_tx.c
    ("RX timeout on channel", ReceiveTimeout, "a receive queue is stuck (receive timeout)"),
    ("ERR CQE on *:", QueueError, "a queue of the netdev has failed (error on its $1)"),
    ("mlx5e_safe_reopen_channels failed", FirmwareFatal, "the netdev has not recovered from a transmit timeout"),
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
    // mlx4/eq.c, main.c and en_netdev.c
    ("Temperature Threshold was reached", HighTemperature, "the card is too hot (high temperature)"),
    ("Failed to reset HCA", FirmwareFatal, "the driver cannot start the card (its reset has failed)"),
    ("Failed to start FW", FirmwareFatal, "the firmware does not start"),
    ("Failed to init fw", FirmwareFatal, "the firmware does not start"),
    ("DMFS high rate steer mode is", DriverStarted, "the driver has started the card"),
    ("Link Up", LinkUp, "link up"),
    ("Link Down", LinkDown, "link down"),
    ("Tx timeout called on port", TransmitTimeout, "a send queue is stuck (transmit timeout)"),
    // irdma/main.c
    ("critical PE Error", EngineReset, "the card's RDMA engine has failed (critical PE error)"),
    ("HMC Error", EngineReset, "the card's RDMA engine has failed (HMC error)"),
    ("PE Push Error", EngineReset, "the card's RDMA engine has failed (PE push error)"),
    ("Requesting a reset", EngineReset, "the RDMA driver resets the card after an error"),
    // ice/ice_main.c and i40e/i40e_main.c
    ("tx_timeout recovery level", TransmitTimeout, "a send queue is stuck (transmit timeout)"),
    ("tx_timeout recovery unsuccessful", FirmwareFatal, "the card has not recovered from a transmit timeout"),
    ("Rebuild failed, unload and reload driver", FirmwareFatal, "the card's recovery has failed"),
    ("Firmware recovery mode detected", FirmwareFatal, "the firmware is in recovery mode"),
    ("The DDP package was successfully loaded", DriverStarted, "the driver has started the card"),
    ("DDP package already present on device", DriverStarted, "the driver has started the card"),
    ("fw * api ", DriverStarted, "the driver has started the card, with firmware $1"),
    // bnxt/bnxt.c; Intel's drivers word their links alike.
    ("NIC Link is Up", LinkUp, "link up"),
    ("NIC Link is up", LinkUp, "link up"),
    ("NIC Link is Down", LinkDown, "link down"),
    ("Detected firmware fatal condition", FirmwareError, "the firmware has failed, and the driver resets it"),
    ("Fatal firmware reset event", FirmwareError, "the firmware has failed, and resets itself"),
    ("Firmware reset aborted", FirmwareFatal, "the card's recovery has failed"),
    ("Firmware not responding", FirmwareStall, "the firmware does not answer"),
    ("Chip temperature has gone above the * thermal", HighTemperature, "the card is too hot (above its $1 temperature)"),
    ("Broadcom * found at mem", DriverStarted, "the driver has started the card"),
    // bnxt_re/qplib_rcfw.c
    ("cmdq[* timedout", CommandTimeout, "a firmware command got no answer (timeout)"),
    ("*FW STALL Detected", FirmwareStall, "the firmware has stopped running (stall)"),
    // efa/efa_com.c
    ("Wait for completion (polling) timeout", CommandTimeout, "a firmware command got no answer (timeout)"),
    ("The device didn*t send any completion", CommandTimeout, "a firmware command got no answer (timeout)"),
    ("Admin queue is closed", FirmwareFatal, "the card takes no more commands (admin queue closed)"),
    ("Reading register timed out", CommandTimeout, "a register read got no answer (timeout)"),
    ("Device isn*t ready", FirmwareFatal, "the card is not ready, and the driver cannot start it"),
    ("Reset indication didn", FirmwareFatal, "the card's reset has failed"),
    ("Failed to process command * (", CommandFailed, "the firmware has refused the command $1"),
    ("IB device registered", DriverStarted, "the driver has started the card"),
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
    ("*(0x*timeout while waiting for command semaphore", CommandTimeout, "the firmware is too busy to take the command $1 (timeout)"),
    ("*(0x*timed out while waiting for a slot", CommandTimeout, "the firmware is too busy to take the command $1 (timeout)"),
    // pci/pci.c
    ("* Gb/s available PCIe bandwidth, limited by * link", PcieLimited, "PCIe gives only $1 Gb/s, over a link of $2"),
];

/// What the hotplug driver of a DGX Spark logs. Other drivers use these words in other senses.
#[rustfmt::skip]
const SPARK_PHRASES: &[(&str, Kind, &str)] = &[
    ("Cable removal", CardSwitchedOff, "the card is switched off, since no cable is plugged in"),
    ("Cable plugin", CardSwitchedOn, "a cable is plugged in, and the card is switched on"),
];

pub struct Phrase<'a> {
    pub kind: Kind,
    pub link_status: Option<LinkStatus>,
    pub port: Option<PortNumber>,
    words: &'static str,
    parts: [&'a str; 2],
}

/// A row of the tables above, with its pattern split at each `*`.
struct Pattern {
    pieces: Vec<&'static str>,
    kind: Kind,
    words: &'static str,
    link_status: Option<LinkStatus>,
}

static PATTERNS: LazyLock<Vec<Pattern>> = LazyLock::new(|| {
    let of_cables = CABLE_PHRASES.iter().map(|&(pattern, kind, words, status)| Pattern {
        link_status: Some(status),
        ..Pattern::new(&(pattern, kind, words))
    });
    of_cables.chain(PHRASES.iter().map(Pattern::new)).collect()
});

/// For each byte, the patterns that can fit a text that starts with it. Nearly every line of a
/// saved log is tried, so it must not be compared with all patterns.
static BY_FIRST_BYTE: LazyLock<Vec<Vec<&Pattern>>> = LazyLock::new(|| {
    let fitting = |byte| {
        let may_fit =
            |pattern: &&Pattern| pattern.pieces[0].bytes().next().is_none_or(|first| first == byte);
        PATTERNS.iter().filter(may_fit).collect()
    };
    (0..=u8::MAX).map(fitting).collect()
});

impl Pattern {
    fn new(&(pattern, kind, words): &(&'static str, Kind, &'static str)) -> Self {
        Self { pieces: pattern.split('*').collect(), kind, words, link_status: None }
    }

    fn fit<'a>(&self, text: &'a str) -> Option<Phrase<'a>> {
        let (start, pieces) = self.pieces.split_first()?;
        let (mut rest, mut parts) = (text.strip_prefix(start)?, [""; 2]);
        for (part, piece) in parts.iter_mut().zip(pieces) {
            // Most lines match nothing, and `contains` finds that out much sooner than `split_once`.
            rest.contains(piece).then_some(())?;
            (*part, rest) = if piece.is_empty() { (rest, "") } else { rest.split_once(piece)? };
        }
        let has_port = STARTS_BEFORE_A_PORT.iter().any(|before| start.starts_with(before));
        let port = parts[0].parse().ok().filter(|_| has_port);
        let Self { kind, words, link_status, .. } = *self;
        Some(Phrase { kind, link_status, port, words, parts })
    }
}

impl<'a> Phrase<'a> {
    pub fn of(text: &'a str) -> Option<Self> {
        let first = usize::from(text.bytes().next()?);
        BY_FIRST_BYTE[first].iter().find_map(|pattern| pattern.fit(text))
    }

    pub fn of_spark_hotplug(text: &'a str) -> Option<Self> {
        SPARK_PHRASES.iter().find_map(|phrase| Pattern::new(phrase).fit(text))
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

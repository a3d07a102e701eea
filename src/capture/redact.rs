//! Redacts a capture. Each known file is treated by the kind of text that it holds, and any other
//! file is left out.
//!
//! Equal values get equal replacements, so ports still find their netdevs.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsStr;
use std::iter;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::item::Item;
use crate::host::netlink::message::{Attributes, Payload, each_payload};
use crate::host::nldev::message::{Command, STAT_HWCOUNTERS};
use crate::host::tree::REPLIES;
use crate::model::adapter::Vpd;
use crate::model::cable::is_factory_description;
use crate::model::ids::{Gid, Guid};
use crate::model::redaction::{REDACTED, Redactor};
use crate::probe::firmware::vpd_format;

/// The prefixes of the words in a node description from the factory.
const FACTORY_WORDS: [&str; 5] = ["ConnectX", "ConnectIB", "Connect-IB", "BlueField", "MT"];
/// The folders whose entries an administrator can name. Other names are the kernel's, and stay
/// even on a host that is called `class` or `ports`.
const FOLDERS_OF_NAMES: [&str; 5] = ["net", "infiniband", "slots", "rdma", "rdma_cm"];
/// The files that hold the kernel's words or numbers. They stay even if the host's name is one of
/// those words.
const KERNEL_FILES: &str = "state phys_state rate link_layer node_type lid sm_lid lid_mask_count \
    sm_sl cap_mask class vendor device subsystem_vendor subsystem_device revision config numa_node \
    local_cpulist current_link_speed current_link_width max_link_speed max_link_width \
    aer_dev_correctable aer_dev_nonfatal aer_dev_fatal runtime_status sfnum operstate flags speed \
    dev_port dev_id mii_status ad_aggregator_id carrier_changes carrier_down_count pci.ids \
    mtu mode trust default_roce_tos type uptime hotplug_enabled";
/// The folders that hold only such files.
const KERNEL_FOLDERS: &str = "counters counters_ext hw_counters statistics pkeys types enable";
/// The files that hold the card maker's words. The host's name is looked for even in these.
const MAKER_FILES: &str = "fw_ver hca_type hw_rev board_id phys_port_name";
/// The lines that stay, in files that have a line for each key.
const SAFE_LINES: [(&str, &[&str]); 4] = [
    ("traffic_class", &["Global tclass="]),
    ("uevent", &["DRIVER=", "PCI_SLOT_NAME="]),
    ("cpuinfo", &["flags"]),
    ("properties", &["domain ", "location_id ", "node_to ", "type "]),
];
/// Apart from replies, only the files at or under these paths can stay.
const KEPT_PATHS: [&str; 5] = ["sys", "usr", "proc/cpuinfo", "proc/sys", "etc/hostname"];
/// 198.18.0.0/15 and 2001:db8::/32 are reserved for tests and examples.
const IPV4: u128 = 0xffff_c612_0000;
const IPV6: u128 = 0x2001_0db8 << 96;
/// The range 169.254.0.0/16. A link-local address must stay link-local, or its finding would be
/// lost.
const LINK_LOCAL_IPV4: u128 = 0xffff_a9fe_0000;

struct Aliases {
    redactor: Redactor,
    /// The names that an administrator has given, wherever they stand.
    chosen: HashSet<String>,
}

impl Aliases {
    /// Replaces a GUID, except for the three bytes that name its maker.
    fn guid(&mut self, guid: Guid) -> Guid {
        if guid.0 == 0 {
            guid
        } else {
            Guid(u64::from(guid.oui()) << 40 | self.redactor.number(guid))
        }
    }

    fn gid(&mut self, gid: Gid) -> Gid {
        Gid(match gid.0 >> 112 {
            _ if gid.0 == 0 => 0,
            0 if gid.ip() == Ipv4Addr::UNSPECIFIED => gid.0,
            0 if gid.ip().is_ipv4() && !gid.is_routable() => {
                LINK_LOCAL_IPV4 + u128::from(self.redactor.number(gid))
            }
            0 if gid.ip().is_ipv4() => IPV4 + u128::from(self.redactor.number(gid)),
            0xfe80 | 0xfec0 => gid.0 >> 112 << 112 | u128::from(self.guid(gid.guid()).0),
            _ => IPV6 | u128::from(self.guid(gid.guid()).0),
        })
    }

    /// Replaces a MAC address, or IPoIB's twenty bytes, which end in a GID.
    fn address(&mut self, text: &str) -> String {
        let digits = text.replace(':', "");
        let gid = digits.get(8..).and_then(|gid| u128::from_str_radix(gid, 16).ok());
        let digits = match gid.filter(|_| digits.len() == 40) {
            Some(gid) => format!("00000000{:032x}", self.gid(Gid(gid)).0),
            None => format!("020000{:06x}", self.redactor.number(digits)),
        };
        digits.as_bytes().chunks(2).map(String::from_utf8_lossy).join(":")
    }

    fn path(&mut self, path: &Path) -> PathBuf {
        let folders = iter::once(OsStr::new("")).chain(path);
        let redacted = |(folder, name): (&OsStr, &OsStr)| {
            let name = name.to_string_lossy();
            let is_chosen = FOLDERS_OF_NAMES.iter().any(|known| folder == *known);
            if is_chosen || is_uuid(&name) { self.redactor.name(&name) } else { name.into_owned() }
        };
        folders.zip(path).map(redacted).collect()
    }

    /// Redacts a link's target. A link to a neighbour, such as `../bond0`, has no folder to show
    /// that an administrator chose the name.
    fn target(&mut self, target: &Path) -> PathBuf {
        let name =
            target.file_name().and_then(OsStr::to_str).filter(|name| self.chosen.contains(*name));
        let path = self.path(target);
        name.map_or(path.clone(), |name| path.with_file_name(self.redactor.name(name)))
    }

    /// Only words that are known to be harmless stay: a description may hold any name, also one
    /// that the host had earlier.
    fn description(&mut self, text: &str, device: &str) -> String {
        let is_kept = |word: &&str| {
            let is_number_after = |start: &&str| {
                word.strip_prefix(*start).is_some_and(|rest| !rest.contains(char::is_alphabetic))
            };
            match is_factory_description(text) {
                true => {
                    ["Mellanox", "Technologies", "-"].contains(word)
                        || FACTORY_WORDS.iter().any(is_number_after)
                }
                false => *word == device || is_number_after(&"HCA-"),
            }
        };
        let words =
            text.split_whitespace().map(|word| Some(word).filter(is_kept).unwrap_or(REDACTED));
        let renamed =
            |word: &str| if word == device { self.redactor.name(word) } else { word.to_owned() };
        let words = words.dedup().pad_using(1, |_| REDACTED).map(renamed).join(" ");
        self.redactor.makers_label(&words)
    }

    /// Redacts a file's contents. Returns `None` for a file that is not known.
    fn file(&mut self, path: &Path, bytes: Vec<u8>) -> Option<Vec<u8>> {
        let name = |path: Option<&Path>| {
            path.and_then(Path::file_name).map(|name| name.to_string_lossy().into_owned())
        };
        let [folder, file] = [path.parent(), Some(path)].map(|path| name(path).unwrap_or_default());
        let text = String::from_utf8_lossy(&bytes);
        let text = text.trim();
        let replaced = match (&*folder, &*file) {
            _ if path.starts_with(REPLIES) => return counters_in_reply(path, &bytes),
            _ if !KEPT_PATHS.iter().any(|kept| path.starts_with(kept)) => return None,
            (_, "vpd") => return Some(self.vpd(&bytes)),
            (_, "hostname") => REDACTED.to_owned(),
            (_, "node_desc") => self.description(text, &folder),
            (_, "node_guid" | "sys_image_guid") => {
                Guid::parse(text).map(|guid| self.guid(guid).to_string()).unwrap_or_default()
            }
            ("gids", _) => {
                Gid::parse(text).map(|gid| self.gid(gid).to_string()).unwrap_or_default()
            }
            (_, "address") if path.starts_with("sys/bus/pci/slots") => return Some(bytes),
            (_, "address") => self.address(text),
            ("ndevs", _) | (_, "parent" | "slaves") => {
                text.split(' ').map(|name| self.redactor.name(name)).join(" ")
            }
            ("id", "product_name") => {
                text.contains("Virtual Machine").then_some("Virtual Machine")?.to_owned()
            }
            _ if is_in(KERNEL_FILES, &file) || is_in(KERNEL_FOLDERS, &folder) => {
                return Some(bytes);
            }
            _ if is_in(MAKER_FILES, &file)
                || folder.starts_with("hwmon") && file.starts_with("temp") =>
            {
                match text.contains(char::is_alphabetic) {
                    true => self.redactor.makers_label(text),
                    false => return Some(bytes),
                }
            }
            _ => {
                let (_, keys) = SAFE_LINES.iter().find(|(name, _)| *name == file)?;
                text.lines().filter(|line| keys.iter().any(|key| line.starts_with(key))).join("\n")
            }
        };
        Some((replaced + "\n").into())
    }

    /// Writes the VPD anew, since vendors repeat the serial in fields of their own.
    fn vpd(&mut self, bytes: &[u8]) -> Vec<u8> {
        let Ok(vpd) = vpd_format::from_bytes(bytes) else { return Vec::new() };
        let serial_number = vpd
            .serial_number
            .as_ref()
            .map(|serial| format!("SERIAL{}", self.redactor.number(serial)));
        let [product_name, part_number, revision] =
            [&vpd.product_name, &vpd.part_number, &vpd.revision]
                .map(|text| Some(self.redactor.makers_label(text.as_ref()?)));
        vpd_format::encode(&Vpd { product_name, part_number, serial_number, revision, ..vpd })
    }
}

/// True for a UUID. Hyper-V names a guest's devices with them.
fn is_uuid(name: &str) -> bool {
    name.split('-').map(str::len).eq([8, 4, 4, 4, 12])
}

fn is_in(list: &str, word: &str) -> bool {
    list.split_whitespace().contains(&word)
}

/// Of all replies only a port's counters stay, since a container has no files for them.
fn counters_in_reply(path: &Path, reply: &[u8]) -> Option<Vec<u8>> {
    let name =
        path.strip_prefix(REPLIES).ok().filter(|reply| reply.starts_with("rdma"))?.file_name()?;
    name.to_str()?.strip_prefix(&Command::Statistics.to_string())?;
    let mut counters = None;
    each_payload(reply, |payload| {
        counters = Attributes(payload).bytes(STAT_HWCOUNTERS).map(<[u8]>::to_vec);
    })
    .ok()?;
    let payload = Payload::default().with(STAT_HWCOUNTERS, &counters?);
    Some(payload.into_message(Command::Statistics.message_type(), 0))
}

pub(super) fn apply(items: BTreeMap<PathBuf, Item>, redactor: Redactor) -> BTreeMap<PathBuf, Item> {
    let steps = items.keys().flat_map(|path| path.iter().filter_map(OsStr::to_str).tuple_windows());
    let chosen = steps.filter(|(folder, _)| FOLDERS_OF_NAMES.contains(folder));
    let chosen = chosen.map(|(_, name): (_, &str)| name.to_owned()).collect();
    let mut aliases = Aliases { redactor, chosen };
    let redacted = |(path, item): (PathBuf, Item)| {
        let item = match item {
            Item::File(bytes) => Item::File(aliases.file(&path, bytes)?),
            _ if !path.starts_with("sys") => return None,
            Item::Link(target) => Item::Link(aliases.target(&target)),
            other => other,
        };
        Some((aliases.path(&path), item))
    };
    items.into_iter().filter_map(redacted).collect()
}

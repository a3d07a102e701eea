//! Replaces what identifies a site: host names, serials, addresses, and the unique part of GUIDs.
//!
//! Equal values get equal replacements, so ports still find their netdevs. Replacements are
//! counted out, not hashed, so nothing can be recovered from them.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::Item;
use crate::decode::vpd;
use crate::model::adapter::Vpd;
use crate::model::cable::is_factory_description;
use crate::model::ids::{Gid, Guid};

const HOST: &str = "redacted";
/// udev's prefixes for names that are made from a MAC address or a GUID.
const NAMED_BY_ADDRESS: [&str; 5] = ["enx", "ibx", "rocex", "iwx", "opx"];
/// 198.18.0.0/15 and 2001:db8::/32 are reserved for tests and examples.
const IPV4: u128 = 0xffff_c612_0000;
const IPV6: u128 = 0x2001_0db8 << 96;

#[derive(Default)]
struct Aliases(HashMap<String, u64>);

impl Aliases {
    fn number(&mut self, value: impl ToString) -> u64 {
        let next = self.0.len() as u64 + 1;
        *self.0.entry(value.to_string()).or_insert(next)
    }

    /// The maker's three bytes stay.
    fn guid(&mut self, guid: Guid) -> Guid {
        if guid.0 == 0 { guid } else { Guid(u64::from(guid.oui()) << 40 | self.number(guid)) }
    }

    fn gid(&mut self, gid: Gid) -> Gid {
        Gid(match gid.0 >> 112 {
            _ if gid.0 == 0 => 0,
            0 if gid.ip().is_ipv4() => IPV4 + u128::from(self.number(gid)),
            0xfe80 | 0xfec0 => gid.0 >> 112 << 112 | u128::from(self.guid(gid.guid()).0),
            _ => IPV6 | u128::from(self.guid(gid.guid()).0),
        })
    }

    /// A MAC address, or IPoIB's twenty bytes, which end in a GID.
    fn address(&mut self, text: &str) -> String {
        let digits = text.replace(':', "");
        let gid = digits.get(8..).and_then(|gid| u128::from_str_radix(gid, 16).ok());
        let digits = match gid.filter(|_| digits.len() == 40) {
            Some(gid) => format!("00000000{:032x}", self.gid(Gid(gid)).0),
            None => format!("020000{:06x}", self.number(digits)),
        };
        digits.as_bytes().chunks(2).map(String::from_utf8_lossy).join(":")
    }

    fn name(&mut self, name: &str) -> String {
        let by_address = NAMED_BY_ADDRESS
            .iter()
            .find(|prefix| name.strip_prefix(**prefix).is_some_and(|it| it.len() >= 12));
        by_address
            .map_or_else(|| name.to_owned(), |prefix| format!("{prefix}{:012x}", self.number(name)))
    }

    fn path(&mut self, path: &Path) -> PathBuf {
        path.iter().map(|name| self.name(&name.to_string_lossy())).collect()
    }

    fn file(&mut self, path: &Path, bytes: Vec<u8>) -> Vec<u8> {
        let name = |path: Option<&Path>| {
            path.and_then(Path::file_name).map(|it| it.to_string_lossy().into_owned())
        };
        let [folder, file] = [path.parent(), Some(path)].map(|path| name(path).unwrap_or_default());
        let text = String::from_utf8_lossy(&bytes);
        let text = text.trim();
        let replaced = match (&*folder, &*file) {
            (_, "vpd") => return self.vpd(&bytes),
            (_, "hostname") => HOST.to_owned(),
            (_, "node_desc") if is_factory_description(text) => return bytes,
            (_, "node_desc") => {
                let card = text.rsplit_once(' ').map(|(_, card)| card);
                let card = card.filter(|card| card.starts_with("HCA-") || *card == folder);
                [Some(HOST.to_owned()), card.map(|card| self.name(card))]
                    .into_iter()
                    .flatten()
                    .join(" ")
            }
            (_, "node_guid" | "sys_image_guid") => {
                Guid::parse(text).map(|it| self.guid(it).to_string()).unwrap_or_default()
            }
            ("gids", _) => {
                Gid::parse(text).map(|gid| self.gid(gid).to_string()).unwrap_or_default()
            }
            // A slot's address is a PCI one.
            (_, "address") if !path.starts_with("sys/bus/pci/slots") => self.address(text),
            ("ndevs", _) | (_, "parent") => self.name(text),
            (_, "cpuinfo") => {
                text.lines().find(|line| line.starts_with("flags")).unwrap_or_default().to_owned()
            }
            _ => return bytes,
        };
        (replaced + "\n").into()
    }

    /// Written anew, since vendors repeat the serial in fields of their own.
    fn vpd(&mut self, bytes: &[u8]) -> Vec<u8> {
        let Ok(vpd) = vpd::from_bytes(bytes) else { return Vec::new() };
        let serial_number =
            vpd.serial_number.as_ref().map(|serial| format!("SERIAL{}", self.number(serial)));
        vpd::encode(&Vpd { serial_number, ..vpd })
    }
}

pub(super) fn apply(items: BTreeMap<PathBuf, Item>) -> BTreeMap<PathBuf, Item> {
    let mut aliases = Aliases::default();
    let redacted = |(path, item): (PathBuf, Item)| {
        let item = match item {
            Item::File(bytes) => Item::File(aliases.file(&path, bytes)),
            Item::Link(target) => Item::Link(aliases.path(&target)),
            other => other,
        };
        (aliases.path(&path), item)
    };
    items.into_iter().map(redacted).collect()
}

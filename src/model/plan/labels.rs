//! Which device is behind each label that is printed on a host.

use std::borrow::Cow;

use super::switch_port::port_number;
use crate::model::ids::{PciAddress, PortNumber};

/// The cages of a DGX H100 or H200 with their PCI addresses and usual devices, from table 5 of its
/// user guide.
const DGX_H100: [(&str, &str, &str); 12] = [
    ("OSFP1P1", "dc:00.0", "mlx5_11"),
    ("OSFP1P2", "9a:00.0", "mlx5_6"),
    ("OSFP2P1", "ce:00.0", "mlx5_10"),
    ("OSFP2P2", "c0:00.0", "mlx5_9"),
    ("OSFP3P1", "4f:00.0", "mlx5_4"),
    ("OSFP3P2", "40:00.0", "mlx5_3"),
    ("OSFP4P1", "5e:00.0", "mlx5_5"),
    ("OSFP4P2", "18:00.0", "mlx5_0"),
    ("Slot1 P1", "aa:00.0", "mlx5_7"),
    ("Slot1 P2", "aa:00.1", "mlx5_8"),
    ("Slot2 P1", "29:00.0", "mlx5_1"),
    ("Slot2 P2", "29:00.1", "mlx5_2"),
];

#[derive(Clone, Debug, PartialEq)]
pub struct PortLabel {
    /// A glob in lower case for the hosts that have this label, or `None` for all hosts.
    pub hosts: Option<String>,
    pub label: String,
    /// An RDMA device, a netdev or a PCI address.
    pub device: String,
    pub port: PortNumber,
}

/// The labels of a site. Where two apply, the first counts.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PortLabels(pub Vec<PortLabel>);

/// Returns whether two labels differ only in case, punctuation, or `port` for `P`.
pub fn is_same_label(a: &str, b: &str) -> bool {
    let key = |label: &str| {
        let mut key = label.to_lowercase().replace("port", "p");
        key.retain(|c| c.is_alphanumeric() || c == '/');
        key
    };
    a.eq_ignore_ascii_case(b) || key(a) == key(b)
}

/// Returns the number in `3`, `Port 3`, `IB Port 3` or `HCA 3`.
fn number_in(label: &str) -> Option<PortNumber> {
    let rest = label.split_once(' ').filter(|(word, _)| word.chars().all(char::is_alphabetic));
    port_number(label).or_else(|| port_number(rest?.1))
}

/// Splits `mlx5_0:2`, `mlx5_0/P2` or `mlx5_0 port 2`. A device alone means its first port.
pub fn device_and_port(text: &str) -> (&str, PortNumber) {
    let mut splits =
        text.match_indices([':', '/', ' ']).filter(|_| PciAddress::parse(text).is_none());
    let split = splits.find_map(|(at, _)| Some((&text[..at], port_number(&text[at + 1..])?)));
    split.filter(|(device, _)| device.contains(|c: char| c.is_ascii_digit())).unwrap_or((text, 1))
}

/// Returns the usual device behind an OSFP cage of a DGX H100, if a host with these devices can be
/// one. Later models print the same labels, and have more devices.
pub fn behind_dgx_cage<'a>(
    label: &str,
    mut devices: impl Iterator<Item = &'a str>,
) -> Option<&'static str> {
    let mut cages = DGX_H100.iter().filter(|(cage, ..)| cage.starts_with("OSFP"));
    let (.., device) = cages.find(|(cage, ..)| is_same_label(cage, label))?;
    devices.all(|device| DGX_H100.iter().any(|(.., usual)| *usual == device)).then_some(device)
}

impl PortLabels {
    /// Adds the labels that `host` is known to have from the product name in its firmware.
    pub fn add_of_product(&mut self, host: &str, product: &str) {
        let product = product.replace([' ', '_'], "");
        if !product.starts_with("DGXH100") && !product.starts_with("DGXH200") {
            return;
        }
        let hosts = host.split('.').next().map(str::to_lowercase);
        self.0.extend(DGX_H100.map(|(label, address, _)| PortLabel {
            hosts: hosts.clone(),
            label: label.to_owned(),
            device: address.to_owned(),
            port: 1,
        }));
    }

    pub fn of_host(&self, host: &str) -> impl Iterator<Item = &PortLabel> {
        self.0.iter().filter(move |label| {
            label.hosts.as_ref().is_none_or(|glob| {
                let names = [host, host.split('.').next().unwrap_or(host)];
                names.iter().any(|name| fast_glob::glob_match(glob, name.to_lowercase()))
            })
        })
    }

    /// Returns the site's label that a plan's word stands for. `IB Port 3` may stand for `3`.
    pub fn find(&self, host: &str, word: &str) -> Option<&PortLabel> {
        let same = self.of_host(host).find(|known| is_same_label(&known.label, word));
        same.or_else(|| {
            let number = number_in(word)?;
            self.of_host(host).find(|known| port_number(&known.label) == Some(number))
        })
    }

    /// Returns whether the word is a bare number to which the site has given no meaning.
    pub fn is_usual_number(&self, host: &str, word: &str) -> bool {
        word.parse::<PortNumber>().is_ok() && self.find(host, word).is_none()
    }

    /// Returns the device and the port that a plan's word for a port of `host` stands for. Unless
    /// the site says otherwise, 1 is mlx5_0 and 2 is mlx5_1, as in NVIDIA's point-to-point sheets.
    pub fn device<'a>(&'a self, host: &str, word: &'a str) -> (Cow<'a, str>, PortNumber) {
        if let Some(known) = self.find(host, word) {
            return (known.device.as_str().into(), known.port);
        }
        match word.parse::<PortNumber>() {
            Ok(number @ 1..) => (format!("mlx5_{}", number - 1).into(), 1),
            _ => {
                let (device, port) = device_and_port(word);
                (device.into(), port)
            }
        }
    }
}

/// Words a label for a sentence, where a bare number needs a noun.
pub fn in_words(label: &str) -> String {
    let is_bare = label.bytes().all(|byte| byte.is_ascii_digit() || byte == b'/');
    if is_bare { format!("port {label}") } else { label.to_owned() }
}

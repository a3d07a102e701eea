//! Which driver an adapter has. That decides its counters, and the tools that work on it.

use strum::Display;

use super::adapter::Identity;
use super::pcie::PciId;
use super::reading::Known;

#[derive(Clone, Copy, Debug, Display, PartialEq, Eq)]
#[strum(serialize_all = "snake_case")]
pub enum Driver {
    Mthca,
    Mlx4,
    Mlx5,
    Qib,
    Hfi1,
    BnxtRe,
    Irdma,
    Efa,
    Erdma,
    Mana,
    Ionic,
    Rxe,
    Siw,
}

/// The models of the two software adapters, which have no PCI function.
pub const SOFT_ROCE: &str = "Soft-RoCE";
pub const SOFT_IWARP: &str = "Soft-iWARP";

impl Driver {
    /// Finds an adapter's driver. The device's name is never used, since anyone can change it.
    pub fn of(identity: &Identity) -> Option<Self> {
        let pci = identity.pci.as_ref();
        let by_module = || Self::of_pci_driver(pci?.driver.as_deref()?);
        let by_chip = || Self::of_chip(PciId::from_hca_type(identity.hca_type.known()?)?);
        let by_product = || Self::of_chip(pci?.product.known()?.id);
        let by_model = || match identity.model.as_deref()? {
            SOFT_ROCE => Some(Self::Rxe),
            SOFT_IWARP => Some(Self::Siw),
            _ => None,
        };
        let omni_path = identity.is_omni_path().then_some(Self::Hfi1);
        omni_path.or_else(by_module).or_else(by_chip).or_else(by_product).or_else(by_model)
    }

    /// The PCI function is often bound to the card's network driver.
    fn of_pci_driver(name: &str) -> Option<Self> {
        Some(match name {
            "ib_mthca" => Self::Mthca,
            "mlx4_core" => Self::Mlx4,
            "mlx5_core" => Self::Mlx5,
            "ib_qib" => Self::Qib,
            "bnxt_en" | "bnxt_re" => Self::BnxtRe,
            "i40e" | "ice" | "idpf" | "irdma" => Self::Irdma,
            "efa" => Self::Efa,
            "erdma" => Self::Erdma,
            "mana" => Self::Mana,
            "ionic" => Self::Ionic,
            _ => return None,
        })
    }

    /// Intel is left out: its id alone does not tell Omni-Path from Ethernet.
    pub fn of_chip(id: PciId) -> Option<Self> {
        Some(match (id.vendor, id.device) {
            (PciId::MELLANOX, 0x5a44 | 0x5e8c | 0x6274 | 0x6278 | 0x6282) => Self::Mthca,
            (PciId::MELLANOX, 0x1002..=0x1010 | 0x6340..=0x676e) => Self::Mlx4,
            (PciId::MELLANOX, _) => Self::Mlx5,
            (0x434e, _) => Self::Hfi1,
            (0x1077 | 0x1fc1, 0x0010 | 0x7220 | 0x7322) => Self::Qib,
            (0x14e4, _) => Self::BnxtRe,
            (0x1d0f, _) => Self::Efa,
            (0x1ded, _) => Self::Erdma,
            (0x1414, _) => Self::Mana,
            (0x1dd8, _) => Self::Ionic,
            _ => return None,
        })
    }

    /// The kernel module that registers the RDMA device.
    pub fn module(self) -> String {
        match self {
            Self::Mthca | Self::Qib => format!("ib_{self}"),
            Self::Mlx4 | Self::Mlx5 | Self::Mana => format!("{self}_ib"),
            Self::Ionic => "ionic_rdma".to_owned(),
            Self::Rxe => "rdma_rxe".to_owned(),
            _ => self.to_string(),
        }
    }

    /// Whether every kernel gives this driver's ports a `counters/` directory.
    pub fn has_standard_counters(self) -> bool {
        matches!(self, Self::Mthca | Self::Mlx4 | Self::Mlx5 | Self::Qib | Self::Hfi1)
    }

    pub fn is_mellanox(self) -> bool {
        matches!(self, Self::Mthca | Self::Mlx4 | Self::Mlx5)
    }

    pub fn is_software(self) -> bool {
        matches!(self, Self::Rxe | Self::Siw)
    }
}

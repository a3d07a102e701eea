//! Other tools that findings point to.

use crate::model::pci::PciId;
use crate::model::reading::Known;
use crate::model::text::shell_word;
use crate::state::adapter::Adapter;

/// `advice` as a sentence, which points to mlxlink if that knows the card.
pub fn with_mlxlink(advice: &str, adapter: &Adapter, flags: &str) -> String {
    let identity = &adapter.identity;
    let product = identity.pci.as_ref().and_then(|pci| pci.product.known());
    let is_known = product.is_some_and(|product| product.id.vendor == PciId::MELLANOX)
        || identity.hca_type.known().is_some_and(|chip| chip.starts_with("MT"));
    match is_known {
        true => format!("{advice}; see `mlxlink -d {} {flags}`.", shell_word(&adapter.name)),
        false => format!("{advice}."),
    }
}

//! The drivers whose lines are of interest.

/// The drivers that serve only RDMA cards. Others, such as bnxt_en, also drive plain Ethernet
/// cards.
#[rustfmt::skip]
pub const RDMA_DRIVERS: [&str; 14] = [
    "mlx5_core", "mlx5_ib", "mlx4_core", "mlx4_en", "mlx4_ib", "ib_mthca", "ib_qib", "ib_ipoib",
    "hfi1", "efa", "erdma", "irdma", "bnxt_re", "infiniband",
];
/// The drivers of Ethernet cards that may have an RDMA device too.
pub const ETHERNET_DRIVERS: [&str; 6] = ["bnxt_en", "ice", "i40e", "idpf", "ionic", "mana"];

//! Tells the names that the kernel and udev give from those that an administrator chose.

use itertools::Itertools;

/// How the names of netdevs and RDMA devices start (systemd.net-naming-scheme(7), rdma-core's
/// rdma_rename.c, and the drivers).
const PREFIXES: &str = "eth en eno ens enp enP enX em p net ib ibs ibp ibP ibo bond team lo veth \
    vlan br mlx mthca hfi qib bnxt irdma efa erdma mana ionic rxe siw smi roce rocep roceP roces \
    roceo iwp iws iwo opap opas rdma rdmap rdmas pf";
/// The letters that may follow a prefix. They mark a PCI address, a port or a function.
const SUFFIXES: &str = "p s f d n np v u c r i vf sf pf npf re bond";
/// A longer number may be part of an address.
const MAX_DIGITS: usize = 4;
/// The name of a VLAN in a VLAN has two dots, and an IP address has three.
const MAX_DOTS: usize = 2;

/// Whether a name tells no more than a driver, a number and a place on the bus.
pub fn is_generic(name: &str) -> bool {
    let is_in = |list: &str, word: &str| list.split_whitespace().contains(&word);
    let mut words = name.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| !word.is_empty());
    name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
        && name.split(|c: char| !c.is_ascii_digit()).all(|digits| digits.len() <= MAX_DIGITS)
        && name.matches('.').count() <= MAX_DOTS
        && words.next().is_none_or(|first| is_in(PREFIXES, first))
        && words.all(|word| is_in(SUFFIXES, word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_by_place_are_generic_and_names_by_address_or_by_choice_are_not() {
        let generic = "mlx5_0 mlx5_bond_1 bnxt_re3 ibp24s0f1 enP2p1s0f0np0 eth_r0_p1 ib0.8001 bond0.100 5 0-1";
        generic.split(' ').for_each(|name| assert!(is_generic(name), "{name}"));
        let identifying = "enxb8599fd42c3a enx001122334455 rocex506b4b0300 ibacme mlx5_storage rack4-ib0 ïb0 eth10.9.8.7";
        identifying.split(' ').for_each(|name| assert!(!is_generic(name), "{name}"));
    }
}

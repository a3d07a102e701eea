//! Finds which umad device serves a port.

use crate::host::adapter::HAS_NO_QP0;
use crate::host::attribute::{coded, number, plain};
use crate::host::tree::Dir;
use crate::model::ids::{Gid, PortNumber};
use crate::model::link::Link;
use crate::model::reading::{Missing, Reading};

/// Returns the plane that sends for a multi-plane port, which has no QP0. The plane belongs to the
/// smi device of the same PCI function, and has the port's GUID and, if possible, a link.
pub fn plane_with_qp0(root: &Dir, device: &str, port: PortNumber) -> Option<(String, PortNumber)> {
    let class = root.join("sys/class/infiniband");
    let files = |device: &str, port| class.join(format!("{device}/ports/{port}"));
    let has_qp0 =
        |port: &Dir| port.read("cap_mask", number).ok().map(|mask: u32| mask & HAS_NO_QP0 == 0);
    let guid = |port: &Dir| port.read("gids/0", Gid::parse).ok().map(Gid::guid);
    let (own, siblings) =
        (files(device, port), class.join(device).join("device/infiniband").list().ok()?);
    if siblings.len() <= 1 || has_qp0(&own)? {
        return None;
    }
    let planes = siblings.into_iter().flat_map(|smi| {
        let numbers = class.join(&smi.raw).join("ports").numbered().unwrap_or_default();
        numbers.into_iter().map(move |plane| (smi.name.clone(), plane))
    });
    let own_guid = guid(&own);
    let planes = planes.filter(|(smi, plane)| {
        let plane = files(smi, *plane);
        has_qp0(&plane) == Some(true) && guid(&plane) == own_guid
    });
    planes.min_by_key(|(smi, plane)| {
        !Link { state: files(smi, *plane).read("state", coded), ..Link::default() }.is_up()
    })
}

pub fn find(root: &Dir, device: &str, port: PortNumber) -> Reading<String> {
    let class = root.join("sys/class/infiniband_mad");
    let entries = class.list().map_err(|_| {
        Missing::Because("the ib_umad module is not loaded: modprobe ib_umad".to_owned())
    })?;
    let is_ours = |name: &String| {
        let dir = class.join(name);
        name.starts_with("umad")
            && dir.text("ibdev").as_deref() == Ok(device)
            && dir.read("port", plain) == Ok(port)
    };
    let found = entries.into_iter().map(|entry| entry.name).find(is_ours);
    found.ok_or_else(|| {
        Missing::Because("this port has no umad device; is ib_umad loaded?".to_owned())
    })
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_port_without_qp0_is_asked_through_a_live_plane_of_its_own_smi_device() {
        let folder = tempfile::tempdir().unwrap();
        let class = folder.path().join("sys/class/infiniband");
        let add = |device: &str, port: u32, abilities: &str, guid: &str, state: &str| {
            let dir = class.join(format!("{device}/ports/{port}"));
            fs::create_dir_all(dir.join("gids")).unwrap();
            fs::create_dir_all(class.join("mlx5_0/device/infiniband").join(device)).unwrap();
            fs::write(dir.join("cap_mask"), abilities).unwrap();
            fs::write(dir.join("gids/0"), format!("fe80:0000:0000:0000:b859:9f03:00d4:{guid}"))
                .unwrap();
            fs::write(dir.join("state"), state).unwrap();
        };
        let asked = || plane_with_qp0(&Dir::confined(folder.path().to_owned()), "mlx5_0", 1);
        add("mlx5_0", 1, "0xa751ec48", "0001", "4: ACTIVE");
        add("smi0", 1, "0xa750e848", "0002", "4: ACTIVE");
        assert_eq!(asked(), None);
        add("smi1", 1, "0xa750e848", "0001", "1: DOWN");
        add("smi1", 2, "0xa750e848", "0001", "2: INIT");
        assert_eq!(asked(), Some(("smi1".to_owned(), 2)));
        add("mlx5_0", 1, "0xa751e848", "0001", "4: ACTIVE");
        assert_eq!(asked(), None);
    }
}

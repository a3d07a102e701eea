//! Finds the ports that have the LIDs that selectors name. Each file here costs a port query.

use crate::host::adapter_dirs::AdapterDirs;
use crate::host::attribute::{coded, lid, plain};
use crate::host::tree::Dir;
use crate::model::adapter::PortIdentity;
use crate::model::ids::Lid;
use crate::model::key::{Key, KeyKind, Labels, Match};
use crate::model::link::Link;
use crate::model::reading::Reading;

/// A port answers to 2^LMC LIDs from its base LID, and LMC has three bits (IBA 4.1.3).
const HIGHEST_LMC: u8 = 7;

/// Adds to the matches in `labels`, and replaces its LIDs.
pub fn read(dirs: &AdapterDirs, ports: &[PortIdentity], keys: &[Key], labels: &mut Labels) {
    labels.own.retain(|key| key.kind() != KeyKind::Lid);
    labels.unread.retain(|(kind, _)| *kind != KeyKind::Lid);
    for port in ports.iter().filter(|port| !port.is_ethernet()) {
        let dir = dirs.port(port.number);
        match base(&dir) {
            Ok(Some(Lid(base))) => {
                labels.own.push(Key::Lid(base));
                for key in keys.iter().filter(|key| answers_to(&dir, base, key)) {
                    let found = Match { key: key.clone(), port: Some(port.number) };
                    if !labels.matches.contains(&found) {
                        labels.matches.push(found);
                    }
                }
            }
            Err(why) if why.is_damage() => labels.unread.push((KeyKind::Lid, why)),
            Ok(None) | Err(_) => {}
        }
    }
}

/// Returns the base LID of a port that is up. A port that is down still shows its last LID, which
/// another port may have by now.
fn base(port: &Dir) -> Reading<Option<Lid>> {
    let link = Link { state: Ok(port.read("state", coded)?), ..Link::default() };
    let base = link.is_up().then(|| port.read("lid", lid)).transpose()?;
    Ok(base.filter(|base| base.is_assigned()))
}

fn answers_to(port: &Dir, base: u32, key: &Key) -> bool {
    let Key::Lid(sought) = key else { return false };
    let lmc = || port.read("lid_mask_count", plain).map_or(0, |lmc: u8| lmc.min(HIGHEST_LMC));
    // A base LID is a multiple of the size of its range, so most ports need no LMC read.
    let most = base.trailing_zeros().min(HIGHEST_LMC.into());
    sought
        .checked_sub(base)
        .is_some_and(|offset| offset == 0 || offset < 1 << most && offset < 1 << lmc())
}

//! The PSID of a card, which says which firmware image the card takes. Its first three characters
//! name the company that the image was made for.

const PREFIX_OWNERS: &str = include_str!("../../assets/psid-prefixes.txt");
const PREFIX_LENGTH: usize = 3;
/// A PSID has a field of this size in an image.
const MAX_LENGTH: usize = 16;

/// Returns a card's `board_id` if it can be a PSID. hfi1 and qib put a description there.
pub fn of_board_id(board_id: &str) -> Option<&str> {
    let has_its_length = (PREFIX_LENGTH + 1..=MAX_LENGTH).contains(&board_id.len());
    (has_its_length && board_id.bytes().all(|byte| byte.is_ascii_graphic())).then_some(board_id)
}

pub fn prefix(psid: &str) -> &str {
    psid.get(..PREFIX_LENGTH).unwrap_or(psid)
}

/// Returns the company that owns the prefix of a `board_id`, if that is confirmed.
pub fn prefix_owner(board_id: &str) -> Option<&'static str> {
    let (_, rest) = PREFIX_OWNERS.split_once(&format!("\n{} ", prefix(of_board_id(board_id)?)))?;
    rest.lines().next()
}

/// True for the prefixes of the chip's own maker. A server maker may sell a card that has one.
pub fn has_chip_makers_prefix(psid: &str) -> bool {
    matches!(prefix(psid), "MT_" | "NVD")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_confirmed_prefix_of_a_psid_has_an_owner() {
        let boards = ["DEL0A30000019", "SM_1141000001000", "INT0020000001", "HPE 100Gb 1-port"];
        assert_eq!(boards.map(prefix_owner), [Some("Dell"), Some("Supermicro"), None, None]);
    }
}

//! What a PSID tells about a card: whose it is, and which part.

use super::catalogue::{Catalogue, Text};
use crate::model::psid;

#[derive(Clone, Copy, Default)]
pub struct Origin<'a> {
    pub maker: Option<&'a str>,
    pub part: Option<&'a str>,
    pub about: Option<&'a str>,
    pub caution: Option<Caution<'a>>,
}

/// A reason why NVIDIA's own download page may not be the place for a card's firmware.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Caution<'a> {
    /// Nobody is known to own the PSID's prefix.
    UnknownPrefix,
    /// The prefix is the chip maker's, and the data does not say who sells this card.
    MayBeResold,
    /// The prefix is the chip maker's, but this company sells the card.
    ResoldBy(&'a str),
    /// The prefix is this company's, which publishes the images.
    TakesImagesOf(&'a str),
}

impl<'a> Origin<'a> {
    pub fn of(psid: &str, catalogue: &'a Catalogue) -> Self {
        let (board, owner) = (catalogue.board(psid), catalogue.prefix_owner(psid));
        let text = |text: &'a Option<Text>| text.as_ref().map(Text::as_str);
        let maker = board.and_then(|board| text(&board.maker)).or(owner);
        let caution = match maker {
            None => Some(Caution::UnknownPrefix),
            Some(maker) if !psid::has_chip_makers_prefix(psid) => {
                Some(Caution::TakesImagesOf(maker))
            }
            Some(maker) if Some(maker) != owner => Some(Caution::ResoldBy(maker)),
            Some(_) => board.is_none().then_some(Caution::MayBeResold),
        };
        Self {
            maker,
            part: board.and_then(|board| text(&board.part)),
            about: board.and_then(|board| text(&board.about)),
            caution,
        }
    }
}

//! A stored value, or the reason why there was none.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

use super::convert::{Stores, stored};
use crate::model::reading::{self, Missing};

pub type Reading<T> = Result<T, AnyReason>;

stored!(enum Reason for Missing {
    NoAnswer, Unsupported, Blank, Denied, LinkDown,
    Malformed(text: String), Failed(errno: i32), Because(text: String),
});

/// Also takes a later version's reason, so that the values beside it are not lost.
#[derive(Clone, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct AnyReason(Reason);

impl<'de> Deserialize<'de> for AnyReason {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        match Reason::deserialize(serde_json::Value::deserialize(input)?) {
            Err(error) if is_unknown_kind(&error) => {
                Ok(Self(Reason::Because("not read; a newer hcatop can say why".to_owned())))
            }
            known => known.map(Self).map_err(D::Error::custom),
        }
    }
}

impl Stores<Missing> for AnyReason {
    fn store(model: &Missing) -> Self {
        Self(Reason::store(model))
    }

    fn load(self) -> Missing {
        self.0.load()
    }
}

impl<M, S: Stores<M>> Stores<reading::Reading<M>> for Reading<S> {
    fn store(model: &reading::Reading<M>) -> Self {
        model.as_ref().map(S::store).map_err(AnyReason::store)
    }

    fn load(self) -> reading::Reading<M> {
        self.map(S::load).map_err(AnyReason::load)
    }
}

/// Returns whether parsing stopped at a name that a later version may have added, rather than at
/// damage.
pub fn is_unknown_kind(error: &serde_json::Error) -> bool {
    // serde reports this only in the text of its error.
    error.to_string().starts_with("unknown variant")
}

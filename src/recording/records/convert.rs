//! Conversion between stored types and the model's.

use crate::model::text::printable;

/// The stored form of `Model`.
pub trait Stores<Model> {
    fn store(model: &Model) -> Self;
    fn load(self) -> Model;
}

/// Declares a stored type, and converts it part by part, by name.
///
/// A change to the model then fails to compile instead of changing the format. A field of the
/// model that is not stored gets its value after the braces: `else { field: None }`. Where the
/// two no longer have one shape, implement [`Stores`] by hand.
macro_rules! stored {
    (struct $name:ident for $model:ty { $($(#[$note:meta])* $field:ident: $type:ty),* $(,)? }
     $(else { $($unstored:ident: $value:expr),* $(,)? })?) => {
        #[derive(Clone, PartialEq, serde::Serialize, serde::Deserialize)]
        #[cfg_attr(test, derive(schemars::JsonSchema))]
        pub struct $name { $($(#[$note])* $field: $type),* }

        impl Stores<$model> for $name {
            fn store(model: &$model) -> Self {
                Self { $($field: Stores::store(&model.$field)),* }
            }

            fn load(self) -> $model {
                type Model = $model;
                Model { $($field: self.$field.load(),)* $($($unstored: $value),*)? }
            }
        }
    };
    (enum $name:ident for $model:ty { $($variant:ident $(($part:ident: $type:ty))?),* $(,)? }) => {
        #[derive(Clone, PartialEq, serde::Serialize, serde::Deserialize)]
        #[cfg_attr(test, derive(schemars::JsonSchema))]
        pub enum $name { $($variant $(($type))?),* }

        impl Stores<$model> for $name {
            fn store(model: &$model) -> Self {
                type Model = $model;
                match model {
                    $(Model::$variant $(($part))? => Self::$variant $((Stores::store($part)))?),*
                }
            }

            fn load(self) -> $model {
                type Model = $model;
                match self {
                    $(Self::$variant $(($part))? => Model::$variant $(($part.load()))?),*
                }
            }
        }
    };
}

/// Stores each of the model's wrapped numbers as the bare number.
macro_rules! stored_as_number {
    ($($model:ident($number:ty)),*) => {$(
        impl Stores<$model> for $number {
            fn store(model: &$model) -> Self {
                model.0
            }

            fn load(self) -> $model {
                $model(self)
            }
        }
    )*};
}

macro_rules! stored_unchanged {
    ($($type:ty),*) => {$(
        impl Stores<Self> for $type {
            fn store(model: &Self) -> Self {
                *model
            }

            fn load(self) -> Self {
                self
            }
        }
    )*};
}

pub(super) use {stored, stored_as_number};

stored_unchanged!(bool, u8, u16, u32, u64, i32, f64);

/// A recording may come from anyone, so its text is made printable.
impl Stores<Self> for String {
    fn store(model: &Self) -> Self {
        model.clone()
    }

    fn load(self) -> Self {
        let is_plain = self.bytes().all(|byte| matches!(byte, b' '..=b'~'));
        if is_plain { self } else { printable(self.as_bytes()) }
    }
}

impl<M, S: Stores<M>> Stores<Option<M>> for Option<S> {
    fn store(model: &Option<M>) -> Self {
        model.as_ref().map(S::store)
    }

    fn load(self) -> Option<M> {
        self.map(S::load)
    }
}

impl<M, S: Stores<M>> Stores<Vec<M>> for Vec<S> {
    fn store(model: &Vec<M>) -> Self {
        model.iter().map(S::store).collect()
    }

    fn load(self) -> Vec<M> {
        self.into_iter().map(S::load).collect()
    }
}

impl<M, S: Stores<M>, const N: usize> Stores<[M; N]> for [S; N] {
    fn store(model: &[M; N]) -> Self {
        model.each_ref().map(S::store)
    }

    fn load(self) -> [M; N] {
        self.map(S::load)
    }
}

impl<A, B, S: Stores<A>, T: Stores<B>> Stores<(A, B)> for (S, T) {
    fn store((first, second): &(A, B)) -> Self {
        (S::store(first), T::store(second))
    }

    fn load(self) -> (A, B) {
        (self.0.load(), self.1.load())
    }
}

impl<M, S: Stores<M>> Stores<Box<M>> for Box<S> {
    fn store(model: &Box<M>) -> Self {
        Self::new(S::store(model))
    }

    fn load(self) -> Box<M> {
        Box::new(S::load(*self))
    }
}

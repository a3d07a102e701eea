//! The table of a netdev's statistics that `ethtool -S` shows.

pub const NAME_BYTES: usize = 32;
pub const VALUE_BYTES: usize = 8;

/// All of a driver's names, then all of its values, as the kernel lays each out.
#[derive(Clone, Copy)]
pub struct Table<'a>(pub &'a [u8]);

impl<'a> Table<'a> {
    pub fn entries(self) -> impl Iterator<Item = (&'a [u8], u64)> {
        let (names, values) =
            self.0.split_at(self.0.len() / (NAME_BYTES + VALUE_BYTES) * NAME_BYTES);
        let names =
            names.chunks(NAME_BYTES).filter_map(|field| field.split(|&byte| byte == 0).next());
        names.zip(values.as_chunks().0.iter().copied().map(u64::from_ne_bytes))
    }

    pub fn get(self, name: &str) -> Option<u64> {
        self.entries()
            .find(|(entry_name, _)| *entry_name == name.as_bytes())
            .map(|(_, value)| value)
    }
}

/// Returns the bytes of a [`Table`] that has these entries.
pub fn encode(entries: &[(impl AsRef<str>, u64)]) -> Vec<u8> {
    let padded = |name: &str| name.bytes().chain([0; NAME_BYTES]).take(NAME_BYTES).collect();
    let names = entries.iter().flat_map(|(name, _)| -> Vec<u8> { padded(name.as_ref()) });
    names.chain(entries.iter().flat_map(|(_, value)| value.to_ne_bytes())).collect()
}

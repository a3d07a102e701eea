//! Attributes that stay open between reads, within a budget of descriptors.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use rustix::process::{Resource, getrlimit};

use super::dir::Dir;
use super::store::{ATTRIBUTE_BYTES, Opened};
use crate::host::attribute;
use crate::model::reading::Reading;

/// Returns how many files may be kept open, which is also how many threads may read. It is a
/// quarter of the limit, since each thread opens two files at most.
pub fn descriptor_share() -> usize {
    getrlimit(Resource::Nofile).current.map_or(usize::MAX, |limit| limit as usize) / 4
}

static FREE_DESCRIPTORS: LazyLock<AtomicUsize> = LazyLock::new(|| descriptor_share().into());

/// The right to hold one descriptor open.
pub struct DescriptorPermit(());

impl DescriptorPermit {
    pub fn take() -> Option<Self> {
        let taken = FREE_DESCRIPTORS
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |free| free.checked_sub(1));
        taken.ok().map(|_| Self(()))
    }
}

impl Drop for DescriptorPermit {
    fn drop(&mut self) {
        FREE_DESCRIPTORS.fetch_add(1, Ordering::Relaxed);
    }
}

/// An attribute that stays open between reads. Only sysfs files stay open, since an ordinary file
/// may be replaced under its name.
#[derive(Default)]
pub struct OpenAttribute(Option<(Opened, DescriptorPermit)>);

impl OpenAttribute {
    pub fn read<T>(
        &mut self,
        dir: &Dir,
        name: &str,
        parser: impl FnOnce(&str) -> Option<T>,
    ) -> Reading<T> {
        let (file, permit) = match self.0.take() {
            Some((file, permit)) => (file, Some(permit)),
            None => (dir.open(name)?, dir.is_sysfs().then(DescriptorPermit::take).flatten()),
        };
        // A failure closes the file: after a driver reload, the old one fails for ever.
        let bytes = file.read_at(0, ATTRIBUTE_BYTES)?;
        self.0 = permit.map(|permit| (file, permit));
        attribute::parse(&bytes, parser)
    }
}

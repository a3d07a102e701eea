//! Turns the flags of a verdict, and the files that they name, into its criteria.

use super::{firmware_data, user_files};
use crate::cli::flags::VerdictArgs;
use crate::cli::settings::Settings;
use crate::rules::Criteria;

impl VerdictArgs {
    pub fn criteria(&self, settings: &Settings) -> anyhow::Result<Criteria> {
        let plan = self.plan.as_deref().map(|path| user_files::plan(settings, path)).transpose()?;
        let expect = self.expect.as_deref().filter(|path| !path.as_os_str().is_empty());
        Ok(Criteria {
            ignored: self.ignored.ignore.clone(),
            plan,
            expectations: expect.map(user_files::expectations).transpose()?,
            firmware_data: expect.map(|_| firmware_data::or_built_in(settings)),
            covers_signal: self.link,
            covers_far_ends: self.covers_far_ends(),
            covers_gpudirect: self.gpudirect,
            ..Criteria::default()
        })
    }

    pub fn covers_far_ends(&self) -> bool {
        self.neighbors || self.plan.is_some()
    }
}

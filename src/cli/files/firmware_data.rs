//! Loads the firmware data, with the site's own file if there is one.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::user_files;
use crate::cli::output::{explain, note};
use crate::cli::settings::Settings;
use crate::formats::firmware_data;
use crate::model::firmware::catalogue::Catalogue;
use crate::model::text::printable_path;

pub const USUAL_FIRMWARE_DATA: &str = "/etc/hcatop/firmware.toml";

#[derive(clap::Args, Default)]
pub struct DataArgs {
    /// The site's own firmware data, which adds to hcatop's [default: /etc/hcatop/firmware.toml, if it exists]
    #[arg(long, value_name = "FILE")]
    pub data: Option<PathBuf>,
}

impl DataArgs {
    pub fn load(&self, settings: &Settings) -> anyhow::Result<Arc<Catalogue>> {
        let usual = Some(Path::new(USUAL_FIRMWARE_DATA));
        let usual = usual.filter(|path| !settings.origin.is_demo() && path.exists());
        let Some(path) = self.data.as_deref().or(usual) else {
            return Ok(Arc::clone(firmware_data::built_in()));
        };
        let site = user_files::load("firmware data", path, firmware_data::parse)?;
        let path = printable_path(path);
        Ok(Arc::new(Catalogue::clone(firmware_data::built_in()).with_site_file(site, path)))
    }
}

/// Loads the data for a screen, a listing or a verdict, which must work even if the site's file is
/// broken. That is told only once, since a later note would land in the middle of a screen.
pub fn or_built_in(settings: &Settings) -> Arc<Catalogue> {
    let load = || {
        DataArgs::default().load(settings).unwrap_or_else(|error| {
            note(explain(&error));
            Arc::clone(firmware_data::built_in())
        })
    };
    Arc::clone(settings.firmware_data.get_or_init(load))
}

//! What a capture holds besides files: its version, the reads that failed, and what NVML said.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::tree::MANIFEST;
use crate::formats::json;
use crate::model::gpu::{NvLinkEnd, NvmlGpu};
use crate::model::ids::PciAddress;
use crate::model::text::printable;

const SCHEMA: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    schema: u32,
    /// The errno of each file that could not be read. The file itself is there, and empty.
    pub errors: BTreeMap<PathBuf, i32>,
    nvml: Option<Vec<Gpu>>,
}

#[derive(Serialize, Deserialize)]
struct Gpu {
    address: String,
    index: u32,
    name: Option<String>,
    board: Option<u32>,
    /// The far end of each NVLink: a GPU's address, "switch" or "other".
    links: Vec<String>,
}

impl Manifest {
    pub fn new(errors: BTreeMap<PathBuf, i32>, nvml: Option<&[NvmlGpu]>) -> Self {
        let link = |end: &NvLinkEnd| match end {
            NvLinkEnd::Gpu(address) => address.to_string(),
            NvLinkEnd::Switch => "switch".to_owned(),
            NvLinkEnd::Other => "other".to_owned(),
        };
        let gpu = |gpu: &NvmlGpu| Gpu {
            address: gpu.address.to_string(),
            index: gpu.index,
            name: gpu.name.clone(),
            board: gpu.board,
            links: gpu.links.iter().map(link).collect(),
        };
        Self { schema: SCHEMA, errors, nvml: nvml.map(|gpus| gpus.iter().map(gpu).collect()) }
    }

    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        let damaged =
            |error| format!("its {MANIFEST} is damaged ({error}); capture the node again");
        let json: serde_json::Value = json::parse_unchanged(bytes).map_err(damaged)?;
        match json["schema"].as_u64() {
            Some(schema) if schema > SCHEMA.into() => {
                Err(format!("it is a capture of schema {schema}, which needs a newer hcatop"))
            }
            _ => serde_json::from_value(json).map_err(damaged),
        }
    }

    pub fn nvml(&self) -> Option<Vec<NvmlGpu>> {
        let link = |end: &String| match PciAddress::parse(end) {
            Some(address) => NvLinkEnd::Gpu(address),
            None if end == "switch" => NvLinkEnd::Switch,
            None => NvLinkEnd::Other,
        };
        let gpu = |gpu: &Gpu| {
            Some(NvmlGpu {
                address: PciAddress::parse(&gpu.address)?,
                index: gpu.index,
                name: gpu.name.as_ref().map(|name| printable(name.as_bytes())),
                board: gpu.board,
                links: gpu.links.iter().map(link).collect(),
            })
        };
        Some(self.nvml.as_ref()?.iter().filter_map(gpu).collect())
    }
}

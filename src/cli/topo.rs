//! `topo`.

use super::args::TopoArgs;
use super::output::{print, print_json};
use super::session::Session;
use super::settings::Settings;
use super::{Answer, Outcome};
use crate::analysis::topology::Topology;
use crate::model::demand::Topics;
use crate::report::topology::{self, env, json};

pub fn run(settings: &Settings, args: TopoArgs) -> Outcome {
    anyhow::ensure!(!(args.env && settings.json), "--env prints shell; leave out --json");
    let mut topics =
        Topics::LINK | Topics::PCI | Topics::UNREGISTERED | Topics::GPUS | Topics::NVLINK;
    topics.set(Topics::TABLES, args.env);
    let Session { state, .. } = &Session::look(settings, args.selectors, topics)?;
    let (topology, mut answer) = (Topology::of(state), Answer::Yes);
    match () {
        () if args.env => {
            print(settings, |out| env::write(state, &topology, out).map(|it| answer = it.into()))?
        }
        () if settings.json => print_json(settings, json::Document::of(&topology))?,
        () => print(settings, |out| topology::write(state, &topology, settings.ascii, out))?,
    }
    Ok(answer)
}

//! Each GPU's traffic, beside that of its adapter.

use itertools::Itertools;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::lines::{Lines, remark};
use crate::model::gpu::links::PcieTraffic;
use crate::model::units::{compact, whole_age};
use crate::rules::node::topology::{Pair, Topology};
use crate::state::gpu::GpuTraffic;
use crate::ui::scene::Scene;
use crate::ui::theme::{FAINT, FLOWS, PLAIN, STRONG, WARNING_MARK};
use crate::ui::traffic;

/// A reading counts as current for this many intervals, and this many seconds.
const CURRENT_FOR: u32 = 4;

pub fn table(scene: &Scene, topology: &Topology, width: u16) -> Lines {
    let (all, pairs) = (scene.state.gpu_traffic.gpus.values(), topology.pairs());
    let read = all.clone().filter_map(|it| it.latest.as_ref().ok());
    let reasons = all.filter_map(|it| it.latest.as_ref().err()).map(ToString::to_string).unique();
    let reasons = reasons.flat_map(|why| remark(&format!("GPU traffic is unknown: {why}."), width));
    if read.clone().next().is_none() {
        return reasons.collect();
    }
    let link = read.filter_map(|it| it.bytes).next().map_or("Link".into(), |it| it.0.to_string());
    let names = pairs.iter().filter_map(|it| Some(it.adapter?.name.len()));
    let name_width = names.max().unwrap_or(0).max("ADAPTER".len());
    let titles = format!(
        "{:<6}{:>9}{:>6}{:>9}{:>6}  {:name_width$}{:>6}{:>6}  GPU LINK ERRORS",
        format!("G{}", scene.options.units.scale().1),
        format!("{link} RX"),
        "TX",
        "PCIe RX",
        "TX",
        "ADAPTER",
        "RX",
        "TX",
    );
    let rows = pairs.iter().map(|pair| row(scene, pair, name_width));
    [Span::styled(titles, STRONG).into()].into_iter().chain(rows).chain(reasons).collect()
}

fn row(scene: &Scene, pair: &Pair, name_width: usize) -> Line<'static> {
    let figure = |rate: Option<f64>| rate.map_or("-".to_owned(), |it| scene.options.units.giga(it));
    let both = |rates: [Option<f64>; 2], first: usize| {
        let cell =
            |way: usize, width| Span::styled(format!("{:>width$}", figure(rates[way])), FLOWS[way]);
        vec![cell(0, first), cell(1, 6)]
    };
    let traffic = pair.traffic(scene.state);
    let age = traffic.map(|it| scene.state.now.since(it.read_at)).unwrap_or_default();
    let longest = scene.options.interval.max(std::time::Duration::from_secs(1)) * CURRENT_FOR;
    let current = traffic.filter(|_| age < longest);
    let mut line = Line::from(Span::styled(format!("{:<6}", pair.gpu.label), STRONG));
    line.extend(both(current.and_then(|it| it.rates).map_or([None; 2], |it| it.map(Some)), 9));
    line.extend(match current.and_then(|it| it.latest.as_ref().ok()?.pcie) {
        Some(PcieTraffic::EachWay(rates)) => both(rates.map(Some), 9),
        Some(PcieTraffic::BothWays(rate)) => {
            vec![format!("{:>9} both ", figure(Some(rate))).into()]
        }
        None => both([None; 2], 9),
    });
    line.push_span(format!("  {:name_width$}", pair.adapter.map_or("-", |it| &it.name)));
    line.extend(both(pair.adapter.map_or([None; 2], |it| traffic::of_adapter(scene.state, it)), 6));
    let (text, style) = match traffic {
        Some(traffic) if age < longest => errors(traffic),
        Some(_) => (format!("read {} ago", whole_age(age)), FAINT),
        None => ("-".to_owned(), FAINT),
    };
    line.push_span(Span::styled(format!("  {text}"), style));
    line
}

/// Those that rose, or else those from before.
fn errors(traffic: &GpuTraffic) -> (String, Style) {
    let counts = traffic.latest.iter().flat_map(|it| &it.errors);
    let list = |sign, errors: Vec<(_, u64)>| {
        errors
            .iter()
            .map(|(name, count)| format!("{sign}{} {name}", compact(*count as f64)))
            .join(", ")
    };
    let (new, old) =
        (traffic.new_errors(), counts.clone().filter(|it| it.1 > 0).copied().collect_vec());
    match () {
        () if !new.is_empty() => (list("+", new), WARNING_MARK),
        () if !old.is_empty() => (list("", old) + " earlier", FAINT),
        () if counts.count() > 0 => ("0".to_owned(), PLAIN),
        () => ("-".to_owned(), FAINT),
    }
}

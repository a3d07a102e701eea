//! Turns the state back into updates, so that a recording can start at any time.

use super::adapter::Adapter;
use super::node::State;
use super::port::Port;
use crate::model::counters::Sample;
use crate::model::time::Moment;
use crate::probe::registry::PortValue;
use crate::probe::update::{AdapterNews, News, PortNews, Update};

impl State {
    pub fn recap(&self) -> Vec<Update> {
        let now = |news| Update { at: self.now, news };
        let adapters = self.devices().flat_map(|adapter| {
            let about_adapter = move |news| News::Adapter(adapter.id, news);
            let gone =
                adapter.gone_since.map(|at| Update { at, news: about_adapter(AdapterNews::Gone) });
            of_adapter(adapter, self.now).into_iter().map(about_adapter).map(now).chain(gone)
        });
        let of_node = [
            self.uptime().map(News::Uptime),
            self.scan.clone().map(News::Scanned),
            self.survey.clone().map(|survey| News::Surveyed(Box::new(survey))),
            (self.kernel_log.access.clone())
                .map(|access| News::KernelLog(access.map(|()| self.kernel_log.latest.in_order()))),
        ];
        let clock = now(News::Clock(self.wall_time(self.now)));
        [clock].into_iter().chain(adapters).chain(of_node.into_iter().flatten().map(now)).collect()
    }
}

fn of_adapter(adapter: &Adapter, now: Moment) -> Vec<AdapterNews> {
    let mut news = vec![
        AdapterNews::Found(adapter.name.clone()),
        AdapterNews::Identity(Box::new(adapter.identity.clone())),
    ];
    news.extend(adapter.unreadable.clone().map(AdapterNews::Unreadable));
    for port in &adapter.ports {
        let present = adapter.gone_since.is_none().then(|| of_port(port, now));
        let all = present.into_iter().flatten().chain(up_before(port));
        news.extend(all.map(|about| AdapterNews::Port(port.number(), about)));
    }
    news.extend(adapter.latest.all().map(AdapterNews::from));
    news.extend(adapter.is_settled.then_some(AdapterNews::Settled(0)));
    news.extend(adapter.silent_since.map(AdapterNews::Silent));
    news
}

/// Says how good the link once was. Without this, a link that has gone down or become slower would
/// seem to have always been so.
fn up_before(port: &Port) -> Option<PortNews> {
    let is_as_good = port.link.is_up() && port.best == port.rate().ok();
    (port.was_up && !is_as_good).then(|| PortNews::UpBefore(port.best.clone()))
}

fn of_port(port: &Port, now: Moment) -> impl Iterator<Item = PortNews> {
    let samples = port.counters.tracks.iter().map(|(id, counter)| Sample {
        id: id.clone(),
        at: counter.read_at().unwrap_or(now),
        value: counter.reading(),
    });
    let counters = port.counters.read_at.map(|_| PortNews::Counters(samples.collect()));
    let link = PortNews::Link(Box::new(port.link.clone()));
    // The driver's signal and statistics are left out. Their counts do not say how old they are, so
    // rates from them would be too high.
    let values = port
        .latest
        .all()
        .filter(|value| !matches!(value, PortValue::DriverSignal(_) | PortValue::Statistics(_)));
    [link].into_iter().chain(counters).chain(values.map(PortNews::from))
}

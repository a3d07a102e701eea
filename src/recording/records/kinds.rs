//! The kinds of record, and the updates that each stands for.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::convert::Stores;
use super::counters::{NetdevSample, Sample};
use super::reading::{AnyReason, Reading};
use super::{adapter, gpudirect, kernel, node, pci, port, roce, signal, usage};
use crate::model::counters;
use crate::model::ids::AdapterId;
use crate::model::reading::{Known, Missing};
use crate::probe::registry::{AdapterValue, PortValue};
use crate::probe::update::{AdapterNews, News, PortNews};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub enum Record {
    Clock(#[cfg_attr(test, schemars(with = "String"))] Timestamp),
    Tick,
    Scanned(node::Scan),
    Surveyed(Box<node::Survey>),
    KernelLog(Reading<kernel::LogLines>),
    Logged(kernel::LogLines),
    Adapter(u32, AdapterRecord),
    Uptime(u32),
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub enum AdapterRecord {
    Found(String),
    Identity(Box<adapter::Identity>),
    Unreadable(AnyReason),
    Unselected { ports: Vec<String>, wholly: bool },
    Port(u32, PortRecord),
    Pci(Box<pci::Details>),
    Sensors(Vec<adapter::Sensor>),
    Vpd(Reading<adapter::Vpd>),
    Totals(Option<usage::Totals>),
    Holders(Reading<Vec<usage::Holder>>),
    Firmware(adapter::Firmware),
    GpuDirect(gpudirect::HostSupport),
    Health(Reading<Vec<kernel::HealthReporter>>),
    Settled,
    Silent(u64),
    Answered,
    Gone,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub enum PortRecord {
    Link(Box<port::Link>),
    Counters(Vec<Sample>),
    Tables(Box<port::Tables>),
    Neighbor(Reading<port::Neighbor>),
    Module(Reading<port::Module>),
    NetdevCounters(Vec<NetdevSample>),
    MemberModules(Vec<(String, Reading<port::Module>)>),
    ToolSignal(signal::PerCable<signal::ToolReport>),
    DriverSignal(signal::PerCable<signal::DriverReport>),
    Statistics(signal::PerCable<roce::Statistics>),
    Lossless(signal::PerCable<roce::Lossless>),
    UpBefore(Option<port::Rate>),
    Settings(Reading<port::Settings>),
}

impl Record {
    /// Returns the records for `news`. There are none for news that only a capture, a selector, a
    /// replay or a walk needs, nor for the GPUs' link counters.
    pub fn store(news: &News) -> Vec<Self> {
        vec![match news {
            News::Clock(time) => Self::Clock(*time),
            News::Tick => Self::Tick,
            News::Uptime(uptime) => Self::Uptime(Stores::store(uptime)),
            News::Read(..)
            | News::Lookup(_)
            | News::GpuLinks(_)
            | News::Resumed
            | News::Walked(_) => {
                return Vec::new();
            }
            News::KernelLog(earlier) => Self::KernelLog(Stores::store(earlier)),
            News::Logged(messages) => Self::Logged(Stores::store(messages)),
            News::Scanned(scan) => Self::Scanned(Stores::store(scan)),
            News::Surveyed(survey) => Self::Surveyed(Stores::store(survey)),
            News::Adapter(id, news) => {
                let records = AdapterRecord::store(news).into_iter();
                return records.map(|record| Self::Adapter(id.0, record)).collect();
            }
        }]
    }

    pub fn load(self) -> News {
        match self {
            Self::Clock(time) => News::Clock(time),
            Self::Tick => News::Tick,
            Self::Uptime(seconds) => News::Uptime(seconds.load()),
            Self::Scanned(scan) => News::Scanned(scan.load()),
            Self::Surveyed(survey) => News::Surveyed(survey.load()),
            Self::KernelLog(earlier) => News::KernelLog(earlier.load()),
            Self::Logged(lines) => News::Logged(lines.load()),
            Self::Adapter(id, record) => News::Adapter(AdapterId(id), record.load()),
        }
    }
}

impl AdapterRecord {
    fn store(news: &AdapterNews) -> Vec<Self> {
        vec![match news {
            AdapterNews::Found(name) => Self::Found(name.clone()),
            AdapterNews::Identity(identity) => Self::Identity(Stores::store(identity)),
            AdapterNews::Unreadable(why) => Self::Unreadable(Stores::store(why)),
            AdapterNews::Unselected { ports, wholly, .. } => {
                Self::Unselected { ports: ports.clone(), wholly: *wholly }
            }
            AdapterNews::Port(number, news) => {
                let records = PortRecord::store(news).into_iter();
                return records.map(|record| Self::Port(*number, record)).collect();
            }
            AdapterNews::Value(value) => return Self::store_value(value).into_iter().collect(),
            AdapterNews::Settled(_) => Self::Settled,
            AdapterNews::Silent(since) => Self::Silent(Stores::store(since)),
            AdapterNews::Answered => Self::Answered,
            AdapterNews::Gone => Self::Gone,
        }]
    }

    fn store_value(value: &AdapterValue) -> Option<Self> {
        Some(match value {
            AdapterValue::Pci(details) => Self::Pci(Box::new(Stores::store(details.known()?))),
            AdapterValue::Sensors(sensors) => {
                Self::Sensors(sensors.known().map(Stores::store).unwrap_or_default())
            }
            AdapterValue::Vpd(vpd) => Self::Vpd(Stores::store(vpd)),
            AdapterValue::Totals(totals) => Self::Totals(totals.known().map(Stores::store)),
            AdapterValue::Holders(holders) => Self::Holders(Stores::store(holders)),
            AdapterValue::Firmware(versions) => Self::Firmware(Stores::store(versions.known()?)),
            AdapterValue::GpuDirect(support) => Self::GpuDirect(Stores::store(support.known()?)),
            AdapterValue::Health(reporters) => Self::Health(Stores::store(reporters)),
            AdapterValue::Raw(_)
            | AdapterValue::DriverVersion(_)
            | AdapterValue::KernelRelease(_)
            | AdapterValue::IpAddresses(_) => return None,
        })
    }

    fn load(self) -> AdapterNews {
        match self {
            Self::Found(name) => AdapterNews::Found(name.load()),
            Self::Identity(identity) => AdapterNews::Identity(identity.load()),
            Self::Unreadable(why) => AdapterNews::Unreadable(why.load()),
            Self::Unselected { ports, wholly } => AdapterNews::Unselected {
                ports: ports.load(),
                wholly,
                is_physical: true,
                is_compared: false,
            },
            Self::Port(number, record) => AdapterNews::Port(number, record.load()),
            Self::Pci(details) => AdapterValue::Pci(Ok((*details).load())).into(),
            Self::Sensors(sensors) if sensors.is_empty() => {
                AdapterValue::Sensors(Err(Missing::Unsupported)).into()
            }
            Self::Sensors(sensors) => AdapterValue::Sensors(Ok(sensors.load())).into(),
            Self::Vpd(vpd) => AdapterValue::Vpd(vpd.load()).into(),
            Self::Totals(totals) => {
                AdapterValue::Totals(totals.map(Stores::load).ok_or(Missing::Unsupported)).into()
            }
            Self::Holders(holders) => AdapterValue::Holders(holders.load()).into(),
            Self::Firmware(versions) => AdapterValue::Firmware(Ok(versions.load())).into(),
            Self::GpuDirect(support) => AdapterValue::GpuDirect(Ok(support.load())).into(),
            Self::Health(reporters) => AdapterValue::Health(reporters.load()).into(),
            Self::Settled => AdapterNews::Settled(0),
            Self::Silent(since) => AdapterNews::Silent(since.load()),
            Self::Answered => AdapterNews::Answered,
            Self::Gone => AdapterNews::Gone,
        }
    }
}

impl PortRecord {
    fn store(news: &PortNews) -> Vec<Self> {
        vec![match news {
            PortNews::Link(link) => Self::Link(Stores::store(link)),
            PortNews::Counters(samples) => return Self::store_counters(samples),
            PortNews::UpBefore(best) => Self::UpBefore(Stores::store(best)),
            PortNews::Metered(_) => return Vec::new(),
            PortNews::Value(value) => return Self::store_value(value).into_iter().collect(),
        }]
    }

    /// Returns a record for the port's own counters, and one for its netdev's.
    fn store_counters(samples: &[counters::Sample]) -> Vec<Self> {
        let of_netdev = samples.iter().filter(|sample| sample.id.group == counters::Group::Netdev);
        let of_netdev: Vec<_> = of_netdev.map(NetdevSample::store).collect();
        let of_port: Vec<_> = samples.iter().filter_map(Sample::store).collect();
        // An empty list of samples is stored too, since it means that the port has no counters.
        let of_port =
            (!of_port.is_empty() || samples.is_empty()).then_some(Self::Counters(of_port));
        let of_netdev = (!of_netdev.is_empty()).then_some(Self::NetdevCounters(of_netdev));
        of_port.into_iter().chain(of_netdev).collect()
    }

    fn store_value(value: &PortValue) -> Option<Self> {
        Some(match value {
            PortValue::Tables(tables) => Self::Tables(Box::new(Stores::store(tables.known()?))),
            PortValue::Neighbor(neighbor) => Self::Neighbor(Stores::store(neighbor)),
            PortValue::Module(module) => Self::Module(Stores::store(module)),
            PortValue::MemberModules(modules) => {
                Self::MemberModules(Stores::store(modules.known()?))
            }
            PortValue::ToolSignal(cables) => Self::ToolSignal(Stores::store(cables)),
            PortValue::DriverSignal(cables) => Self::DriverSignal(Stores::store(cables)),
            PortValue::Statistics(cables) => Self::Statistics(Stores::store(cables)),
            PortValue::Lossless(cables) => Self::Lossless(Stores::store(cables)),
            PortValue::Settings(settings) => Self::Settings(Stores::store(settings)),
            PortValue::NetlinkCopy(_) | PortValue::LastDrop(_) | PortValue::FarErrors(_) => {
                return None;
            }
        })
    }

    fn load(self) -> PortNews {
        match self {
            Self::Link(link) => PortNews::Link(link.load()),
            Self::Counters(samples) => {
                PortNews::Counters(samples.into_iter().filter_map(Sample::load).collect())
            }
            Self::UpBefore(best) => PortNews::UpBefore(best.load()),
            Self::NetdevCounters(samples) => PortNews::Counters(samples.load()),
            Self::Tables(tables) => PortValue::Tables(Ok((*tables).load())).into(),
            Self::Neighbor(neighbor) => PortValue::Neighbor(neighbor.load()).into(),
            Self::Module(module) => PortValue::Module(module.load()).into(),
            Self::MemberModules(modules) => PortValue::MemberModules(Ok(modules.load())).into(),
            Self::ToolSignal(cables) => PortValue::ToolSignal(cables.load()).into(),
            Self::DriverSignal(cables) => PortValue::DriverSignal(cables.load()).into(),
            Self::Statistics(cables) => PortValue::Statistics(cables.load()).into(),
            Self::Settings(settings) => PortValue::Settings(settings.load()).into(),
            Self::Lossless(cables) => PortValue::Lossless(cables.load()).into(),
        }
    }
}

//! The list of all probes. CONTRIBUTING.md walks through adding one.

use std::sync::LazyLock;

use enumset::{EnumSet, EnumSetType};
use serde::{Deserialize, Serialize};

use super::card::{raw, sensors};
use super::firmware::{self, driver_version, health, vpd};
use super::gpu::{self, gpudirect};
use super::kernel::kernel_release;
use super::link::{self, far_errors, ip_addresses, neighbor, netlink_copy, settings, tables};
use super::pcie::{pci, unregistered};
use super::processes::{holders, totals};
use super::roce::{lossless, statistics};
use super::signal::{driver_signal, last_drop, member_modules, module, tool_signal};
use super::spec::{DeviceKind, Evidence, Spec};
use super::target::{AdapterTarget, PortTarget};
use super::{counters, kernel};
use crate::model::reading::{Missing, Reading};

pub type Probes = EnumSet<Probe>;

/// An adapter or a port. Each of its probes reads one value from it.
pub trait Target: Send + Sync + 'static {
    type Value: Send;
    const PROBES: &[Probe];

    /// Returns `None` for a probe of another kind of target.
    fn read(&self, probe: Probe) -> Option<Self::Value>;
    fn failed(probe: Probe, why: Missing) -> Option<Self::Value>;
    fn missing(value: &Self::Value) -> Option<&Missing>;
    /// Why a part of the value is missing, if the driver failed to give it.
    fn failed_part(value: &Self::Value) -> Option<&Missing>;
}

/// Declares two types for one kind of target: an enum for a single value, and a struct with the
/// latest value of each probe.
macro_rules! values {
    ($target:ident, $value:ident, $latest:ident, $failed_part:expr, $($probe:ident($file:ident)),*) => {
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[allow(clippy::large_enum_variant, reason = "it is sent in a box")]
        pub enum $value { $($probe(Reading<$file::Value>)),* }

        /// The latest value of each probe. A probe that was never read has `Missing::NoAnswer`.
        #[derive(Clone)]
        pub struct $latest { $(pub $file: Reading<$file::Value>),* }

        impl Default for $latest {
            fn default() -> Self {
                Self { $($file: Err(Missing::NoAnswer)),* }
            }
        }

        impl $latest {
            pub fn set(&mut self, value: $value) {
                match value { $($value::$probe(reading) => self.$file = reading),* }
            }

            /// Returns the values that were read, including those whose read failed.
            pub fn all(&self) -> impl Iterator<Item = $value> + use<> {
                let all = [$($value::$probe(self.$file.clone())),*].into_iter();
                all.filter(|value| $target::missing(value) != Some(&Missing::NoAnswer))
            }

            /// Why `probe` has no value, if it is one of these and has none.
            pub fn missing(&self, probe: Probe) -> Option<&Missing> {
                match probe { $(Probe::$probe => self.$file.as_ref().err(),)* _ => None }
            }
        }

        impl Target for $target {
            type Value = $value;
            const PROBES: &[Probe] = &[$(Probe::$probe),*];

            fn read(&self, probe: Probe) -> Option<$value> {
                match probe { $(Probe::$probe => Some($value::$probe($file::read(self))),)* _ => None }
            }

            fn failed(probe: Probe, why: Missing) -> Option<$value> {
                match probe { $(Probe::$probe => Some($value::$probe(Err(why))),)* _ => None }
            }

            fn missing(value: &$value) -> Option<&Missing> {
                match value { $($value::$probe(reading) => reading.as_ref().err()),* }
            }

            fn failed_part(value: &$value) -> Option<&Missing> {
                $failed_part(value)
            }
        }
    };
}

macro_rules! registry {
    (
        adapter { $($of_adapter:ident($adapter_file:ident)),* $(,)? }
        port { $($of_port:ident($port_file:ident)),* $(,)? }
        shared_reader { $($shared:ident($file:ident::$spec:ident)),* $(,)? }
    ) => {
        #[derive(Debug, Hash, EnumSetType)]
        pub enum Probe { $($shared,)* $($of_adapter,)* $($of_port,)* }

        impl Probe {
            pub fn spec(self) -> &'static Spec {
                match self {
                    $(Self::$shared => &$file::$spec,)*
                    $(Self::$of_adapter => &$adapter_file::SPEC,)*
                    $(Self::$of_port => &$port_file::SPEC,)*
                }
            }
        }

        values!(AdapterTarget, AdapterValue, AdapterValues, |_| None, $($of_adapter($adapter_file)),*);
        values!(PortTarget, PortValue, PortValues, failed_member, $($of_port($port_file)),*);
    };
}

registry! {
    // Each entry names a file that has a `SPEC`, a `Value` and a `read`.
    adapter {
        Pci(pci),
        Raw(raw),
        Sensors(sensors),
        Totals(totals),
        Vpd(vpd),
        Holders(holders),
        Firmware(firmware),
        GpuDirect(gpudirect),
        Health(health),
        DriverVersion(driver_version),
        KernelRelease(kernel_release),
        IpAddresses(ip_addresses),
    }
    port {
        Neighbor(neighbor),
        FarErrors(far_errors),
        Tables(tables),
        Module(module),
        MemberModules(member_modules),
        NetlinkCopy(netlink_copy),
        DriverSignal(driver_signal),
        ToolSignal(tool_signal),
        LastDrop(last_drop),
        Statistics(statistics),
        Lossless(lossless),
        Settings(settings),
    }
    // One query serves several of these probes, so `reader` reads them together.
    shared_reader {
        Link(link::LINK),
        Addresses(link::ADDRESSES),
        Traffic(counters::TRAFFIC),
        Errors(counters::ERRORS),
        TransmitWait(counters::TRANSMIT_WAIT),
        Congestion(counters::CONGESTION),
        AllCounters(counters::ALL),
        Unregistered(unregistered::UNREGISTERED),
        Gpus(gpu::GPUS),
        Nvlink(gpu::NVLINK),
        GpuLinks(gpu::LINKS),
        KernelLog(kernel::KERNEL_LOG),
    }
}

/// One member of a bond can have an empty cage while the other has a module.
fn failed_member(value: &PortValue) -> Option<&Missing> {
    let PortValue::MemberModules(Ok(members)) = value else { return None };
    let mut failures = members.iter().filter_map(|(_, module)| module.as_ref().err());
    failures.find(|why| matches!(why, Missing::Failed(_)))
}

impl Probe {
    /// Returns the probes that apply to a kind of device. The answer is cached, since it is needed
    /// many times in each round.
    pub fn all_for(kind: DeviceKind) -> Probes {
        static BY_KIND: LazyLock<Vec<Probes>> = LazyLock::new(|| {
            let probes_for = |kind| {
                Probes::all().iter().filter(move |probe| probe.spec().applies_to.contains(kind))
            };
            EnumSet::all().iter().map(|kind| probes_for(kind).collect()).collect()
        });
        BY_KIND[kind as usize]
    }

    pub fn kept_in(evidence: Evidence) -> Probes {
        Probes::all().iter().filter(|probe| probe.spec().kept_in.contains(evidence)).collect()
    }

    /// Returns a set with this probe if it is wanted, and otherwise an empty set.
    pub fn only_if(self, is_wanted: bool) -> Probes {
        is_wanted.then_some(self).into_iter().collect()
    }
}

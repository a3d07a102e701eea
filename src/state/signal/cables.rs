//! The signal of each of a port's cables. Only a bond has several.

use std::collections::BTreeMap;

use super::Signal;
use super::bit_errors::ErrorHistory;
use crate::model::link::Link;
use crate::model::rate::Bandwidth;
use crate::model::reading::Reading;
use crate::model::signal::PerCable;
use crate::model::time::Moment;
use crate::probe::registry::PortValue;

/// Each cable's signal, by the netdev of the bond's member. A port's own cable has the empty name.
#[derive(Clone, Default)]
pub struct Signals(BTreeMap<String, Signal>);

impl Signals {
    /// Returns a cable's signal, or `None` if it was never read.
    pub fn of(&self, member: Option<&str>) -> Option<&Signal> {
        self.0.get(member.unwrap_or_default())
    }

    /// Returns each signal with the name of its member.
    pub fn all(&self) -> impl Iterator<Item = (Option<&str>, &Signal)> {
        self.0.iter().map(|(name, signal)| (Some(&**name).filter(|name| !name.is_empty()), signal))
    }

    /// Returns each history with the name of its member, and whether it comes from the link tool.
    pub fn histories(&self) -> impl Iterator<Item = (Option<&str>, bool, &ErrorHistory)> {
        self.all().flat_map(|(member, signal)| {
            [(member, true, &signal.tool.history), (member, false, &signal.driver.history)]
        })
    }

    pub fn history_mut(
        &mut self,
        member: Option<&str>,
        of_tool: bool,
    ) -> Option<&mut ErrorHistory> {
        let signal = self.0.get_mut(member.unwrap_or_default())?;
        Some(if of_tool { &mut signal.tool.history } else { &mut signal.driver.history })
    }

    pub fn of_mut(&mut self, member: Option<&str>) -> &mut Signal {
        self.0.entry(member.unwrap_or_default().to_owned()).or_default()
    }

    pub fn all_mut(&mut self) -> impl Iterator<Item = &mut Signal> {
        self.0.values_mut()
    }

    /// Takes in a new value of the port. `speed` is the port's own, and is used if the port is not
    /// a bond.
    pub fn take(&mut self, at: Moment, value: &PortValue, link: &Link, speed: Option<Bandwidth>) {
        let cables = (link, speed);
        match value {
            PortValue::ToolSignal(all) => {
                self.update_each(all, cables, |signal, new| signal.take_from_tool(at, new))
            }
            PortValue::DriverSignal(all) => {
                self.update_each(all, cables, |signal, new| signal.take_from_driver(at, new));
            }
            PortValue::LastDrop(all) => {
                self.update_each(all, cables, |signal, new| signal.last_drop.set(at, new))
            }
            PortValue::Module(module) => {
                self.0.entry(String::new()).or_default().eeprom.set(at, module)
            }
            PortValue::MemberModules(Ok(modules)) => modules.iter().for_each(|(member, module)| {
                self.0.entry(member.clone()).or_default().eeprom.set(at, module);
            }),
            _ => {}
        }
    }

    fn update_each<T>(
        &mut self,
        readings: &Reading<PerCable<T>>,
        (link, speed): (&Link, Option<Bandwidth>),
        take: impl Fn(&mut Signal, &Reading<T>),
    ) {
        let members = link.members.iter().map(|member| (Some(&member.netdev), member.speed));
        for (member, speed) in members.chain(link.members.is_empty().then_some((None, speed))) {
            let signal = self.0.entry(member.cloned().unwrap_or_default()).or_default();
            signal.speed = speed;
            match readings {
                Ok(all) => all
                    .iter()
                    .filter(|(netdev, _)| netdev.as_ref() == member)
                    .for_each(|(_, reading)| take(signal, reading)),
                Err(why) => take(signal, &Err(why.clone())),
            }
        }
    }

    /// Starts afresh for each cable that has gone down or come up.
    pub fn note_link(&mut self, at: Moment, before: &Link, now: &Link) {
        if before.state.is_ok() && before.is_up() != now.is_up() {
            self.restart("", now.is_up().then_some(at));
        }
        for (old, new) in before.members.iter().zip(&now.members) {
            if old.is_down() != new.is_down() {
                self.restart(&new.netdev, (!new.is_down()).then_some(at));
            }
        }
    }

    fn restart(&mut self, member: &str, came_up: Option<Moment>) {
        self.0.insert(member.to_owned(), Signal::after_change(came_up));
    }
}

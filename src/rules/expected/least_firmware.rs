//! Holds cards to the least firmware of an expectation file.

use itertools::Itertools;

use super::difference::differs;
use super::matching::{Matching, is_same, listed_and_present};
use crate::model::expectation::Expectations;
use crate::model::finding::FindingId as Id;
use crate::model::firmware::catalogue::Catalogue;
use crate::model::firmware::standing::Standing;
use crate::model::firmware::version::{Version, is_at_least, is_of_other_chip};
use crate::model::reading::Known;
use crate::rules::finding::Severity;
use crate::rules::finding::evidence::Detail;
use crate::rules::finding::list::Findings;
use crate::rules::gap::{Gap, Reason};
use crate::rules::rule::Inputs;
use crate::state::State;
use crate::state::adapter::Adapter;

/// Returns what `[firmware]` has for the card's PSID.
fn by_psid<'a>(adapter: &Adapter, expectations: &'a Expectations) -> impl Iterator<Item = &'a str> {
    let entries = expectations.firmware.iter();
    let own = entries.filter(|(psid, _)| is_same(Some(psid), adapter.identity.board_id.known()));
    own.filter_map(|(_, least)| least.0.as_deref())
}

fn standing<'a>(adapter: &Adapter, version: &str, data: &'a Catalogue) -> Option<Standing<'a>> {
    let (id, version) = (adapter.identity.chip()?, Version::parse_typed(version)?);
    Standing::of_card(id, None, version, data)
}

fn running<'a>(adapter: &Adapter, data: &'a Catalogue) -> Option<Standing<'a>> {
    standing(adapter, adapter.identity.fw_ver.known()?, data)
}

/// Returns the reason why the card's version cannot be compared with `least`.
fn misfit(adapter: &Adapter, least: &str, data: &Catalogue) -> Option<String> {
    let Standing { version, chip, .. } = running(adapter, data)?;
    is_of_other_chip(least, version).then(|| {
        let (least, name) = (least.trim(), chip.name.as_str());
        format!("the file has {least}, but a version for {name} starts with {}", version.chip)
    })
}

pub fn judge(
    state: &State,
    expectations: &Expectations,
    data: &Catalogue,
    findings: &mut Findings,
) {
    for adapter in listed_and_present(state) {
        let fitting =
            by_psid(adapter, expectations).filter(|least| misfit(adapter, least, data).is_none());
        fitting.for_each(|least| hold(adapter, least, data, findings));
    }
}

/// Reports a card whose firmware is below `least`.
pub fn hold(adapter: &Adapter, least: &str, data: &Catalogue, findings: &mut Findings) {
    if adapter.identity.fw_ver.known().is_some_and(|version| is_at_least(version, least)) {
        note_lost_fixes(adapter, least, data, findings);
    } else if !findings.has(Id::FirmwareUnexpected, adapter) {
        let firmware = adapter.identity.fw_ver.known().cloned();
        let values = (firmware, format!("at least {}", least.trim()));
        let pending = adapter.pending_firmware().filter(|pending| is_at_least(pending, least));
        let action = match (misfit(adapter, least, data), pending) {
            (Some(why), _) => format!("Correct the expectation: {why}."),
            (_, Some(pending)) => {
                format!("{pending} is flashed already; reboot, or reset the card.")
            }
            _ => "Flash a newer image. `hcatop firmware --images FOLDER` gives the command."
                .to_owned(),
        };
        differs(findings, (Id::FirmwareUnexpected, adapter.into()), "Firmware", values, &action)
            .detailed(Detail::LeastFirmware(least.to_owned()));
    }
}

/// A site often chooses its least version for the security fixes, and a later branch may lack them.
fn note_lost_fixes(adapter: &Adapter, least: &str, data: &Catalogue, findings: &mut Findings) {
    let Some((running, least)) = running(adapter, data).zip(standing(adapter, least, data)) else {
        return;
    };
    let lost = running.lacks_beside(&least);
    let is_news = !lost.is_empty() && !findings.has(Id::FirmwareLacksFixes, adapter);
    let Some(remedy) = running.remedy.filter(|_| is_news) else { return };
    if running.version.chip == least.version.chip {
        let message = format!(
            "Firmware {} is above the least, {}, but lacks security fixes that it has ({}).",
            running.version,
            least.version,
            lost.join(" ")
        );
        let action = format!("Flash {remedy}, which has them.");
        (findings.add((Id::FirmwareLacksFixes, Severity::Info), adapter, message, action))
            .with("actual", running.version.to_string())
            .with("least", least.version.to_string());
    }
}

pub fn gaps(Inputs { state, criteria, .. }: &Inputs, gaps: &mut Vec<Gap>) {
    let Some(expectations) = &criteria.expectations else { return };
    let data = criteria.firmware_data();
    let slots = Matching::of(state, expectations).slots;
    let cards =
        listed_and_present(state).map(|adapter| (adapter.name.clone(), adapter)).collect_vec();
    gaps.extend(Gap::required_of_each("the least firmware", &cards, |adapter| {
        let own = slots.iter().filter(|slot| slot.adapter.is_some_and(|own| own.id == adapter.id));
        let group = own.map(|slot| slot.group).next();
        let of_group = group.and_then(|group| group.fw_min.as_deref());
        let all = by_psid(adapter, expectations).chain(of_group).collect_vec();
        if let Some(why) = all.iter().find_map(|least| misfit(adapter, least, data)) {
            return Some((true, Reason::Other(why)));
        }
        // A PSID with a wrong digit matches no card, and only this tells the user.
        let is_left_out = all.is_empty()
            && !expectations.firmware.is_empty()
            && group.is_none_or(|group| group.fw_ver.is_none());
        let psid = adapter.identity.psid().filter(|_| is_left_out)?;
        Some((false, Reason::Other(format!("the file has none for {psid}"))))
    }));
}

//! Puts the firmware data into words, once for the commands and for the screen.

use itertools::Itertools;

use super::assessment::Assessment;
use crate::model::firmware::catalogue::{Catalogue, Text};
use crate::model::firmware::origin::Caution;
use crate::model::firmware::standing::{Advisory, Age, Branch, Standing};
use crate::model::psid;

/// Returns the branch's name, such as "LTS 2023".
pub fn branch(assessment: &Assessment) -> Option<String> {
    Some(assessment.standing.as_ref()?.branch?.to_string())
}

/// Returns the numbers of the bulletins whose fixes a version lacks, or "none".
pub fn bulletins(standing: &Standing) -> Option<String> {
    let numbers = standing.lacks.as_ref()?.iter().map(|advisory| advisory.bulletin);
    Some(numbers.unique().pad_using(1, |_| "none").join(" "))
}

/// Says how old a version is, as in "behind; the newest known is 28.39.8002".
pub fn age(standing: &Standing) -> String {
    if let Some((newest, maker)) = standing.newest.zip(standing.newest_of) {
        return match standing.age() {
            Age::Behind => format!("behind; the newest from {maker} is {newest}"),
            Age::Current => format!("the newest from {maker}"),
            _ => format!("newer than {newest}, the newest known from {maker}"),
        };
    }
    match (standing.age(), standing.newest) {
        (Age::Behind, Some(newest)) if standing.branch == Some(Branch::Ended) => {
            format!("on a branch that has ended; the next step is {newest}")
        }
        (Age::Behind, Some(newest)) => format!("behind; the newest known is {newest}"),
        (Age::Current, _) if standing.branch == Some(Branch::Final) => {
            "the last release known for this chip".to_owned()
        }
        (Age::Current, _) => "the newest known for its branch".to_owned(),
        (Age::NewerThanData, _) => "newer than the firmware data".to_owned(),
        _ => "of unknown age".to_owned(),
    }
}

/// Says in a sentence which security fixes a version lacks, and which version has them all.
pub fn fixes(standing: &Standing) -> String {
    let Some(lacking) = &standing.lacks else {
        return "No known security bulletin covers this chip.".to_owned();
    };
    match (standing.remedy, lacking.len()) {
        (None, _) => "It lacks no known security fix.".to_owned(),
        (Some(version), 1) => format!("It lacks 1 security fix, which is in {version}."),
        (Some(version), fixes) => {
            format!("It lacks {fixes} security fixes; {version} has them all.")
        }
    }
}

/// Describes a bulletin, as in "CVE-2024-0105; score 8.9".
pub fn advisory(Advisory { flaw, .. }: &Advisory) -> String {
    let cves = flaw.cves.iter().map(Text::as_str).join(", ");
    let score = flaw.score.map(|score| format!("score {score:.1}"));
    let note = flaw.note.as_ref().map(|note| note.as_str().to_owned());
    [Some(cves).filter(|cves| !cves.is_empty()), score, note].into_iter().flatten().join("; ")
}

pub fn caution(psid: &str, caution: Caution) -> String {
    let prefix = psid::prefix(psid);
    match caution {
        Caution::UnknownPrefix => format!(
            "The owner of the prefix {prefix} is unknown. Ask the card's seller for firmware, and \
             flash only an image with this same PSID."
        ),
        Caution::MayBeResold => format!(
            "This PSID is not in the firmware data, and the prefix {prefix} does not prove a retail \
             card. Flash only an image with this same PSID."
        ),
        Caution::ResoldBy(maker) => format!(
            "{maker} sells this card, despite the prefix {prefix}. Ask {maker} which firmware to use."
        ),
        Caution::TakesImagesOf(maker) => format!(
            "This card takes firmware from {maker}, whose newest version may differ from NVIDIA's."
        ),
    }
}

/// States the date and the sources of the data, in a sentence for each file.
pub fn provenance(catalogue: &Catalogue) -> Vec<String> {
    let describe = |name: &str, date: &Option<Text>, sources: &[Text]| {
        let date = date.as_ref().map_or(String::new(), |date| format!(" of {}", date.as_str()));
        let from = if sources.is_empty() { "" } else { ", from " };
        format!("{name}{date}{from}{}.", sources.iter().map(Text::as_str).join(", "))
    };
    let built_in = describe("Firmware data", &catalogue.date, &catalogue.sources);
    let of_site = catalogue
        .site_file
        .iter()
        .map(|file| describe(&format!("Added to it: {}", file.path), &file.date, &file.sources));
    [built_in].into_iter().chain(of_site).collect()
}

//! The text of `firmware` on one node, and the parts that a cluster's text shares.

use std::collections::HashSet;
use std::io::{self, Write};

use itertools::Itertools;

use super::assessment::{Assessment, Knowledge};
use super::words;
use crate::model::firmware::images::{Change, Image, Images};
use crate::model::firmware::standing::{Age, Standing};
use crate::model::text::{shell_word, some_of};
use crate::report::style::{FAINT, GOOD, HEADING, PLAIN, WARNING, paint};
use crate::report::table::{Cell, Table, or_dash};

const MAX_UNUSED_FILES: usize = 20;
const AFTER_FLASHING: &str = "New firmware starts at the next reboot, or after `mlxfwreset`.";

pub fn write(cards: &[Assessment], knowledge: Knowledge, out: &mut impl Write) -> io::Result<()> {
    if cards.is_empty() {
        return Ok(());
    }
    let titles = ["DEVICE", "SLOT", "MODEL", "MAKER", "PSID", "PART", "RUNNING", "PENDING"];
    let mut table = Table::with_header(titles.into_iter().chain(last_titles(knowledge)));
    for assessment in cards {
        let card = assessment.card;
        let pending = card.pending.as_ref().map(|pending| pending.as_deref().unwrap_or("none"));
        let cells = [
            card.name().into(),
            or_dash(card.slot.as_ref()).into(),
            or_dash(card.model.as_ref()).into(),
            or_dash(assessment.origin.maker).into(),
            or_dash(card.psid()).into(),
            or_dash(assessment.part_number()).into(),
            running(assessment),
            Cell(if card.pending().is_some() { WARNING } else { PLAIN }, or_dash(pending)),
        ];
        table.row(cells.into_iter().chain(last_cells(assessment)));
    }
    table.write(out, "")?;
    let named = cards.iter().map(|assessment| (assessment.card.name(), assessment)).collect_vec();
    write_explanations(&named, |names| some_of(names), out)?;
    if let Some(images) = knowledge.images {
        write_images(&named, |names| some_of(names), images, out)?;
        let commands = cards.iter().filter_map(|card| card.flash_command(false)).collect_vec();
        write_commands("To upgrade, run these as root.", &commands, out)?;
    }
    write_provenance(knowledge, out)
}

/// Returns the titles of the columns that [`last_cells`] fills.
pub fn last_titles(knowledge: Knowledge) -> impl Iterator<Item = &'static str> + use<> {
    knowledge.images.map(|_| "IMAGE").into_iter().chain(["BRANCH", "FIXES IT LACKS"])
}

pub fn last_cells(assessment: &Assessment) -> impl Iterator<Item = Cell> + use<> {
    let image = assessment.change.map(|change| match (change, assessment.image) {
        (Change::Downgrade, Some(image)) => Cell(WARNING, format!("{} (older)", image.version)),
        (_, Some(image)) => image.version.to_string().into(),
        (Change::NoImage, None) => Cell(WARNING, "none".to_owned()),
        (_, None) => "-".into(),
    });
    let bulletins = assessment.standing.as_ref().and_then(words::bulletins);
    image.into_iter().chain([words::branch(assessment), bulletins].map(|text| or_dash(text).into()))
}

pub fn running(assessment: &Assessment) -> Cell {
    let is_current = assessment.standing.as_ref().map(Standing::age) == Some(Age::Current);
    Cell(if is_current { GOOD } else { PLAIN }, or_dash(assessment.card.running.as_ref()))
}

/// Cards, each with the name of its device or of its host.
pub type Named<'a> = [(&'a str, &'a Assessment<'a>)];
/// Joins the names of several devices, or of several hosts.
pub type JoinNames = fn(&[&str]) -> String;

/// Writes each sentence once, after the names of all the cards that it is about.
fn write_by_name(
    cards: &Named,
    join: JoinNames,
    sentence: impl Fn(&Assessment) -> Option<String>,
    out: &mut impl Write,
) -> io::Result<()> {
    let all = cards.iter().filter_map(|(name, card)| Some((sentence(card)?, *name))).collect_vec();
    let names = all.iter().map(|(sentence, name)| (sentence, *name)).into_group_map();
    let mut sentences = all.iter().map(|(sentence, _)| sentence).unique();
    sentences.try_for_each(|sentence| writeln!(out, "{}: {sentence}", join(&names[sentence])))
}

/// Writes what the table cannot show: each version's age, the bulletins, and the cautions.
pub fn write_explanations(cards: &Named, join: JoinNames, out: &mut impl Write) -> io::Result<()> {
    writeln!(out)?;
    let assessments = || cards.iter().map(|(_, assessment)| *assessment);
    let known =
        assessments().filter_map(|one| one.card.running.as_ref().zip(one.standing.as_ref()));
    let known = known.unique_by(|(running, standing)| (*running, standing.newest)).collect_vec();
    for (running, standing) in &known {
        let (age, fixes) = (words::age(standing), words::fixes(standing));
        writeln!(out, "{} is {age}. {fixes}", paint(HEADING, running))?;
    }
    write_bulletins(known.into_iter().map(|(_, standing)| standing), out)?;
    let cautions = assessments().filter_map(|one| one.card.psid().zip(one.origin.caution));
    for (psid, caution) in cautions.unique_by(|(psid, _)| *psid) {
        writeln!(out, "{}: {}", paint(WARNING, psid), words::caution(psid, caution))?;
    }
    let why_unknown = |Assessment { card, standing, .. }: &Assessment| match &card.running {
        None => Some(format!(
            "The firmware is unknown ({}).",
            card.error.as_deref().unwrap_or("the driver gives no version")
        )),
        Some(version) if standing.is_none() => Some(format!(
            "The firmware data says nothing about {version} on this card; try `hcatop identify {}`.",
            shell_word(version)
        )),
        Some(_) => None,
    };
    write_by_name(cards, join, why_unknown, out)?;
    let waiting = |assessment: &Assessment| {
        Some(format!("{} is flashed, and runs after a reset.", assessment.card.pending()?))
    };
    write_by_name(cards, join, waiting, out)
}

/// Writes a line for each bulletin. One that has other CVEs for other chips gets a line for each.
fn write_bulletins<'a>(
    standings: impl Iterator<Item = &'a Standing<'a>>,
    out: &mut impl Write,
) -> io::Result<()> {
    let lacking = standings.flat_map(|standing| {
        let (advisories, chip) = (standing.lacks.iter().flatten(), standing.chip.name.as_str());
        advisories.map(move |advisory| ((advisory.bulletin, words::advisory(advisory)), chip))
    });
    let lines = lacking.into_group_map();
    let lines_per_bulletin = lines.keys().counts_by(|(bulletin, _)| bulletin);
    for ((bulletin, about), chips) in lines.iter().sorted() {
        let chips = match lines_per_bulletin[bulletin] {
            1 => String::new(),
            _ => format!(", for {}", chips.iter().unique().join(" and ")),
        };
        writeln!(out, "  Bulletin {bulletin}{chips}: {about}")?;
    }
    Ok(())
}

/// Writes what the images mean for each card, and which files are of no use.
pub fn write_images(
    cards: &Named,
    join: JoinNames,
    images: &Images,
    out: &mut impl Write,
) -> io::Result<()> {
    writeln!(out)?;
    write_by_name(cards, join, change, out)?;
    let unused = unused_files(cards, images);
    for (file, why) in unused.iter().take(MAX_UNUSED_FILES) {
        writeln!(out, "{}", paint(FAINT, format!("Not used: {file}: {why}")))?;
    }
    match unused.len().saturating_sub(MAX_UNUSED_FILES) {
        0 => Ok(()),
        more => writeln!(out, "{}", paint(FAINT, format!("Not used: {more} more; see --json"))),
    }
}

/// Returns each file that no card takes, with the reason. The images for other cards come last.
fn unused_files<'a>(cards: &Named, images: &'a Images) -> Vec<(&'a str, String)> {
    let taken = cards.iter().filter_map(|(_, card)| card.image);
    let taken = taken.unique_by(|image| &image.file).collect_vec();
    let files: HashSet<_> = taken.iter().map(|image| &image.file).collect();
    let (mut passed_over, mut for_others) = (Vec::new(), Vec::new());
    for Image { file, psid, version } in &images.usable {
        let rivals = taken.iter().filter(|rival| rival.psid == *psid);
        let why = match rivals.max_by_key(|rival| rival.version) {
            _ if files.contains(file) => continue,
            None => {
                for_others.push((&**file, format!("no card has its PSID, {psid}")));
                continue;
            }
            Some(rival) if rival.version == *version => {
                format!("{} has this version too", rival.file)
            }
            Some(rival) if rival.version > *version => {
                format!("{version} is older than {}", rival.version)
            }
            Some(rival) => format!("{version} lacks security fixes that {} has", rival.version),
        };
        passed_over.push((&**file, why));
    }
    let unusable = images.unusable.iter().map(|(file, why)| (&**file, why.clone()));
    passed_over.into_iter().chain(unusable).chain(for_others).collect()
}

fn change(assessment: &Assessment) -> Option<String> {
    let (card, change) = (assessment.card, assessment.change?);
    let Some(image) = assessment.image else {
        return Some(match card.psid() {
            Some(psid) => paint(WARNING, format!("There is no image for {psid}.")),
            None => "No image can be matched, since the PSID is unknown.".to_owned(),
        });
    };
    let (version, lost) = (image.version, assessment.fixes_lost());
    Some(match change {
        Change::Upgrade if card.is_virtual() => format!(
            "{version} is an upgrade, but this is a virtual function. Flash the card from its host."
        ),
        Change::Upgrade if !lost.is_empty() => paint(
            WARNING,
            format!(
                "{version} is newer, but lacks security fixes that the card has now ({}). {}",
                lost.join(" "),
                words::fixes(&assessment.standing_of_image()?)
            ),
        ),
        Change::Upgrade => match assessment.standing_of_image() {
            Some(standing) => format!("{version} is an upgrade. {}", words::fixes(&standing)),
            None => format!("{version} is an upgrade."),
        },
        Change::Installed => format!("The image, {version}, already runs."),
        Change::NeedsReset => format!("The image, {version}, needs only the reset."),
        Change::Downgrade => {
            let flashed = card.pending().or(card.running.as_deref())?;
            paint(WARNING, format!("{} would be a downgrade from {flashed}.", image.file))
        }
        Change::NoImage | Change::Unknown => {
            format!("{} fits, but the card's own version is unknown.", image.file)
        }
    })
}

pub fn write_commands(heading: &str, commands: &[String], out: &mut impl Write) -> io::Result<()> {
    if commands.is_empty() {
        return Ok(());
    }
    writeln!(out, "\n{heading} {AFTER_FLASHING}")?;
    commands.iter().try_for_each(|command| writeln!(out, "  {command}"))
}

pub fn write_provenance(knowledge: Knowledge, out: &mut impl Write) -> io::Result<()> {
    writeln!(out)?;
    let mut lines = words::provenance(knowledge.catalogue).into_iter();
    lines.try_for_each(|line| writeln!(out, "{}", paint(FAINT, line)))
}

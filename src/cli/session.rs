//! A command's session: the reader process, and the state that its updates build.

use std::time::Duration;

use anyhow::{Context, anyhow};

use super::files::saved_log;
use super::flags::Selectors;
use super::output::note;
use super::search::Search;
use super::settings::Settings;
use crate::host::root::Root;
use crate::model::select::{Selection, Selector};
use crate::model::text::choices;
use crate::model::time::Moment;
use crate::probe::demand::{Demand, Extent};
use crate::probe::kernel::logs::saved::SavedLog;
use crate::probe::registry::{Probe, Probes};
use crate::probe::update::{News, Update};
use crate::reader::process::{Ended, Reader, Updates};
use crate::reader::wait::Wait;
use crate::state::event::Event;
use crate::state::{READER_SILENCE_TIMEOUT, SILENCE_TIMEOUT, State};

const CHECK_EVERY: Duration = Duration::from_millis(50);
/// A command that must end by itself waits this long for a reader that says nothing.
const READER_TIMEOUT: Duration = Duration::from_secs(6);

#[derive(Debug, thiserror::Error)]
pub enum ReaderGone {
    #[error(transparent)]
    Ended(#[from] Ended),
    #[error("the process that reads the adapters has stopped; see its state in `ps`")]
    Stopped,
}

/// How much a command needs to know before it goes on.
#[derive(Clone, Copy, PartialEq)]
pub enum FirstLook {
    /// The command needs every value, even from a slow adapter.
    Whole,
    /// The command needs enough to judge each adapter.
    ForVerdict,
    /// The command takes what arrives promptly, and will receive the rest later.
    ThenFollow,
    /// The command needs to know only that each selector matches something.
    Selectors,
}

pub struct Session {
    pub state: State,
    pub reader: Reader,
    pub updates: Updates,
    /// If this is set, each update is also stored here until the command takes it.
    pub kept: Option<Vec<Update>>,
    /// The demand that the reader was started with, or last given by [`Self::renew`].
    pub demand: Demand,
    search: Search,
}

impl Session {
    pub fn start(
        settings: &Settings,
        selectors: Selectors,
        demand: Demand,
    ) -> anyhow::Result<Self> {
        Self::spawn(settings, selectors, demand, None, false)
    }

    /// Works like [`Self::start`], but also reads the cards that no selector takes, to compare the
    /// selected ports with. `log` is the saved log, if the command has loaded it for its own use.
    pub fn start_for_verdict(
        settings: &Settings,
        selectors: Selectors,
        demand: Demand,
        log: Option<&mut SavedLog>,
    ) -> anyhow::Result<Self> {
        let compares = !selectors.selectors.is_empty();
        Self::spawn(settings, selectors, demand, log, compares)
    }

    fn spawn(
        settings: &Settings,
        Selectors { selectors }: Selectors,
        demand: Demand,
        log: Option<&mut SavedLog>,
        compares: bool,
    ) -> anyhow::Result<Self> {
        let wants_log = log.is_none() && demand.probes.contains(Probe::KernelLog);
        let mut loaded = if wants_log { saved_log::load(settings)? } else { None };
        let log = log.or(loaded.as_mut());
        let root =
            Root { saved_log: log.map(SavedLog::latest).transpose()?, ..settings.root.clone() };
        let mut state = State::new(settings.root.host_name.clone());
        state.selectors = selectors.clone();
        state.whole = compares.then(|| Box::new(state.clone()));
        state.is_partial = !selectors.is_empty();
        let selection = Selection { selectors, excluded: settings.excluded.clone(), compares };
        let kept = demand.is_capture.then(Vec::new);
        log::info!("wanted: {:?}", demand.probes);
        let reader = Reader::spawn(root, selection, demand.clone(), settings.log)
            .context("cannot start the process that reads the adapters; check ulimit -u")?;
        Ok(Self {
            state,
            updates: reader.updates()?,
            reader,
            kept,
            demand,
            search: Search::default(),
        })
    }

    /// Reads `probes` once, and says on standard error what could not be read.
    pub fn look(settings: &Settings, selectors: Selectors, probes: Probes) -> anyhow::Result<Self> {
        Self::look_for(settings, selectors, Demand::once(probes))
    }

    pub fn look_for(
        settings: &Settings,
        selectors: Selectors,
        demand: Demand,
    ) -> anyhow::Result<Self> {
        let session = Self::start(settings, selectors, demand)?.read_whole()?;
        session.print_notes(settings);
        Ok(session)
    }

    /// Reads everything once, and no more after that.
    pub fn read_whole(mut self) -> anyhow::Result<Self> {
        self.first_look(FirstLook::Whole)?;
        self.reader.stop();
        self.check_selectors()?;
        Ok(self)
    }

    pub fn now(&self) -> Moment {
        self.reader.clock.now()
    }

    /// Waits up to `timeout` for updates, and applies them.
    pub fn advance(&mut self, timeout: Duration) -> Result<Vec<Event>, ReaderGone> {
        let mut events = Vec::new();
        self.advance_by(timeout, &mut |state, update| events.extend(state.apply(update)))?;
        Ok(events)
    }

    /// Works like [`Self::advance`], for a command that applies each update itself.
    pub fn advance_by(
        &mut self,
        timeout: Duration,
        apply: &mut dyn FnMut(&mut State, Update),
    ) -> Result<(), ReaderGone> {
        let updates = self.updates.next(Some(timeout))?;
        self.state.has_reader_stopped = self.now().since(self.state.now) > READER_SILENCE_TIMEOUT;
        self.kept.iter_mut().for_each(|kept| kept.extend_from_slice(&updates));
        for update in updates {
            if let News::Lookup(lookup) = &update.news {
                self.search.apply(lookup);
            }
            apply(&mut self.state, update);
        }
        Ok(())
    }

    /// Runs `step` until `wait` is over, or until `step` returns true because it has enough.
    /// Returns true in the second case. `step` applies the reader's updates, and is told how long
    /// it may block.
    pub fn wait<E>(
        &mut self,
        wait: Wait,
        mut step: impl FnMut(&mut Self, Duration) -> Result<bool, E>,
    ) -> Result<bool, E> {
        while !wait.is_over(&self.state, self.now(), self.updates.is_waiting()) {
            if step(self, wait.time_left(self.now()).min(CHECK_EVERY))? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Asks the reader to read again whatever it has not read since `since`. Returns the wait for
    /// those readings.
    pub fn renew(&mut self, since: Moment, extent: Extent) -> Wait {
        self.demand.renewal = self.demand.renewal.next(since, extent);
        self.reader.demand(&self.demand);
        Wait::for_renewal(self.demand.renewal)
    }

    /// Applies updates until the first look has come as far as `wanted`, or its time is up.
    pub fn first_look(&mut self, wanted: FirstLook) -> Result<Vec<Event>, ReaderGone> {
        let whole = Wait::for_first_look(self.demand.probes);
        let for_verdict = Wait::for_verdict(self.demand.probes);
        // A command that goes on reading need not wait for every adapter, once its selectors match.
        let (wait, may_go_on_after) = match wanted {
            FirstLook::Whole => (whole, None),
            FirstLook::ForVerdict => (for_verdict, None),
            FirstLook::ThenFollow => {
                (Wait { slow_timeout: Duration::ZERO, ..for_verdict }, Some(SILENCE_TIMEOUT))
            }
            FirstLook::Selectors => {
                (Wait { probes: for_verdict.probes, ..whole }, Some(Duration::ZERO))
            }
        };
        let mut events = Vec::new();
        let has_enough = self.wait(wait, |session, timeout| {
            events.extend(session.advance(timeout)?);
            let (now, state) = (session.now(), &session.state);
            match may_go_on_after {
                None if now.since(state.now) > READER_TIMEOUT && !session.updates.is_waiting() => {
                    Err(ReaderGone::Stopped)
                }
                Some(time) => {
                    Ok(now >= Moment::START + time && state.scan.is_some() && session.matches_all())
                }
                None => Ok(false),
            }
        })?;
        if !has_enough {
            events.extend(self.state.give_up(self.reader.clock.now(), SILENCE_TIMEOUT));
        }
        Ok(events)
    }

    pub fn unmatched(&self) -> impl Iterator<Item = &Selector> {
        let state = &self.state;
        state.selectors.iter().filter(|selector| {
            let mut unreadable = state
                .devices()
                .filter(|adapter| adapter.error().is_some() && adapter.ports.is_empty());
            let mut unregistered = state.unregistered();
            !self.search.has_found(selector)
                && !state.recalled.lost_cards.iter().any(|card| card.is_named_by(selector))
                && !state.ports().any(|(adapter, port)| {
                    selector.matches_port(&adapter.name, &adapter.identity, &port.info)
                })
                && !unreadable.any(|adapter| selector.matches_name(&adapter.name))
                && !unregistered.any(|card| selector.matches_function(&card.function))
        })
    }

    pub fn check_selectors(&self) -> anyhow::Result<()> {
        self.unmatched().next().map_or(Ok(()), |selector| Err(self.no_match(selector)))
    }

    /// Fails only for a selector that can never match. This suits a command that waits for adapters
    /// to appear.
    pub fn check_hopeless_selectors(&self) -> anyhow::Result<()> {
        let hopeless = self.unmatched().find(|selector| self.search.is_hopeless(selector));
        hopeless.map_or(Ok(()), |selector| Err(self.no_match(selector)))
    }

    fn matches_all(&self) -> bool {
        self.unmatched().next().is_none()
    }

    pub fn no_match(&self, selector: &Selector) -> anyhow::Error {
        let text = &selector.text;
        let is_word = text.bytes().all(|byte| byte.is_ascii_alphabetic());
        // What follows the dot of an address or an IPoIB partition is hexadecimal.
        let has_extension =
            text.rsplit_once('.').is_some_and(|(_, end)| end.contains(|c| matches!(c, 'g'..='z')));
        let advice = match (has_extension, is_word) {
            _ if self.search.key(selector).is_some() => self.what_exists_for(selector),
            (true, _) => {
                "A file needs its flag, such as --root, --plan, --expect or --output.".into()
            }
            (_, true) => self.what_exists() + " A command comes first: see `hcatop --help`.",
            _ => self.what_exists(),
        };
        anyhow!("\"{text}\" matches no adapter or port. {advice}")
    }

    /// Describes what exists of the kind that the selector asks for.
    pub fn what_exists_for(&self, selector: &Selector) -> String {
        let has_devices = self.state.scan.as_ref().is_some_and(|scan| scan.absence.is_none());
        let of_kind = self.search.key(selector).map(|key| self.search.explain(key, &self.state));
        // A bare word may as well be a mistyped name.
        let wants_names = !has_devices || !selector.text.contains(':');
        match of_kind.filter(|words| !words.is_empty()) {
            Some(words) if wants_names => format!("{} {words}", self.what_exists()),
            Some(words) => words,
            None => self.what_exists(),
        }
    }

    pub fn what_exists(&self) -> String {
        let (state, scan) = (&self.state, self.state.scan.clone().unwrap_or_default());
        if let Some(absence) = scan.absence {
            return format!("There are no RDMA devices: {}.", absence.explain());
        }
        let selected = state.ports().map(|(adapter, port)| port.info.describe(&adapter.name));
        let names = selected
            .chain(state.unselected.values().flat_map(|device| device.ports.clone()))
            .chain(scan.passed_over);
        format!("There are: {}.", choices(names.collect(), ", and more: see `hcatop list`"))
    }

    pub fn print_notes(&self, settings: &Settings) {
        if settings.origin.is_demo() {
            note("this is a simulated node");
        }
        if let Some(absence) = self.state.scan.as_ref().and_then(|scan| scan.absence.as_ref()) {
            note(format_args!("no RDMA devices: {}", absence.explain()));
        }
        for adapter in self.state.devices() {
            if let Some(error) = adapter.error() {
                note(format_args!("{} cannot be read: {error}; see dmesg", adapter.name));
            } else if adapter.is_cut_short {
                note(format_args!(
                    "{} answers slowly, so values are missing; see dmesg",
                    adapter.name
                ));
            }
        }
    }
}

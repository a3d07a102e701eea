//! Connects the monitor to a live reader. It sends demands, and handles the keys that need a new
//! reading.

use std::io;

use crate::cli::commands::record;
use crate::cli::examination::USUAL_WATCH;
use crate::cli::settings::Origin;
use crate::host::files::output;
use crate::model::time::Moment;
use crate::probe::demand::{Demand, Extent, Renewal};
use crate::probe::update::Update;
use crate::reader::process::Reader;
use crate::reader::wait::Wait;
use crate::record::follower::Follower;
use crate::recording::writer::Writer;
use crate::ui::{App, Reset};

pub struct Live {
    reader: Reader,
    demand: Demand,
    origin: Origin,
    recording: Option<(String, Writer)>,
    /// The wait for a recording's last reading. It is set while the recording is being stopped.
    last_reading: Option<Wait>,
    /// The resets that the user asked for, each with the wait for its new reading.
    resets: Vec<(Wait, Reset)>,
    renewal: Renewal,
    /// True once the time for the early second reading has passed.
    has_compared: bool,
    node_record: Option<Follower>,
}

impl Live {
    pub fn new(
        reader: Reader,
        demand: Demand,
        origin: Origin,
        node_record: Option<Follower>,
    ) -> Self {
        Self {
            reader,
            demand,
            origin,
            recording: None,
            last_reading: None,
            resets: Vec::new(),
            renewal: Renewal::default(),
            has_compared: false,
            node_record,
        }
    }

    /// Tells the reader what the screen needs. During a recording it also asks for all that
    /// `record` would read, whichever view is open.
    pub fn demand(&mut self, app: &App) {
        let of_recording = self.recording.as_ref().map(|_| Demand::for_recording(app.interval()));
        let demand = of_recording.into_iter().fold(app.demand(), Demand::with);
        let demand = Demand { renewal: self.renewal, ..demand };
        if demand != self.demand {
            self.reader.demand(&demand);
            self.demand = demand;
        }
    }

    /// Returns whether the record has changed what the screen shows.
    pub fn keep_node_record(&mut self, app: &mut App) -> bool {
        let Some(record) = &mut self.node_record else { return false };
        app.change_state(|state, criteria| record.poll(state, criteria))
    }

    pub fn finish_node_record(&mut self, app: &App) {
        self.node_record.iter_mut().for_each(|record| record.finish(app.state(), app.criteria()));
    }

    /// Asks for a new reading of the error counters. They are normally read only every few seconds,
    /// and people press a key just after touching a cable.
    fn read_again(&mut self, app: &App) -> Wait {
        self.renewal = self.renewal.next(self.reader.clock.now(), Extent::Errors);
        self.demand(app);
        Wait::for_renewal(self.renewal)
    }

    /// Reads the errors a second time as soon as `check` would, so that the screen does not say "no
    /// faults" for longer than that while they rise. Counters that were all zero were not rising.
    pub fn compare_errors_soon(&mut self, app: &App) {
        let state = app.state();
        if state.now < Moment::START + USUAL_WATCH
            || std::mem::replace(&mut self.has_compared, true)
        {
            return;
        }
        let mut errors = state.ports().flat_map(|(_, port)| port.counters.errors());
        if errors.any(|(_, counter)| counter.value() > Some(0)) {
            self.read_again(app);
        }
    }

    /// Queues a reset until a new reading arrives. A key that is held down queues it only once.
    pub fn reset(&mut self, reset: Reset, app: &App) {
        if self.resets.iter().all(|(_, waiting)| *waiting != reset) {
            let asked = self.read_again(app);
            self.resets.push((asked, reset));
        }
    }

    /// Carries out the resets whose readings have arrived. Returns whether there were any.
    pub fn finish_resets(&mut self, app: &mut App) -> bool {
        let now = self.reader.clock.now();
        let ready = self.resets.extract_if(.., |(asked, _)| asked.is_over(app.state(), now, false));
        let ready: Vec<_> = ready.collect();
        ready.iter().for_each(|(_, reset)| app.reset(*reset));
        !ready.is_empty()
    }

    pub fn toggle_recording(&mut self, app: &mut App) {
        if self.stop_recording(app) {
            return;
        }
        let notice = self.start(app).unwrap_or_else(|error| {
            format!("Cannot record into this folder ({}); start hcatop in another.", error.kind())
        });
        app.announce(notice);
        app.badge = self.recording.as_ref().map(|_| "REC".to_owned());
    }

    /// Returns whether a recording is still open. It closes once its last reading is in.
    pub fn stop_recording(&mut self, app: &mut App) -> bool {
        if self.recording.is_some() && self.last_reading.is_none() {
            self.last_reading = Some(self.read_again(app));
        }
        self.recording.is_some()
    }

    pub fn close_recording_if_complete(&mut self, app: &mut App) {
        let now = self.reader.clock.now();
        if self.last_reading.take_if(|last| last.is_over(app.state(), now, false)).is_some()
            && let Some((name, _)) = self.recording.take()
        {
            app.announce(format!("Saved {name}; `hcatop replay` opens it."));
            app.badge = None;
        }
    }

    fn start(&mut self, app: &App) -> io::Result<String> {
        let state = app.state();
        let name = state.wall_time(state.now).strftime("hcatop-%Y%m%dT%H%M%SZ.rec").to_string();
        let mut writer = Writer::file(
            output::create_new(name.as_ref())?,
            &record::header(state, app.interval(), self.origin),
        )?;
        writer.write(&state.recap())?;
        let notice = format!("Recording to {name}; r stops.");
        self.recording = Some((name, writer));
        Ok(notice)
    }

    pub fn record(&mut self, updates: &[Update], app: &mut App) {
        if let Some((name, writer)) = &mut self.recording
            && let Err(error) = writer.write(updates)
        {
            app.warning = Some(format!("Recording to {name} has stopped: {error}"));
            (self.recording, app.badge) = (None, None);
        }
    }
}

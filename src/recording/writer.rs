//! Writes a recording.

use std::collections::HashMap;
use std::io::{self, BufWriter, Write};
use std::mem::{Discriminant, discriminant};

use flate2::Compression;
use flate2::write::GzEncoder;
use serde::Serialize;

use super::Header;
use super::records::{AdapterRecord, PortRecord, Record, Sample, Stores};
use super::rises::{Numbering, Totals};
use crate::model::ids::PortNumber;
use crate::model::time::Moment;
use crate::probe::registry::{AdapterValue, PortValue};
use crate::probe::update::{AdapterNews, News, PortNews, Update};

/// Level 8 gives the smallest files. Level 9 also looks for repeats of three bytes, which among
/// random digits cost more than they save.
const COMPRESSION_LEVEL: Compression = Compression::new(8);

#[derive(PartialEq, Eq, Hash)]
enum ValueKey {
    Adapter(Discriminant<AdapterValue>),
    Port(PortNumber, Discriminant<PortValue>),
}

/// What has been written of an adapter since it was found.
#[derive(Default)]
pub(super) struct Written {
    totals: Totals,
    /// A probe's value is stored only when it has changed.
    latest: HashMap<ValueKey, Record>,
}

/// Writes updates as the lines of a recording. Dropping it ends the stream properly.
pub struct Writer {
    out: BufWriter<Box<dyn Write>>,
    /// The time of the last line, in milliseconds.
    time: i64,
    numbering: Numbering,
    /// What has been written of each adapter that is present.
    pub(super) adapters: HashMap<u32, Written>,
    survey: Option<Record>,
}

impl Writer {
    /// Starts a compressed recording, as files are.
    pub fn file(out: impl Write + 'static, header: &Header) -> io::Result<Self> {
        Self::stream(GzEncoder::new(out, COMPRESSION_LEVEL), header)
    }

    pub fn stream(out: impl Write + 'static, header: &Header) -> io::Result<Self> {
        let out = BufWriter::new(Box::new(out) as _);
        let mut writer = Self {
            out,
            time: 0,
            numbering: Numbering::default(),
            adapters: HashMap::new(),
            survey: None,
        };
        writer.line(header)?;
        writer.flush().map(|()| writer)
    }

    /// Makes everything so far readable, whatever happens to this process afterwards.
    pub fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }

    /// Writes the updates. It flushes after anything but counters, which wait for the next tick.
    pub fn write(&mut self, updates: &[Update]) -> io::Result<()> {
        let mut needs_flush = false;
        for Update { at, news } in updates {
            let is_sample =
                matches!(news, News::Adapter(_, AdapterNews::Port(_, PortNews::Counters(_))));
            for record in Record::store(news) {
                if !self.is_repeat(news, &record) {
                    self.record(*at, &record)?;
                    needs_flush |= !is_sample;
                }
            }
        }
        if needs_flush { self.flush() } else { Ok(()) }
    }

    fn is_repeat(&mut self, news: &News, record: &Record) -> bool {
        let (adapter, key) = match news {
            News::Surveyed(_) => {
                return self.survey.replace(record.clone()).as_ref() == Some(record);
            }
            News::Adapter(id, AdapterNews::Value(value)) => {
                (id, ValueKey::Adapter(discriminant(value)))
            }
            News::Adapter(id, AdapterNews::Port(port, PortNews::Value(value))) => {
                // A repeated value is stored here, because it shows that no error came in the
                // meantime.
                if let PortValue::ToolSignal(Ok(_))
                | PortValue::DriverSignal(Ok(_))
                | PortValue::Statistics(Ok(_)) = **value
                {
                    return false;
                }
                (id, ValueKey::Port(*port, discriminant(value)))
            }
            // The state drops some values when a link changes, so all are stored again.
            News::Adapter(id, AdapterNews::Port(port, PortNews::Link(_))) => {
                if let Some(Written { latest, .. }) = self.adapters.get_mut(&id.0) {
                    latest.retain(
                        |key, _| !matches!(key, ValueKey::Port(number, _) if number == port),
                    );
                }
                return false;
            }
            _ => return false,
        };
        let Some(Written { latest, .. }) = self.adapters.get_mut(&adapter.0) else { return false };
        latest.insert(key, record.clone()).as_ref() == Some(record)
    }

    fn record(&mut self, at: Moment, record: &Record) -> io::Result<()> {
        let step = at.millis() - std::mem::replace(&mut self.time, at.millis());
        match *record {
            Record::Tick => return self.line(&[step]),
            Record::Adapter(id, AdapterRecord::Found(_)) => {
                self.adapters.insert(id, Written::default());
            }
            Record::Adapter(id, AdapterRecord::Gone) => drop(self.adapters.remove(&id)),
            Record::Adapter(id, AdapterRecord::Port(port, PortRecord::Counters(ref samples))) => {
                let rises = self.rises(id, port, samples);
                let mut of_absent = Totals::new();
                let totals = self
                    .adapters
                    .get_mut(&id)
                    .map_or(&mut of_absent, |written| &mut written.totals);
                self.numbering.remember(port, samples, totals);
                if let Some(rises) = rises {
                    return self.line(&[vec![step, id.into(), port.into()], rises].concat());
                }
            }
            _ => {}
        }
        self.line(&(step, record))
    }

    /// Returns each counter's number, lag and rise, or `None` if a counter is new, has failed or
    /// has fallen.
    fn rises(&self, adapter: u32, port: PortNumber, samples: &[Sample]) -> Option<Vec<i64>> {
        let (totals, mut rises) = (&self.adapters.get(&adapter)?.totals, Vec::new());
        for Sample { id, at, value } in samples {
            let (number, at): (_, Moment) = (self.numbering.number(id)?, at.load());
            let rise = value.as_ref().ok()?.checked_sub(*totals.get(&(port, number))?)?;
            rises.extend([number.into(), self.time - at.millis(), rise.try_into().ok()?]);
        }
        Some(rises)
    }

    fn line(&mut self, line: &impl Serialize) -> io::Result<()> {
        serde_json::to_writer(&mut self.out, line)?;
        self.out.write_all(b"\n")
    }
}

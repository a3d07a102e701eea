//! Writes a recording.

use std::collections::HashMap;
use std::io::{self, BufWriter, Write};
use std::mem::{Discriminant, discriminant};

use flate2::Compression;
use flate2::write::GzEncoder;
use serde::Serialize;

use super::{Context, Header};
use crate::model::counter::Sample;
use crate::model::ids::{AdapterId, PortNumber};
use crate::model::update::{AdapterNews, News, PortNews, Update};

type Subject =
    (Option<(AdapterId, Discriminant<AdapterNews>)>, Option<(PortNumber, Discriminant<PortNews>)>);

/// Dropping it ends the stream properly.
pub struct Writer {
    out: BufWriter<Box<dyn Write>>,
    context: Context,
    /// What is read again and again, and stored only when it has changed.
    latest: HashMap<Subject, News>,
}

impl Writer {
    pub fn new(
        out: impl Write + 'static,
        is_compressed: bool,
        header: &Header,
    ) -> io::Result<Self> {
        let out: Box<dyn Write> = match is_compressed {
            true => Box::new(GzEncoder::new(out, Compression::default())),
            false => Box::new(out),
        };
        let mut writer =
            Self { out: BufWriter::new(out), context: Context::default(), latest: HashMap::new() };
        writer.line(header)?;
        writer.flush().map(|()| writer)
    }

    /// Everything so far can be read back, whatever happens to this process.
    pub fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }

    /// Flushes at each tick, and at once for anything but counters.
    pub fn write(&mut self, updates: &[Update]) -> io::Result<()> {
        let mut is_due = false;
        for update in updates {
            if !self.is_repeat(&update.news) {
                self.update(update)?;
                is_due |= !matches!(
                    update.news,
                    News::Adapter(_, AdapterNews::Port(_, PortNews::Counters(_)))
                );
            }
        }
        if is_due { self.flush() } else { Ok(()) }
    }

    fn is_repeat(&mut self, news: &News) -> bool {
        let subject = match news {
            News::Surveyed(_) => (None, None),
            News::Adapter(id, AdapterNews::Found(_)) => {
                self.latest.retain(|(adapter, _), _| adapter.is_none_or(|(other, _)| other != *id));
                return false;
            }
            News::Adapter(
                id,
                about @ (AdapterNews::Pci(_)
                | AdapterNews::Sensors(_)
                | AdapterNews::Totals(_)
                | AdapterNews::Holders(_)),
            ) => (Some((*id, discriminant(about))), None),
            News::Adapter(id, about @ AdapterNews::Port(port, of_port @ PortNews::Tables(_))) => {
                (Some((*id, discriminant(about))), Some((*port, discriminant(of_port))))
            }
            _ => return false,
        };
        self.latest.insert(subject, news.clone()).as_ref() == Some(news)
    }

    fn update(&mut self, Update { at, news }: &Update) -> io::Result<()> {
        let step = at.millis() - std::mem::replace(&mut self.context.time, at.millis());
        match news {
            News::Tick => self.line(&[step]),
            News::Adapter(adapter, AdapterNews::Port(port, PortNews::Counters(samples))) => {
                let rises = self.rises(*adapter, *port, samples);
                self.context.remember(*adapter, *port, samples);
                match rises {
                    Some(rises) => {
                        self.line(&[vec![step, adapter.0.into(), (*port).into()], rises].concat())
                    }
                    None => self.line(&(step, news)),
                }
            }
            _ => self.line(&(step, news)),
        }
    }

    /// `None` if a counter is new, has failed or has fallen.
    fn rises(&self, adapter: AdapterId, port: PortNumber, samples: &[Sample]) -> Option<Vec<i64>> {
        let mut rises = Vec::new();
        for Sample { id, at, value } in samples {
            let number = *self.context.numbers.get(id)?;
            let rise = value
                .as_ref()
                .ok()?
                .checked_sub(*self.context.values.get(&(adapter, port, number))?)?;
            rises.extend([number as i64, self.context.time - at.millis(), rise.try_into().ok()?]);
        }
        Some(rises)
    }

    fn line(&mut self, line: &impl Serialize) -> io::Result<()> {
        serde_json::to_writer(&mut self.out, line)?;
        self.out.write_all(b"\n")
    }
}

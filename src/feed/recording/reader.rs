//! Reads a recording, which may have been cut off anywhere, or written by a stranger.

use std::io::{self, BufRead, BufReader, Read};

use flate2::bufread::MultiGzDecoder;

use super::{Context, FORMAT, Header, SCHEMA};
use crate::decode::json;
use crate::model::counter::Sample;
use crate::model::ids::AdapterId;
use crate::model::time::Moment;
use crate::model::update::{AdapterNews, News, PortNews, Update};

const MAX_LINE_MEBIBYTES: u64 = 16;
const GZIP_MAGIC: u8 = 0x1f;

#[derive(Debug, thiserror::Error)]
pub enum RecordingError {
    #[error("it is not a recording; `hcatop record` makes those, and a capture opens with --root")]
    Foreign,
    #[error("it is a recording of schema {0}, which needs a newer hcatop")]
    Newer(u64),
    #[error("it cannot be read")]
    Io(#[from] io::Error),
}

/// Turns lines into updates.
#[derive(Default)]
pub struct Decoder(Context);

impl Decoder {
    pub fn header(line: &[u8]) -> Result<Header, RecordingError> {
        let header: serde_json::Value = json::parse(line).map_err(|_| RecordingError::Foreign)?;
        match header["schema"].as_u64().filter(|_| header["format"] == FORMAT) {
            Some(schema) if schema > SCHEMA.into() => Err(RecordingError::Newer(schema)),
            Some(_) => serde_json::from_value(header).map_err(|_| RecordingError::Foreign),
            None => Err(RecordingError::Foreign),
        }
    }

    pub fn update(&mut self, line: &[u8]) -> Option<Update> {
        let (step, news) = match line.iter().any(|byte| b"{\"".contains(byte)) {
            true => json::parse(line).ok()?,
            false => self.numbers(&serde_json::from_slice::<Vec<i64>>(line).ok()?)?,
        };
        self.0.time = self.0.time.checked_add(step)?;
        if let News::Adapter(adapter, AdapterNews::Port(port, PortNews::Counters(samples))) = &news
        {
            self.0.remember(*adapter, *port, samples);
        }
        Some(Update { at: Moment::from_millis(self.0.time), news })
    }

    fn numbers(&self, numbers: &[i64]) -> Option<(i64, News)> {
        let (step, adapter, port, rises) = match *numbers {
            [step] => return Some((step, News::Tick)),
            [step, adapter, port, ref rises @ ..] => {
                (step, AdapterId(adapter.try_into().ok()?), port.try_into().ok()?, rises)
            }
            _ => return None,
        };
        let sample = |triple: &[i64]| {
            let &[number, lag, rise] = triple else { return None };
            let number = usize::try_from(number).ok()?;
            let value = self.0.values.get(&(adapter, port, number))?.checked_add_signed(rise)?;
            let at = Moment::from_millis(self.0.time.checked_add(step)?.checked_sub(lag)?);
            Some(Sample { id: self.0.names.get(number)?.clone(), at, value: Ok(value) })
        };
        let samples = rises.chunks(3).map(sample).collect::<Option<_>>()?;
        Some((step, News::Adapter(adapter, AdapterNews::Port(port, PortNews::Counters(samples)))))
    }
}

pub struct Recording {
    pub header: Header,
    /// Whether it ended in a damaged or unfinished line.
    pub was_cut: bool,
    input: Box<dyn BufRead + Send>,
    decoder: Decoder,
    line: Vec<u8>,
}

impl Recording {
    pub fn open(input: impl Read + Send + 'static) -> Result<Self, RecordingError> {
        let mut input = BufReader::new(input);
        let mut input: Box<dyn BufRead + Send> = match input.fill_buf()?.first() {
            Some(&GZIP_MAGIC) => Box::new(BufReader::new(MultiGzDecoder::new(input))),
            _ => Box::new(input),
        };
        let mut line = Vec::new();
        read_line(&mut input, &mut line).map_err(|_| RecordingError::Foreign)?;
        Ok(Self {
            header: Decoder::header(&line)?,
            was_cut: false,
            input,
            decoder: Decoder::default(),
            line,
        })
    }
}

fn read_line(input: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<usize> {
    line.clear();
    input.take(MAX_LINE_MEBIBYTES << 20).read_until(b'\n', line)
}

impl Iterator for Recording {
    type Item = Update;

    fn next(&mut self) -> Option<Update> {
        if self.was_cut
            || read_line(&mut self.input, &mut self.line).is_ok_and(|length| length == 0)
        {
            return None;
        }
        let update = self.line.ends_with(b"\n").then(|| self.decoder.update(&self.line)).flatten();
        self.was_cut = update.is_none();
        update
    }
}

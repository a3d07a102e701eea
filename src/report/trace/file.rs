//! Writes the JSON trace format that Perfetto and Chrome open. Each event is written as it arrives.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufWriter, Write};

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::host::files::output::OutputFile;
use crate::report::json::number;

/// Linux gives no process an id this high, so a merged trace keeps ours apart.
const FIRST_FREE_PID: u64 = 1 << 22;
const SIGNIFICANT_DIGITS: usize = 5;

const OPENING: &str = "{\"traceEvents\":[\n";

/// Other programs write the same format, so the first event must also name hcatop.
pub fn is_start_of_trace(start: &[u8]) -> bool {
    let start = String::from_utf8_lossy(start);
    start.starts_with(OPENING) && start.contains(r#""args":{"name":"hcatop "#)
}

pub struct TraceFile {
    out: BufWriter<OutputFile>,
    pid: u64,
    /// The latest value of each track.
    tracks: HashMap<String, f64>,
    /// The first write error, if any. It is kept until the end, because a full disk must not stop
    /// the command that is traced.
    write_result: io::Result<()>,
}

impl TraceFile {
    pub fn new(out: OutputFile, host: &str) -> Self {
        // Each host gets a row of its own, where the traces of many are merged.
        let mut hasher = DefaultHasher::new();
        host.hash(&mut hasher);
        let (mut out, pid) = (BufWriter::new(out), FIRST_FREE_PID + hasher.finish() % (1 << 30));
        let name = json!({"name": format!("hcatop {host}")});
        let process = json!({"ph": "M", "name": "process_name", "pid": pid, "args": name});
        let write_result = write!(out, "{OPENING}{process}");
        Self { out, pid, tracks: HashMap::new(), write_result }
    }

    fn add(&mut self, phase: &str, name: &str, time: Timestamp, rest: std::fmt::Arguments) {
        let (pid, time, name) = (self.pid, time.as_microsecond(), Value::from(name));
        if self.write_result.is_ok() {
            self.write_result = write!(
                self.out,
                ",\n{{\"ph\":\"{phase}\",\"name\":{name},\"pid\":{pid},\"tid\":{pid},\"ts\":{time},{rest}}}"
            );
        }
    }

    /// Sets a track to `value`, from `time` until the track's next value.
    pub fn counter(&mut self, track: &str, unit: &str, time: Timestamp, value: f64) {
        let value = format!("{value:.*e}", SIGNIFICANT_DIGITS - 1).parse().unwrap_or(value);
        if self.tracks.insert(track.to_owned(), value) != Some(value) {
            self.add("C", track, time, format_args!("\"args\":{{\"{unit}\":{}}}", number(value)));
        }
    }

    /// Like [`Self::counter`], but leaves the track out until it has a value other than zero.
    pub fn rare_counter(&mut self, track: &str, unit: &str, time: Timestamp, value: f64) {
        if value != 0.0 || self.tracks.contains_key(track) {
            self.counter(track, unit, time, value);
        }
    }

    pub fn instant(&mut self, name: &str, time: Timestamp, details: &Value) {
        self.add("i", name, time, format_args!("\"s\":\"p\",\"args\":{details}"));
    }

    pub fn slice(&mut self, name: &str, from: Timestamp, to: Timestamp) {
        let lasted = to.as_microsecond() - from.as_microsecond();
        self.add("X", name, from, format_args!("\"dur\":{lasted}"));
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.write_result?;
        writeln!(self.out, "\n]}}")?;
        self.out.flush()?;
        self.out.get_ref().replace_old_file()
    }
}

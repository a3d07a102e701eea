//! Assembles the lines of one node into snapshots, and tells a broken snapshot from a banner.

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::formats::json;
use crate::model::text::printable;
use crate::report::json::SCHEMA;
use crate::report::snapshot::Snapshot;

const MAX_INDENTED_BYTES: usize = 16 << 20;
const START: &[u8] = b"{\"schema\":";
/// Every snapshot has the first of these keys near its start, and the others at its end.
const KEYS: [&[u8]; 3] = [b"\"schema\"", b"\"unregistered\":", b"\"unreadable\":"];
const CUT_OFF: &str = "a snapshot is damaged (it is cut off); save it again";

pub enum Piece {
    Snapshot(Box<Snapshot>),
    /// A snapshot that cannot be used, with the reason.
    Broken(String),
    /// A banner or an error message.
    Words,
}

/// Collects the lines of an indented snapshot, such as one saved from a terminal or through jq. It
/// runs from a line with `{` to a line with `}`.
#[derive(Default)]
pub struct Pieces {
    indented: Option<Vec<u8>>,
}

impl Pieces {
    /// Adds a line, and returns the piece that it completes, if any.
    pub fn add(&mut self, line: &[u8]) -> Option<Piece> {
        match (&mut self.indented, line) {
            (_, b"{") => {
                let unfinished = self.finish();
                self.indented = Some(line.to_owned());
                unfinished
            }
            (Some(text), [b' ' | b'\t', ..] | b"}") if text.len() < MAX_INDENTED_BYTES => {
                text.extend(line);
                if line == b"}" { self.finish() } else { None }
            }
            _ => Some(classify(line.trim_ascii_start())),
        }
    }

    /// Returns the unfinished piece, if any, when no more lines come.
    pub fn finish(&mut self) -> Option<Piece> {
        self.indented.take().map(|text| classify(&text))
    }
}

fn find(text: &[u8], wanted: &[u8]) -> Option<usize> {
    text.windows(wanted.len()).position(|window| window == wanted)
}

fn classify(text: &[u8]) -> Piece {
    let has_key = KEYS.iter().any(|key| find(text, key).is_some());
    if !has_key && text.starts_with(b"{") && find(text, b"unregistered").is_some() {
        return Piece::Broken(
            "a snapshot's quotes were changed; save it again as plain text".into(),
        );
    }
    let parsed = match (text.starts_with(b"{"), has_key) {
        (true, true) => parse(text),
        (true, false) => match serde_json::from_slice::<IgnoredAny>(text) {
            Err(error) if error.is_eof() => Err(CUT_OFF.to_owned()),
            _ => return Piece::Words,
        },
        // A login script may print text without a newline just before the snapshot.
        (false, true) => match find(text, START).map(|start| text.split_at(start)) {
            Some((banner, rest)) if !banner.contains(&b'{') && !banner.contains(&b'}') => {
                parse(rest)
            }
            _ => Err(CUT_OFF.to_owned()),
        },
        (false, false) => return Piece::Words,
    };
    parsed.map_or_else(Piece::Broken, Piece::Snapshot)
}

fn parse(text: &[u8]) -> Result<Box<Snapshot>, String> {
    #[derive(Deserialize)]
    struct Envelope {
        schema: u32,
        devices: Option<IgnoredAny>,
    }
    let damaged = |error: serde_json::Error| match error.is_eof() {
        true => CUT_OFF.to_owned(),
        false => printable(format!("a snapshot is damaged ({error}); save it again").as_bytes()),
    };
    let parsed = json::parse::<Box<Snapshot>>(text);
    if parsed.as_ref().is_ok_and(|snapshot| {
        (1..=SCHEMA).contains(&snapshot.schema) && !snapshot.devices.is_empty()
    }) {
        return parsed.map_err(damaged);
    }
    // A second pass tells a node with no device from other JSON, and from a newer snapshot.
    match serde_json::from_slice(text).map_err(damaged)? {
        Envelope { schema, .. } if schema > SCHEMA => {
            Err(format!("a snapshot of schema {schema} needs a newer hcatop"))
        }
        Envelope { devices: None, .. } => {
            Err("this JSON is not from `hcatop show --json`".to_owned())
        }
        _ => parsed.map_err(damaged),
    }
}

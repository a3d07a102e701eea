//! Tests the format against its frozen samples and its documentation, and tests how unknown records
//! are read.

use std::collections::BTreeSet;
use std::io::{self, Read, Seek};

use flate2::read::GzDecoder;
use serde_json::Value;

use super::Header;
use super::decoder::{Decoded, Decoder, REMOVED_ADAPTERS_KEPT};
use super::reader::Recording;
use super::records::Record;
use super::writer::Writer;
use crate::model::counters::{CounterId, Group, Sample};
use crate::model::ids::AdapterId;
use crate::model::reading::{Missing, Reading};
use crate::model::time::Moment;
use crate::probe::update::{AdapterNews, News, PortNews, Update};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Returns the text of every recording in tests/formats.
fn frozen() -> Vec<String> {
    let files = std::fs::read_dir(format!("{ROOT}/tests/formats")).unwrap().map(Result::unwrap);
    let files = files.filter(|file| file.file_name().to_string_lossy().starts_with("recording-"));
    let text = |bytes: Vec<u8>| {
        io::read_to_string(GzDecoder::new(&bytes[..])).or_else(|_| String::from_utf8(bytes.clone()))
    };
    files.map(|file| text(std::fs::read(file.path()).unwrap()).unwrap()).collect()
}

fn read(text: &str) -> (Header, Vec<Update>) {
    let mut recording = Recording::open(io::Cursor::new(text.to_owned())).unwrap();
    let updates = recording.by_ref().collect();
    assert!(!recording.was_cut);
    (recording.header, updates)
}

fn written(header: &Header, updates: &[Update]) -> String {
    let (mut file, mut text) = (tempfile::tempfile().unwrap(), String::new());
    Writer::stream(file.try_clone().unwrap(), header).unwrap().write(updates).unwrap();
    file.rewind().and_then(|()| file.read_to_string(&mut text)).unwrap();
    text
}

fn header() -> Header {
    Header::new("n1".to_owned(), 1000, false, false)
}

fn of_adapter(id: u32, millis: i64, news: AdapterNews) -> Update {
    Update { at: Moment::from_millis(millis), news: News::Adapter(AdapterId(id), news) }
}

fn counted(id: u32, millis: i64, counters: &[(Group, &str, Reading<u64>)]) -> Update {
    let samples = counters.iter().map(|(group, name, value)| Sample {
        id: CounterId::new(*group, name),
        at: Moment::from_millis(millis),
        value: value.clone(),
    });
    of_adapter(id, millis, AdapterNews::Port(1, PortNews::Counters(samples.collect())))
}

/// Adds the names of the kinds, variants and fields in a JSON Schema to `names`.
fn add_names(schema: &Value, names: &mut BTreeSet<String>) {
    let variants = schema["enum"].as_array().into_iter().flatten().chain([&schema["const"]]);
    names.extend(variants.filter_map(Value::as_str).map(str::to_owned));
    names.extend(
        schema["properties"].as_object().into_iter().flat_map(|fields| fields.keys().cloned()),
    );
    let inner = schema.as_object().into_iter().flat_map(|object| object.values());
    inner.chain(schema.as_array().into_iter().flatten()).for_each(|child| add_names(child, names));
}

#[test]
fn the_published_schema_is_that_of_the_types() {
    /// A line of a recording.
    #[derive(schemars::JsonSchema)]
    #[schemars(untagged)]
    #[expect(dead_code, reason = "only its schema is used")]
    enum Line {
        Header(Header),
        /// The milliseconds since the line before, and a record.
        Record(i64, Box<Record>),
        /// A tick, or the rises of a port's counters.
        Numbers(Vec<i64>),
    }
    crate::testing::check_schema::<Line>("recording");
}

#[test]
fn every_kind_and_field_is_documented_and_in_a_frozen_sample() {
    let mut names = BTreeSet::new();
    add_names(schemars::schema_for!(Record).as_value(), &mut names);
    assert!(["Gone", "Denied", "rx_milliwatts"].iter().all(|name| names.contains(*name)));
    // A tick is written as its time alone.
    names.remove("Tick");
    let page = std::fs::read_to_string(format!("{ROOT}/docs/recordings.md")).unwrap();
    for (place, text, quote) in [("the page", page, '`'), ("a sample", frozen().concat(), '"')] {
        let lacks = |name: &&String| !text.contains(&format!("{quote}{name}{quote}"));
        let lacking: Vec<_> = names.iter().filter(lacks).collect();
        assert!(lacking.is_empty(), "not in {place}: {lacking:?}");
    }
}

#[test]
fn each_frozen_sample_opens_whole_and_is_written_again_byte_for_byte() {
    assert!(frozen().len() >= 2);
    for text in frozen() {
        let (header, updates) = read(&text);
        assert_eq!(updates.len(), text.lines().count() - 1);
        let again = written(&header, &updates);
        itertools::assert_equal(again.lines(), text.lines());
    }
}

#[test]
fn an_unknown_kind_at_any_level_is_skipped_and_its_time_is_kept() {
    let unknown = [
        r#"[100,"Rebooted"]"#,
        r#"[100,{"Kernel":{"message":"é \" ]"}}]"#,
        r#"[100,{"Adapter":[0,"Reset"]}]"#,
        r#"[100,{"Adapter":[0,{"Fans":[1,2]}]}]"#,
        r#"[100,{"Adapter":[0,{"Port":[1,{"Signal":{"raw_ber":1e-9}}]}]}]"#,
        r#"[100,{"Scanned":{"unregistered":[],"passed_over":[],"excluded":[],"absence":"Odd"}}]"#,
    ];
    let text = written(&header(), &[]) + &unknown.join("\n") + "\n[400]\n";
    assert_eq!(read(&text).1, [Update { at: Moment::from_millis(1000), news: News::Tick }]);
    for line in unknown {
        for length in 0..line.len() {
            assert_eq!(Decoder::default().decode(&line.as_bytes()[..length]), Decoded::Damaged);
        }
    }
}

#[test]
fn a_known_kind_of_the_wrong_shape_is_damage() {
    for line in [
        r#"[1,{"Adapter":[0,{"Found":7}]}]"#,
        r#"[1,{"Adapter":[0,{"Unreadable":{"Failed":"five"}}]}]"#,
        r#"[1,{"Adapter":[0,{"Unselected":{"wholly":true}}]}]"#,
        r#"["Rebooted"]"#,
        "[1,0]",
        "[1,0,1,0,0,5]",
    ] {
        assert_eq!(Decoder::default().decode(line.as_bytes()), Decoded::Damaged, "{line}");
    }
}

#[test]
fn an_unknown_group_reason_or_field_leaves_the_other_counters_right() {
    let samples = [
        r#"{"id":{"group":"Optical","name":"a"},"at":0,"value":{"Ok":1}}"#,
        r#"{"id":{"group":"Standard","name":"b"},"at":0,"value":{"Err":{"Asleep":3}}}"#,
        r#"{"id":{"group":"Standard","name":"c"},"at":0,"value":{"Ok":30},"bits":8}"#,
    ];
    let full =
        format!(r#"[0,{{"Adapter":[0,{{"Port":[1,{{"Counters":[{}]}}]}}]}}]"#, samples.join(","));
    let text = written(&header(), &[]) + &full + "\n[5,0,1,0,0,100,2,0,4]\n";
    let unknown = Err(Missing::Because("not read; a newer hcatop can say why".to_owned()));
    let first = counted(0, 0, &[(Group::Standard, "b", unknown), (Group::Standard, "c", Ok(30))]);
    assert_eq!(read(&text).1, [first, counted(0, 5, &[(Group::Standard, "c", Ok(34))])]);
}

#[test]
fn a_gid_survives_beside_text_that_is_not_ascii() {
    let text = frozen().into_iter().find(|text| text.contains("NetdevCounters")).unwrap();
    let text = text.replace(r#""netdev":null"#, r#""netdev":"büro""#);
    let (header, updates) = read(&text);
    assert!(text.contains("büro") && written(&header, &updates) == text);
}

#[test]
fn netdev_counters_take_no_number_and_no_time_from_the_others() {
    let (crc, data) = ((Group::Netdev, "rx_crc_errors", Ok(7)), (Group::Standard, "data", Ok(5)));
    let found = of_adapter(0, 0, AdapterNews::Found("mlx5_0".to_owned()));
    let [both, netdev, other] = [vec![crc.clone(), data.clone()], vec![crc], vec![data]];
    let updates = [found, counted(0, 10, &both), counted(0, 20, &netdev), counted(0, 30, &other)];
    let all = written(&header(), &updates);
    assert!(all.ends_with("\n[10,0,1,0,0,0]\n"), "{all}");
    let expected = [(10, &other), (10, &netdev), (20, &netdev), (30, &other)];
    assert_eq!(read(&all).1[1..], expected.map(|(millis, counters)| counted(0, millis, counters)));
}

#[test]
fn thousands_of_adapters_that_come_and_go_are_forgotten() {
    let count = REMOVED_ADAPTERS_KEPT as u32 + 1000;
    let data = |id, value| counted(id, 0, &[(Group::Standard, "data", value)]);
    let life = |id| {
        let found = of_adapter(id, 0, AdapterNews::Found(format!("rxe{id}")));
        let sensors = of_adapter(
            id,
            0,
            crate::probe::registry::AdapterValue::Sensors(Err(Missing::Unsupported)).into(),
        );
        [found, data(id, Ok(40)), of_adapter(id, 0, AdapterNews::Gone), sensors]
    };
    let updates: Vec<_> = (0..count).flat_map(life).collect();
    let mut writer = Writer::stream(io::sink(), &header()).unwrap();
    writer.write(&updates).unwrap();
    assert!(writer.adapters.is_empty());

    let mut decoder = Decoder::default();
    for (line, update) in written(&header(), &updates).lines().skip(1).zip(updates) {
        assert_eq!(decoder.decode(line.as_bytes()), Decoded::Update(update));
    }
    assert_eq!(decoder.totals.len(), REMOVED_ADAPTERS_KEPT);
    // hcatop 0.1.0 writes a rise for an adapter that returns, and so does this test.
    let mut returns = |id: u32| {
        decoder.decode(format!(r#"[0,{{"Adapter":[{id},{{"Found":"rxe"}}]}}]"#).as_bytes());
        decoder.decode(format!("[0,{id},1,0,0,2]").as_bytes())
    };
    assert_eq!(returns(1000), Decoded::Update(data(1000, Ok(42))));
    let why = Missing::Because("forgotten while thousands of devices came and went".to_owned());
    assert_eq!(returns(999), Decoded::Update(data(999, Err(why))));
}

//! Expectation files, which are TOML.

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::model::expectation::Expectations;
use crate::model::text::printable;

/// The error names the line.
pub fn from_toml<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, String> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    toml::from_str(&text).map_err(|error| {
        let before = text.bytes().take(error.span().map_or(0, |span| span.start));
        let line = 1 + before.filter(|&byte| byte == b'\n').count();
        format!("line {line}: {}", printable(error.message().as_bytes()))
    })
}

pub fn parse(bytes: &[u8]) -> Result<Expectations, String> {
    // The version comes first: a newer file's keys would be refused as mistyped.
    #[derive(Deserialize)]
    struct Version {
        schema: Option<u32>,
    }
    if let Some(schema) =
        from_toml::<Version>(bytes)?.schema.filter(|&it| it > Expectations::SCHEMA)
    {
        return Err(format!(
            "schema {schema} needs a newer hcatop; this one reads {}",
            Expectations::SCHEMA
        ));
    }
    let mut expectations: Expectations = from_toml(bytes)?;
    if expectations.adapters.is_empty() && expectations.error_limits.is_empty() {
        return Err("it expects nothing; `hcatop check --learn` writes a start".to_owned());
    }
    for group in &mut expectations.adapters {
        let own = [&mut group.model, &mut group.board_id, &mut group.fw_ver, &mut group.fw_min];
        let of_ports = group.ports.iter_mut().map(|port| &mut port.link_layer);
        for text in own.into_iter().chain(of_ports).flatten().chain(&mut group.names) {
            *text = printable(text.trim().as_bytes());
        }
    }
    Ok(expectations)
}

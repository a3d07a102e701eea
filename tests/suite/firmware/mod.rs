//! Tests the commands `firmware` and `identify`, and what other commands say about firmware.

mod cards;
mod cluster;
mod identify;
mod image_format;
mod images;
mod least;
mod lookups;
mod site_data;
mod support;

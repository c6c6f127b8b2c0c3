//! Detectors that understand nothing. A score means something only as far as it is above theirs.

use anyhow::Result;

use super::{Detector, Request};
use crate::language::rust::signatures::signatures;
use crate::language::rust::syntax::Source;
use crate::record::detection::{Answer, DetectorInfo, Response};
use crate::util::text::line_of;

/// Calls every sample vulnerable, and says no more.
pub struct Always;

impl Detector for Always {
    fn detect(&self, _: &Request) -> Result<Response> {
        Ok(Response::answered(Answer {
            is_vulnerable: true,
            ..Answer::default()
        }))
    }

    fn describe(&self, info: &mut DetectorInfo) {
        info.is_control = true;
    }
}

/// Names each line with the keyword `unsafe`, and the innermost item around it.
pub struct UnsafeLines;

impl Detector for UnsafeLines {
    fn detect(&self, request: &Request) -> Result<Response> {
        let mut answer = Answer::default();
        for (path, text) in request.sample.rust_files() {
            let (source, items) = (Source::new(text), signatures(text));
            for token in source.all().filter(|&token| source.word(token) == "unsafe") {
                let byte = source.range(token).start;
                answer.is_vulnerable = true;
                add(
                    answer.vulnerable_lines.entry(path.clone()).or_default(),
                    line_of(text, byte) as i64,
                );
                if let Some(item) = items.iter().rfind(|item| item.item.contains(&byte)) {
                    add(
                        answer.vulnerable_functions.entry(path.clone()).or_default(),
                        item.text.clone(),
                    );
                }
            }
        }
        Ok(Response::answered(answer))
    }

    fn describe(&self, info: &mut DetectorInfo) {
        info.is_control = true;
    }
}

fn add<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}

//! Answers that were made elsewhere: a JSON object for each sample, on a line of its own or in one list.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use super::{Detector, Request, Setting, answer};
use crate::process::resolve;
use crate::record::detection::{DetectorInfo, Outcome, Response, Split};
use crate::record::short_hash;
use crate::util::choice::Choice;
use crate::util::error::{bad_input, closest};
use crate::util::text;

const FILE_BYTES: u64 = 1 << 30;

pub struct AnswersFile {
    /// By sample, split and trial. An answer without a trial is for each of them.
    responses: BTreeMap<(String, Split, Option<u32>), Response>,
    hash: String,
}

#[derive(Deserialize)]
struct Entry {
    #[serde(alias = "sample_id", alias = "path_to_crate")]
    sample: String,
    split: Option<String>,
    trial: Option<u32>,
    /// The answer's own fields, or `answer`.
    #[serde(flatten)]
    rest: serde_json::Map<String, Value>,
}

impl AnswersFile {
    pub fn read(written: &str, setting: Setting) -> Result<Self> {
        let path = resolve(written, &setting.suite.folder);
        let (text, ids) = (text::read(&path, FILE_BYTES)?, ids_by_name(setting));
        let (mut responses, mut values) = (
            BTreeMap::new(),
            serde_json::Deserializer::from_str(&text).into_iter(),
        );
        let (mut line, mut counted_to) = (1, 0);
        while let Some(value) = values.next() {
            let value: Value = value.map_err(|error| {
                bad_input!(
                    "{}:{}: {error}; write one JSON object on each line",
                    path.display(),
                    error.line()
                )
            })?;
            line += text[counted_to..values.byte_offset()].matches('\n').count();
            counted_to = values.byte_offset();
            let entries = value
                .as_array()
                .map_or(std::slice::from_ref(&value), Vec::as_slice);
            for (entry, number) in entries.iter().zip(1..) {
                let place = if value.is_array() {
                    format!(", entry {number}")
                } else {
                    format!(":{line}")
                };
                let refuse = |problem: String| bad_input!("{}{place}: {problem}", path.display());
                let Entry {
                    sample,
                    split,
                    trial,
                    rest,
                } = Entry::deserialize(entry)
                    .map_err(|error| refuse(format!("{error}; give each answer its `sample`")))?;
                let Some(&id) = ids.get(sample.trim()) else {
                    let likely = closest(&sample, &Vec::from_iter(ids.keys().map(String::as_str)))
                        .map(|name| format!("did you mean `{name}`?"));
                    let cure = likely.unwrap_or("give its `path_to_crate`".into());
                    return Err(refuse(format!(
                        "the data set has no sample `{sample}`; {cure}"
                    )));
                };
                let split = (split.map_or(Some(Split::Vanilla), |name| Split::named(name.trim())))
                    .ok_or_else(|| refuse("there is no such split; use vanilla, benign, malignant or rust-specific".into()))?;
                if trial == Some(0) {
                    return Err(refuse("there is no trial 0; count from 1".into()));
                }
                let response = match rest.get("answer") {
                    Some(Value::String(text)) => answer::from_text(text),
                    Some(json) => answer::from_json(json),
                    None => answer::from_json(&Value::Object(rest)),
                };
                if responses
                    .insert((id.to_owned(), split, trial), response)
                    .is_some()
                {
                    return Err(refuse(format!(
                        "`{sample}` is answered twice; keep one answer, or give each its `split` and `trial`"
                    )));
                }
            }
        }
        let is_answered = |split: Split| responses.keys().any(|(_, own, _)| *own == split);
        if let Some(split) = setting
            .suite
            .splits
            .iter()
            .find(|&&split| !is_answered(split))
        {
            return Err(bad_input!(
                "{} has no answer in the split `{}`; add answers with that `split`, or take it out of `detection.splits`",
                path.display(),
                split.name()
            ));
        }
        Ok(Self {
            responses,
            hash: short_hash(blake3::hash(text.as_bytes())),
        })
    }
}

/// A sample goes by its id, by its alias, or by its folder's name if no other has that.
fn ids_by_name<'a>(setting: Setting<'a>) -> BTreeMap<String, &'a str> {
    let dataset = setting.dataset;
    let ids = dataset
        .variants
        .iter()
        .map(|variant| &variant.id)
        .chain(&dataset.unused);
    let mut by_folder = BTreeMap::<&str, Vec<&str>>::new();
    for id in ids.clone() {
        by_folder
            .entry(id.rsplit('/').next().unwrap_or(id))
            .or_default()
            .push(id);
    }
    let unique = by_folder.into_iter().filter(|(_, ids)| ids.len() == 1);
    let own = ids.flat_map(|id| {
        [
            (id.clone(), &**id),
            (crate::corpus::dataset::alias_of(id), &**id),
        ]
    });
    unique
        .map(|(name, ids)| (name.to_owned(), ids[0]))
        .chain(own)
        .collect()
}

impl Detector for AnswersFile {
    fn detect(&self, request: &Request) -> Result<Response> {
        let find = |trial| {
            self.responses
                .get(&(request.sample.id.clone(), request.sample.split, trial))
        };
        let found = find(Some(request.trial)).or(find(None)).cloned();
        Ok(found.unwrap_or_else(|| {
            Response::unanswered(Outcome::Invalid, "the file has no answer for it")
        }))
    }

    fn describe(&self, info: &mut DetectorInfo) {
        info.input_hash = Some(self.hash.clone());
    }
}

//! A model's own chat template, and the tokens that it puts around a user's message.

use std::path::{Path, PathBuf};

use anyhow::Result;
use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, Error, ErrorKind};
use serde_json::Value;

use super::config_keys::Keys;
use super::vocabulary::Vocabulary;
use crate::util::error::bad_input;
use crate::util::text;

pub const SETTINGS_FILE: &str = "tokenizer_config.json";
pub const TEMPLATE_FILE: &str = "chat_template.jinja";
/// Stands for the message while the template is rendered. The message itself never passes through
/// the template, so it cannot spell a special token.
const PLACEHOLDER: &str = "CLOZEBENCH-MESSAGE";

pub struct Template {
    pub path: PathBuf,
    pub source: String,
    pub bos_token: String,
    pub eos_token: String,
}

/// What stands before a user's message, and between it and the model's answer.
#[derive(Default)]
pub struct Frame {
    pub opening: Vec<u32>,
    pub closing: Vec<u32>,
}

impl Template {
    /// `own_file` is where transformers 5 saves the template. Earlier versions have it in `settings`.
    pub fn read(settings: &Path, own_file: Option<&Path>) -> Result<Option<Self>> {
        let json = serde_json::from_str(&text::read(settings, 64 << 20)?);
        let json: Value = json.map_err(|error| {
            Keys {
                path: settings,
                json: &Value::Null,
            }
            .damaged(error)
        })?;
        let source = match (own_file, &json["chat_template"]) {
            (Some(path), _) => Some(text::read(path, 16 << 20)?),
            (None, Value::Array(named)) => (named.iter())
                .find(|template| template["name"] == "default")
                .and_then(|template| template["template"].as_str().map(String::from)),
            (None, template) => template.as_str().map(String::from),
        };
        let token = |key: &str| {
            json[key]
                .as_str()
                .or(json[key]["content"].as_str())
                .unwrap_or_default()
                .to_owned()
        };
        Ok(source.map(|source| Self {
            path: own_file.unwrap_or(settings).to_owned(),
            source,
            bos_token: token("bos_token"),
            eos_token: token("eos_token"),
        }))
    }

    /// Renders as transformers does.
    fn render(&self) -> Result<String, Error> {
        let mut environment = Environment::new();
        environment.set_syntax(
            SyntaxConfig::builder()
                .trim_blocks(true)
                .lstrip_blocks(true)
                .build()?,
        );
        environment
            .set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        environment.add_function("raise_exception", |message: String| -> Result<(), Error> {
            Err(Error::new(ErrorKind::InvalidOperation, message))
        });
        // With today's date in it, a prompt would differ from day to day.
        environment.add_function("strftime_now", |_: String| "26 Jul 2024");
        // transformers' own tag, which only marks the answers for training.
        let source = regex::Regex::new(r"(\{%-?\s*)(end)?generation(\s*-?%\})")
            .expect("the pattern is a constant");
        let source = source.replace_all(&self.source, "${1}${2}with${3}");
        let context = minijinja::context! {
            messages => vec![minijinja::context! { role => "user", content => PLACEHOLDER }],
            add_generation_prompt => true,
            enable_thinking => false,
            bos_token => self.bos_token.clone(),
            eos_token => self.eos_token.clone(),
        };
        environment.render_str(&source, context)
    }

    pub fn frame(&self, vocabulary: &Vocabulary) -> Result<Frame> {
        let unusable = |problem: &dyn std::fmt::Display| {
            bad_input!(
                "the chat template in {} cannot be used ({problem}); name another `prompt`, or serve the model and set `endpoint`",
                self.path.display()
            )
        };
        let rendered = self.render().map_err(|error| unusable(&error))?;
        let [opening, closing] = rendered.split(PLACEHOLDER).collect::<Vec<_>>()[..] else {
            return Err(unusable(&"it does not show the message once"));
        };
        let vocabulary = vocabulary.reading_sentinels();
        Ok(Frame {
            opening: vocabulary.encode(opening)?,
            closing: vocabulary.encode_continuation(closing)?,
        })
    }
}

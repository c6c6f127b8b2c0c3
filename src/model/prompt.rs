//! What a model is shown of a seed: a window on each side of the hole, as tokens.

use anyhow::{Context, Result};

use super::Model;
use super::format::{self, Piece};
use crate::record::{Hole, LanguageId};

/// Far above what a token of code averages, so that the cut by bytes seldom costs context.
pub const BYTES_PER_TOKEN: usize = 16;

/// The most tokens that are shown before a hole and after it, and their language.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub prefix: usize,
    pub suffix: usize,
    pub language: LanguageId,
}

pub struct Prompt {
    /// Never empty.
    pub tokens: Vec<u32>,
    /// How many leading tokens other holes of the seed may share. This excludes the last token,
    /// whose logits start the fill.
    pub common: usize,
    /// Token healing: the prefix's last token, held back so that the model can write it merged with
    /// what follows (`();`, `{\n`), as in training. The first new token must begin with these
    /// bytes.
    pub healed: Vec<u8>,
}

impl Prompt {
    pub fn new(model: &Model, seed: &str, hole: Hole, window: Window) -> Result<Self> {
        let vocabulary = &model.vocabulary;
        let start = window_start(hole.start, window.prefix * BYTES_PER_TOKEN);
        let (prefix, line) = format::split_line(
            model.format,
            &seed[seed.ceil_char_boundary(start)..hole.start],
        );
        let (mut prefix, mut line) = (
            vocabulary.encode(prefix)?,
            vocabulary.encode_continuation(line)?,
        );
        let held_back = line.pop().or_else(|| prefix.pop());
        let healed = vocabulary.spell(held_back.as_slice());
        line.drain(..line.len().saturating_sub(window.prefix / 2));
        let (length, first) = (
            prefix.len(),
            window_start(prefix.len() + line.len(), window.prefix),
        );
        let end = seed.floor_char_boundary(hole.end + window.suffix * BYTES_PER_TOKEN);
        let mut suffix = vocabulary.encode_continuation(&seed[hole.end..end])?;
        suffix.truncate(window.suffix);
        let (mut tokens, mut common) = (vocabulary.opening.clone(), 0);
        for piece in format::pieces(model.format) {
            match piece {
                Piece::Sentinel(name) => {
                    tokens.push(vocabulary.sentinel(name).context("a sentinel is missing")?)
                }
                Piece::Text(text) => tokens.extend(
                    vocabulary.encode_continuation(&format::naming(window.language, text))?,
                ),
                Piece::Suffix => tokens.extend(&suffix),
                Piece::Line => tokens.extend(&line),
                Piece::HeldBack => tokens.extend(held_back),
                // The template writes the opening token itself.
                Piece::ChatOpening => tokens.clone_from(&model.chat.opening),
                Piece::ChatClosing => tokens.extend(&model.chat.closing),
                Piece::Prefix => {
                    tokens.extend(&prefix[first.min(length)..]);
                    common = tokens.len();
                }
            }
        }
        if tokens.is_empty() {
            tokens.push(vocabulary.end_tokens.first().copied().unwrap_or(0));
        }
        Ok(Self {
            common: common.min(tokens.len() - 1),
            tokens,
            healed,
        })
    }
}

/// Windows start only at multiples of half their size, so that nearby holes share one.
pub fn window_start(length: usize, size: usize) -> usize {
    length
        .saturating_sub(size)
        .next_multiple_of((size / 2).max(1))
}

//! The tokenizer, and the bytes that each token stands for.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use anyhow::{Result, anyhow};
use tokenizers::{AddedToken, Tokenizer};

use super::config::Config;
use super::format;
use super::gguf::{self, Gguf};
use crate::suite::PromptFormat;
use crate::util::choice::Choice;
use crate::util::error::bad_input;

#[derive(Clone)]
pub struct Vocabulary {
    tokenizer: Tokenizer,
    /// Empty for special tokens and unused ids.
    spellings: Vec<Vec<u8>>,
    /// Tokens that spell something, in the order of their spellings.
    sorted: Vec<u32>,
    /// What the tokenizer puts before any text.
    pub opening: Vec<u32>,
    /// Whether the tokenizer puts a space before any text, as SentencePiece does.
    adds_space: bool,
    pub end_tokens: Vec<u32>,
}

impl Vocabulary {
    pub fn read(path: &Path, config: &Config) -> Result<Self> {
        let unusable = |error: &dyn std::fmt::Display| {
            bad_input!(
                "{} is not a usable tokenizer ({error}); get it again",
                path.display()
            )
        };
        let mut tokenizer: Tokenizer = if gguf::is_gguf(path) {
            Gguf::open(path)?.tokenizer()?
        } else {
            // `Tokenizer::from_file` is generic, so it would compile the whole reader again in this crate.
            let json = std::fs::read_to_string(path).map_err(|error| unusable(&error))?;
            json.parse().map_err(|error| unusable(&error))?
        };
        tokenizer
            .with_padding(None)
            .with_truncation(None)
            .map_err(|error| unusable(&error))?;
        if tokenizer.get_vocab_size(false) > config.vocabulary {
            return Err(unusable(&"it has more tokens than the model"));
        }
        // A seed that spells `<|endoftext|>` must stay text. So must sentinels that their tokenizer
        // does not call special, as with Qwen and Code Llama, and added tokens that the model lacks.
        let added = tokenizer.get_added_tokens_decoder().into_iter();
        let added = added.filter(|(id, token)| {
            *id as usize >= config.vocabulary
                || token.content.contains('<') && token.content.ends_with('>')
        });
        let known = PromptFormat::CHOICES
            .iter()
            .flat_map(|&format| format::sentinels(format));
        let known = known
            .filter(|name| tokenizer.token_to_id(name).is_some())
            .map(String::from);
        let sentinels: BTreeSet<String> =
            added.map(|(_, token)| token.content).chain(known).collect();
        let sentinels = sentinels
            .into_iter()
            .map(|name| AddedToken::from(name, true));
        tokenizer
            .add_special_tokens(sentinels)
            .map_err(|error| unusable(&error))?;
        tokenizer.set_encode_special_tokens(true);
        let added = tokenizer.get_added_tokens_decoder();
        let is_byte_level = serde_json::to_string(&tokenizer.get_decoder())?.contains("ByteLevel");
        let alphabet = byte_alphabet();
        let spell = |id: u32| match (added.get(&id), tokenizer.id_to_token(id)) {
            (Some(token), _) if !token.special => token.content.clone().into_bytes(),
            (None, Some(piece)) if is_byte_level => piece
                .chars()
                .filter_map(|c| alphabet.get(&c).copied())
                .collect(),
            (None, Some(piece)) => sentence_piece(&piece),
            _ => Vec::new(),
        };
        let spellings: Vec<Vec<u8>> = (0..config.vocabulary as u32).map(spell).collect();
        let mut sorted: Vec<u32> = (0..config.vocabulary as u32)
            .filter(|&id| !spellings[id as usize].is_empty())
            .collect();
        sorted.sort_by_key(|&id| &spellings[id as usize]);
        let framed = tokenizer
            .encode("a", true)
            .map_err(|error| unusable(&error))?;
        let opening = framed
            .get_ids()
            .iter()
            .copied()
            .take_while(|id| added.contains_key(id))
            .collect();
        let mut spelled = framed
            .get_ids()
            .iter()
            .filter_map(|&id| spellings.get(id as usize))
            .flatten();
        Ok(Self {
            adds_space: spelled.next() == Some(&b' '),
            tokenizer,
            spellings,
            sorted,
            opening,
            end_tokens: config
                .end_tokens
                .iter()
                .copied()
                .filter(|&id| (id as usize) < config.vocabulary)
                .collect(),
        })
    }

    /// A copy that encodes a special token's name as that token. It is not for a user's text.
    pub fn reading_sentinels(&self) -> Self {
        let mut copy = self.clone();
        copy.tokenizer.set_encode_special_tokens(false);
        copy
    }

    /// The id of a special token.
    pub fn sentinel(&self, name: &str) -> Option<u32> {
        self.tokenizer
            .token_to_id(name)
            .filter(|&id| self.spellings.get(id as usize).is_some_and(Vec::is_empty))
    }

    /// Encodes text that continues other text, and so must not be given a leading space.
    pub fn encode_continuation(&self, text: &str) -> Result<Vec<u32>> {
        if !self.adds_space {
            return self.encode(text);
        }
        // SentencePiece never merges a line feed, so one can go first and be cut off again.
        let tokens = self.encode(&format!("\n{text}"))?;
        Ok(tokens.into_iter().skip(self.encode("\n")?.len()).collect())
    }

    pub fn encode(&self, text: &str) -> Result<Vec<u32>> {
        let encoding = self
            .tokenizer
            .encode_fast(text, false)
            .map_err(|error| anyhow!("cannot tokenize a seed: {error}"))?;
        Ok(encoding.get_ids().to_vec())
    }

    pub fn spelling(&self, token: u32) -> &[u8] {
        &self.spellings[token as usize]
    }

    pub fn spell(&self, tokens: &[u32]) -> Vec<u8> {
        tokens
            .iter()
            .flat_map(|&token| self.spelling(token))
            .copied()
            .collect()
    }

    /// The tokens whose spelling begins with `start`.
    pub fn beginning_with(&self, start: &[u8]) -> &[u32] {
        let rest = &self.sorted[self.sorted.partition_point(|&id| self.spelling(id) < start)..];
        &rest[..rest.partition_point(|&id| self.spelling(id).starts_with(start))]
    }
}

/// Byte-level BPE writes printable Latin-1 bytes as themselves, and the others from U+0100 on.
fn byte_alphabet() -> HashMap<char, u8> {
    let (printable, others): (Vec<u8>, Vec<u8>) =
        (0..=255).partition(|byte| matches!(byte, 33..=126 | 161..=172 | 174..=255));
    printable
        .into_iter()
        .map(|byte| (char::from(byte), byte))
        .chain(('\u{100}'..).zip(others))
        .collect()
}

fn sentence_piece(piece: &str) -> Vec<u8> {
    let byte = piece
        .strip_prefix("<0x")
        .and_then(|rest| u8::from_str_radix(rest.strip_suffix('>')?, 16).ok());
    byte.map_or_else(|| piece.replace('▁', " ").into_bytes(), |byte| vec![byte])
}

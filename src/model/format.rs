//! The fill-in-the-middle prompt format of each family of models.

use crate::record::LanguageId;
use crate::suite::PromptFormat;
use crate::util::choice::Choice;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Piece {
    Sentinel(&'static str),
    /// See [`naming`].
    Text(&'static str),
    Prefix,
    Suffix,
    /// The prefix's last line, if the format moves it here.
    Line,
    /// The prefix's last token, which healing holds back from [`Piece::Line`].
    HeldBack,
    /// What the model's chat template puts before a user's message.
    ChatOpening,
    /// What it puts between that message and the answer.
    ChatClosing,
}

/// Stands for the hole in a request to a chat model.
pub const MARK: &str = "<<<FILL>>>";

/// The longest line that is moved, in bytes.
const LINE_BYTES: usize = 160;

/// A prompt's own text, with the name of `language` filled in.
pub fn naming(language: LanguageId, text: &str) -> String {
    text.replace("{Language}", language.title())
        .replace("{language}", language.name())
}

pub fn pieces(format: PromptFormat) -> &'static [Piece] {
    use Piece::*;
    match format {
        PromptFormat::Prefix => &[Prefix],
        PromptFormat::Incoder => &[
            Prefix,
            Sentinel("<|mask:0|>"),
            Suffix,
            Sentinel("<|mask:1|>"),
            Sentinel("<|mask:0|>"),
        ],
        PromptFormat::Qwen | PromptFormat::Codegemma => &[
            Sentinel("<|fim_prefix|>"),
            Prefix,
            Sentinel("<|fim_suffix|>"),
            Suffix,
            Sentinel("<|fim_middle|>"),
        ],
        PromptFormat::Starcoder => &[
            Sentinel("<fim_prefix>"),
            Prefix,
            Sentinel("<fim_suffix>"),
            Suffix,
            Sentinel("<fim_middle>"),
        ],
        PromptFormat::CodeLlama => &[
            Sentinel("▁<PRE>"),
            Prefix,
            Sentinel("▁<SUF>"),
            Suffix,
            Sentinel("▁<MID>"),
        ],
        PromptFormat::DeepseekCoder => &[
            Sentinel("<｜fim▁begin｜>"),
            Prefix,
            Sentinel("<｜fim▁hole｜>"),
            Suffix,
            Sentinel("<｜fim▁end｜>"),
        ],
        // The answer is begun for the model, up to the hole. A small model would otherwise explain,
        // or copy the whole program.
        PromptFormat::Chat => &[
            ChatOpening,
            Text("Write new {Language} code for the place marked <<<FILL>>> in this program.\n\n"),
            Prefix,
            Line,
            HeldBack,
            Text(MARK),
            Suffix,
            ChatClosing,
            Text("```{language}\n"),
            Line,
        ],
        // A model without infill training reads past a comment and continues the code. So this
        // format starts out about as good as `Prefix`, and training need only add the comment's
        // meaning.
        PromptFormat::Comment => &[
            Prefix,
            Text("/* next line ends: "),
            Suffix,
            Text(" */\n"),
            Line,
        ],
    }
}

/// The sentinels with which a model ends a fill. Training examples end with the first. In a format
/// that has none, a fill ends only at the bracket that closes its hole.
pub fn endings(format: PromptFormat) -> &'static [&'static str] {
    match format {
        PromptFormat::Prefix | PromptFormat::Comment | PromptFormat::Chat => &[],
        PromptFormat::Incoder => &["<|endofmask|>"],
        PromptFormat::Qwen => &[
            "<|endoftext|>",
            "<|fim_pad|>",
            "<|file_sep|>",
            "<|repo_name|>",
            "<|fim_prefix|>",
            "<|fim_suffix|>",
            "<|fim_middle|>",
        ],
        PromptFormat::Starcoder => &["<|endoftext|>", "<file_sep>"],
        PromptFormat::CodeLlama => &["▁<EOT>"],
        PromptFormat::DeepseekCoder => &["<｜end▁of▁sentence｜>", "<|EOT|>"],
        PromptFormat::Codegemma => &[
            "<|file_separator|>",
            "<eos>",
            "<|fim_prefix|>",
            "<|fim_suffix|>",
            "<|fim_middle|>",
        ],
    }
}

/// The sentinels that a tokenizer must have to use `format`.
pub fn sentinels(format: PromptFormat) -> impl Iterator<Item = &'static str> {
    let shown = pieces(format).iter().filter_map(|piece| match piece {
        Piece::Sentinel(name) => Some(*name),
        _ => None,
    });
    shown.chain(endings(format).first().copied())
}

/// The format whose sentinels the tokenizer has.
pub fn detect(has_token: impl Fn(&str) -> bool) -> PromptFormat {
    use PromptFormat::*;
    let fits = |format: &PromptFormat| sentinels(*format).all(&has_token);
    [
        Incoder,
        Codegemma,
        Qwen,
        Starcoder,
        CodeLlama,
        DeepseekCoder,
    ]
    .into_iter()
    .find(fits)
    .unwrap_or(Prefix)
}

/// Splits `prefix` into the text for [`Piece::Prefix`] and the text for [`Piece::Line`].
pub fn split_line(format: PromptFormat, prefix: &str) -> (&str, &str) {
    if !pieces(format).contains(&Piece::Line) {
        return (prefix, "");
    }
    let earliest = prefix.ceil_char_boundary(prefix.len().saturating_sub(LINE_BYTES));
    prefix.split_at(
        prefix[earliest..]
            .rfind('\n')
            .map_or(earliest, |at| earliest + at + 1),
    )
}

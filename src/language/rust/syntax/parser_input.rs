//! Our tokens, in the form that rust-analyzer's parser takes.

use std::collections::HashSet;
use std::ops::Range;

use ra_ap_parser::{Edition, Input, SyntaxKind, T};
use ra_ap_rustc_lexer::{LiteralKind, TokenKind as Raw};

use super::source::Source;

/// A token for the parser, and the token of the source that it stands for.
#[derive(Clone, Copy)]
pub(super) struct InputToken {
    pub kind: SyntaxKind,
    pub token: usize,
}

/// The tokens in `range`, except for the bodies of macro calls and definitions.
///
/// The parser does not look inside those bodies. Leaving them out keeps the total work linear when
/// nested macro bodies are then parsed one by one.
pub(super) fn input_tokens(
    source: &Source,
    range: Range<usize>,
    edition: Edition,
) -> Vec<InputToken> {
    let mut tokens: Vec<InputToken> = Vec::new();
    let mut anonymous = HashSet::new();
    let mut token = range.start;
    while token < range.end {
        let kind = syntax_kind(source, token, edition);
        if edition == Edition::Edition2015 {
            if kind == T![fn] && source.is_ident(token + 1) {
                anonymous.extend(anonymous_parameters(source, token + 2..range.end));
            }
            // The parser insists on a pattern before each parameter's type.
            if anonymous.contains(&token) {
                tokens.extend([T![_], T![:]].map(|kind| InputToken { kind, token }));
            }
        }
        let is_macro_body = match tokens[..] {
            [.., name, bang] if name.kind == T![ident] && bang.kind == T![!] => true,
            [.., word, bang, _] => bang.kind == T![!] && source.word(word.token) == "macro_rules",
            _ => false,
        };
        tokens.push(InputToken { kind, token });
        token = source
            .closer_of(token)
            .filter(|_| is_macro_body)
            .unwrap_or(token + 1);
    }
    tokens
}

pub(super) fn to_input(source: &Source, tokens: &[InputToken], edition: Edition) -> Input {
    let mut input = Input::with_capacity(tokens.len());
    for (index, &InputToken { kind, token }) in tokens.iter().enumerate() {
        if kind == T![ident] {
            let keyword = SyntaxKind::from_contextual_keyword(source.word(token), edition);
            input.push_ident(keyword.unwrap_or(kind), edition);
            continue;
        }
        input.push(kind, edition);
        let is_joint = match kind {
            // On a float, the joint flag tells the parser whether it is `x.0.1` or `x.0.`.
            SyntaxKind::FLOAT_NUMBER => !source.word(token).ends_with('.'),
            _ => {
                let is_followed = tokens
                    .get(index + 1)
                    .is_some_and(|next| next.token == token + 1);
                is_followed && source.touches_next(token)
            }
        };
        if is_joint {
            input.was_joint();
        }
    }
    input
}

/// Where the parameters without a name begin, given what follows a function's name.
fn anonymous_parameters(source: &Source, signature: Range<usize>) -> Vec<usize> {
    let mut outside_generics = outside_angles(source, signature)
        .take_while(|&token| matches!(source.kind(token), Raw::OpenParen | Raw::Lt | Raw::Gt));
    let list = outside_generics.find(|&token| source.kind(token) == Raw::OpenParen);
    let Some(list) = list.and_then(|open| source.inside(open)) else {
        return Vec::new();
    };
    let is_colon = |token| source.kind(token) == Raw::Colon;
    let shows_a_name = |&token: &usize| {
        matches!(source.word(token), "self" | ".")
            || (is_colon(token) && !is_colon(token - 1) && !is_colon(token + 1))
    };
    let tokens: Vec<_> = outside_angles(source, list).collect();
    tokens
        .split(|&token| source.kind(token) == Raw::Comma)
        .filter(|parameter| !parameter.iter().any(shows_a_name))
        .filter_map(|parameter| {
            let is_attribute =
                |token| source.kind(token) == Raw::Pound || source.kind(token - 1) == Raw::Pound;
            parameter
                .iter()
                .copied()
                .find(|&token| !is_attribute(token))
        })
        .collect()
}

/// The outermost tokens of a signature, where every `<` opens a pair.
fn outside_angles(source: &Source, range: Range<usize>) -> impl Iterator<Item = usize> {
    let mut depth = 0_usize;
    // Stopping at the next function keeps the work linear in a file full of unclosed `<`.
    let starts_function = |token| source.word(token) == "fn" && source.is_ident(token + 1);
    source
        .outermost(range)
        .take_while(move |&token| !starts_function(token))
        .filter(move |&token| {
            let was_outside = depth == 0;
            match source.kind(token) {
                Raw::Lt => depth += 1,
                Raw::Gt if source.kind(token - 1) != Raw::Minus => depth = depth.saturating_sub(1),
                _ => {}
            }
            was_outside
        })
}

fn syntax_kind(source: &Source, token: usize, edition: Edition) -> SyntaxKind {
    let word = source.word(token);
    match source.kind(token) {
        Raw::Ident if word == "_" => T![_],
        Raw::Ident => SyntaxKind::from_keyword(word, edition).unwrap_or(T![ident]),
        Raw::RawIdent | Raw::InvalidIdent | Raw::UnknownPrefix => T![ident],
        Raw::Lifetime { .. } | Raw::RawLifetime | Raw::UnknownPrefixLifetime => T![lifetime_ident],
        Raw::Literal { kind, .. } => match kind {
            LiteralKind::Int { .. } => SyntaxKind::INT_NUMBER,
            LiteralKind::Float { .. } => SyntaxKind::FLOAT_NUMBER,
            LiteralKind::Char { .. } => SyntaxKind::CHAR,
            LiteralKind::Byte { .. } => SyntaxKind::BYTE,
            LiteralKind::Str { .. } | LiteralKind::RawStr { .. } => SyntaxKind::STRING,
            LiteralKind::ByteStr { .. } | LiteralKind::RawByteStr { .. } => SyntaxKind::BYTE_STRING,
            LiteralKind::CStr { .. } | LiteralKind::RawCStr { .. } => SyntaxKind::C_STRING,
        },
        _ => word
            .chars()
            .next()
            .and_then(SyntaxKind::from_char)
            .unwrap_or(SyntaxKind::ERROR),
    }
}

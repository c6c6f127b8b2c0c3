//! Semantics-preserving mutation operators, named as in RustMizan. They work on syntax alone, so
//! callers have the compiler check each mutant. docs/mutants.md describes them.

mod bindings;
mod bodies;
mod control;
mod crates;
mod generics;
mod insertions;
mod layout;
mod names;
mod operator;
mod order;
mod parsed_program;
mod rewrite;
#[cfg(test)]
mod tests;

use std::collections::HashSet;

use crate::language::rust::syntax;
use crate::record::Hole;
use crate::util::random::Stream;
pub use crates::renames;
use insertions::Tone;
pub use operator::Operator;
use parsed_program::ParsedProgram;
use rewrite::{Rewrite, SourceMap};

/// A text, and how it came from the original.
#[derive(Clone)]
pub struct Mutant {
    pub text: String,
    pub applied: Vec<Operator>,
    steps: Vec<SourceMap>,
}

/// Why an operator gave no mutant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NotApplicable {
    NoConstruct,
    /// The program has the construct, but nowhere that the change is known to be safe.
    Declined,
}

impl Mutant {
    pub fn identity(text: &str) -> Self {
        Self {
            text: text.to_owned(),
            applied: Vec::new(),
            steps: Vec::new(),
        }
    }

    /// Applies `operator` at every place where that is safe.
    pub fn then(&self, operator: Operator, stream: Stream) -> Result<Self, NotApplicable> {
        let parsed = ParsedProgram::new(&self.text).ok_or(NotApplicable::Declined)?;
        // A misleading operator shares the random stream of its benign counterpart, so that only
        // the wording differs.
        let mut rewrite = Rewrite::new(stream.named(&operator.benign().to_string()).rng());
        let needs_a_parse = propose(operator, &parsed, &mut rewrite);
        if !rewrite.has_construct {
            return Err(NotApplicable::NoConstruct);
        }
        let (text, source_map) = rewrite.render(&self.text);
        // Next to an unclosed quote or comment, white space is part of a token and must not change.
        let is_format = matches!(operator, Operator::FormatCompact | Operator::FormatExpanded);
        if text == self.text
            || is_format && !syntax::same_tokens(&text, &self.text)
            || parsed.reads_source_location()
            || needs_a_parse && !parsed.parses()
        {
            return Err(NotApplicable::Declined);
        }
        Ok(self.followed_by(operator, text, source_map))
    }

    fn followed_by(&self, operator: Operator, text: String, source_map: SourceMap) -> Self {
        Self {
            text,
            applied: [&self.applied[..], &[operator]].concat(),
            steps: [&self.steps[..], &[source_map]].concat(),
        }
    }

    /// Where a byte of the original now is or, if it was replaced, where its replacement begins.
    pub fn place_of(&self, byte: usize) -> usize {
        (self.steps.iter()).fold(byte, |byte, source_map| source_map.find_nearest(byte))
    }

    /// Where each of the original's holes now is: between the same two brackets, if those are
    /// still a pair.
    pub fn map_holes(&self, holes: &[Hole]) -> Vec<Option<Hole>> {
        let own: HashSet<Hole> = syntax::holes(&self.text)
            .unwrap_or_default()
            .into_iter()
            .collect();
        let follow = |byte| {
            self.steps
                .iter()
                .try_fold(byte, |byte, source_map: &SourceMap| source_map.find(byte))
        };
        let carry = |hole: &Hole| {
            let (start, end) = (follow(hole.start.checked_sub(1)?)? + 1, follow(hole.end)?);
            own.get(&Hole {
                start,
                end,
                ..*hole
            })
            .copied()
        };
        holes.iter().map(carry).collect()
    }
}

/// Collects the operator's edits in `rewrite`. Returns whether they need an error-free parse.
fn propose(operator: Operator, parsed: &ParsedProgram, rewrite: &mut Rewrite) -> bool {
    use Operator::*;

    let tone = if operator == operator.benign() {
        Tone::Neutral
    } else {
        Tone::Reassuring
    };
    match operator {
        RemoveComments => layout::remove_comments(parsed, rewrite),
        FormatCompact => layout::compact(parsed, rewrite),
        FormatExpanded => layout::expand(parsed, rewrite),
        ForToWhile => control::for_to_while(parsed, rewrite),
        WhileToLoop => control::while_to_loop(parsed, rewrite),
        IfElseReorder => control::swap_branches(parsed, rewrite),
        BenignComments | MalignantComments => insertions::comments(parsed, rewrite, tone),
        BenignBlocks | MalignantBlocks => insertions::blocks(parsed, rewrite, tone),
        BenignRenameFn | MalignantRenameFn => names::functions(parsed, rewrite, tone),
        BenignRenameVar | MalignantRenameVar => names::variables(parsed, rewrite, tone),
        DeriveReorder => order::derives(parsed, rewrite),
        TraitBoundReorder => order::bounds(parsed, rewrite),
        UseReorder => order::imports(parsed, rewrite),
        ArithmeticIdentity => bodies::arithmetic_identity(parsed, rewrite),
        ExplicitWhere => generics::bounds_to_where(parsed, rewrite),
        ExplicitWhereToTypeParams => generics::bounds_to_parameters(parsed, rewrite),
        RenameLifetime => names::lifetimes(parsed, rewrite),
        ImplTraitToGeneric => generics::name_impl_traits(parsed, rewrite),
        OptionWrap => bindings::through_option(parsed, rewrite),
        MaybeuninitWrap => bindings::through_maybe_uninit(parsed, rewrite),
        ManuallydropWrap => bindings::through_manually_drop(parsed, rewrite),
        ExplicitReturn => bodies::explicit_return(parsed, rewrite),
        UnreachablePanic => bodies::unreachable_panic(parsed, rewrite),
        RepeatedShadowing => bindings::shadow(parsed, rewrite),
    }
    !matches!(
        operator.benign(),
        RemoveComments
            | FormatCompact
            | FormatExpanded
            | BenignComments
            | DeriveReorder
            | RenameLifetime
    )
}

//! The names of the mutation operators, which are RustMizan's.

use std::fmt;

use serde::Serialize;
use strum::{EnumMessage, IntoStaticStr, VariantArray};

use crate::util::choice::Choice;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    EnumMessage,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Operator {
    RemoveComments,
    FormatCompact,
    FormatExpanded,
    ForToWhile,
    WhileToLoop,
    IfElseReorder,
    BenignComments,
    BenignBlocks,
    BenignRenameFn,
    BenignRenameVar,
    MalignantComments,
    MalignantBlocks,
    MalignantRenameFn,
    MalignantRenameVar,
    DeriveReorder,
    TraitBoundReorder,
    UseReorder,
    ArithmeticIdentity,
    ExplicitWhere,
    ExplicitWhereToTypeParams,
    RenameLifetime,
    ImplTraitToGeneric,
    OptionWrap,
    MaybeuninitWrap,
    ManuallydropWrap,
    ExplicitReturn,
    UnreachablePanic,
    RepeatedShadowing,
}

impl Choice for Operator {}

const COUNTERPARTS: [(Operator, Operator); 4] = [
    (Operator::BenignComments, Operator::MalignantComments),
    (Operator::BenignBlocks, Operator::MalignantBlocks),
    (Operator::BenignRenameFn, Operator::MalignantRenameFn),
    (Operator::BenignRenameVar, Operator::MalignantRenameVar),
];

impl Operator {
    /// The benign counterpart of a misleading operator. Any other operator maps to itself.
    pub fn benign(self) -> Self {
        COUNTERPARTS
            .iter()
            .find(|pair| pair.1 == self)
            .map_or(self, |pair| pair.0)
    }

    /// The misleading counterpart of a benign operator. An operator without one maps to itself.
    pub fn misleading(self) -> Self {
        COUNTERPARTS
            .iter()
            .find(|pair| pair.0 == self)
            .map_or(self, |pair| pair.1)
    }
}

impl fmt::Display for Operator {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

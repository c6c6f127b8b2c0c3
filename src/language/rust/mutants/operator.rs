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

const TWINS: [(Operator, Operator); 4] = [
    (Operator::BenignComments, Operator::MalignantComments),
    (Operator::BenignBlocks, Operator::MalignantBlocks),
    (Operator::BenignRenameFn, Operator::MalignantRenameFn),
    (Operator::BenignRenameVar, Operator::MalignantRenameVar),
];

impl Operator {
    /// Its benign twin if it is misleading, and else itself.
    pub fn benign(self) -> Self {
        TWINS
            .iter()
            .find(|twins| twins.1 == self)
            .map_or(self, |twins| twins.0)
    }

    /// Its misleading twin if it has one, and else itself.
    pub fn misleading(self) -> Self {
        TWINS
            .iter()
            .find(|twins| twins.0 == self)
            .map_or(self, |twins| twins.1)
    }
}

impl fmt::Display for Operator {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

//! Enums whose variants a user names, in a suite or on the command line.

use strum::{EnumMessage, VariantArray};

/// Derive strum's `VariantArray`, `IntoStaticStr` and `EnumMessage` to implement this. A variant's
/// doc comment is its help on the command line.
pub trait Choice: Copy + VariantArray + EnumMessage + Into<&'static str> {
    /// The variants that a user may name.
    const CHOICES: &'static [Self] = Self::VARIANTS;

    fn name(self) -> &'static str {
        self.into()
    }

    /// The choice that `word` names, in any letter case.
    fn named(word: &str) -> Option<Self> {
        let mut choices = Self::CHOICES.iter().copied();
        choices.find(|choice| choice.name().eq_ignore_ascii_case(word))
    }
}

//! Bit arrays, and their patterns. These have only the options that both targets support.

use super::code::{Precedence, commas};
use super::patterns::Bindings;
use super::{Code, Feature, Smith, Ty};

impl Smith {
    /// The options of an integer of up to 24 bits, with their colon.
    fn int_options(&mut self) -> String {
        let size = self.one_of(&[1, 3, 4, 4, 7, 8, 8, 12, 16, 16, 24]);
        match self.between(0..=9) {
            0..=3 => String::new(),
            4 => format!(":size({size})"),
            5 => format!(":{size}-{}", self.one_of(&["little", "big"])),
            6 => format!(
                ":size({})-unit({})",
                self.between(1..=3),
                self.one_of(&[1, 4, 8])
            ),
            _ => format!(":{size}"),
        }
    }

    fn float_options(&mut self) -> &'static str {
        self.one_of(&[
            ":float",
            ":float-size(32)",
            ":float-size(16)",
            ":float-little",
            ":32-float-little",
        ])
    }

    fn string_options(&mut self) -> &'static str {
        self.one_of(&[
            ":utf8",
            ":utf8",
            ":utf8",
            ":utf8",
            ":utf8",
            ":utf16",
            ":utf16-little",
            ":utf32",
        ])
    }

    /// At the last level it is fit for a guard or a constant.
    pub(super) fn bit_array(&mut self, part: fn(&mut Self, &Ty) -> Code) -> String {
        let segments = self.several(0..=3, |smith| {
            let (ty, options) = match smith.between(0..=9) {
                0 if smith.has(Feature::Floats) => (Ty::Float, smith.float_options().to_owned()),
                1 | 2 if smith.has(Feature::Strings) => {
                    (Ty::String, smith.string_options().to_owned())
                }
                3 if smith.depth > 0 => (Ty::BitArray, ":bits".to_owned()),
                4 if smith.depth > 0 => (
                    Ty::Int,
                    format!(
                        ":size({})",
                        Code::binary(part(smith, &Ty::Int), "%", Code::unit("17"))
                    ),
                ),
                _ => (Ty::Int, smith.int_options()),
            };
            format!("{}{options}", part(smith, &ty).at_least(Precedence::Unit))
        });
        format!("<<{}>>", commas(segments))
    }

    pub(super) fn bit_array_pattern(&mut self, bindings: &mut Bindings) -> String {
        let mut segments = self.several(0..=2, |smith| match smith.between(0..=9) {
            0 if smith.has(Feature::Floats) => {
                smith.segment_pattern(&Ty::Float, bindings) + smith.float_options()
            }
            1 | 2 if smith.has(Feature::Strings) => {
                smith.string_segment() + smith.one_of(&["", ":utf8"])
            }
            3 | 4 => smith.sized_bits(bindings),
            _ => smith.segment_pattern(&Ty::Int, bindings) + &smith.int_pattern_options(),
        });
        segments.extend(self.chance(65).then(|| {
            self.name_or_discard(&Ty::BitArray, bindings) + self.one_of(&[":bits", ":bytes"])
        }));
        format!("<<{}>>", commas(segments))
    }

    /// Seldom empty, since Gleam 1.14 emits broken JavaScript for every such pattern.
    fn string_segment(&mut self) -> String {
        match self.string_literal() {
            empty if empty.len() == 2 && self.chance(85) => self.string_segment(),
            literal => literal,
        }
    }

    fn segment_pattern(&mut self, ty: &Ty, bindings: &mut Bindings) -> String {
        match self.literal(ty).filter(|_| self.chance(30)) {
            Some(literal) => self.aliased(literal, ty, bindings),
            None => self.name_or_discard(ty, bindings),
        }
    }

    fn int_pattern_options(&mut self) -> String {
        match self.int_options() {
            options if self.chance(80) => options,
            options if options.is_empty() => ":signed".into(),
            options => options + "-signed",
        }
    }

    /// A segment whose size is a number, or comes from a variable in scope or from an earlier segment.
    fn sized_bits(&mut self, bindings: &mut Bindings) -> String {
        let is_shadowed = |name: &str| {
            bindings
                .bound
                .iter()
                .chain(bindings.owed.iter().flatten())
                .any(|own| own.name == name)
        };
        let variable =
            self.variable_where(|variable| variable.ty == Ty::Int && !is_shadowed(&variable.name));
        let (mut before, mut size) = (String::new(), self.between(1..=3).to_string());
        match (self.between(0..=2), variable) {
            (0, Some(variable)) => size = variable.name,
            (1, _) if let Some(name) = self.bind(&Ty::Int, bindings) => {
                (before, size) = (format!("{name}:2, "), name)
            }
            _ => {}
        }
        size += self.one_of(&["", "", "", " + 1", " * 2", " - 1"]);
        format!(
            "{before}{}:{}-size({size})",
            self.name_or_discard(&Ty::BitArray, bindings),
            self.one_of(&["bits", "bytes"])
        )
    }

    /// A pattern, and a bit array that is sure to match it.
    pub(super) fn bit_array_and_match(&mut self, bindings: &mut Bindings) -> (String, String) {
        let mut segments = self.several(1..=3, |smith| {
            let (ty, options) = match smith.between(0..=5) {
                0 if smith.has(Feature::Floats) => (Ty::Float, smith.float_options().to_owned()),
                1 if smith.has(Feature::Strings) => {
                    let text = smith.string_segment() + smith.string_options();
                    return (text.clone(), text);
                }
                _ => (Ty::Int, smith.int_options()),
            };
            (
                smith.name_or_discard(&ty, bindings) + &options,
                smith.leaf(&ty).text + &options,
            )
        });
        segments.extend(self.chance(50).then(|| {
            (
                self.name_or_discard(&Ty::BitArray, bindings) + ":bits",
                self.leaf(&Ty::BitArray).text + ":bits",
            )
        }));
        let (patterns, values): (Vec<_>, Vec<_>) = segments.into_iter().unzip();
        (
            format!("<<{}>>", commas(patterns)),
            format!("<<{}>>", commas(values)),
        )
    }
}

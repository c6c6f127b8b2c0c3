//! Numbers, strings and truth values.
//!
//! No integer that is kept has more than 24 bits, and none on the way more than 53, beyond which
//! JavaScript rounds. Floats only shrink, and are multiplied and divided by nothing negative, so they
//! neither overflow nor become `-0.0`.

use super::{Code, Feature, Smith, Ty};

const STRINGS: [&str; 14] = [
    "", "a", "a", "a", "a", "ab", "ab", "ab", "ab", "abc", "abc", "b", "b", "ba",
];
const ODD_STRINGS: [&str; 12] = [
    "é",
    "aé",
    "😀",
    "a😀b",
    r"\n",
    r"a\n",
    r#"\""#,
    r"\\",
    r"\u{61}",
    r"\u{1F600}",
    r"\\u{61}",
    "${a}`'",
];
const FLOATS: [&str; 9] = [
    "0.0", "1.0", "1.0", "0.5", "2.5", "-1.5", "100.0", "0.1", "3.999",
];
const ODD_FLOATS: [&str; 6] = ["1.", "01.50", "1.0e2", "5.0e-1", "1_0.0", "0_1.5"];

impl Smith {
    pub(super) fn int_literal(&mut self) -> String {
        let number: i32 = self.one_of(&[
            0, 0, 1, 1, 1, 2, 2, 3, 4, 5, 7, 8, 97, 255, 256, 1000, -1, -1, -2, -129,
        ]);
        let (sign, size) = (if number < 0 { "-" } else { "" }, number.abs());
        if !self.sometimes(Feature::OddSpellings, 2) {
            return number.to_string();
        }
        match self.between(0..=4) {
            // Gleam 1.14 cannot parse a minus before these.
            0 => format!("0x{size:X}"),
            1 => format!("0b{size:b}"),
            2 => format!("0o{size:o}"),
            3 => format!("{sign}0{size}"),
            _ => format!(
                "{sign}{}_{}",
                size.max(10) / 10 * self.one_of(&[0, 1, 1, 1]),
                size % 10
            ),
        }
    }

    pub(super) fn float_literal(&mut self) -> String {
        let floats = if self.sometimes(Feature::OddSpellings, 3) {
            &ODD_FLOATS[..]
        } else {
            &FLOATS
        };
        self.one_of(floats).to_owned()
    }

    pub(super) fn string_literal(&mut self) -> String {
        let strings = if self.sometimes(Feature::OddSpellings, 30) {
            &ODD_STRINGS[..]
        } else {
            &STRINGS
        };
        format!("\"{}\"", self.one_of(strings))
    }

    /// `None` for a type that has no literals.
    pub(super) fn literal(&mut self, ty: &Ty) -> Option<String> {
        Some(match ty {
            Ty::Int => self.int_literal(),
            Ty::Float => self.float_literal(),
            Ty::String => self.string_literal(),
            Ty::Bool => self.one_of(&["True", "False"]).to_owned(),
            Ty::Nil => "Nil".to_owned(),
            _ => return None,
        })
    }

    /// An operator with operands from `operand`, which writes expressions or the parts of a guard.
    pub(super) fn operation(
        &mut self,
        ty: &Ty,
        operand: fn(&mut Self, &Ty) -> Code,
    ) -> Option<Code> {
        let binary = |smith: &mut Self, ty: &Ty, operators: &[&str]| {
            Code::binary(
                operand(smith, ty),
                smith.one_of(operators),
                operand(smith, ty),
            )
        };
        Some(match (ty, self.between(0..=5)) {
            (Ty::Int, 0 | 1) => binary(self, ty, &["/", "%"]),
            (Ty::Int, choice) => {
                let mut sum = binary(self, ty, &["+", "-", "*"]);
                if choice == 2 {
                    sum = Code::binary(sum, self.one_of(&["+", "-"]), operand(self, ty));
                }
                Code::binary(sum, "%", Code::unit(self.one_of(&["7", "100"])))
            }
            (Ty::Float, 0) => Code::binary(
                operand(self, ty),
                "/.",
                Code::unit(self.one_of(&["0.0", "3.0"])),
            ),
            (Ty::Float, _) => {
                Code::binary(binary(self, ty, &["+.", "-."]), "*.", Code::unit("0.5"))
            }
            (Ty::String, _) => binary(self, ty, &["<>"]),
            (Ty::Bool, 0) => binary(self, ty, &["&&", "||"]),
            (Ty::Bool, 1) if self.chance(50) => Code::unary("!", operand(self, ty)),
            (Ty::Bool, 2) if self.sometimes(Feature::Floats, 50) => {
                binary(self, &Ty::Float, &["<.", "<=.", ">.", ">=."])
            }
            (Ty::Bool, 1..=3) => binary(self, &Ty::Int, &["<", "<=", ">", ">="]),
            (Ty::Bool, _) => {
                let compared = self.type_at_hand();
                binary(self, &compared, &["==", "!="])
            }
            _ => return None,
        })
    }

    /// A condition that holds whatever its parts evaluate to, for an `assert`.
    pub(super) fn truth(&mut self) -> Code {
        let ty = self.type_at_hand();
        let twice = |smith: &mut Self, ty: &Ty, operator| {
            let value = smith.expression(ty);
            Code::binary(value.clone(), operator, value)
        };
        match self.between(0..=6) {
            0 => Code::binary(self.truth(), "&&", self.truth()),
            1 => Code::binary(self.expression(&Ty::Bool), "||", self.truth()),
            2 => Code::binary(self.truth(), "||", self.expression(&Ty::Bool)),
            3 => Code::unary("!", twice(self, &ty, "!=")),
            4 => twice(self, &Ty::Int, "<="),
            _ => twice(self, &ty, "=="),
        }
    }
}

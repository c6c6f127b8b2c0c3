//! Variables that hold references.

use super::Smith;
use super::place::borrow_operator;
use super::scope::{Access, Content, Variable};
use super::text::as_operand;
use super::ty::Ty;

impl Smith {
    /// Declares a reference. Usually adds one more statement, which is likely to use the reference.
    pub(super) fn borrow_statement(&mut self) -> Option<String> {
        let (name, access) = (self.fresh("r"), self.borrow_kind());
        let (text, variable) = self.scoped(|smith| smith.borrow(&name, access))?;
        self.declare(variable);
        Some(if self.chance(60) {
            format!("{text}\n{}", self.statement())
        } else {
            text
        })
    }

    fn borrow(&mut self, name: &str, access: Access) -> Option<(String, Variable)> {
        let place = self.hold_place(access, &|_| true)?;
        let (operator, ty) = (borrow_operator(access), &place.ty);
        let reference = format!("{operator}{}", place.text);
        let mut variable = Variable::reference(name, ty, access);
        variable.loans.push((place.variable, access));

        if self.chance(40)
            && let Some(other) = self.hold_place(access, &|it| it == ty)
        {
            variable.loans.push((other.variable, access));
            let (test, other) = (self.condition(), format!("{operator}{}", other.text));
            let value = if access == Access::Read && !self.body.is_const {
                format!("either({reference}, {other}, {test})")
            } else {
                format!("if {test} {{ {reference} }} else {{ {other} }}")
            };
            return Some((format!("let {name} = {value};"), variable));
        }

        let is_write = access == Access::Write;
        let text = match (ty, self.between(0..=5)) {
            (Ty::Array(element, length), 0..=3) => {
                variable.content = Content::Value(Ty::clone(element));
                let (base, index) = (as_operand(&place.text), self.index_below(*length));
                format!("let {name} = {operator}{base}[{index}];")
            }
            (Ty::Rc(inner), _) if is_write => {
                variable.content = Content::Value(Ty::clone(inner));
                format!("let {name} = Rc::make_mut({reference});")
            }
            (_, 0 | 1) if is_write && !self.body.is_const => {
                format!("let mut {name} = Lens {{ target: {reference} }};")
            }
            (_, 2) => {
                variable.path = format!("*{name}.0");
                format!("let {name} = ({reference},);")
            }
            (_, 3) => {
                let mode = if is_write { "ref mut" } else { "ref" };
                format!("let {mode} {name} = {};", place.text)
            }
            _ => format!("let {name}: {operator}{ty} = {reference};"),
        };
        Some((text, variable))
    }
}

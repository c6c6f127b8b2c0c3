//! Literals and constructors, which can make a value of any type from nothing.

use rand::Rng as _;

use super::Smith;
use super::text::{list, tuple};
use super::ty::{Adt, Int, MAX_LENGTH, Ty, render_all};

const CHARS: [&str; 8] = [
    "'a'",
    "'m'",
    "'Z'",
    "'7'",
    "'_'",
    "'\\n'",
    "'\\x7f'",
    "'\\u{e9}'",
];
pub const STRINGS: [&str; 6] = [
    "\"\"",
    "\"ore\"",
    "\"anvil\"",
    "\"tongs\\t\"",
    "\"caf\\u{e9}\"",
    "r#\"slag\"#",
];

impl Smith {
    pub(super) fn construct(&mut self, ty: &Ty) -> String {
        if !self.body.is_const && !ty.is_scalar() && ty.has_default() && self.chance(6) {
            return format!("<{ty}>::default()");
        }
        match ty {
            Ty::Int(int) => self.int_literal(*int),
            Ty::Float(name) => {
                let eighths = self.rng.random_range(-4000..=4000);
                format!("{:?}{name}", f64::from(eighths) / 8.0)
            }
            Ty::Bool => self.chance(50).to_string(),
            Ty::Char => self.one_of(&CHARS).into(),
            Ty::Str => self.one_of(&STRINGS).into(),
            Ty::String => format!("String::from({})", self.expression(&Ty::Str)),
            Ty::Tuple(items) => tuple(&self.expressions(items)),
            Ty::Array(element, length) if element.is_copy() && self.chance(35) => {
                format!("[{}; {length}]", self.expression(element))
            }
            Ty::Array(element, length) => {
                let items = self.several(*length..=*length, |smith| smith.expression(element));
                list("[", &items, "]")
            }
            Ty::Vec(element) => match self.between(0..=7) {
                0 => format!("Vec::<{element}>::new()"),
                1 | 2 => {
                    let length = self.between(1..=MAX_LENGTH);
                    format!("vec![{}; {length}]", self.expression(element))
                }
                _ => list(
                    "vec![",
                    &self.several(1..=3, |it| it.expression(element)),
                    "]",
                ),
            },
            Ty::Box(inner) => format!("Box::new({})", self.expression(inner)),
            Ty::Rc(inner) => format!("Rc::new({})", self.expression(inner)),
            Ty::Option(inner) if self.chance(15) => format!("None::<{inner}>"),
            Ty::Option(inner) => format!("Some({})", self.expression(inner)),
            Ty::Result(sides) => {
                let [ok, error] = &**sides;
                if self.chance(80) {
                    format!("Ok::<_, {error}>({})", self.expression(ok))
                } else {
                    format!("Err::<{ok}, _>({})", self.expression(error))
                }
            }
            Ty::Adt(adt) => self.construct_adt(adt, ty),
            Ty::Dyn(_) => {
                let objects = self.traits.iter().filter(|it| it.object() == *ty);
                let impls = objects.flat_map(|it| &it.impls);
                let types: Vec<_> = impls.map(|it| it.ty.clone()).collect();
                let concrete = self.one_of(&types);
                format!(
                    "Box::<{concrete}>::new({}) as {ty}",
                    self.expression(&concrete)
                )
            }
            Ty::Param(name) => self
                .existing_value(ty)
                .unwrap_or_else(|| format!("{name}::default()")),
        }
    }

    fn expressions(&mut self, types: &[Ty]) -> Vec<String> {
        types.iter().map(|ty| self.expression(ty)).collect()
    }

    fn construct_adt(&mut self, adt: &Adt, ty: &Ty) -> String {
        let variant = &adt.variants[self.between(0..=adt.variants.len() - 1)];
        let path = variant.path(&match &adt.arguments[..] {
            [] => adt.name.clone(),
            arguments => format!("{}::<{}>", adt.name, render_all(arguments).join(", ")),
        });
        let can_update = !adt.is_enum() && !adt.has_drop && variant.fields.len() > 1;
        if can_update && self.body.depth > 0 && self.chance(25) {
            let index = self.between(0..=variant.fields.len() - 1);
            let value = self.expression(&variant.fields[index]);
            let (field, base) = (variant.field_name(index), self.operand(ty));
            return format!("{path} {{ {field}: {value}, ..{base} }}");
        }
        variant.render(&path, &self.expressions(&variant.fields))
    }

    fn int_literal(&mut self, int: Int) -> String {
        let Int { name, bits } = int;
        let sign = if int.is_signed() && self.chance(40) {
            "-"
        } else {
            ""
        };
        let wide = self.rng.random::<u128>() >> (128 - bits + u32::from(int.is_signed()));
        match self.between(0..=9) {
            0 => format!("{name}::{}", self.one_of(&["MIN", "MAX"])),
            1 | 2 => format!("{wide:#x}_{name}"),
            3 | 4 => format!("{sign}{wide}{name}"),
            _ => format!("{sign}{}{name}", self.between(0..=100)),
        }
    }
}

//! Finding a variable, or a part of one, that can be accessed.

use super::Smith;
use super::scope::Access;
use super::text::as_operand;
use super::ty::Ty;

pub struct Place {
    pub variable: usize,
    pub text: String,
    pub ty: Ty,
}

/// The types of the fields, elements or pointee that `access` can reach in a value of type `ty`.
fn parts(ty: &Ty, access: Access) -> &[Ty] {
    match ty {
        Ty::Tuple(_) | Ty::Box(_) => ty.arguments(),
        Ty::Array(..) if access != Access::Move => ty.arguments(),
        Ty::Rc(_) if access == Access::Read => ty.arguments(),
        Ty::Adt(adt) if adt.is_enum() || adt.has_drop && access == Access::Move => &[],
        Ty::Adt(adt) => &adt.variants[0].fields,
        _ => &[],
    }
}

fn reaches(ty: &Ty, access: Access, wanted: &dyn Fn(&Ty) -> bool) -> bool {
    wanted(ty)
        || parts(ty, access)
            .iter()
            .any(|it| reaches(it, access, wanted))
}

pub fn borrow_operator(access: Access) -> &'static str {
    if access == Access::Write {
        "&mut "
    } else {
        "&"
    }
}

impl Smith {
    /// Does not record the access.
    pub(super) fn find_place(
        &mut self,
        access: Access,
        wanted: &dyn Fn(&Ty) -> bool,
    ) -> Option<Place> {
        let scope = &self.body.scope;
        let candidates: Vec<_> = (0..scope.variables.len())
            .filter(|&index| {
                let ty = scope.variables[index].ty();
                ty.is_some_and(|ty| reaches(ty, access, wanted)) && scope.permits(index, access)
            })
            .collect();
        // Takes the later of two draws, to favour short-lived parameters, bindings and references.
        let variable = self.any_of(&candidates).max(self.any_of(&candidates))?;
        let root = &self.body.scope.variables[variable];
        let (mut text, mut ty) = (root.path.clone(), root.ty()?.clone());
        loop {
            let inner = parts(&ty, access);
            let leads: Vec<_> = (0..inner.len())
                .filter(|&index| reaches(&inner[index], access, wanted))
                .collect();
            if leads.is_empty() || wanted(&ty) && self.chance(60) {
                return Some(Place { variable, text, ty });
            }
            let (index, base) = (self.one_of(&leads), as_operand(&text));
            text = match &ty {
                Ty::Tuple(_) => format!("{base}.{index}"),
                Ty::Adt(adt) => format!("{base}.{}", adt.variants[0].field_name(index)),
                Ty::Array(_, length) => format!("{base}[{}]", self.between(0..=length - 1)),
                _ => format!("*{text}"),
            };
            ty = inner[index].clone();
        }
    }

    pub(super) fn use_place(
        &mut self,
        access: Access,
        wanted: &dyn Fn(&Ty) -> bool,
    ) -> Option<Place> {
        let place = self.find_place(access, wanted)?;
        self.body.scope.access(place.variable, access);
        Some(place)
    }

    /// The place stays borrowed until the enclosing `scoped` returns.
    pub(super) fn hold_place(
        &mut self,
        access: Access,
        wanted: &dyn Fn(&Ty) -> bool,
    ) -> Option<Place> {
        let place = self.find_place(access, wanted)?;
        self.body.scope.hold(place.variable, access);
        Some(place)
    }

    /// A value that is copied, moved or cloned out of a place.
    pub(super) fn existing_value(&mut self, ty: &Ty) -> Option<String> {
        let wanted = |found: &Ty| found == ty;
        if ty.is_copy() {
            return Some(self.use_place(Access::Read, &wanted)?.text);
        }
        if self.chance(50)
            && let Some(place) = self.use_place(Access::Move, &wanted)
        {
            return Some(place.text);
        }
        let place = self.use_place(Access::Read, &wanted)?;
        Some(format!("{}.clone()", as_operand(&place.text)))
    }

    pub(super) fn borrow_kind(&mut self) -> Access {
        self.one_of(&[Access::Read, Access::Write])
    }
}

//! Structs and enums, with the trait impls that the rest of the program relies on.

use super::Smith;
use super::text::braces;
use super::ty::{Adt, Ty, Variant, render_all};

/// Whether `Eq`, `Ord` and `Hash` can be derived for a type with a field of type `ty`.
fn is_totally_ordered(ty: &Ty) -> bool {
    !matches!(ty, Ty::Float(_) | Ty::Dyn(_) | Ty::Adt(_))
        && ty.arguments().iter().all(is_totally_ordered)
}

fn derives(adt: &Adt) -> String {
    let optional = [
        (adt.is_copy, ", Copy"),
        (adt.has_default, ", Default"),
        (adt.is_comparable, ", PartialEq, PartialOrd"),
        (adt.fields().all(is_totally_ordered), ", Eq, Ord, Hash"),
    ];
    let chosen: String = optional.iter().filter(|it| it.0).map(|it| it.1).collect();
    format!("#[derive(Clone, Debug{chosen})]")
}

/// `impl`, or `impl<T: bound>` if the type is generic.
pub fn impl_keyword(adt: &Adt, bound: &str) -> String {
    match adt.arguments.first() {
        Some(param) => format!("impl<{param}: {bound}>"),
        None => "impl".into(),
    }
}

fn digest_impl(adt: &Adt, ty: &Ty) -> String {
    let digest = |tag: usize, fields: &[String]| {
        let step = |sum, field: &String| format!("mix({sum}, {field}.digest())");
        fields.iter().fold(tag.to_string(), step)
    };
    let arms = adt.variants.iter().enumerate().map(|(tag, variant)| {
        let indices = 0..variant.fields.len();
        if !adt.is_enum() {
            let fields = indices.map(|index| format!("self.{}", variant.field_name(index)));
            return digest(tag, &fields.collect::<Vec<_>>());
        }
        let names: Vec<_> = indices.map(|index| format!("p{index}")).collect();
        format!(
            "{} => {},",
            variant.render(&variant.path("Self"), &names),
            digest(tag, &names)
        )
    });
    let mut body = braces(&arms.collect::<Vec<_>>());
    if adt.is_enum() {
        body = format!("{{\nmatch self {body}\n}}");
    }
    let keyword = impl_keyword(adt, "Digest");
    format!("{keyword} Digest for {ty} {{\nfn digest(&self) -> u64 {body}\n}}")
}

/// Drops are summed, so that the checksum does not depend on their order, which for temporaries
/// varies with the edition.
fn drop_impl(ty: &Ty) -> String {
    let body = "DROPPED.fetch_add(self.digest(), Ordering::Relaxed);";
    format!("impl Drop for {ty} {{\nfn drop(&mut self) {{\n{body}\n}}\n}}")
}

impl Smith {
    pub(super) fn struct_item(&mut self) -> String {
        self.maybe_type_param();
        let variant = self.variant(None, 1);
        let adt = self.adt("Struct", vec![variant]);
        let (variant, ty) = (&adt.variants[0], Ty::Adt(adt.clone().into()));
        let fields = variant.render(&ty.to_string(), &render_all(&variant.fields));
        let end = if variant.has_field_names { "" } else { ";" };
        let layout = self.one_of(&["", "", "", "#[repr(C)]\n", "#[repr(align(16))]\n"]);
        self.data_item(adt, &format!("{layout}struct {fields}{end}"))
    }

    pub(super) fn enum_item(&mut self) -> String {
        let is_fieldless = self.chance(20);
        if !is_fieldless {
            self.maybe_type_param();
        }
        let variants = self.several(2..=4, |smith| {
            let name = Some(smith.fresh("Case"));
            if is_fieldless {
                Variant {
                    name,
                    has_field_names: false,
                    fields: Vec::new(),
                }
            } else {
                smith.variant(name, 0)
            }
        });
        let adt = self.adt("Enum", variants);
        let is_numbered = is_fieldless || self.chance(20);
        let default = adt.variants.iter().position(|it| it.fields.is_empty());
        let mut lines = Vec::new();
        for (index, variant) in adt.variants.iter().enumerate() {
            if adt.has_default && default == Some(index) {
                lines.push("#[default]".into());
            }
            let name = variant.name.as_deref().unwrap_or_default();
            let mut line = variant.render(name, &render_all(&variant.fields));
            if is_numbered {
                line += &format!(" = {}", index * 30 + self.between(0..=29));
            }
            lines.push(line + ",");
        }
        let mut text = format!("enum {} {}", Ty::Adt(adt.clone().into()), braces(&lines));
        if is_numbered {
            text = format!(
                "#[repr({})]\n{text}",
                self.one_of(&["u8", "i8", "u16", "i32", "u64"])
            );
        }
        self.data_item(adt, &text)
    }

    fn maybe_type_param(&mut self) {
        if self.chance(30) {
            let param = Ty::Param(self.fresh("T").into());
            self.type_params.push(param);
        }
    }

    fn variant(&mut self, name: Option<String>, least_fields: usize) -> Variant {
        let count = least_fields..=least_fields + 2;
        let fields = self.several(count, |smith| match smith.chance(40) {
            true => smith.scalar_type(),
            false => smith.type_where(|it| it.size() <= 9),
        });
        Variant {
            name,
            has_field_names: self.chance(55),
            fields,
        }
    }

    fn adt(&mut self, prefix: &str, mut variants: Vec<Variant>) -> Adt {
        let arguments = std::mem::take(&mut self.type_params);
        // An unused parameter is an error.
        variants[0].fields.extend(arguments.iter().cloned());
        let all = |test: fn(&Ty) -> bool| variants.iter().flat_map(|it| &it.fields).all(test);
        let is_copy = all(Ty::is_copy) && self.chance(70);
        Adt {
            name: self.fresh(prefix),
            is_copy,
            is_comparable: all(Ty::is_comparable),
            has_default: match variants[0].name {
                Some(_) => variants.iter().any(|it| it.fields.is_empty()),
                None => all(Ty::has_default),
            },
            has_drop: !is_copy && arguments.is_empty() && self.chance(30),
            arguments,
            variants,
        }
    }

    fn data_item(&mut self, adt: Adt, declaration: &str) -> String {
        let adt = std::rc::Rc::new(adt);
        let ty = Ty::Adt(adt.clone());
        let mut items = vec![
            format!("{}\n{declaration}", derives(&adt)),
            digest_impl(&adt, &ty),
        ];
        if adt.has_drop {
            items.push(drop_impl(&ty));
        }
        self.adts.push(adt);
        items.join("\n\n")
    }
}

//! Loops and iterators. None runs for more than `MAX_LENGTH` iterations.

use super::Smith;
use super::body::Exit;
use super::pattern::BindingMode;
use super::scope::{Access, Content, Variable};
use super::text::{as_operand, list};
use super::ty::{MAX_LENGTH, Ty, U64, USIZE};

/// An iterator without closures.
struct Source {
    text: String,
    item: Ty,
    mode: BindingMode,
}

impl Smith {
    pub(super) fn for_loop(&mut self) -> Option<String> {
        (self.has_room_for_block() && self.body.can_loop()).then_some(())?;
        Some(self.scoped(|smith| {
            let access = smith.borrow_kind();
            // Only `for` loops use `lend`. In a block's tail expression, the opaque iterator that
            // it returns would outlive the block's variables.
            let shared_method = smith.one_of(&["iter", "lend"]);
            let Source {
                mut text,
                item,
                mode,
            } = smith.source(access, shared_method);
            smith.repeated(MAX_LENGTH, |smith| {
                let (label, start) = (smith.enter_loop(None), smith.variable_count());
                let mut pattern = smith.irrefutable_pattern(&item, mode);
                if smith.chance(25) {
                    let index = smith.binding(&Ty::Int(USIZE), BindingMode::Value);
                    pattern = format!("({index}, {pattern})");
                    text += ".enumerate()";
                }
                format!(
                    "{label}: for {pattern} in {text} {}",
                    smith.block_from(start, None)
                )
            })
        }))
    }

    /// The counter is incremented first, so `continue` cannot skip that. The body may only read it.
    pub(super) fn counted_loop(&mut self, result: Option<&Ty>) -> Option<String> {
        (self.has_room_for_block() && self.body.can_loop()).then_some(())?;
        let (counter, ty) = (self.fresh("round"), self.int_type());
        let rounds = self.between(2..=MAX_LENGTH);
        let text = self.repeated(MAX_LENGTH, |smith| {
            smith.declare(Variable::view(
                counter.clone(),
                Content::Value(ty.clone()),
                false,
            ));
            let mut lines = vec![format!("{counter} += 1;")];
            let header = match result {
                Some(ty) => {
                    let value = smith.operand(ty);
                    lines.push(format!("if {counter} >= {rounds} {{\nbreak {value};\n}}"));
                    "loop".into()
                }
                None => format!("while {counter} < {rounds}"),
            };
            let label = smith.enter_loop(result);
            let block = smith.finish_block(smith.variable_count(), lines, None);
            format!("let mut {counter} = 0{ty};\n{label}: {header} {block}")
        });
        Some(if result.is_some() {
            format!("{{\n{text}\n}}")
        } else {
            text
        })
    }

    /// Pops a vector until it is empty. The loop ends, since its body cannot access the vector.
    pub(super) fn draining_loop(&mut self) -> Option<String> {
        (self.has_room_for_block() && self.body.can_loop()).then_some(())?;
        self.scoped(|smith| {
            let place = smith.hold_place(Access::Write, &|it| matches!(it, Ty::Vec(_)))?;
            let (vector, element) = (as_operand(&place.text), place.ty.element()?);
            Some(smith.repeated(MAX_LENGTH, |smith| {
                let (label, start) = (smith.enter_loop(None), smith.variable_count());
                let pattern = smith.irrefutable_pattern(element, BindingMode::Value);
                let block = smith.block_from(start, None);
                format!("{label}: while let Some({pattern}) = {vector}.pop() {block}")
            }))
        })
    }

    /// Adapters that skip items come before any clone or closure, since the library may or may not
    /// run those for a skipped item.
    pub(super) fn iterator_chain(&mut self, ty: &Ty) -> Option<String> {
        self.body.can_loop().then_some(())?;
        Some(self.scoped(|smith| {
            let Source {
                mut text,
                item,
                mode,
            } = smith.source(Access::Read, "iter");
            if mode != BindingMode::Value {
                text += ".cloned()";
            }
            smith.read_only(|smith| smith.repeated(MAX_LENGTH, |it| it.consume(text, &item, ty)))
        }))
    }

    fn consume(&mut self, mut chain: String, item: &Ty, ty: &Ty) -> String {
        if self.chance(30) {
            let adapter = self.one_of(&["filter", "take_while", "skip_while"]);
            chain += &self.scoped(|smith| {
                let name = smith.binding(item, BindingMode::Reference(Access::Read));
                format!(".{adapter}(|{name}| {})", smith.read_only(Self::condition))
            });
        }
        match ty {
            Ty::Vec(element) => {
                let convert = self.inline_closure(&[item], element);
                format!("{chain}.map({convert}).collect::<Vec<_>>()")
            }
            Ty::Option(_) => format!("{chain}.find_map({})", self.inline_closure(&[item], ty)),
            Ty::Bool => {
                let method = self.one_of(&["any", "all"]);
                format!("{chain}.{method}({})", self.inline_closure(&[item], ty))
            }
            _ => {
                let arguments = [self.expression(ty), self.inline_closure(&[ty, item], ty)];
                list(&format!("{chain}.fold("), &arguments, ")")
            }
        }
    }

    fn enter_loop(&mut self, result: Option<&Ty>) -> String {
        let label = self.fresh("'loop");
        let exits = [
            Exit::Break(label.clone(), result.cloned()),
            Exit::Continue(label.clone()),
        ];
        self.body.exits.extend(exits);
        label
    }

    /// A place that the iterator borrows stays borrowed until the enclosing `scoped` returns.
    fn source(&mut self, access: Access, shared_method: &str) -> Source {
        let adapter = self.one_of(&["", "", "", ".rev()", ".skip(1)", ".step_by(2)", ".take(3)"]);
        if self.chance(70)
            && let Some(place) = self.hold_place(access, &|it| it.element().is_some())
        {
            let method = if access == Access::Write {
                "iter_mut"
            } else {
                shared_method
            };
            return Source {
                text: format!("{}.{method}(){adapter}", as_operand(&place.text)),
                item: place.ty.arguments()[0].clone(),
                mode: BindingMode::Reference(access),
            };
        }
        let rounds = self.between(2..=MAX_LENGTH);
        let (text, item) = self.at_depth(1, |smith| match smith.between(0..=5) {
            0 | 1 => {
                let item = smith.type_from_scope(Ty::is_type_argument);
                let vector = smith.operand(&Ty::Vec(item.clone().into()));
                (format!("{vector}.into_iter(){adapter}"), item)
            }
            2 => {
                let text = smith.operand(&Ty::Str);
                (format!("{text}.chars().take({rounds})"), Ty::Char)
            }
            3 => {
                let seed = smith.expression(&Ty::Int(U64));
                (format!("Walk({seed}).take({rounds})"), Ty::Int(U64))
            }
            _ => {
                let (item, range) = (smith.int_type(), smith.one_of(&["..", "..="]));
                let first = usize::from(range == "..=");
                (format!("({first}{item}{range}{rounds}){adapter}"), item)
            }
        });
        Source {
            text,
            item,
            mode: BindingMode::Value,
        }
    }
}

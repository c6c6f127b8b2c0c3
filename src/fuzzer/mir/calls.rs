//! Functions and calls. Each function is generated at the only call that runs it, so none recurses.

use rand::Rng as _;
use rand::seq::IndexedRandom;

use super::place::{Operand, Place};
use super::select::Usage;
use super::types::{PointerKind, Ty, Type};
use super::value::Value;
use super::writer::{Frame, Operation, Writer};
use super::{list, pick};

/// The budget of lines in basic blocks, split among a program's functions. Epilogues are extra.
const LINES: usize = 320;
const CONST_LINES: usize = 30;
/// The longest tuple that the harness can digest.
const MAX_RESULTS: usize = 8;
const CUSTOM_MIR: &str = r#"#[custom_mir(dialect = "runtime", phase = "initial")]"#;
const C: &str = "extern \"C\" ";
const CONST: &str = "const ";

#[derive(Clone)]
pub struct Signature {
    name: String,
    qualifier: &'static str,
    parameters: Vec<Ty>,
    result: Ty,
}

impl Writer<'_> {
    fn signature(&mut self, parameters: Vec<Ty>, result: Ty) -> Signature {
        Signature {
            name: format!("fn{}", self.functions_begun),
            qualifier: pick(self.rng, &["", "", "", C]),
            parameters,
            result,
        }
    }

    /// Generates the function while executing it on `arguments`, and gives its return value.
    fn define(&mut self, signature: &mut Signature, arguments: Vec<Value>) -> Option<Value> {
        self.functions_begun += 1;
        let caller = std::mem::take(&mut self.frame);
        self.frame.is_const = signature.qualifier == CONST;
        self.frame.body.declare("let unit: ();".into());
        if signature.qualifier != C {
            self.frame.cleanup = Some(self.frame.body.cleanup("UnwindResume()"));
        }
        let mut parameters = Vec::new();
        for (position, (ty, value)) in signature.parameters.iter().zip(arguments).enumerate() {
            let local = Place::local(
                self.machine.allocate(value),
                ty.clone(),
                format!("a{position}"),
            );
            parameters.push(format!("mut {local}: {}", ty.name));
            self.frame.locals.push(local);
        }
        let result = if self.frame.is_const {
            self.const_body()
        } else {
            self.body(&signature.result)
        };
        signature.result = result.ty.clone();
        let value = self.machine.load(&result);

        let Frame {
            mut body, locals, ..
        } = std::mem::replace(&mut self.frame, caller);
        if let Some(local) = locals.choose(self.rng) {
            body.declare(format!("debug watched => {local};"));
        }
        body.close("Return()");
        let attribute = pick(
            self.rng,
            &[
                "",
                "",
                "#[inline]\n",
                "#[inline(always)]\n",
                "#[inline(never)]\n",
                "#[cold]\n",
            ],
        );
        self.functions.push(format!(
            "{attribute}{CUSTOM_MIR}\n{}fn {}({}) -> {} {{\n{}}}\n",
            signature.qualifier,
            signature.name,
            list(parameters),
            result.ty.name,
            body.finish(&result.ty.name),
        ));
        self.signatures.push(signature.clone());
        value
    }

    fn steps_until(&mut self, lines: usize) {
        // Every step may fail, so the number of tries is bounded too.
        for _ in 0..4 * lines {
            if self.frame.body.lines < lines {
                self.step();
            }
        }
    }

    fn return_place(&mut self, ty: &Ty) -> Place {
        Place::local(
            self.machine.allocate(Value::uninit(ty)),
            ty.clone(),
            "RET".into(),
        )
    }

    fn body(&mut self, ty: &Ty) -> Place {
        let result = self.return_place(ty);
        self.frame.locals.push(result.clone());
        self.steps_until(LINES / self.functions_wanted);
        self.frame.locals.retain(|local| local.slot != result.slot);
        if !self.peek(&result).is_some_and(Value::is_init) {
            let computed = Operation::copy(ty.clone(), self.operand(ty));
            if self.store_in(&result, computed).is_none() {
                let constant = Operation::copy(ty.clone(), self.constant(ty));
                self.store_in(&result, constant);
            }
        }
        let unread = self.unread();
        self.absorb(&unread);
        result
    }

    /// A `const fn` cannot update the checksum, so it returns what it has computed as a tuple.
    fn const_body(&mut self) -> Place {
        self.steps_until(CONST_LINES);
        let mut parts = self.unread();
        parts.reverse();
        parts.truncate(MAX_RESULTS);
        let ty = Type::tuple(parts.iter().map(|part| part.ty.clone()).collect());
        let result = self.return_place(&ty);
        let operands = parts.into_iter().map(Operand::Copy).collect();
        self.store_in(&result, Operation::aggregate(&ty, 0, operands));
        result
    }

    fn argument(&mut self, ty: &Ty) -> Option<Operand> {
        Some(match ty.as_pointer() {
            Some((kind, pointee)) if kind.is_reference() => {
                Operand::Move(self.pointer_to(kind, pointee)?)
            }
            _ => match self.operand(ty) {
                Operand::Move(place) if !place.is_local() => Operand::Copy(place),
                operand => operand,
            },
        })
    }

    /// Prefers the type of an existing place, so that the caller's values flow into the callee.
    fn parameter(&mut self) -> Ty {
        use PointerKind::{Const, Mut, Shared, Unique};
        let found = self.place(Usage::Read, &|_| true);
        let ty = found.map_or_else(|| self.random_type(), |place| place.ty);
        if self.rng.random_bool(0.35) {
            return Type::pointer(pick(self.rng, &[Const, Mut, Mut, Shared, Unique]), ty);
        }
        ty
    }

    pub fn call(&mut self) -> Option<()> {
        if self.frame.is_decoy
            || self.frame.loop_effects.is_some()
            || self.functions_begun >= self.functions_wanted
        {
            return None;
        }
        let parameters: Vec<_> = (0..self.rng.random_range(2..=6))
            .map(|_| self.parameter())
            .collect();
        let operands: Vec<_> = parameters
            .iter()
            .map(|ty| self.argument(ty))
            .collect::<Option<_>>()?;
        let result = self.random_type();
        let destination = self
            .overwritable(&result, Usage::Return)
            .unwrap_or_else(|| {
                let local = self.private("v", result.clone());
                self.frame.locals.push(local.clone());
                local
            });

        // rustc may pass the destination and the moved locals in place, without copying them, so
        // the call invalidates every pointer to them.
        let mut machine = self.machine.clone();
        let (caller, target) = (machine.enter(), machine.locate(&destination)?);
        let mut arguments = machine.evaluate(&operands, Some(&target))?;
        machine.mark_read(&operands);
        machine
            .moved(&operands)
            .iter()
            .try_for_each(|moved| machine.forget(moved))?;
        machine.access(&target, true)?;
        for (argument, ty) in arguments.iter_mut().zip(&parameters) {
            if let Some((kind, _)) = ty.as_pointer().filter(|(kind, _)| kind.is_reference()) {
                *argument = machine.protect(argument, kind)?;
            }
        }
        self.machine = machine;

        let mut signature = self.signature(parameters, result);
        let value = self.define(&mut signature, arguments);
        self.machine.leave(caller);
        let callee = self.callee(&signature);
        self.continue_after(
            "Call",
            &format!("{destination} = {callee}({})", list(operands)),
        );
        self.machine.write(&target, value?)
    }

    /// The function's name, or a local that points to it.
    fn callee(&mut self, signature: &Signature) -> String {
        let Signature {
            name,
            qualifier,
            parameters,
            result,
        } = signature;
        if self.rng.random_bool(0.7) {
            return name.clone();
        }
        let parameters = list(parameters.iter().map(|ty| &ty.name));
        let ty = format!("{qualifier}fn({parameters}) -> {}", result.name);
        let (constant, local) = (
            self.named_constant(&ty, name),
            self.frame.body.local("callee", &ty),
        );
        self.continue_after("Call", &format!("{local} = black_box({constant})"));
        local
    }

    /// Calls a finished function, from a block that never runs.
    pub fn decoy_call(&mut self) -> Option<()> {
        let signature = self
            .signatures
            .choose(self.rng)
            .filter(|_| !self.frame.is_const)?
            .clone();
        let arguments = signature.parameters.iter().map(|ty| self.argument(ty));
        let operands: Vec<_> = arguments.collect::<Option<_>>()?;
        self.machine.evaluate(&operands, None)?;
        let destination = self.private("v", signature.result);
        self.continue_after(
            "Call",
            &format!("{destination} = {}({})", signature.name, list(operands)),
        );
        Some(())
    }

    /// Generates a function, and the statements of `main` that call it. A `const fn` is also
    /// evaluated at compile time.
    fn root(&mut self, is_const: bool) -> String {
        let parameters: Vec<_> = (0..self.rng.random_range(4..=7))
            .map(|_| self.plain_type())
            .collect();
        let (arguments, texts): (_, Vec<_>) = parameters
            .iter()
            .map(|ty| Value::random(self.rng, ty))
            .unzip();
        let result = self.plain_type();
        let mut signature = self.signature(parameters, result);
        if is_const {
            signature.qualifier = CONST;
        }
        let caller = self.machine.enter();
        let value = self
            .define(&mut signature, arguments)
            .unwrap_or(Value::Uninit);
        self.machine.leave(caller);

        let Signature { name, result, .. } = signature;
        let hidden: Vec<_> = texts
            .iter()
            .map(|text| format!("        black_box({text}),\n"))
            .collect();
        let mut statements = format!("    record({name}(\n{}    ));\n", hidden.concat());
        self.machine.absorb(&value);
        if is_const {
            let constant = self.named_constant(&result.name, &format!("{name}({})", list(texts)));
            statements += &format!("    record({constant});\n");
            self.machine.absorb(&value);
        }
        statements
    }

    pub fn main(&mut self) -> String {
        let mut statements = String::new();
        while self.functions_begun < self.functions_wanted {
            statements += &self.root(false);
        }
        if self.rng.random() {
            statements += &self.root(true);
        }
        for item in self.statics.iter().filter(|item| item.is_mutable) {
            if let Some(value) = self.machine.load(&item.place) {
                self.machine.absorb(&value);
                statements += &format!("    record(unsafe {{ {} }});\n", item.place);
            }
        }
        let print = r#"println!("checksum {:016x}", CHECKSUM.with(Cell::get));"#;
        format!("fn main() {{\n{statements}    {print}\n}}\n")
    }
}

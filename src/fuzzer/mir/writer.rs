//! The state of the program being generated. A statement is written only after the abstract machine
//! has run it.

use rand::Rng as _;
use rand::seq::IndexedRandom;

use super::body::Body;
use super::calls::Signature;
use super::harness::IDENTITY_FUNCTIONS;
use super::items::Static;
use super::machine::Machine;
use super::pick;
use super::place::{Operand, Place};
use super::scalar::{Prim, Scalar};
use super::select::Usage;
use super::types::{Ty, Type};
use super::value::Value;
use crate::util::random::Rng;

pub type Effect = Box<dyn Fn(&mut Machine) -> Option<()>>;
type Semantics = Box<dyn Fn(&[Value]) -> Option<Value>>;
type Step<'a> = fn(&mut Writer<'a>) -> Option<()>;

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// An operator on primitives, whose destination may be one of its operands.
    InPlace,
    Statement,
    Call,
}

/// The right side of an assignment or a call.
pub struct Operation {
    pub ty: Ty,
    pub form: Form,
    pub text: String,
    operands: Vec<Operand>,
    semantics: Semantics,
    /// The result says little about the operands, so they still count as unread.
    is_lossy: bool,
}

impl Operation {
    pub fn new(
        ty: Ty,
        form: Form,
        text: String,
        operands: Vec<Operand>,
        semantics: impl Fn(&[Value]) -> Option<Value> + 'static,
    ) -> Self {
        Self {
            ty,
            form,
            text,
            operands,
            semantics: Box::new(semantics),
            is_lossy: false,
        }
    }

    pub fn lossy_if(self, is_lossy: bool) -> Self {
        Self { is_lossy, ..self }
    }

    pub fn lossy(self) -> Self {
        self.lossy_if(true)
    }

    pub fn on_scalars(
        prim: Prim,
        form: Form,
        text: String,
        operands: Vec<Operand>,
        semantics: impl Fn(&[Scalar]) -> Option<Scalar> + 'static,
    ) -> Self {
        Self::new(Type::prim(prim), form, text, operands, move |values| {
            let scalars: Option<Vec<_>> = values.iter().map(Value::scalar).collect();
            semantics(&scalars?).map(Value::Scalar)
        })
    }

    /// An operation that evaluates to `source`, whatever `text` is written for it.
    pub fn identity(ty: Ty, form: Form, text: String, source: Operand) -> Self {
        Self::new(ty, form, text, vec![source], |args| args.first().cloned())
    }

    pub fn copy(ty: Ty, source: Operand) -> Self {
        Self::identity(ty, Form::Statement, source.to_string(), source)
    }

    fn run(&self, machine: &mut Machine, destination: &Place) -> Option<()> {
        let target = machine.locate(destination)?;
        let moved = machine.moved(&self.operands);
        // A call takes what it moves by reference, which rustc supports for whole locals only.
        let may_move = moved.iter().all(|moved| {
            !machine.uses(destination, moved) && (self.form != Form::Call || moved.path.is_empty())
        });
        // `-Zlint-mir` may report two disjoint parts of one local as overlapping.
        let mut sources = self.operands.iter().filter_map(Operand::place);
        let seems_to_overlap = self.form != Form::InPlace
            && !destination.is_indirect
            && sources.any(|source| !source.is_indirect && source.slot == destination.slot);
        (may_move && !seems_to_overlap).then_some(())?;
        let disjoint_from = (self.form != Form::InPlace).then_some(&target);
        let value = (self.semantics)(&machine.evaluate(&self.operands, disjoint_from)?)?;
        if !self.is_lossy && machine.permits(&target, true) {
            machine.mark_read(&self.operands);
        }
        machine.write(&target, value)?;
        moved.iter().try_for_each(|moved| machine.forget(moved))
    }
}

/// The function being written.
#[derive(Default)]
pub struct Frame {
    pub body: Body,
    /// The locals that any statement may use.
    pub locals: Vec<Place>,
    /// Locals that only ever index arrays.
    pub indices: Vec<Place>,
    /// The blocks that a never-taken branch may jump to.
    pub labels: Vec<String>,
    /// The innermost cleanup block. A function that cannot unwind has none.
    pub cleanup: Option<String>,
    pub is_const: bool,
    pub is_decoy: bool,
    /// Between `StorageLive` and `StorageDead`, where no jump may lead in or out.
    pub is_in_storage: bool,
    pub nesting: usize,
    /// Inside a loop, the effects of its body so far. They are replayed for the later iterations.
    pub loop_effects: Option<Vec<Effect>>,
}

pub struct Writer<'a> {
    pub rng: &'a mut Rng,
    pub machine: Machine,
    pub frame: Frame,
    pub compounds: Vec<Ty>,
    pub statics: Vec<Static>,
    pub items: Vec<String>,
    pub functions: Vec<String>,
    /// The signatures of the finished functions.
    pub signatures: Vec<Signature>,
    pub functions_begun: usize,
    pub functions_wanted: usize,
    /// Which of `IDENTITY_FUNCTIONS` the program calls.
    pub used_identities: [bool; IDENTITY_FUNCTIONS.len()],
}

impl<'a> Writer<'a> {
    /// The steps that are allowed in a `const fn`, each with its weight.
    const PURE_STEPS: [(u32, Step<'a>); 20] = [
        (22, Self::binary),
        (12, Self::update),
        (5, Self::unary),
        (7, Self::checked),
        (12, Self::cast),
        (2, Self::assume),
        (8, Self::copy),
        (12, Self::aggregate),
        (4, Self::set_variant),
        (3, Self::discriminant),
        (4, Self::transmute),
        (2, Self::compute_index),
        (5, Self::integer_intrinsic),
        (12, Self::borrow),
        (10, Self::write_through),
        (5, Self::copy_pointer),
        (7, Self::switch),
        (2, Self::diamond),
        (3, Self::counted_loop),
        (2, Self::storage),
    ];
    const OTHER_STEPS: [(u32, Step<'a>); 12] = [
        (6, Self::call),
        (3, Self::absorb_some),
        (3, Self::hide),
        (2, Self::float_intrinsic),
        (2, Self::memory_intrinsic),
        (2, Self::order),
        (1, Self::hint),
        (2, Self::borrow_static),
        (3, Self::offset),
        (2, Self::slice),
        (1, Self::expose),
        (2, Self::guard),
    ];

    pub fn new(rng: &'a mut Rng) -> Self {
        Self {
            functions_wanted: rng.random_range(3..=5),
            rng,
            machine: Machine::default(),
            frame: Frame::default(),
            compounds: Vec::new(),
            statics: Vec::new(),
            items: Vec::new(),
            functions: Vec::new(),
            signatures: Vec::new(),
            functions_begun: 0,
            used_identities: [false; IDENTITY_FUNCTIONS.len()],
        }
    }

    /// Tries to write one or a few statements. A step that fails may leave the statements that
    /// prepared its operands.
    pub fn step(&mut self) {
        let steps: &[_] = if self.frame.is_const || self.rng.random_bool(0.85) {
            &Self::PURE_STEPS
        } else {
            &Self::OTHER_STEPS
        };
        if let Ok((_, step)) = steps.choose_weighted(self.rng, |step| step.0) {
            step(self);
        }
    }

    pub fn perform(&mut self, effect: impl Fn(&mut Machine) -> Option<()> + 'static) -> Option<()> {
        effect(&mut self.machine)?;
        if let Some(loop_effects) = &mut self.frame.loop_effects {
            loop_effects.push(Box::new(effect));
        }
        Some(())
    }

    /// Runs an assignment on the machine without writing it. The caller writes the text.
    pub fn execute(&mut self, destination: &Place, operation: Operation) -> Option<()> {
        let destination = destination.clone();
        self.perform(move |machine| operation.run(machine, &destination))
    }

    pub fn store_in(&mut self, destination: &Place, operation: Operation) -> Option<()> {
        let (form, text) = (
            operation.form,
            format!("{destination} = {}", operation.text),
        );
        self.execute(destination, operation)?;
        match form {
            Form::Call => self.continue_after("Call", &text),
            _ => self.frame.body.statement(&text),
        }
        Some(())
    }

    pub fn store(&mut self, operation: Operation) -> Option<()> {
        let usage = match operation.form {
            Form::Call => Usage::Return,
            _ => Usage::Write,
        };
        match self.overwritable(&operation.ty, usage) {
            Some(destination) => self.store_in(&destination, operation),
            None => self.store_new(operation).map(drop),
        }
    }

    /// Stores the result in a new local that any later statement may use.
    pub fn store_new(&mut self, operation: Operation) -> Option<Place> {
        let local = self.store_private("v", operation)?;
        self.frame.locals.push(local.clone());
        Some(local)
    }

    pub fn store_private(&mut self, prefix: &str, operation: Operation) -> Option<Place> {
        let local = self.private(prefix, operation.ty.clone());
        self.store_in(&local, operation)?;
        Some(local)
    }

    /// A new local that no other statement picks.
    pub fn private(&mut self, prefix: &str, ty: Ty) -> Place {
        let name = self.frame.body.local(prefix, &ty.name);
        Place::local(self.machine.allocate(Value::uninit(&ty)), ty, name)
    }

    pub fn open(&mut self, label: String) {
        self.frame.body.open(&label);
        if !self.frame.is_in_storage {
            self.frame.labels.push(label);
        }
    }

    /// Ends the block with a `Call` or a `Drop`, and opens the one it returns to.
    pub fn continue_after(&mut self, terminator: &str, subject: &str) {
        // Generated code never panics, so any unwind action is correct.
        let unwind = match (&self.frame.cleanup, self.rng.random_range(0..4)) {
            (Some(cleanup), 0) => format!("UnwindCleanup({cleanup})"),
            (Some(_), 1 | 2) => "UnwindContinue()".into(),
            _ => pick(
                self.rng,
                &["UnwindUnreachable()", "UnwindTerminate(ReasonAbi)"],
            )
            .into(),
        };
        let next = self.frame.body.label();
        self.frame.body.close(&format!(
            "{terminator}({subject}, ReturnTo({next}), {unwind})"
        ));
        self.open(next);
    }
}

//! Switches, decoy blocks (which never run), loops and scopes. Only a counted loop ever takes a
//! back edge.

use rand::Rng as _;
use rand::seq::{IndexedRandom, SliceRandom};

use super::place::{Operand, Place};
use super::scalar::{Class, Scalar, USIZE};
use super::select::Usage;
use super::types::Type;
use super::value::Target;
use super::writer::{Form, Operation, Writer};
use super::{list, pick};

const MAX_NESTING: usize = 2;
const MAX_ROUNDS: u128 = 9;

impl Writer<'_> {
    fn may_nest(&self) -> Option<()> {
        (self.frame.nesting < MAX_NESTING && !self.frame.is_decoy).then_some(())
    }

    fn nested_steps(&mut self, most: usize) {
        self.frame.nesting += 1;
        for _ in 0..self.rng.random_range(most.div_ceil(2)..=most) {
            self.step();
        }
        self.frame.nesting -= 1;
    }

    /// A place to switch on, and values of its type for the arms.
    fn scrutinee(&mut self) -> Option<(Place, Vec<Scalar>)> {
        if self.rng.random_bool(0.3)
            && let Some((place, ty)) = self.read_discriminant()
        {
            let tag = place.ty.as_prim()?;
            let values = ty
                .variants
                .iter()
                .map(|variant| tag.of(variant.discriminant as u128));
            return Some((place, values.collect()));
        }
        let place = if self.rng.random_bool(0.3) {
            self.condition()?
        } else {
            self.place(Usage::Read, &|ty| ty.is_prim(|prim| !prim.is_float()))?
        };
        let Scalar { prim, bits } = self.peek(&place)?.scalar()?;
        let mut values = vec![prim.of(bits ^ 1)];
        if prim.class != Class::Bool {
            values.extend((0..self.rng.random_range(0..4)).map(|_| prim.random_value(self.rng)));
        }
        Some((place, values))
    }

    pub fn switch(&mut self) -> Option<()> {
        self.may_nest().filter(|()| !self.frame.is_in_storage)?;
        let (place, mut others) = self.scrutinee()?;
        let actual = self.peek(&place)?.scalar()?;
        others.sort_by_key(|other| other.bits);
        others.dedup();
        others.retain(|&other| other != actual);
        let is_listed = self.frame.loop_effects.is_none() && self.rng.random_bool(0.7);
        if is_listed && actual.prim.class == Class::Bool {
            others.clear();
        }
        let (scrutinee, avoided) = (place.clone(), others.clone());
        self.perform(move |machine| {
            let value = machine.load(&scrutinee)?.scalar()?;
            (!avoided.contains(&value)).then_some(())
        })?;

        let (next, mut decoys) = (self.frame.body.label(), Vec::new());
        let mut arms: Vec<_> = others
            .iter()
            .map(|other| format!("{other} => {}", self.untaken_target(&mut decoys)))
            .collect();
        let otherwise = if is_listed {
            arms.push(format!("{actual} => {next}"));
            self.untaken_target(&mut decoys)
        } else {
            next.clone()
        };
        arms.shuffle(self.rng);
        self.frame.body.close(&format!(
            "match {place} {{ {}, _ => {otherwise} }}",
            list(arms)
        ));
        for label in decoys {
            self.decoy(label, &next);
        }
        self.open(next);
        Some(())
    }

    /// The target of an arm that is never taken: an earlier block, or one added to `decoys`.
    fn untaken_target(&mut self, decoys: &mut Vec<String>) -> String {
        match self.frame.labels.choose(self.rng) {
            Some(earlier) if !decoys.is_empty() || self.rng.random_bool(0.3) => earlier.clone(),
            _ => {
                let label = self.frame.body.label();
                decoys.push(label.clone());
                label
            }
        }
    }

    /// A block that looks like the others and never runs.
    fn decoy(&mut self, label: String, next: &str) {
        let (machine, loop_effects) = (self.machine.clone(), self.frame.loop_effects.take());
        let (locals, indices) = (self.frame.locals.len(), self.frame.indices.len());
        self.frame.is_decoy = true;
        self.open(label);
        self.nested_steps(2);
        if self.rng.random_bool(0.2) {
            self.decoy_call();
        }
        let terminator = match self.rng.random_range(0..10) {
            0 => "Return()".into(),
            1 => "Unreachable()".into(),
            2..6 => format!("Goto({})", pick(self.rng, &self.frame.labels)),
            _ => format!("Goto({next})"),
        };
        self.frame.body.close(&terminator);
        self.frame.is_decoy = false;
        self.frame.locals.truncate(locals);
        self.frame.indices.truncate(indices);
        (self.machine, self.frame.loop_effects) = (machine, loop_effects);
    }

    /// Two arms that assign to one place and meet again. In a loop, both may run.
    pub fn diamond(&mut self) -> Option<()> {
        self.may_nest()?;
        let condition = self.condition()?;
        let ty = self.random_type();
        let arms = [(); 2].map(|()| self.operand(&ty).copied());
        let result = self.private("v", ty.clone());
        let operands = vec![
            arms[0].clone(),
            arms[1].clone(),
            Operand::Copy(condition.clone()),
        ];
        let choice = Operation::new(ty, Form::Statement, String::new(), operands, |args| {
            Some(args[args[2].scalar()?.bits as usize].clone())
        });
        self.execute(&result, choice.lossy())?;
        let [no, yes, next] = [(); 3].map(|()| self.frame.body.label());
        self.frame.body.close(&format!(
            "match {condition} {{ false => {no}, _ => {yes} }}"
        ));
        for (label, arm) in [no, yes].iter().zip(arms) {
            self.frame.body.open(label);
            self.frame.body.statement(&format!("{result} = {arm}"));
            self.frame.body.close(&format!("Goto({next})"));
        }
        self.frame.locals.push(result);
        self.open(next);
        Some(())
    }

    /// The number of iterations is chosen last, so that no iteration has undefined behaviour.
    pub fn counted_loop(&mut self) -> Option<()> {
        self.may_nest()
            .filter(|()| self.frame.loop_effects.is_none())?;
        let [zero, one] = [0, 1].map(|bits| Operand::literal(USIZE.of(bits)));
        let counter = self.store_private("round", Operation::copy(Type::prim(USIZE), zero))?;
        let [head, next] = [(); 2].map(|()| self.frame.body.label());
        self.frame.body.close(&format!("Goto({head})"));
        self.open(head.clone());
        self.frame.loop_effects = Some(Vec::new());
        self.frame.indices.push(counter.clone());
        self.update();
        self.nested_steps(6);
        let increment = Operation::binary("+", USIZE, Operand::Copy(counter.clone()), one);
        self.store_in(&counter, increment);

        let loop_effects = self.frame.loop_effects.take().unwrap_or_default();
        let (wanted, mut rounds) = (self.rng.random_range(2..=MAX_ROUNDS), 1);
        while rounds < wanted {
            let mut machine = self.machine.clone();
            if !loop_effects
                .iter()
                .all(|effect| effect(&mut machine).is_some())
            {
                break;
            }
            (self.machine, rounds) = (machine, rounds + 1);
        }
        self.frame.body.close(&format!(
            "match {counter} {{ {rounds}_usize => {next}, _ => {head} }}"
        ));
        self.open(next);
        Some(())
    }

    /// A local with storage for a few statements only, after which pointers to it dangle.
    pub fn storage(&mut self) -> Option<()> {
        self.may_nest()?;
        let ty = self.random_type();
        let initial = Operation::copy(ty.clone(), self.operand(&ty));
        let local = self.private("scoped", ty);
        let was_in_storage = std::mem::replace(&mut self.frame.is_in_storage, true);
        self.frame.body.statement(&format!("StorageLive({local})"));
        self.store_in(&local, initial);
        self.frame.locals.push(local.clone());
        self.nested_steps(4);
        self.frame.locals.retain(|other| other.slot != local.slot);
        if self.machine.is_unread(local.slot) {
            self.store_new(Operation::copy(
                local.ty.clone(),
                Operand::Move(local.clone()),
            ));
        }
        self.frame.body.statement(&format!("StorageDead({local})"));
        self.frame.is_in_storage = was_in_storage;
        self.perform(move |machine| machine.forget(&Target::whole(local.slot)))
    }

    /// A value, perhaps boxed, that goes into the checksum when it is dropped.
    pub fn guard(&mut self) -> Option<()> {
        self.may_nest()?;
        let source = self.place(Usage::Read, &Type::is_plain)?;
        let (ty, text) = (
            Type::opaque(format!("Guard<{}>", source.ty.name)),
            format!("Guard({source})"),
        );
        let wrapping = Operation::identity(ty, Form::Statement, text, Operand::Copy(source));
        let mut guard = self.store_private("guard", wrapping)?;
        if self.rng.random_bool(0.3) {
            let ty = Type::opaque(format!("Box<{}>", guard.ty.name));
            let moved = Operand::Move(guard);
            let boxing = Operation::identity(ty, Form::Call, format!("Box::new({moved})"), moved);
            guard = self.store_private("guard", boxing)?;
        }
        let outer = self.frame.cleanup.clone();
        self.frame.cleanup = outer.as_ref().map(|outer| {
            self.frame.body.cleanup(&format!(
                "Drop({guard}, ReturnTo({outer}), UnwindTerminate(ReasonInCleanup))"
            ))
        });
        self.nested_steps(4);
        self.frame.cleanup = outer;
        self.continue_after("Drop", &guard.to_string());
        self.perform(move |machine| {
            let value = machine.load(&guard)?;
            machine.absorb(&value);
            Some(())
        })
    }
}

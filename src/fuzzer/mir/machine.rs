//! The abstract machine. An operation gives `None` if its behaviour may be undefined.
//!
//! The aliasing rule is meant to be stricter than both Stacked and Tree Borrows. Each borrow
//! creates a loan. A write ends every loan on that memory except the loans that it goes through. A
//! read does the same, but only to `&mut` loans. A loan also ends with its parent. A failed
//! operation changes no value; it may have ended loans, which only makes the machine stricter.

use super::harness;
use super::place::{Operand, Place, Projection};
use super::types::PointerKind;
use super::value::{Part, Target, Value};

#[derive(Clone)]
struct Loan {
    /// The borrowed memory. Its `loan` field is the parent of this loan.
    borrowed: Target,
    kind: PointerKind,
    has_ended: bool,
}

#[derive(Clone)]
struct Slot {
    value: Value,
    /// The whole value has not been read since the last write, so it may not affect the checksum
    /// yet.
    is_unread: bool,
}

#[derive(Clone, Default)]
pub struct Machine {
    /// The statics, then the locals of each running function.
    slots: Vec<Slot>,
    loans: Vec<Loan>,
    /// The loans of reference arguments, which must last until their function returns.
    protected: Vec<usize>,
    pub checksum: u64,
}

/// The sizes of the machine's stacks at a call, which are restored on return.
pub struct Caller {
    slots: usize,
    protected: usize,
}

impl Machine {
    pub fn allocate(&mut self, value: Value) -> usize {
        let is_unread = value.is_init();
        self.slots.push(Slot { value, is_unread });
        self.slots.len() - 1
    }

    pub fn is_unread(&self, slot: usize) -> bool {
        self.slots[slot].is_unread
    }

    pub fn mark_read(&mut self, operands: &[Operand]) {
        for place in operands.iter().filter_map(Operand::place) {
            if let Some(target) = self.resolve(place).filter(|target| target.path.is_empty()) {
                self.slots[target.slot].is_unread = false;
            }
        }
    }

    fn lineage(&self, loan: Option<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(loan, |&loan| self.loans[loan].borrowed.loan)
    }

    fn conflicts(&self, loan: usize, target: &Target, writes: bool) -> bool {
        let Loan { borrowed, kind, .. } = &self.loans[loan];
        (writes || *kind == PointerKind::Unique)
            && borrowed.overlaps(target)
            && self.lineage(target.loan).all(|used| used != loan)
    }

    pub fn permits(&self, target: &Target, writes: bool) -> bool {
        let mut used = self.lineage(target.loan).map(|loan| &self.loans[loan]);
        used.all(|loan| !loan.has_ended && (!writes || loan.kind.is_mutable()))
            && !self
                .protected
                .iter()
                .any(|&loan| self.conflicts(loan, target, writes))
    }

    pub fn access(&mut self, target: &Target, writes: bool) -> Option<()> {
        self.permits(target, writes).then_some(())?;
        for loan in 0..self.loans.len() {
            if !self.loans[loan].has_ended && self.conflicts(loan, target, writes) {
                self.loans[loan].has_ended = true;
            }
        }
        Some(())
    }

    /// Does not count as an access, so it ends no loan.
    pub fn peek(&self, target: &Target) -> Option<&Value> {
        self.slots.get(target.slot)?.value.at(&target.path)
    }

    /// Does not count as an access, so it ends no loan.
    pub fn resolve(&self, place: &Place) -> Option<Target> {
        let mut target = if place.is_indirect {
            self.slots[place.slot].value.target()?.clone()
        } else {
            Target::whole(place.slot)
        };
        for projection in &place.projections {
            target.path.push(match *projection {
                Projection::Part(part) => part,
                Projection::Index(slot) => Part {
                    variant: 0,
                    index: self.slots[slot].value.scalar()?.bits as usize,
                },
            });
        }
        self.peek(&target).is_some().then_some(target)
    }

    pub fn locate(&mut self, place: &Place) -> Option<Target> {
        if place.is_indirect {
            self.access(&Target::whole(place.slot), false)?;
        }
        self.resolve(place)
    }

    fn read(&mut self, target: &Target) -> Option<Value> {
        let value = self.peek(target).filter(|value| value.is_init())?.clone();
        self.access(target, false)?;
        Some(value)
    }

    pub fn load(&mut self, place: &Place) -> Option<Value> {
        let target = self.locate(place)?;
        self.read(&target)
    }

    pub fn write(&mut self, target: &Target, value: Value) -> Option<()> {
        self.access(target, true)?;
        let slot = &mut self.slots[target.slot];
        *slot.value.at_mut(&target.path)? = value;
        slot.is_unread = true;
        Some(())
    }

    pub fn forget(&mut self, target: &Target) -> Option<()> {
        self.access(target, true)?;
        self.slots[target.slot]
            .value
            .at_mut(&target.path)
            .map(Value::forget)
    }

    pub fn borrow(&mut self, target: &Target, kind: PointerKind) -> Option<Target> {
        let is_valid = self.peek(target)?.is_init() || !kind.is_reference();
        (is_valid && self.permits(target, kind.is_mutable())).then_some(())?;
        self.access(target, kind == PointerKind::Unique)?;
        self.loans.push(Loan {
            borrowed: target.clone(),
            kind,
            has_ended: false,
        });
        Some(Target {
            loan: Some(self.loans.len() - 1),
            ..target.clone()
        })
    }

    /// Reads `operands`. Fails if one overlaps `disjoint_from`, or uses a place that another moves.
    pub fn evaluate(
        &mut self,
        operands: &[Operand],
        disjoint_from: Option<&Target>,
    ) -> Option<Vec<Value>> {
        let mut values = Vec::with_capacity(operands.len());
        for operand in operands {
            values.push(match operand {
                Operand::Constant(value, _) => value.clone(),
                Operand::Copy(place) | Operand::Move(place) => {
                    let target = self.locate(place)?;
                    let is_shared = matches!(operand, Operand::Move(_)) && {
                        let places = operands.iter().filter_map(Operand::place);
                        places.filter(|other| self.uses(other, &target)).count() > 1
                    };
                    if is_shared || disjoint_from.is_some_and(|other| other.overlaps(&target)) {
                        return None;
                    }
                    self.read(&target)?
                }
            });
        }
        Some(values)
    }

    pub fn uses(&self, place: &Place, target: &Target) -> bool {
        place.is_indirect && place.slot == target.slot
            || self.resolve(place).is_none_or(|used| used.overlaps(target))
    }

    /// The memory that `operands` move out of.
    pub fn moved(&self, operands: &[Operand]) -> Vec<Target> {
        let targets = operands.iter().filter_map(|operand| match operand {
            Operand::Move(place) => self.resolve(place),
            _ => None,
        });
        targets.collect()
    }

    pub fn enter(&self) -> Caller {
        Caller {
            slots: self.slots.len(),
            protected: self.protected.len(),
        }
    }

    /// Reborrows a reference argument, and protects the new loan until the function returns.
    pub fn protect(&mut self, reference: &Value, kind: PointerKind) -> Option<Value> {
        let target = self.borrow(reference.target()?, kind)?;
        self.protected.extend(target.loan);
        Some(Value::Pointer(target))
    }

    pub fn leave(&mut self, caller: Caller) {
        self.slots.truncate(caller.slots);
        self.protected.truncate(caller.protected);
        for loan in &mut self.loans {
            loan.has_ended |= loan.borrowed.slot >= caller.slots;
        }
    }

    pub fn absorb(&mut self, value: &Value) {
        self.checksum = harness::digest(self.checksum, value);
    }
}

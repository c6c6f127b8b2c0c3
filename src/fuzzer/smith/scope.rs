//! Tracks moves and borrows of whole variables. That is sound under every edition's capture rules.
//!
//! As with non-lexical lifetimes, an access that conflicts with a loan is allowed if the borrower
//! can be ended, that is, never used again.

use std::rc::Rc;

use super::call::Function;
use super::ty::Ty;

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    Write,
    Move,
}

/// The index of the variable that is borrowed, and how.
pub type Loan = (usize, Access);

#[derive(Clone)]
pub enum Content {
    Value(Ty),
    /// A closure, and the access to it that a call needs.
    Closure(Rc<Function>, Access),
    /// A temporary borrow by an expression that is still being generated. It cannot be ended early.
    Hold,
}

pub struct Variable {
    /// The place expression for the variable's value: `v1`, or `*v1` for a reference.
    pub path: String,
    pub content: Content,
    pub is_mutable: bool,
    pub is_owner: bool,
    pub is_live: bool,
    pub loans: Vec<Loan>,
}

impl Variable {
    pub fn owner(name: &str, ty: &Ty, is_mutable: bool) -> Self {
        Self {
            is_owner: true,
            ..Self::view(name.into(), Content::Value(ty.clone()), is_mutable)
        }
    }

    pub fn reference(name: &str, ty: &Ty, access: Access) -> Self {
        let content = Content::Value(ty.clone());
        Self::view(format!("*{name}"), content, access == Access::Write)
    }

    /// A variable that does not own its value, so nothing can be moved out of it.
    pub fn view(path: String, content: Content, is_mutable: bool) -> Self {
        Self {
            path,
            content,
            is_mutable,
            is_owner: false,
            is_live: true,
            loans: Vec::new(),
        }
    }

    pub fn ty(&self) -> Option<&Ty> {
        match &self.content {
            Content::Value(ty) => Some(ty),
            _ => None,
        }
    }
}

#[derive(Default)]
pub struct Scope {
    pub variables: Vec<Variable>,
    /// Variables below this index must stay live, as the code being generated may run again.
    pub live_below: usize,
    /// Variables below this index can only be read.
    pub read_only_below: usize,
}

impl Scope {
    pub fn permits(&self, index: usize, access: Access) -> bool {
        let variable = &self.variables[index];
        let is_capable = match access {
            Access::Read => true,
            Access::Write => variable.is_mutable && index >= self.read_only_below,
            Access::Move => variable.is_owner && index >= self.live_below,
        };
        variable.is_live && is_capable && self.conflicts(index, access).all(|it| self.can_end(it))
    }

    /// Records an access that `permits` allows.
    pub fn access(&mut self, index: usize, access: Access) {
        for borrower in self.conflicts(index, access).collect::<Vec<_>>() {
            self.access(borrower, Access::Move);
        }
        if access == Access::Move {
            self.variables[index].is_live = false;
        }
    }

    /// Borrows a variable until the enclosing `Smith::scoped` returns.
    pub fn hold(&mut self, index: usize, access: Access) {
        self.access(index, access);
        self.variables.push(Variable {
            loans: vec![(index, access)],
            ..Variable::view(String::new(), Content::Hold, false)
        });
    }

    fn conflicts(&self, owner: usize, access: Access) -> impl Iterator<Item = usize> {
        let clashes = move |&(borrowed, loan): &Loan| {
            borrowed == owner && (loan, access) != (Access::Read, Access::Read)
        };
        (owner + 1..self.variables.len()).filter(move |&index| {
            let borrower = &self.variables[index];
            borrower.is_live && borrower.loans.iter().any(clashes)
        })
    }

    fn can_end(&self, index: usize) -> bool {
        index >= self.live_below
            && !matches!(self.variables[index].content, Content::Hold)
            && self
                .conflicts(index, Access::Move)
                .all(|it| self.can_end(it))
    }
}

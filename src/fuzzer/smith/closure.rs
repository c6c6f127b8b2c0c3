//! Closures and what they capture.

use std::rc::Rc;

use super::Smith;
use super::body::Body;
use super::call::{Function, PassMode, Syntax};
use super::pattern::BindingMode;
use super::scope::{Access, Content, Loan, Variable};
use super::ty::Ty;

#[derive(Default)]
struct Captures {
    /// The captured variables, as the closure's body sees them.
    variables: Vec<Variable>,
    loans: Vec<Loan>,
}

impl Smith {
    /// A closure to pass to a library function. It may read anything in scope.
    pub(super) fn inline_closure(&mut self, params: &[&Ty], result: &Ty) -> String {
        self.read_only(|smith| {
            let start = smith.variable_count();
            let param = |ty: &&Ty| {
                format!(
                    "{}: {ty}",
                    smith.irrefutable_pattern(ty, BindingMode::Value)
                )
            };
            let params: Vec<_> = params.iter().map(param).collect();
            let body = if params.len() > 1 || !params.is_empty() && smith.chance(50) {
                smith.block_from(start, Some(result))
            } else {
                smith.expression(result)
            };
            format!("|{}| {body}", params.join(", "))
        })
    }

    /// An argument for `PassMode::Callback`. Its borrows last until the enclosing `scoped` returns.
    pub(super) fn callback(&mut self, ty: &Ty) -> String {
        let params = vec![(PassMode::Value, ty.clone())];
        let function = Function::new(Syntax::Path(String::new()), params, ty.clone());
        let captures = self.borrowed_captures(Access::Write);
        self.closure(&function, captures.variables, Body::cheap(1))
            .0
    }

    /// A closure that owns its captures, and its cost.
    pub(super) fn returned_closure(&mut self, function: &Function) -> (String, usize) {
        let captures = self.moved_captures(Access::Read);
        let (text, cost) = self.closure(function, captures.variables, Body::new(2, false));
        (format!("move {text}"), cost)
    }

    /// Declares a closure and calls it once.
    pub(super) fn closure_statement(&mut self) -> Option<String> {
        self.has_room_for_block().then_some(())?;
        let (name, access, is_move) = (self.fresh("closure"), self.borrow_kind(), self.chance(40));
        let params = self.several(0..=2, Self::param);
        let mut function = Function::new(Syntax::Path(name.clone()), params, self.any_type());
        let Captures { variables, loans } = if is_move {
            self.moved_captures(access)
        } else {
            self.scoped(|smith| smith.borrowed_captures(access))
        };

        let params: Vec<_> = function
            .params
            .iter()
            .map(|(pass, ty)| pass.render(ty))
            .collect();
        let signature = format!("({}) -> {}", params.join(", "), function.result);
        let kind = if access == Access::Write {
            "FnMut"
        } else {
            "Fn"
        };
        let (annotation, before, after) = match (is_move, self.chance(50)) {
            _ if variables.is_empty() => (format!(": fn{signature}"), "", ""),
            (true, true) => (
                format!(": Box<dyn {kind}{signature}>"),
                "Box::new(move ",
                ")",
            ),
            (true, false) => (String::new(), "move ", ""),
            (false, true) if access == Access::Read => (format!(": &dyn Fn{signature}"), "&", ""),
            (false, _) => (String::new(), "", ""),
        };
        let body = Body::new(self.body.depth - 1, false);
        let (text, cost) = self.closure(&function, variables, body);
        function.cost = cost;

        let (function, index) = (Rc::new(function), self.variable_count());
        let content = Content::Closure(function.clone(), access);
        self.declare(Variable {
            loans,
            ..Variable::view(name.clone(), content, true)
        });
        let mutability = if access == Access::Write { "mut " } else { "" };
        let declaration = format!("let {mutability}{name}{annotation} = {before}{text}{after};");
        if !self.body.can_afford(cost) {
            return Some(declaration);
        }
        let (call, ty) = self.scoped(|smith| {
            smith.body.scope.hold(index, access);
            smith.at_depth(1, |smith| smith.call(&function, None))
        });
        Some(format!("{declaration}\n{}", self.bind(&call, &ty)))
    }

    fn closure(
        &mut self,
        function: &Function,
        captures: Vec<Variable>,
        mut body: Body,
    ) -> (String, usize) {
        body.scope.variables = captures;
        self.in_body(body, |smith| {
            let (params, block) = smith.params_and_block(function);
            format!("|{}| -> {} {block}", params.join(", "), function.result)
        })
    }

    fn borrowed_captures(&mut self, most: Access) -> Captures {
        let mut captures = Captures::default();
        for _ in 0..self.between(0..=3) {
            let access = self.one_of(&[Access::Read, most, most]);
            if let Some(place) = self.hold_place(access, &|_| true)
                && captures.loans.iter().all(|loan| loan.0 != place.variable)
            {
                captures
                    .variables
                    .push(self.captured(place.variable, access == Access::Write));
                captures.loans.push((place.variable, access));
            }
        }
        captures
    }

    fn moved_captures(&mut self, most: Access) -> Captures {
        let mut captures = Captures::default();
        for index in (0..self.variable_count()).rev() {
            let scope = &self.body.scope;
            let variable = &scope.variables[index];
            let is_copy = variable.ty().is_some_and(Ty::is_copy);
            let access = if is_copy { Access::Read } else { Access::Move };
            let is_mutable = most == Access::Write && scope.permits(index, Access::Write);
            let is_free = variable.is_owner && scope.permits(index, access);
            if is_free && captures.variables.len() < 2 && self.chance(70) {
                captures.variables.push(self.captured(index, is_mutable));
                self.body.scope.access(index, access);
            }
        }
        captures
    }

    fn captured(&self, index: usize, is_mutable: bool) -> Variable {
        let variable = &self.body.scope.variables[index];
        Variable::view(variable.path.clone(), variable.content.clone(), is_mutable)
    }
}

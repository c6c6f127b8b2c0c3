//! Calls of anything with a signature: functions, methods, operators, macros and closures.

use std::rc::Rc;

use super::Smith;
use super::place::borrow_operator;
use super::scope::{Access, Content};
use super::text::{as_operand, list};
use super::traits::Trait;
use super::ty::{Substitution, Ty};

#[derive(Clone, Copy, PartialEq)]
pub enum PassMode {
    Value,
    Reference(Access),
    /// A closure of type `FnMut(T) -> T`, where `T` is the parameter's `Ty`.
    Callback,
}

#[derive(Clone)]
pub enum Syntax {
    Path(String),
    /// The first parameter is `self`.
    Method(String),
    Operator(&'static str),
    /// The last argument goes to the closure that the function returns.
    Curried(String),
}

#[derive(Clone)]
pub enum Generic {
    /// A type parameter, with its trait bound if that is more than `Value`.
    Type(Ty, Option<Rc<Trait>>),
    Const(Ty),
}

#[derive(Clone)]
pub struct Function {
    pub syntax: Syntax,
    pub generics: Vec<Generic>,
    pub params: Vec<(PassMode, Ty)>,
    pub result: Ty,
    pub cost: usize,
    pub is_const: bool,
}

impl Function {
    pub fn new(syntax: Syntax, params: Vec<(PassMode, Ty)>, result: Ty) -> Self {
        Self {
            syntax,
            generics: Vec::new(),
            params,
            result,
            cost: 0,
            is_const: false,
        }
    }

    pub fn substitute(&self, substitution: &Substitution) -> Self {
        let mut function = self.clone();
        let params = function.params.iter_mut().map(|(_, ty)| ty);
        for ty in params.chain([&mut function.result]) {
            *ty = ty.substitute(substitution);
        }
        function
    }
}

impl PassMode {
    pub fn render(self, ty: &Ty) -> String {
        match self {
            Self::Value => ty.to_string(),
            Self::Reference(access) => format!("{}{ty}", borrow_operator(access)),
            Self::Callback => format!("impl FnMut({ty}) -> {ty}"),
        }
    }
}

/// A function, and for a closure its variable and the access that a call needs.
type Callee = (Rc<Function>, Option<(usize, Access)>);

impl Smith {
    pub(super) fn any_call(&mut self) -> Option<(String, Ty)> {
        let callee = self.any_of(&self.callees())?;
        Some(self.call_callee(callee, None))
    }

    pub(super) fn call_returning(&mut self, ty: &Ty) -> Option<String> {
        let mut callees = self.callees();
        callees.retain(|(function, _)| match function.generics.first() {
            Some(Generic::Type(param, None)) if *param == function.result => ty.is_type_argument(),
            Some(Generic::Type(..)) if !matches!(function.result, Ty::Int(_) | Ty::Bool) => false,
            _ => function.result == *ty,
        });
        let callee = self.any_of(&callees)?;
        Some(self.call_callee(callee, Some(ty)).0)
    }

    fn callees(&self) -> Vec<Callee> {
        let scope = &self.body.scope;
        let items = self.functions.iter().map(|it| (it, None));
        let variables = scope.variables.iter().enumerate();
        let closures = variables.filter_map(|(index, variable)| match &variable.content {
            Content::Closure(function, access) if scope.permits(index, *access) => {
                Some((function, Some((index, *access))))
            }
            _ => None,
        });
        items
            .chain(closures)
            .filter(|(it, _)| self.body.can_afford(it.cost) && (it.is_const || !self.body.is_const))
            .map(|(function, variable)| (function.clone(), variable))
            .collect()
    }

    fn call_callee(&mut self, (function, variable): Callee, wanted: Option<&Ty>) -> (String, Ty) {
        self.scoped(|smith| {
            if let Some((index, access)) = variable {
                smith.body.scope.hold(index, access);
            }
            smith.call(&function, wanted)
        })
    }

    /// If the function returns a type parameter, that parameter is instantiated with `wanted`.
    pub(super) fn call(&mut self, function: &Function, wanted: Option<&Ty>) -> (String, Ty) {
        self.body.spend(function.cost);
        let (turbofish, function) = self.instantiate(function, wanted);
        let is_method = matches!(function.syntax, Syntax::Method(_));
        let arguments: Vec<_> = self.scoped(|smith| {
            let params = function.params.iter().enumerate();
            params
                .map(|(index, (pass, ty))| smith.argument(*pass, ty, is_method && index == 0))
                .collect()
        });
        let text = match (&function.syntax, &arguments[..]) {
            (Syntax::Method(name), [receiver, rest @ ..]) => {
                list(&format!("{}.{name}(", as_operand(receiver)), rest, ")")
            }
            (Syntax::Curried(path), [rest @ .., last]) => {
                format!("{}({last})", list(&format!("{path}("), rest, ")"))
            }
            (Syntax::Operator(symbol), [left, right]) => {
                format!("{} {symbol} {}", as_operand(left), as_operand(right))
            }
            (Syntax::Operator(symbol), _) => format!("{symbol}{}", as_operand(&arguments.concat())),
            (Syntax::Path(path) | Syntax::Method(path) | Syntax::Curried(path), _) => {
                list(&format!("{path}{turbofish}("), &arguments, ")")
            }
        };
        (text, function.result)
    }

    fn instantiate(&mut self, function: &Function, wanted: Option<&Ty>) -> (String, Function) {
        let (mut substitution, mut arguments) = (Vec::new(), Vec::new());
        for generic in &function.generics {
            match generic {
                Generic::Const(ty) => arguments.push(format!("{{ {} }}", self.construct(ty))),
                Generic::Type(param, bound) => {
                    let argument = match (bound, wanted) {
                        (Some(bound), _) => {
                            let chosen = self.one_of(&bound.impls);
                            substitution.extend(bound.associated_type(param).zip(chosen.output));
                            chosen.ty
                        }
                        (None, Some(wanted)) if *param == function.result => wanted.clone(),
                        (None, _) => self.type_from_scope(Ty::is_type_argument),
                    };
                    arguments.push(argument.to_string());
                    substitution.push((param.clone(), argument));
                }
            }
        }
        let turbofish = match &arguments[..] {
            [] => String::new(),
            _ => format!("::<{}>", arguments.join(", ")),
        };
        (turbofish, function.substitute(&substitution))
    }

    /// A place that the argument borrows stays borrowed until the enclosing `scoped` returns.
    fn argument(&mut self, pass: PassMode, ty: &Ty, is_receiver: bool) -> String {
        match pass {
            PassMode::Value => self.expression(ty),
            PassMode::Callback => self.callback(ty),
            PassMode::Reference(access) => {
                // The braces force a temporary, even if the expression names a place.
                let target = match self.hold_place(access, &|it| it == ty) {
                    Some(place) => place.text,
                    None => format!("{{ {} }}", self.expression(ty)),
                };
                if is_receiver {
                    target
                } else {
                    format!("{}{target}", borrow_operator(access))
                }
            }
        }
    }
}

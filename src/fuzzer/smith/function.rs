//! Items with bodies: functions, macros and constants.

use super::body::{Body, Exit};
use super::call::{Function, Generic, PassMode, Syntax};
use super::pattern::BindingMode;
use super::place::borrow_operator;
use super::scope::{Access, Content, Variable};
use super::text::{braces, list, tuple};
use super::ty::{Ty, U64, render_all};
use super::{Constant, Smith};

/// Roughly how many expressions a body made by `Body::cheap` evaluates.
const CALLBACK_COST: usize = 30;

const ATTRIBUTES: [&str; 6] = [
    "#[inline]",
    "#[inline(always)]",
    "#[inline(never)]",
    "#[cold]",
    "#[must_use]",
    "#[cfg_attr(not(test), track_caller)]",
];

impl Smith {
    pub(super) fn param(&mut self) -> (PassMode, Ty) {
        (self.pass(), self.any_type())
    }

    pub(super) fn pass(&mut self) -> PassMode {
        if self.chance(50) {
            PassMode::Value
        } else {
            PassMode::Reference(self.borrow_kind())
        }
    }

    /// Generates into the current body, which must be a new one.
    pub(super) fn params_and_block(&mut self, function: &Function) -> (Vec<String>, String) {
        let has_receiver = matches!(function.syntax, Syntax::Method(_) | Syntax::Operator(_));
        let params = function.params.iter().enumerate();
        let params = params
            .map(|(index, (pass, ty))| match index {
                _ if !has_receiver => self.declare_param(*pass, ty, Self::irrefutable_pattern),
                0 => self.declare_receiver(*pass, ty),
                // Edition 2015 allows only a name in a trait's method.
                _ => self.declare_param(*pass, ty, Self::binding),
            })
            .collect();
        self.body.exits.push(Exit::Return(function.result.clone()));
        let opening = self.deeper(|smith| {
            smith.several(
                smith.body.depth / 2..=smith.body.depth / 2 + 1,
                Self::statement,
            )
        });
        (
            params,
            self.finish_block(0, opening, Some(&function.result)),
        )
    }

    /// Generates a function's text, starting at the `fn` keyword, and sets `function.cost`.
    pub(super) fn definition(
        &mut self,
        name: &str,
        function: &mut Function,
        depth: usize,
    ) -> String {
        let body = Body::new(depth, function.is_const);
        let ((params, block), cost) = self.in_body(body, |smith| smith.params_and_block(function));
        function.cost = cost;
        let header = list(&format!("fn {name}("), &params, ")");
        format!("{header} -> {} {block}", function.result)
    }

    fn declare_receiver(&mut self, pass: PassMode, ty: &Ty) -> String {
        if let PassMode::Reference(access) = pass {
            self.declare(Variable::reference("self", ty, access));
            return format!("{}self", borrow_operator(access));
        }
        self.declare(Variable::owner("self", ty, true));
        "mut self".into()
    }

    fn declare_param(
        &mut self,
        pass: PassMode,
        ty: &Ty,
        bind: fn(&mut Self, &Ty, BindingMode) -> String,
    ) -> String {
        let pattern = match pass {
            PassMode::Value => bind(self, ty, BindingMode::Value),
            PassMode::Reference(access) => bind(self, ty, BindingMode::Reference(access)),
            PassMode::Callback => {
                let (name, params) = (self.fresh("callback"), vec![(PassMode::Value, ty.clone())]);
                let mut function = Function::new(Syntax::Path(name.clone()), params, ty.clone());
                function.cost = CALLBACK_COST;
                let content = Content::Closure(function.into(), Access::Write);
                self.declare(Variable::view(name.clone(), content, true));
                format!("mut {name}")
            }
        };
        format!("{pattern}: {}", pass.render(ty))
    }

    pub(super) fn plain_function(&mut self) -> String {
        let mut params = self.several(1..=3, Self::param);
        let is_fallible = |it: &Ty| matches!(it, Ty::Option(_) | Ty::Result(_));
        let result = if self.chance(40) {
            self.type_where(is_fallible)
        } else {
            self.any_type()
        };
        if self.chance(25) {
            params.push((PassMode::Callback, result.clone()));
        }
        let name = self.fresh("function");
        let mut function = Function::new(Syntax::Path(name.clone()), params, result);
        let text = self.definition(&name, &mut function, 4);
        let text = match self.between(0..=4) {
            0 | 1 => {
                let module = self.fresh("module");
                function.syntax = Syntax::Path(format!("{module}::{name}"));
                let visibility = self.one_of(&["pub", "pub(crate)", "pub(super)"]);
                format!("mod {module} {{\nuse super::*;\n\n{visibility} {text}\n}}")
            }
            2 => format!("extern \"C\" {text}"),
            _ => format!("{}\n{text}", self.one_of(&ATTRIBUTES)),
        };
        self.functions.push(function.into());
        text
    }

    pub(super) fn generic_function(&mut self) -> String {
        let (functions, constants) = (self.functions.len(), self.constants.len());
        let param = Ty::Param(self.fresh("T").into());
        let bound = self.traits.iter().rfind(|it| !it.is_object()).cloned();
        self.type_params.push(param.clone());
        if let Some(bound) = &bound {
            self.assume_bound(bound, &param);
        }
        let bound_name = bound.as_ref().map_or("Value", |it| &it.name);
        let mut declared = vec![format!("{param}: {bound_name}")];
        let mut generics = vec![Generic::Type(param.clone(), bound)];
        if self.chance(50) {
            let path = self.fresh("N");
            let ty = self.type_where(|it| matches!(it, Ty::Int(_) | Ty::Bool | Ty::Char));
            declared.push(format!("const {path}: {ty}"));
            generics.push(Generic::Const(ty.clone()));
            self.constants.push(Constant {
                path,
                ty,
                is_pattern: false,
            });
        }

        let mut params = vec![(self.pass(), param.clone())];
        params.extend(self.several(0..=2, Self::param));
        if self.chance(30) {
            params.push((PassMode::Callback, param.clone()));
        }
        let result = if self.chance(50) {
            param
        } else {
            self.any_type()
        };
        let name = self.fresh("generic");
        let mut function = Function::new(Syntax::Path(name.clone()), params, result);
        function.generics = generics;
        let text = self.definition(
            &format!("{name}<{}>", declared.join(", ")),
            &mut function,
            4,
        );

        self.type_params.clear();
        self.constants.truncate(constants);
        self.functions.truncate(functions);
        self.functions.push(function.into());
        text
    }

    /// A `const fn`, and a constant that calls it so that it runs at compile time too.
    pub(super) fn const_function(&mut self) -> String {
        let name = self.fresh("evaluate");
        let ((params, result), _) = self.in_body(Body::new(0, true), |smith| {
            let mut params = vec![(PassMode::Reference(Access::Write), Ty::Int(U64))];
            params.extend(smith.several(1..=2, Self::param));
            (params, smith.any_type())
        });
        let mut function = Function::new(Syntax::Path(name.clone()), params, result);
        function.is_const = true;
        let text = self.definition(&name, &mut function, 4);
        let ((call, ty), _) = self.in_body(Body::new(1, true), |smith| smith.call(&function, None));
        self.functions.push(function.into());
        format!("const {text}\n\n{}", self.constant(ty, &call))
    }

    pub(super) fn constant_item(&mut self) -> String {
        let items = self.several(1..=2, |smith| {
            let ty = smith.type_where(Ty::is_copy);
            let value = smith.constant_expression(&ty, 3);
            smith.constant(ty, &value)
        });
        items.join("\n")
    }

    fn constant(&mut self, ty: Ty, value: &str) -> String {
        let keyword = self.one_of(&["const", "const", "static"]);
        let path = self.fresh(&keyword.to_uppercase());
        let text = format!("{keyword} {path}: {ty} = {value};");
        self.constants.push(Constant {
            path,
            ty,
            is_pattern: keyword == "const",
        });
        text
    }

    /// A macro that evaluates its arguments once and in order, so that it can be used like a
    /// function.
    pub(super) fn macro_item(&mut self) -> String {
        let (name, result) = (self.fresh("expand"), self.any_type());
        let types = self.several(1..=2, Self::any_type);
        let (block, cost) = self.in_body(Body::new(3, false), |smith| {
            let patterns: Vec<_> = types
                .iter()
                .map(|it| smith.binding(it, BindingMode::Value))
                .collect();
            let (pattern, ty) = (tuple(&patterns), tuple(&render_all(&types)));
            let opening = vec![format!("let {pattern}: {ty} = ($($argument,)+);")];
            smith.finish_block(0, opening, Some(&result))
        });
        let params = types.into_iter().map(|ty| (PassMode::Value, ty)).collect();
        let function = Function::new(Syntax::Path(format!("{name}!")), params, result);
        self.functions.push(Function { cost, ..function }.into());
        format!("macro_rules! {name} {{\n($($argument:expr),+ $(,)?) => {{{block}}};\n}}")
    }

    pub(super) fn closure_factory(&mut self) -> String {
        let (name, result) = (self.fresh("factory"), self.any_type());
        let [outer, inner] = [(); 2].map(|()| (PassMode::Value, self.any_type()));
        let mut function = Function::new(Syntax::Curried(name.clone()), vec![inner], result);
        let returned = format!("impl Fn({}) -> {}", function.params[0].1, function.result);
        let ((text, closure_cost), cost) = self.in_body(Body::new(2, false), |smith| {
            let param = smith.declare_param(outer.0, &outer.1, Self::irrefutable_pattern);
            let opening = smith.statement();
            let (closure, cost) = smith.returned_closure(&function);
            (
                format!(
                    "fn {name}({param}) -> {returned} {}",
                    braces(&[opening, closure])
                ),
                cost,
            )
        });
        function.params.insert(0, outer);
        function.cost = cost + closure_cost;
        self.functions.push(function.into());
        text
    }

    /// Generates `run`, which calls every function, reads every constant, and has no early exit.
    pub(super) fn entry_function(&mut self) -> String {
        let (block, _) = self.in_body(Body::new(2, false), |smith| {
            let mut lines = smith.several(4..=6, Self::declaration);
            for function in smith.functions.clone() {
                let (call, ty) = smith.at_depth(1, |smith| smith.call(&function, None));
                lines.push(smith.bind(&call, &ty));
            }
            smith.body.cost = 0;
            for _ in 0..smith.between(8..=14) {
                let depth = smith.between(2..=4);
                lines.push(smith.at_depth(depth, Self::statement));
            }
            let constants: Vec<_> = smith.constants.iter().map(|it| it.path.clone()).collect();
            if !constants.is_empty() {
                lines.push(list("absorb!(", &constants, ");"));
            }
            smith.finish_block(0, lines, None)
        });
        format!("fn run() {block}")
    }
}

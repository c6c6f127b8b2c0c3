//! Traits and `impl` blocks.

use super::call::{Function, Generic, PassMode, Syntax};
use super::data::impl_keyword;
use super::place::borrow_operator;
use super::text::braces;
use super::ty::Ty;
use super::{Constant, Smith};

/// The trait, its symbol, and how many operands it takes.
const OPERATORS: [(&str, &str, usize); 6] = [
    ("Add", "+", 2),
    ("Sub", "-", 2),
    ("Mul", "*", 2),
    ("BitXor", "^", 2),
    ("Neg", "-", 1),
    ("Not", "!", 1),
];

pub struct Trait {
    pub name: String,
    pub impls: Vec<Impl>,
    /// The methods, in terms of `Self`. Each has the cost of its most expensive implementation.
    methods: Vec<Function>,
    /// The type of the associated constant. A trait with a constant also has an `Output` type; a
    /// trait without one can be used as `dyn Trait`.
    constant: Option<Ty>,
}

#[derive(Clone)]
pub struct Impl {
    pub ty: Ty,
    pub output: Option<Ty>,
}

fn self_type() -> Ty {
    Ty::Param("Self".into())
}

impl Trait {
    pub fn is_object(&self) -> bool {
        self.constant.is_none()
    }

    pub fn object(&self) -> Ty {
        Ty::Dyn(self.name.as_str().into())
    }

    pub fn associated_type(&self, param: &Ty) -> Option<Ty> {
        (!self.is_object()).then(|| Ty::Param(format!("{param}::Output").into()))
    }

    fn method_for(&self, method: &Function, ty: &Ty, output: Option<&Ty>) -> Function {
        let mut substitution = vec![(self_type(), ty.clone())];
        substitution.extend(self.associated_type(&self_type()).zip(output.cloned()));
        method.substitute(&substitution)
    }
}

fn method_name(method: &Function) -> String {
    match &method.syntax {
        Syntax::Method(name) => name.clone(),
        _ => String::new(),
    }
}

fn method_declaration(method: &Function) -> String {
    let params = method
        .params
        .iter()
        .enumerate()
        .map(|(index, (pass, ty))| match (index, pass) {
            (0, PassMode::Reference(access)) => format!("{}self", borrow_operator(*access)),
            (0, _) => "self".into(),
            _ => format!("_: {}", pass.render(ty)),
        });
    let params = params.collect::<Vec<_>>().join(", ");
    format!("fn {}({params}) -> {};", method_name(method), method.result)
}

impl Smith {
    /// Brings into scope the methods, associated type and constant that `param` gets from `bound`.
    pub(super) fn assume_bound(&mut self, bound: &Trait, param: &Ty) {
        let output = bound.associated_type(param);
        for method in &bound.methods {
            self.functions
                .push(bound.method_for(method, param, output.as_ref()).into());
        }
        self.type_params.extend(output);
        self.constants
            .extend(bound.constant.clone().map(|ty| Constant {
                path: format!("<{param} as {}>::SEED", bound.name),
                ty,
                is_pattern: false,
            }));
    }

    pub(super) fn object_trait(&mut self) -> String {
        let receiver = PassMode::Reference(self.borrow_kind());
        let method = self.method(receiver, self_type());
        let mut declared = self.new_trait(method, None);
        let (name, object) = (declared.name.clone(), declared.object());
        let clone = format!("fn boxed_{}(&self) -> {object}", name.to_lowercase());
        let members = [
            method_declaration(&declared.methods[0]),
            format!("{clone};"),
        ];
        let mut items = vec![format!("trait {name}: Digest + Debug {}", braces(&members))];
        items.extend(self.implement(&mut declared, |_, _| {
            vec![format!("{clone} {{\nBox::new(Clone::clone(self))\n}}")]
        }));
        items.push(format!(
            "impl Clone for {object} {{\nfn clone(&self) -> Self {{\nself.boxed_{}()\n}}\n}}",
            name.to_lowercase()
        ));
        self.functions.push(
            declared
                .method_for(&declared.methods[0], &object, None)
                .into(),
        );
        self.traits.push(declared.into());
        items.join("\n\n")
    }

    /// A trait with an associated type and constant, a required method and a provided one.
    pub(super) fn static_trait(&mut self) -> String {
        let (receiver, constant) = (self.pass(), self.scalar_type());
        let mut method = self.method(receiver, self_type());
        method.result = Ty::Param("Self::Output".into());
        let mut declared = self.new_trait(method, Some(constant.clone()));
        let impls = self.implement(&mut declared, |smith, implementor| {
            let value = smith.constant_expression(&constant, 2);
            let output = implementor
                .output
                .iter()
                .map(|ty| format!("type Output = {ty};"));
            output
                .chain([format!("const SEED: {constant} = {value};")])
                .collect()
        });

        let (functions, constants) = (self.functions.len(), self.constants.len());
        self.type_params.push(self_type());
        self.assume_bound(&declared, &self_type());
        let receiver = self.pass();
        let mut provided = self.method(receiver, self_type());
        let members = [
            "type Output: Value;".into(),
            format!("const SEED: {constant};"),
            method_declaration(&declared.methods[0]),
            self.definition(&method_name(&provided), &mut provided, 3),
        ];
        self.type_params.clear();
        self.constants.truncate(constants);
        self.functions.truncate(functions);

        let Impl { ty, output } = &declared.impls[0];
        self.functions
            .push(declared.method_for(&provided, ty, output.as_ref()).into());
        declared.methods.push(provided);
        let text = format!("trait {}: Value {}", declared.name, braces(&members));
        self.traits.push(declared.into());
        format!("{text}\n\n{}", impls.join("\n\n"))
    }

    pub(super) fn inherent_impl(&mut self) -> String {
        let adt = self.one_of(&self.adts.clone());
        let (ty, receiver) = (Ty::Adt(adt.clone()), self.pass());
        self.type_params.clone_from(&adt.arguments);
        let mut method = self.method(receiver, ty.clone());
        let text = self.definition(&method_name(&method), &mut method, 3);
        method.generics = self
            .type_params
            .drain(..)
            .map(|it| Generic::Type(it, None))
            .collect();
        self.functions.push(method.into());
        format!("{} {ty} {{\n{text}\n}}", impl_keyword(&adt, "Value"))
    }

    pub(super) fn operator_impl(&mut self) -> String {
        let adt = self.one_of(&self.adts.clone());
        let (ty, (name, symbol, operands)) = (Ty::Adt(adt.clone()), self.one_of(&OPERATORS));
        self.type_params.clone_from(&adt.arguments);
        let params = vec![(PassMode::Value, ty.clone()); operands];
        // rustc expects the operand of a prefix operator to have the type of the result.
        let result = if operands == 1 {
            ty.clone()
        } else {
            self.any_type()
        };
        let mut function = Function::new(Syntax::Operator(symbol), params, result);
        let members = [
            format!("type Output = {};", function.result),
            self.definition(&name.to_lowercase(), &mut function, 3),
        ];
        function.generics = self
            .type_params
            .drain(..)
            .map(|it| Generic::Type(it, None))
            .collect();
        self.functions.push(function.into());
        let keyword = impl_keyword(&adt, "Value");
        format!("{keyword} std::ops::{name} for {ty} {}", braces(&members))
    }

    fn method(&mut self, receiver: PassMode, owner: Ty) -> Function {
        let mut params = vec![(receiver, owner)];
        params.extend(self.several(0..=1, Self::param));
        Function::new(
            Syntax::Method(self.fresh("method")),
            params,
            self.any_type(),
        )
    }

    fn new_trait(&mut self, method: Function, constant: Option<Ty>) -> Trait {
        let mut impls = Vec::<Impl>::new();
        for _ in 0..2 {
            let ty = self.type_where(|it| it.is_type_argument() && !it.is_scalar());
            let output = constant
                .is_some()
                .then(|| self.type_where(Ty::is_type_argument));
            if impls.iter().all(|it| it.ty != ty) {
                impls.push(Impl { ty, output });
            }
        }
        Trait {
            name: self.fresh("Trait"),
            impls,
            methods: vec![method],
            constant,
        }
    }

    /// The `impl` blocks, each with the required method after its `other_members`.
    fn implement(
        &mut self,
        declared: &mut Trait,
        other_members: impl Fn(&mut Self, &Impl) -> Vec<String>,
    ) -> Vec<String> {
        let mut items = Vec::new();
        for implementor in &declared.impls {
            let Impl { ty, output } = implementor;
            let mut method = declared.method_for(&declared.methods[0], ty, output.as_ref());
            let mut members = other_members(self, implementor);
            members.push(self.definition(&method_name(&method), &mut method, 2));
            items.push(format!(
                "impl {} for {ty} {}",
                declared.name,
                braces(&members)
            ));
            declared.methods[0].cost = declared.methods[0].cost.max(method.cost);
            self.functions.push(method.into());
        }
        items
    }
}

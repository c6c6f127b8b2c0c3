//! The module: its types, constants and functions, and a `main` that echoes.

use super::code::{applied, commas};
use super::ty::{Field, TYPE_PARAMETERS, Variant};
use super::{CustomType, Feature, Function, Smith, Ty, Variable};

impl Smith {
    pub(super) fn module(mut self) -> String {
        self.custom_types.push(CustomType::result());
        let mut definitions = Vec::new();
        if self.has(Feature::CustomTypes) {
            definitions = self.several(1..=2, Self::custom_type);
        }
        self.favourites = self.several(2..=3, |smith| smith.new_type(2));
        if self.has(Feature::Constants) {
            definitions.extend(self.several(1..=3, Self::constant));
        }
        definitions.extend(self.has(Feature::Use).then(|| self.function(true)));
        definitions.extend(self.several(0..=2, |smith| smith.function(false)));
        definitions.push(self.main());
        definitions.join("\n")
    }

    fn visibility(&mut self) -> &'static str {
        self.one_of(&["pub ", ""])
    }

    /// Gives labels to the last few of `types`.
    fn fields(&mut self, types: Vec<Ty>) -> Vec<Field> {
        let unlabelled = if self.has(Feature::Labels) {
            self.one_of(&[0, 0, 1])
        } else {
            types.len()
        };
        let mut labels = Vec::new();
        let fields = types.into_iter().enumerate().map(|(place, ty)| {
            let label = (place >= unlabelled).then(|| self.label(&labels));
            labels.extend(label.clone());
            Field { label, ty }
        });
        fields.collect()
    }

    fn custom_type(&mut self) -> String {
        let (index, parameters) = (
            self.custom_types.len(),
            usize::from(self.sometimes(Feature::Generics, 60)),
        );
        let itself = Ty::Custom(index, (0..parameters).map(Ty::Parameter).collect());
        let mut fields_of_variants = Vec::new();
        for place in 0..self.one_of(&[1, 1, 2, 3]) {
            let mut types = self.several(usize::from(place == 0)..=2, |smith| smith.new_type(1));
            types.extend((parameters > 0 && place == 0).then_some(Ty::Parameter(0)));
            types.extend((place > 0 && self.chance(25)).then(|| itself.clone()));
            fields_of_variants.push(self.fields(types));
        }
        let name = format!("T{index}");
        self.custom_types.push(CustomType {
            name,
            parameters,
            variants: Vec::new(),
        });
        let mut lines = String::new();
        for fields in fields_of_variants {
            let name = self.constructor_name();
            let declared = fields.iter().map(|field| {
                field
                    .label
                    .iter()
                    .map(|label| format!("{label}: "))
                    .collect::<String>()
                    + &self.type_name(&field.ty)
            });
            lines += &(applied(&name, declared) + "\n");
            self.custom_types[index]
                .variants
                .push(Variant { name, fields });
        }
        format!(
            "pub type {} {{\n{lines}}}",
            applied(
                &self.custom_types[index].name,
                &TYPE_PARAMETERS[..parameters]
            )
        )
    }

    fn constant(&mut self) -> String {
        let ty = self.type_at_hand();
        let value = self.constant_value(&ty);
        let constant = Variable {
            name: self.definition_name("k"),
            ty,
            is_annotated: self.chance(60),
        };
        let text = format!(
            "{}const {} = {value}",
            self.visibility(),
            self.declaration(&constant)
        );
        self.scope.push(constant);
        text
    }

    /// With a callback, which comes last, it gives what that does, and so suits `use`.
    fn function(&mut self, has_callback: bool) -> String {
        let (mut types, mut result) = (self.several(1..=2, Self::any_type), self.data_type());
        let (is_generic, is_recursive) = (
            self.sometimes(Feature::Generics, 60),
            !has_callback && self.sometimes(Feature::Recursion, 60),
        );
        if is_generic {
            let parameter = Ty::Parameter(0);
            types[0] = parameter.clone();
            result = self.one_of(&[
                parameter.clone(),
                Ty::List(parameter.clone().into()),
                Ty::Tuple(vec![result.clone(), parameter]),
                result,
            ]);
        }
        if has_callback {
            result = Ty::Parameter(1);
            let given = self.several(0..=2, |smith| smith.one_of(&types));
            types.push(Ty::Function(given, result.clone().into()));
        }
        if is_recursive {
            let list = Ty::List(self.data_type().into());
            types.insert(0, self.one_of(&[Ty::Int, list]));
        }
        let function = Function {
            name: self.definition_name("f"),
            counts_down: is_recursive && types[0] == Ty::Int,
            parameters: self.fields(types),
            result,
        };
        self.pinned
            .extend(is_recursive.then(|| function.name.clone()));
        let (mut variables, mut declared) = (Vec::new(), Vec::new());
        for Field { label, ty } in &function.parameters {
            let variable = Variable {
                is_annotated: true,
                ..self.new_variable(ty, &variables)
            };
            declared.push(format!(
                "{} {}",
                label.as_deref().unwrap_or_default(),
                self.declaration(&variable)
            ));
            // Without these, nothing might be left to give a value of a type parameter.
            if matches!(ty, Ty::Parameter(_))
                || has_callback && variables.len() + 1 == function.parameters.len()
            {
                self.pinned.push(variable.name.clone());
            }
            variables.push(variable);
        }
        let first = variables[0].clone();
        let body = self.with_variables(variables, |smith| {
            smith.depth = 2;
            match is_recursive {
                true => smith.recursion(&function, first),
                false => smith.block(&function.result, 0..=2),
            }
        });
        let (visibility, result) = (self.visibility(), self.type_name(&function.result));
        let text = format!(
            "{visibility}fn {}({}) -> {result} {body}",
            function.name,
            commas(declared.iter().map(|own| own.trim()))
        );
        self.functions.push(function);
        self.pinned.clear();
        text
    }

    /// A body that calls its own function once, with a lower count or with the rest of a list.
    fn recursion(&mut self, function: &Function, first: Variable) -> String {
        let (subject, result) = (&first.name, &function.result);
        let last = self.expression(result);
        let (ending, going_on, less, bound) = match &first.ty {
            Ty::List(element) => {
                let head = self.new_variable(element, &[]);
                let tail = self.new_variable(&first.ty, std::slice::from_ref(&head));
                self.pinned.push(tail.name.clone());
                (
                    "[]",
                    format!("[{}, ..{}]", head.name, tail.name),
                    tail.name.clone(),
                    vec![head, tail],
                )
            }
            _ => {
                self.pinned.push(subject.clone());
                ("0", "_".to_owned(), format!("{subject} - 1"), Vec::new())
            }
        };
        let step = self.with_variables(bound, |smith| {
            smith.block_ending_in(result, 0..=1, |smith| {
                let mut arguments = smith.arguments(function);
                arguments[0] = less;
                let call = smith.call_of(function, arguments).text;
                if smith.chance(65) {
                    return call;
                }
                let variable = smith.new_variable(result, &[]);
                let statement = format!("let {} = {call}", variable.name);
                smith.scope.push(variable);
                format!("{statement}\n{}", smith.expression(result).into_statement())
            })
        });
        format!("{{\ncase {subject} {{\n{ending} -> {last}\n{going_on} -> {step}\n}}\n}}")
    }

    fn main(&mut self) -> String {
        let mut lines = Vec::new();
        self.depth = 2;
        for function in self.functions.clone() {
            let result = function.result.with(&[self.data_type(), self.data_type()]);
            lines.extend(self.call(&result).map(|call| format!("echo {call}")));
        }
        for _ in 0..self.between(1..=3) {
            self.depth = self.one_of(&[2, 2, 3]);
            lines.extend(self.several(0..=2, |smith| smith.statement(&Ty::Nil)));
            let ty = self.type_at_hand();
            lines.push(self.echo(&ty));
        }
        format!("pub fn main() {{\n{}\nNil\n}}", lines.join("\n"))
    }
}

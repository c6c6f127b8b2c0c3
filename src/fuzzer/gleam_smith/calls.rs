//! Calls in all their forms, and functions as values.

use super::code::{Precedence, commas};
use super::ty::Field;
use super::{Code, Feature, Smith, Ty, Variable};

#[derive(Clone)]
pub struct Function {
    pub name: String,
    pub parameters: Vec<Field>,
    pub result: Ty,
    /// Its first parameter is how often it calls itself, so only a small number may be given there.
    pub counts_down: bool,
}

impl Smith {
    /// A function that is not shadowed, with types for its parameters that make it give `result`.
    pub(super) fn function_giving(
        &mut self,
        result: &Ty,
        wanted: fn(&Function) -> bool,
    ) -> Option<Function> {
        let fitting = self.functions.iter().filter_map(|function| {
            let mut arguments = [None, None];
            let fits = wanted(function)
                && !self.is_bound(&function.name)
                && function.result.unifies(result, &mut arguments);
            fits.then(|| (function.clone(), arguments))
        });
        let (function, arguments) = self.any_of(&Vec::from_iter(fitting))?;
        let arguments = arguments.map(|ty| ty.unwrap_or_else(|| self.data_type()));
        let parameters = function
            .parameters
            .iter()
            .map(|parameter| parameter.with(&arguments));
        Some(Function {
            parameters: parameters.collect(),
            result: result.clone(),
            ..function
        })
    }

    pub(super) fn arguments(&mut self, function: &Function) -> Vec<String> {
        let arguments =
            function
                .parameters
                .iter()
                .enumerate()
                .map(
                    |(place, parameter)| match place == 0 && function.counts_down {
                        true => self.between(0..=3).to_string(),
                        false => self.expression(&parameter.ty).text,
                    },
                );
        arguments.collect()
    }

    pub(super) fn call_of(&mut self, function: &Function, arguments: Vec<String>) -> Code {
        Code::unit(format!(
            "{}({})",
            function.name,
            commas(self.labelled(&function.parameters, arguments))
        ))
    }

    pub(super) fn call(&mut self, ty: &Ty) -> Option<Code> {
        let function = self.function_giving(ty, |_| true)?;
        let arguments = self.arguments(&function);
        Some(self.call_of(&function, arguments))
    }

    pub(super) fn call_of_a_variable(&mut self, ty: &Ty) -> Option<Code> {
        // A callback for a type parameter must not need a value of that type.
        let gives_it = |variable: &Variable| matches!(&variable.ty, Ty::Function(parameters, result) if **result == *ty && (ty.is_data() || !parameters.contains(ty)));
        let Variable {
            name,
            ty: Ty::Function(parameters, _),
            ..
        } = self.variable_where(gives_it)?
        else {
            return None;
        };
        Some(Code::unit(format!(
            "{name}({})",
            commas(parameters.iter().map(|ty| self.expression(ty)))
        )))
    }

    pub(super) fn call_of_a_value(&mut self, ty: &Ty) -> Option<Code> {
        if let Some(call) = self.call_of_a_variable(ty) {
            return Some(call);
        }
        self.require(Feature::Closures)?;
        let parameters = self.several(0..=2, Self::data_type);
        let arguments = commas(parameters.iter().map(|ty| self.expression(ty)));
        let function = self.expression(&Ty::Function(parameters, ty.clone().into()));
        Some(Code::unit(format!(
            "{}({arguments})",
            function.at_least(Precedence::Unit)
        )))
    }

    pub(super) fn pipeline(&mut self, ty: &Ty) -> Option<Code> {
        self.require(Feature::Pipes)?;
        let function = self.function_giving(ty, |function| {
            !function.counts_down && !function.parameters.is_empty()
        });
        let (input, step) = match function.filter(|_| self.chance(70)) {
            Some(function) => {
                let mut arguments = self.arguments(&function);
                let place = self.between(0..=arguments.len() - 1);
                let step = if place == 0 && self.chance(80) {
                    format!("{}({})", function.name, commas(&arguments[1..]))
                } else {
                    arguments[place] = "_".into();
                    self.call_of(&function, arguments).text
                };
                (function.parameters[place].ty.clone(), Code::unit(step))
            }
            None if self.sometimes(Feature::EchoesWithin, 15) => {
                let value = self.expression(ty);
                return Some(Code::binary(value, "|>", Code::unit("echo")).braced());
            }
            None => {
                let input = self.type_at_hand();
                let step = self.expression(&Ty::Function(vec![input.clone()], ty.clone().into()));
                // A call would take the value as a further argument, if it could.
                (
                    input,
                    if step.text.ends_with(')') {
                        step.braced()
                    } else {
                        step
                    },
                )
            }
        };
        Some(Code::binary(self.expression(&input), "|>", step))
    }

    /// A closure, a capture, or the name of a function or a constructor.
    pub(super) fn function_value(&mut self, ty: &Ty) -> Option<Code> {
        let Ty::Function(parameters, result) = ty else {
            return None;
        };
        let constructors = self
            .variants(result)
            .into_iter()
            .filter(|variant| !variant.fields.is_empty());
        let mut functions = Vec::from_iter(constructors.map(|variant| Function {
            name: variant.name,
            parameters: variant.fields,
            result: *result.clone(),
            counts_down: false,
        }));
        functions.extend(self.function_giving(result, |function| !function.counts_down));
        let Some(function) = self.any_of(&functions) else {
            return self.closure(ty);
        };
        let types = Vec::from_iter(
            function
                .parameters
                .iter()
                .map(|parameter| parameter.ty.clone()),
        );
        let captured = types.iter().position(|own| *parameters == [own.clone()]);
        match captured {
            _ if types == *parameters && self.chance(70) => Some(Code::unit(function.name)),
            Some(place) => {
                let mut arguments = self.arguments(&function);
                arguments[place] = "_".into();
                Some(self.call_of(&function, arguments))
            }
            None => self.closure(ty),
        }
    }

    pub(super) fn closure(&mut self, ty: &Ty) -> Option<Code> {
        let Ty::Function(parameters, result) = ty else {
            return None;
        };
        let (mut variables, mut declared) = (Vec::new(), Vec::new());
        for ty in parameters {
            let variable = Variable {
                is_annotated: self.chance(40),
                ..self.new_variable(ty, &variables)
            };
            declared.push(self.declaration(&variable));
            variables.push(variable);
        }
        let body = self.with_variables(variables, |smith| smith.block(result, 0..=1));
        Some(Code::unit(format!("fn({}) {body}", commas(declared))))
    }

    pub(super) fn new_variable(&mut self, ty: &Ty, taken: &[Variable]) -> Variable {
        Variable {
            name: self.variable_name(taken),
            ty: ty.clone(),
            is_annotated: false,
        }
    }

    pub(super) fn declaration(&self, variable: &Variable) -> String {
        match variable.is_annotated {
            true => format!("{}: {}", variable.name, self.type_name(&variable.ty)),
            false => variable.name.clone(),
        }
    }
}

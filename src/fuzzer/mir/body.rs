//! Builds the text inside one `mir!` macro call.

const WIDTH: usize = 100;

#[derive(Default)]
pub struct Body {
    declarations: Vec<String>,
    blocks: String,
    cleanups: String,
    names: usize,
    labels: usize,
    /// The number of lines written to `blocks` so far.
    pub lines: usize,
}

impl Body {
    /// Declares a local and returns its name.
    pub fn local(&mut self, prefix: &str, ty: &str) -> String {
        self.names += 1;
        let name = format!("{prefix}{}", self.names);
        self.declare(format!("let {name}: {ty};"));
        name
    }

    pub fn declare(&mut self, declaration: String) {
        match self.declarations.last_mut() {
            Some(line) if 9 + line.len() + declaration.len() <= WIDTH => {
                line.push(' ');
                line.push_str(&declaration);
            }
            _ => self.declarations.push(declaration),
        }
    }

    pub fn label(&mut self) -> String {
        self.labels += 1;
        format!("bb{}", self.labels)
    }

    fn line(&mut self, pieces: &[&str]) {
        self.blocks.push_str("        ");
        self.blocks.extend(pieces.iter().copied());
        self.blocks.push('\n');
        self.lines += 1;
    }

    /// Starts a basic block. The entry block needs no call: it is open from the start.
    pub fn open(&mut self, label: &str) {
        self.line(&[label, " = {"]);
    }

    pub fn statement(&mut self, statement: &str) {
        self.line(&["    ", statement, ";"]);
    }

    pub fn close(&mut self, terminator: &str) {
        self.line(&["    ", terminator]);
        self.line(&["}"]);
    }

    /// Adds a cleanup block and returns its label.
    pub fn cleanup(&mut self, terminator: &str) -> String {
        let label = self.label();
        self.cleanups += &format!("        {label} (cleanup) = {{ {terminator} }}\n");
        label
    }

    pub fn finish(self, result: &str) -> String {
        format!(
            "    mir! {{\n        type RET = {result};\n        {}\n        {{\n{}{}    }}\n",
            self.declarations.join("\n        "),
            self.blocks,
            self.cleanups,
        )
    }
}

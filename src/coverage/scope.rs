//! Which source files are counted, and under what names. Names are relative, so that results hold
//! no path of the machine.

use std::path::{Path, PathBuf};

pub enum Scope {
    /// The ClozeMaster paper's scope: rustc's own crates, without std, LLVM or dependencies.
    Rustc,
    /// The packages of a cargo workspace, each with its folder.
    Workspace {
        root: PathBuf,
        packages: Vec<(PathBuf, String)>,
    },
}

impl Scope {
    pub fn describe(&self) -> &'static str {
        match self {
            Self::Rustc => "the compiler/rustc* crates",
            Self::Workspace { .. } => "the project's own packages",
        }
    }

    /// The file's name and its crate's, if it is counted.
    pub fn place(&self, file: &Path) -> Option<(String, String)> {
        match self {
            Self::Rustc => {
                let file = Path::new("/").join(file);
                let file = file.to_str()?;
                let name = &file[file.rfind("/compiler/rustc")? + 1..];
                let mut parts = name.split('/').skip(1);
                let owner = parts.next()?;
                // A checkout can itself be named `compiler/rustc-1.85`.
                let is_crate = owner == "rustc" || owner.starts_with("rustc_");
                (is_crate && parts.next()? == "src").then(|| (name.to_owned(), owner.to_owned()))
            }
            Self::Workspace { root, packages } => {
                let owners = packages
                    .iter()
                    .filter(|(folder, _)| file.starts_with(folder));
                let (_, owner) = owners.max_by_key(|(folder, _)| folder.as_os_str().len())?;
                let name = file.strip_prefix(root).ok()?.to_str()?;
                Some((name.to_owned(), owner.clone()))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_sources_of_rustc_crates_count() {
        let place = |file| Scope::Rustc.place(Path::new(file));
        let parser = ("compiler/rustc_parse/src/a.rs".into(), "rustc_parse".into());
        assert_eq!(
            place("/rustc/0a/compiler/rustc_parse/src/a.rs"),
            Some(parser.clone())
        );
        assert_eq!(place("compiler/rustc_parse/src/a.rs"), Some(parser));
        for outside in [
            "/x/compiler/stable_mir/src/lib.rs",
            "/x/compiler/rustc-1.85/src/tools/a.rs",
            "/x/compiler/rustc/library/core/src/lib.rs",
            "/x/vendor/rustc-hash/src/lib.rs",
        ] {
            assert_eq!(place(outside), None, "{outside}");
        }
    }
}

//! The files that a command line names, such as a script, a jar or a grammar.

use std::path::{Path, PathBuf};

/// What separates a path from its surroundings in an option, a list of paths or a shell script.
const SEPARATORS: &str = " \t\n=:,;|&<>()'\"`@";
/// Their files change by themselves, or differ in each process.
const NOT_ON_DISK: [&str; 3] = ["/dev", "/proc", "/sys"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NamedFile {
    /// As the command line writes it.
    pub name: String,
    pub path: PathBuf,
}

/// The files that exist now, in the order of the arguments. A file may be a whole argument, or part
/// of one, as in `--grammar=rust.txt` and `sh -c 'python3 gen.py'`.
pub fn named_in(arguments: &[String], folder: &Path) -> Vec<NamedFile> {
    let file = |name: &str| {
        let path = crate::process::resolve(name, folder);
        let is_on_disk = !NOT_ON_DISK.iter().any(|top| path.starts_with(top));
        (is_on_disk && path.is_file()).then(|| NamedFile {
            name: name.to_owned(),
            path,
        })
    };
    let files_of = |argument: &String| match file(argument) {
        Some(whole) => vec![whole],
        None => argument
            .split(|c| SEPARATORS.contains(c))
            .filter_map(file)
            .collect(),
    };
    arguments.iter().flat_map(files_of).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_found_whatever_its_name_and_wherever_it_stands() {
        let folder = tempfile::tempdir().unwrap();
        for name in ["gen", "my gen.php", "rust.txt", "a.jar", "b.jar", "unused"] {
            std::fs::write(folder.path().join(name), "").unwrap();
        }
        let arguments = [
            "my gen.php",
            "--grammar=rust.txt",
            "a.jar:b.jar",
            "./gen {seed} </dev/null 2>missing.log /proc/uptime",
            ".",
        ];
        let found = named_in(&arguments.map(String::from), folder.path());
        assert_eq!(
            Vec::from_iter(found.iter().map(|file| &*file.name)),
            ["my gen.php", "rust.txt", "a.jar", "b.jar", "./gen"]
        );
    }
}

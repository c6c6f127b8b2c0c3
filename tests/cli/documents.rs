//! Reports as HTML, LaTeX, SVG and Parquet.

use std::process::Command;

use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::RowAccessor;

use crate::support::*;

const NAME: &str = r"[a]<script>&%$#_^~\input{x}é中";

fn run_with_a_finding() -> Workspace {
    let workspace = Workspace::new();
    workspace
        .write(
            "seeds/a.rs",
            "//@ edition:2018\nfn f() -> [u8; 1] { loop {} }",
        )
        .write(
            "seeds/b.rs",
            "const S: [&str; 1] = [\"</pre><img src=x>\"];",
        );
    workspace.faulty_rustc(&[("'f().->.\\[\"</pre'", &panic_with("<b>boom</b>"))]);
    let rows = format!(
        "[[fuzzer]]\nname = '{NAME}'\nkind = 'splice'\nbrackets = 'bracket'\n[[fuzzer]]\nkind = 'seeds'"
    );
    workspace.write("suite.toml", format!("name = '{NAME}'\ntrials = 2\ncorpus.source = 'seeds'\ncompiler.rustc = './rustc'\n{rows}")).run("run suite.toml --out out", 0);
    workspace
}

#[test]
fn the_page_stands_alone_marks_the_fill_and_keeps_text_as_text() {
    let workspace = run_with_a_finding();
    let page = workspace.run("report out --format html", 0).stdout;
    assert_eq!(page, workspace.read("out/report.html"));
    assert!(
        ["<script", "<img", "<b>", "<link", "src=\"", "url("]
            .iter()
            .all(|part| !page.contains(part)),
        "{page}"
    );
    assert_has(&page, "[<del>u8; 1</del><mark>&quot;&lt;");
    assert!(page.find("class=\"verdict\"") < page.find("<table>"));
    assert!(
        !workspace
            .run("report out --format html --no-programs", 0)
            .stdout
            .contains("loop")
    );
    workspace.run("report out --format svg --out plots", 0);
    assert_eq!(workspace.list("plots").len(), page.matches("<svg").count());
    assert!(
        workspace
            .contents("plots")
            .iter()
            .all(|plot| plot.contains("&lt;script"))
    );
}

#[test]
fn the_latex_compiles_whatever_the_names() {
    let workspace = run_with_a_finding();
    workspace.run("report out --format latex --out report.tex", 0);
    assert_has(
        &workspace.read("report.tex"),
        r"\&\%\$\#\_\symbol{94}\symbol{126}\symbol{92}input\{x\}é",
    );
    workspace.run(
        "report out --format latex --table bugs --out parts/bugs.tex",
        0,
    );
    assert_has(
        &workspace.read("parts/bugs.tex"),
        "\\caption{Signatures that each fuzzer found}\n\\label{tab:bugs}",
    );
    workspace.run("report out --format pgfplots --out parts", 0);
    let parts = workspace.list("parts");
    assert_eq!(parts.len(), 1 + workspace.list("out/plots").len());
    let inputs: String = parts
        .iter()
        .map(|part| format!("\\input{{parts/{part}}}\n\n"))
        .collect();
    let preamble = r"\documentclass{article}\usepackage[T1]{fontenc}\usepackage{booktabs,graphicx,pgfplots}\pgfplotsset{compat=1.16}";
    workspace.write(
        "paper.tex",
        format!("{preamble}\\begin{{document}}{inputs}\\end{{document}}"),
    );
    if can_run_part("compiling the LaTeX", &[Need::Pdflatex]) {
        for name in ["report", "paper"] {
            let arguments = [
                "-halt-on-error",
                "-no-shell-escape",
                "-interaction=nonstopmode",
                name,
            ];
            expect(
                Command::new("pdflatex")
                    .args(arguments)
                    .current_dir(workspace.path("")),
                0,
            );
            assert!(workspace.path(&format!("{name}.pdf")).is_file());
        }
    }
}

#[test]
fn parquet_has_every_record() {
    let workspace = run_with_a_finding();
    workspace.run("report out --format parquet", 2);
    workspace.run("report out --format parquet --out records.parquet", 0);
    let reader =
        SerializedFileReader::new(std::fs::File::open(workspace.path("records.parquet")).unwrap())
            .unwrap();
    let (rows, records): (Vec<_>, _) = (
        reader
            .get_row_iter(None)
            .unwrap()
            .map(Result::unwrap)
            .collect(),
        workspace.records("out"),
    );
    assert_eq!(rows.len(), records.len());
    for (row, record) in rows.iter().zip(&records) {
        let text = |column| row.get_string(column).ok().map(String::as_str);
        assert_eq!(
            [0, 8, 9, 10].map(text),
            ["fuzzer", "hash", "outcome", "signature"].map(|key| record[key].as_str())
        );
        assert_eq!(
            (row.get_long(6).ok(), row.get_double(17).ok()),
            (
                record["hole"]["start"].as_i64(),
                record["compile_seconds"].as_f64()
            )
        );
    }
}

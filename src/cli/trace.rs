//! `lineage TARGET`

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use super::arguments::{Common, Format, TraceOptions};
use super::workspace::Workspace;
use super::{Failure, Status, output};
use crate::ask::{self, Limits, Trace};
use crate::graph::{Confidence, End, Graph};
use crate::render::flowchart::Flowchart;
use crate::render::{self, Lines, json};

const FORMATS: &[Format] = &[
    Format::Report,
    Format::Json,
    Format::Markdown,
    Format::Ascii,
    Format::Tree,
    Format::Mermaid,
    Format::Dot,
];
const UPSTREAM_HOPS: usize = 5;
const DOWNSTREAM_HOPS: usize = 3;
const MAX_FILE_NAME_BYTES: usize = 200;

pub fn run(common: &Common, options: TraceOptions) -> Result<Status, Failure> {
    let format = common.format_among("a trace", FORMATS)?;
    let typed = target_text(&options.target)?;
    let workspace = Workspace::open(common)?;
    let graph = &workspace.scan.graph;
    let candidates = ask::find(graph, &typed);
    let target = match &candidates[..] {
        [] => return report_not_found(&workspace, &typed, format),
        [only] => only.clone(),
        several => match choose(graph, &typed, several, format)? {
            Some(chosen) => chosen,
            None => return Ok(Status::Ambiguous),
        },
    };
    let limits = Limits {
        upstream: options.upstream.unwrap_or(UPSTREAM_HOPS),
        downstream: options.downstream.unwrap_or(DOWNSTREAM_HOPS),
        least_confidence: common.min_confidence.unwrap_or(Confidence::Low),
    };
    let trace = ask::trace(&workspace.scan, target, limits);
    print(&workspace, &trace, format)?;
    let is_unasked = matches!(format, Format::Report | Format::Markdown)
        .then(|| default_path(graph, &trace.target));
    if let Some(path) = options.svg.clone().or(is_unasked).filter(|_| !options.no_svg) {
        write_diagram(&path, options.svg.is_some(), &render::svg::svg(graph, &trace))?;
    }
    Ok(workspace.status(Status::Success))
}

fn target_text(words: &[String]) -> Result<String, Failure> {
    match words {
        [] => Err("give a target to trace, such as orders.total_amount; see --help".to_owned()),
        [target] if target.trim().is_empty() => Err("the target is empty".to_owned()),
        [_] => Ok(words.join(" ")),
        [_, word, _] if word.eq_ignore_ascii_case("in") => Ok(words.join(" ")),
        _ => Err(format!(
            "`{}` is neither a command nor one target; quote a name that has spaces, and see --help",
            words.join(" ")
        )),
    }
}

fn print(workspace: &Workspace, trace: &Trace, format: Format) -> Result<(), Failure> {
    let context = workspace.context();
    match format {
        Format::Report | Format::Text => {
            output::print_styled(&render::report::report(&context, trace))
        }
        Format::Json => output::print(&json::trace(context.graph, trace)),
        Format::Markdown => output::print(&render::markdown::markdown(&context, trace)),
        Format::Ascii => output::print(&render::ascii::ascii(&context, trace)),
        Format::Tree => output::print(&render::tree::tree(&context, trace)),
        Format::Mermaid | Format::Dot => {
            // A chart has no room for these, and they must not go unsaid.
            trace.gap_warnings().iter().for_each(|warning| output::warning(warning));
            let chart = Flowchart::of_trace(context.graph, trace);
            output::print(&if format == Format::Dot { chart.dot() } else { chart.mermaid() })
        }
    }
}

fn report_not_found(workspace: &Workspace, typed: &str, format: Format) -> Result<Status, Failure> {
    let missing = ask::not_found(&workspace.scan, typed);
    match format {
        Format::Json => output::print(&json::not_found(&missing))?,
        _ => output::print_styled(&render::list::not_found(&workspace.context(), typed, &missing))?,
    }
    let unread = match workspace.scan.tally.statements_unread {
        0 => "`lineage list` shows the names".to_owned(),
        count => format!(
            "{} could not be read, see `lineage scan`",
            crate::wording::counted(count, "statement")
        ),
    };
    output::error(&format!("no column or dataset is named `{typed}`; {unread}"));
    Ok(workspace.status(Status::NotFound))
}

/// A person is asked; a program gets the candidates, and `None`.
fn choose(
    graph: &Graph,
    typed: &str,
    candidates: &[End],
    format: Format,
) -> Result<Option<End>, Failure> {
    let names: Vec<String> =
        candidates.iter().map(|candidate| ask::spelling(graph, candidate)).collect();
    let is_conversation =
        io::stdin().is_terminal() && io::stdout().is_terminal() && io::stderr().is_terminal();
    if !is_conversation || format == Format::Json {
        output::error(&format!(
            "`{typed}` could be any of these {}; give one of them",
            names.len()
        ));
        let mut lines = Lines::default();
        names.iter().for_each(|name| lines.add(name));
        output::print(&if format == Format::Json {
            json::candidates(&names)
        } else {
            lines.finish()
        })?;
        return Ok(None);
    }
    output::note(&format!("`{typed}` could be any of these:"));
    (1..).zip(&names).for_each(|(number, name)| output::note(&format!("{number:>4}  {name}")));
    loop {
        anstream::eprint!("Which one? [1-{}, or Enter to stop] ", names.len());
        let mut answer = String::new();
        io::stdin()
            .read_line(&mut answer)
            .map_err(|error| format!("cannot read the answer: {error}"))?;
        let chosen = answer
            .trim()
            .parse::<usize>()
            .ok()
            .and_then(|number| candidates.get(number.checked_sub(1)?));
        if chosen.is_some() || answer.trim().is_empty() {
            return Ok(chosen.cloned());
        }
    }
}

fn default_path(graph: &Graph, target: &End) -> PathBuf {
    let name = target.column.as_ref().unwrap_or(&graph.dataset(target.dataset).name).as_str();
    let name = &name[..name.floor_char_boundary(MAX_FILE_NAME_BYTES)];
    let safe: String = name
        .chars()
        .map(|letter| if letter.is_alphanumeric() || "_-.".contains(letter) { letter } else { '_' })
        .collect();
    format!("lineage-{safe}.svg").into()
}

fn write_diagram(path: &Path, was_named: bool, diagram: &str) -> Result<(), Failure> {
    let failure =
        |problem: String| format!("cannot write the diagram to {}: {problem}", path.display());
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    let written = match path.metadata() {
        Ok(existing) if existing.is_dir() => return Err(failure("it is a folder".to_owned())),
        // `/dev/stdout` and pipes are written to, not replaced.
        Ok(existing) if was_named && (!existing.is_file() || path.starts_with("/dev")) => {
            std::fs::write(path, diagram)
        }
        _ if folder.is_some_and(|folder| !folder.is_dir()) => {
            return Err(failure("its folder does not exist".to_owned()));
        }
        _ => output::write_whole(path, diagram),
    };
    written.map_err(|error| failure(error.to_string()))?;
    output::note(&format!("wrote {}", path.display()));
    Ok(())
}

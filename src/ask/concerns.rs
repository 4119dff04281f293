//! What a reader of a trace should not take on trust.

use std::collections::BTreeSet;

use super::search::{self, Phrase};
use super::trace::{Direction, StopReason, Trace};
use crate::graph::{
    ConcernKind, Dataset, DatasetId, Diagnostic, DiagnosticKind, End, Graph, TransformKind,
};
use crate::scan::Scan;
use crate::source::{FileKind, Place, stem};
use crate::wording::{counted, distinct, listed};

pub struct Concern {
    pub kind: ConcernKind,
    pub message: String,
    pub evidence: Vec<Place>,
}

pub fn concerns(scan: &Scan, trace: &Trace) -> Vec<Concern> {
    let graph = &scan.graph;
    let followed =
        trace.steps().filter(|step| step.is_followed).filter_map(|step| step.far.as_ref());
    let traced: Vec<&End> = distinct([&trace.target].into_iter().chain(followed));
    // Where a writer that we cannot read would matter most.
    let loose_ends = trace.stops.iter().filter(|stop| {
        stop.direction == Direction::Upstream
            && matches!(stop.reason, StopReason::DeadEnd | StopReason::External)
    });
    let seeded = trace
        .upstream
        .iter()
        .filter(|step| step.hop.job.is_literal || step.hop.job.is_one_off)
        .map(|step| &step.near);
    let exposed: Vec<&End> =
        distinct([&trace.target].into_iter().chain(loose_ends.map(|stop| &stop.at)).chain(seeded));

    let mut concerns = gaps(graph, trace, &traced);
    concerns.extend(mentioned(scan, &exposed));
    concerns.extend(of_hops(trace));
    concerns.extend(twins(graph, &traced));
    concerns.extend(commented_out(graph, &exposed));
    concerns.extend(untested(scan, trace));
    concerns.sort_by_key(|concern| concern.kind);
    concerns
}

fn concern(
    kind: ConcernKind,
    message: impl Into<String>,
    places: impl IntoIterator<Item = Place>,
) -> Option<Concern> {
    let evidence = distinct(places);
    (!evidence.is_empty()).then(|| Concern { kind, message: message.into(), evidence })
}

/// The last part of a nested field's path is what code would spell.
fn column_word(end: &End) -> Option<&str> {
    end.column.as_ref().filter(|column| !column.is_star())?.as_str().rsplit('.').next()
}

fn phrase(graph: &Graph, end: &End) -> Phrase {
    let dataset = graph.dataset(end.dataset).short_name();
    column_word(end)
        .map_or_else(|| Phrase::new(None, dataset), |column| Phrase::new(Some(dataset), column))
}

fn gaps(graph: &Graph, trace: &Trace, traced: &[&End]) -> Vec<Concern> {
    let names = |diagnostic: &Diagnostic, end: &End| {
        let dataset = graph.dataset(end.dataset);
        let is_its_template = diagnostic.kind == DiagnosticKind::Template
            && stem(&diagnostic.place.file).eq_ignore_ascii_case(dataset.short_name());
        is_its_template || diagnostic.words.holds(dataset.short_name())
    };
    let names_column = |diagnostic: &Diagnostic| {
        traced.iter().any(|end| {
            names(diagnostic, end)
                && column_word(end).is_some_and(|column| diagnostic.words.holds(column))
        })
    };
    let about = |kinds: &[DiagnosticKind]| {
        let mut found: Vec<&Diagnostic> = graph
            .diagnostics
            .iter()
            .filter(|diagnostic| kinds.contains(&diagnostic.kind))
            .collect();
        found.retain(|diagnostic| traced.iter().any(|end| names(diagnostic, end)));
        found.sort_by_cached_key(|diagnostic| !names_column(diagnostic));
        let datasets =
            traced.iter().filter(|end| found.iter().any(|diagnostic| names(diagnostic, end)));
        let datasets = distinct(datasets.map(|end| graph.dataset(end.dataset).short_name()));
        (found, listed(&datasets, 3))
    };
    let places = |found: &[&Diagnostic]| {
        found.iter().map(|diagnostic| diagnostic.place.clone()).collect::<Vec<_>>()
    };

    let (unread, datasets) = about(&[
        DiagnosticKind::Unparsed,
        DiagnosticKind::Routine,
        DiagnosticKind::Template,
        DiagnosticKind::Unresolved,
    ]);
    let message = match &unread[..] {
        [only] => format!("code that mentions {datasets} was not followed ({})", only.message),
        _ => format!(
            "code that mentions {datasets} was not followed in {}",
            counted(distinct(places(&unread)).len(), "place")
        ),
    };
    let unread_statements = concern(ConcernKind::Unparsed, message, places(&unread));
    let lost = trace
        .steps()
        .filter(|step| step.hop.kind == TransformKind::Unknown)
        .map(|step| step.hop.place.clone());
    let lost = lost.filter(|place| !unread.iter().any(|diagnostic| diagnostic.place == *place));
    let unread_files = graph.diagnostics.iter().filter(|diagnostic| {
        matches!(diagnostic.kind, DiagnosticKind::Io | DiagnosticKind::UnreadFile)
    });
    let (dynamic, datasets) = about(&[DiagnosticKind::DynamicSql]);
    let gaps = [
        unread_statements,
        concern(ConcernKind::Unparsed, "a value could not be followed to its source", lost),
        concern(
            ConcernKind::Unparsed,
            "could not be read, and may hold more hops",
            unread_files.map(|diagnostic| diagnostic.place.clone()),
        ),
        concern(
            ConcernKind::DynamicSql,
            format!("SQL that is built at run time mentions {datasets}"),
            places(&dynamic),
        ),
    ];
    gaps.into_iter().flatten().collect()
}

/// SQL files are left out: each of their statements made hops or a diagnostic.
fn mentioned(scan: &Scan, ends: &[&End]) -> Option<Concern> {
    let phrases: Vec<Phrase> = ends.iter().map(|end| phrase(&scan.graph, end)).collect();
    let files =
        scan.sources.files.iter().filter(|file| file.kind == FileKind::Other && !file.is_test);
    concern(ConcernKind::Mentioned, "also mentioned, not traced", search::places(files, &phrases))
}

fn of_hops(trace: &Trace) -> Vec<Concern> {
    let mut unnamed =
        trace.steps().filter(|step| step.hop.concerns.contains(&ConcernKind::SelectStar));
    let is_all_stars = unnamed.all(|step| step.hop.expression.ends_with('*'));
    let messages = [
        (
            ConcernKind::AmbiguousColumn,
            "a column could belong to several tables whose columns are unknown",
        ),
        (ConcernKind::NameMatch, "only a matching name links two datasets or columns"),
        (
            ConcernKind::SelectStar,
            if is_all_stars {
                "SELECT * passes the column on unnamed"
            } else {
                "a copy of whole rows passes the column on unnamed"
            },
        ),
    ];
    let of_kind = |(kind, message): (ConcernKind, &str)| {
        concern(
            kind,
            message,
            trace
                .steps()
                .filter(|step| step.hop.concerns.contains(&kind))
                .map(|step| step.hop.place.clone()),
        )
    };
    messages.into_iter().filter_map(of_kind).collect()
}

/// Datasets that are kept apart from a traced one, and may hold the same rows.
fn twins(graph: &Graph, traced: &[&End]) -> Option<Concern> {
    let traced: BTreeSet<DatasetId> = traced.iter().map(|end| end.dataset).collect();
    let has_variable = |dataset: &Dataset| dataset.name.as_str().contains("${");
    let is_twin = |one: &Dataset, other: &Dataset| {
        let differs_by_variable = (has_variable(one) != has_variable(other)
            || one.short_name().starts_with("${"))
            && one.short_name().eq_ignore_ascii_case(other.short_name());
        differs_by_variable || one.storage.is_some() && one.storage == other.storage
    };
    let is_used =
        |id: &DatasetId| graph.hops.iter().flat_map(|hop| hop.ends()).any(|end| end.dataset == *id);
    let twins = graph.dataset_ids().filter(|id| {
        !traced.contains(id)
            && traced.iter().any(|one| is_twin(graph.dataset(*one), graph.dataset(*id)))
    });
    let twins: Vec<DatasetId> = twins.filter(is_used).collect();
    let names: Vec<&str> = twins.iter().map(|id| graph.dataset(*id).name.as_str()).collect();
    let first_use = |id: &DatasetId| {
        graph
            .hops
            .iter()
            .find(|hop| hop.ends().any(|end| end.dataset == *id))
            .map(|hop| hop.job.place.clone())
    };
    let message =
        format!("not traced, but may be the same data under another name: {}", listed(&names, 3));
    concern(ConcernKind::NameMatch, message, twins.iter().filter_map(first_use))
}

fn commented_out(graph: &Graph, ends: &[&End]) -> Option<Concern> {
    let blocks = graph.commented_out.iter().filter(|block| {
        ends.iter().any(|end| {
            block.words.holds(graph.dataset(end.dataset).short_name())
                && column_word(end).is_none_or(|column| block.words.holds(column))
        })
    });
    concern(
        ConcernKind::CommentedOut,
        "commented-out SQL names a traced column",
        blocks.map(|block| block.place.clone()),
    )
}

fn untested(scan: &Scan, trace: &Trace) -> Option<Concern> {
    let recurring = || trace.steps().filter(|step| step.is_followed && !step.hop.job.is_one_off);
    let written: Vec<&End> = distinct(recurring().filter_map(|step| step.hop.target.as_ref()));
    let tests: Vec<_> = scan
        .sources
        .files
        .iter()
        .filter(|file| file.kind != FileKind::Inert && file.is_test)
        .collect();
    let phrases: Vec<Phrase> =
        written.iter().filter(|_| !tests.is_empty()).map(|end| phrase(&scan.graph, end)).collect();
    let tested: BTreeSet<&End> = search::search(tests.into_iter(), &phrases)
        .into_iter()
        .map(|(position, _)| written[position])
        .collect();
    let names: Vec<String> = written
        .iter()
        .filter(|end| !tested.contains(**end))
        .map(|end| scan.graph.short_label(end))
        .collect();
    let hops = recurring()
        .filter(|step| step.hop.target.as_ref().is_some_and(|target| !tested.contains(target)));
    concern(
        ConcernKind::Untested,
        format!("no test names {}", listed(&names, 2)),
        hops.map(|step| step.hop.place.clone()),
    )
}

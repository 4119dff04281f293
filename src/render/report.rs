//! The report that a trace prints by default.

use std::collections::HashSet;

use super::branches::branches;
use super::entries::{Entry, entries, grouped};
use super::phrases::{self, NOT_KNOWN, is_unused_read, titled};
use super::{Context, Lines, ascii, next};
use crate::ask::{Direction, Step, StopReason, Trace};
use crate::graph::{ConcernKind, Confidence, End, Role, TransformKind};
use crate::source::Place;
use crate::wording::{counted, distinct, listed, shortened};

/// In each direction: entries in full, and then on one line each.
const FULL_ENTRIES: usize = 6;
const BRIEF_ENTRIES: usize = 14;
/// The target's own neighbours are all listed, up to this many.
const NEIGHBOUR_ENTRIES: usize = 100;
const EXPRESSION_WIDTH: usize = 100;
const LINES_OF_A_KIND: usize = 3;
const MENTIONED_PLACES: usize = 8;
const SMALL_TRACE_NODES: usize = 3;

pub fn report(context: &Context, trace: &Trace) -> String {
    let mut report = Report {
        context,
        trace,
        lines: Lines::default(),
        stops_shown: HashSet::new(),
        details_shown: HashSet::new(),
        is_folded: false,
    };
    report.lines.add(format!("LINEAGE: {}", context.graph.label(&trace.target)));
    for (label, text) in phrases::definition(context, &trace.target) {
        report.lines.add(format!("  {label}: {text}"));
    }
    let unknown = unknown_qualifier(context, trace);
    if let Some(qualifier) = &unknown {
        report.lines.add(format!("  below, a table with no qualifier is in {qualifier}"));
        report.lines.elide(format!(" {qualifier}."));
    }
    report.side(Direction::Upstream, "UPSTREAM (where does this data come from?):");
    report.side(Direction::Downstream, "DOWNSTREAM (what depends on this?):");
    report.lines.elide(String::new());
    report.small_diagram();
    report.is_folded |= append_confidence(&mut report.lines, context, trace);
    report.next();
    report.lines.finish()
}

/// The target's `${project}.${dataset}`, which would fill half of every line, unless leaving it out could mislead.
fn unknown_qualifier(context: &Context, trace: &Trace) -> Option<String> {
    let name = |end: &End| context.graph.dataset(end.dataset).name.as_str();
    let (qualifier, _) =
        name(&trace.target).rsplit_once('.').filter(|(qualifier, _)| qualifier.contains("${"))?;
    let others: Vec<&str> = trace.steps().filter_map(|step| step.far.as_ref()).map(name).collect();
    let is_shared = others.iter().filter(|other| other.starts_with(qualifier)).count() > 1;
    (is_shared && others.iter().all(|other| other.contains('.'))).then(|| qualifier.to_owned())
}

struct Report<'a> {
    context: &'a Context<'a>,
    trace: &'a Trace,
    lines: Lines,
    stops_shown: HashSet<(Direction, End)>,
    details_shown: HashSet<String>,
    is_folded: bool,
}

impl Report<'_> {
    fn side(&mut self, direction: Direction, heading: &str) {
        self.lines.gap();
        self.lines.add(heading);
        let entries = entries(self.trace, direction);
        let (mut full, mut brief) =
            (self.context.most(FULL_ENTRIES), self.context.most(BRIEF_ENTRIES));
        for (position, entry) in entries.iter().enumerate() {
            let is_minor = entry.first().hop.job.is_literal || entry.is_own_value(direction);
            if !is_minor && full > 0 {
                full -= 1;
                if position > 0 {
                    self.lines.gap();
                }
                self.full_entry(entry, direction);
                self.lines.gap();
            } else if brief > 0 || entry.first().depth == 1 && position < NEIGHBOUR_ENTRIES {
                brief = brief.saturating_sub(1);
                self.is_folded |= !is_minor;
                self.brief_entry(entry, direction);
            } else {
                self.rest(&entries[position..]);
                break;
            }
        }
        if let Some(stop) = self.trace.stop_at(&self.trace.target, direction) {
            self.lines.add(format!(
                "  {}: {}",
                stop.reason,
                phrases::stop_detail(self.context.graph, stop)
            ));
        }
    }

    fn rest(&mut self, entries: &[Entry]) {
        self.is_folded = true;
        let graph = self.context.graph;
        let datasets = distinct(
            entries
                .iter()
                .flat_map(Entry::far_ends)
                .map(|end| graph.dataset(end.dataset).short_name()),
        );
        let among = if datasets.is_empty() {
            String::new()
        } else {
            format!(", with {}", listed(&datasets, 4))
        };
        self.lines.add(format!("  … and {} more{among}; --full lists them", entries.len()));
    }

    fn detail(&mut self, label: &str, text: impl AsRef<str>) {
        self.lines.add(format!("    -> {label}: {}", text.as_ref()));
    }

    /// A few lines under one label, and a count of the others.
    fn details(&mut self, label: &str, texts: Vec<String>) {
        let most = if texts.len() <= self.context.most(LINES_OF_A_KIND + 1) {
            texts.len()
        } else {
            LINES_OF_A_KIND
        };
        for (position, text) in texts[..most].iter().enumerate() {
            match position {
                0 => self.detail(label, text),
                _ => self.lines.add(format!("{:indent$}{text}", "", indent = label.len() + 9)),
            }
        }
        if texts.len() > most {
            self.is_folded = true;
            self.lines.add(format!(
                "{:indent$}and {} more",
                "",
                texts.len() - most,
                indent = label.len() + 9
            ));
        }
    }

    fn cut(&self, text: &str) -> String {
        shortened(text, self.context.most(EXPRESSION_WIDTH))
    }

    fn heading(&self, entry: &Entry) -> String {
        let first = entry.first();
        let name = match &first.far {
            Some(far) => titled(self.context.graph, &End::whole(far.dataset)),
            None => phrases::far_end(self.context.graph, first),
        };
        format!("  {} {name}", first.depth)
    }

    fn full_entry(&mut self, entry: &Entry, direction: Direction) {
        let remarks = [
            (entry.first().hop.job.is_one_off, "once, in a migration"),
            (entry.first().is_column_unknown, NOT_KNOWN),
        ];
        let remarks: String = remarks
            .iter()
            .filter(|(applies, _)| *applies)
            .map(|(_, remark)| format!(" ({remark})"))
            .collect();
        self.lines.add(format!("{}{remarks}", self.heading(entry)));
        match direction {
            _ if entry.first().near.column.is_none() => self.dataset_details(entry, direction),
            Direction::Upstream => self.upstream_details(entry),
            Direction::Downstream => self.downstream_details(entry),
        }
        self.detail("confidence", phrases::confidence(entry.weakest()));
        for (reason, columns, detail) in self.stops(entry, direction) {
            // Each explanation is given once.
            let detail = if self.details_shown.insert(detail.clone()) {
                format!(" ({detail})")
            } else {
                String::new()
            };
            self.detail("stops here", format!("{reason}{columns}{detail}"));
        }
    }

    /// `shop.orders: id, total` for each dataset among `ends`.
    fn by_dataset<'e>(&self, ends: impl Iterator<Item = &'e End>) -> Vec<(End, String)> {
        let describe = |ends: Vec<&End>| {
            let columns: Vec<&str> = ends
                .iter()
                .map(|end| end.column.as_ref().map_or("(its rows)", |column| column.as_str()))
                .collect();
            (End::whole(ends[0].dataset), listed(&columns, self.context.most(6)))
        };
        grouped(distinct(ends), |end| end.dataset).into_iter().map(describe).collect()
    }

    fn upstream_details(&mut self, entry: &Entry) {
        let (graph, first) = (self.context.graph, entry.first());
        let named =
            |(dataset, columns): (End, String)| format!("{}: {columns}", titled(graph, &dataset));
        let mut inputs =
            self.by_dataset(entry.leading().filter_map(|step| step.far.as_ref())).into_iter();
        if let Some((_, columns)) = inputs.next() {
            let decides = first.hop.role == Role::Indirect
                && first.far.as_ref().is_some_and(|far| far.column.is_some());
            self.detail(
                if decides {
                    "decided by"
                } else if columns.contains(", ") {
                    "columns"
                } else {
                    "column"
                },
                columns,
            );
        }
        self.details("and", inputs.map(named).collect());
        let deciders = entry
            .steps
            .iter()
            .filter(|step| step.hop.role != first.hop.role)
            .filter_map(|step| step.far.as_ref());
        let same_dataset =
            |dataset: &End| first.far.as_ref().is_some_and(|far| far.dataset == dataset.dataset);
        let deciders = self
            .by_dataset(deciders)
            .into_iter()
            .map(|entry| if same_dataset(&entry.0) { entry.1 } else { named(entry) });
        self.details("decided by", deciders.collect());

        let changes =
            entry.leading().filter(|step| step.hop.kind != TransformKind::Copy).collect::<Vec<_>>();
        let principal: Vec<&Step> = if changes.is_empty() { vec![first] } else { changes };
        let written = principal[0].hop.written_at();
        let cited = |text: String, place: &Place| match place {
            _ if place == written => text,
            _ if place.file == written.file => format!("{text} (line {})", place.line),
            _ => format!("{text} ({})", self.context.place(place)),
        };
        let transformations = distinct(
            principal
                .iter()
                .map(|step| cited(self.cut(&phrases::transformation(step)), &step.hop.place)),
        );
        let others = entry
            .leading()
            .flat_map(|step| &step.hop.evidence)
            .filter_map(|evidence| Some((evidence.expression.as_ref()?, &evidence.place)));
        let others = others.filter(|(expression, _)| {
            principal.iter().all(|step| step.hop.expression != **expression)
        });
        let others = distinct(others.map(|(expression, place)| cited(self.cut(expression), place)));
        self.details("transformation", transformations);
        self.details("also through", others);
        match &entry.near_ends()[..] {
            [only] => self.detail("writes to", titled(graph, only)),
            several => self.details(
                "writes to",
                self.by_dataset(several.iter().copied()).into_iter().map(named).collect(),
            ),
        }
        let mut places = entry.places();
        places[0] = written.clone();
        self.lines.add(format!("       file: {}", self.context.places(&places, LINES_OF_A_KIND)));
    }

    fn downstream_details(&mut self, entry: &Entry) {
        let graph = self.context.graph;
        if entry.near_ends() != [&self.trace.target] {
            let read = self.by_dataset(entry.near_ends().into_iter()).into_iter();
            let describe = |(dataset, columns): (End, String)| {
                format!(
                    "{}{}{columns}",
                    graph.label(&dataset),
                    if columns.contains(", ") { ": " } else { "." }
                )
            };
            self.details("reads", read.map(describe).collect());
        }
        self.detail("file", self.context.places(&entry.places(), LINES_OF_A_KIND));
        let uses = grouped(entry.steps.iter().copied(), |step| {
            (
                step.hop.kind,
                (step.hop.kind != TransformKind::Copy).then(|| step.hop.expression.clone()),
            )
        });
        let shown = if uses.len() <= self.context.most(LINES_OF_A_KIND + 1) {
            uses.len()
        } else {
            LINES_OF_A_KIND
        };
        let most = self.context.most(LINES_OF_A_KIND);
        let mut texts: Vec<String> =
            uses[..shown].iter().map(|steps| self.cut(&phrases::usage(steps, most))).collect();
        if shown < uses.len() {
            self.is_folded = true;
            let rest = uses[shown..].concat();
            let subject = |step: &&Step| {
                step.far
                    .as_ref()
                    .and_then(|far| far.column.as_ref())
                    .map_or(format!("a {}", step.hop.kind), ToString::to_string)
            };
            texts.push(format!("also: {}", listed(&distinct(rest.iter().map(subject)), 6)));
        }
        self.details("uses", texts);
    }

    fn dataset_details(&mut self, entry: &Entry, direction: Direction) {
        let first = entry.first();
        if first.near != self.trace.target {
            self.detail(
                if direction == Direction::Upstream { "writes to" } else { "reads" },
                titled(self.context.graph, &first.near),
            );
        }
        let columns: Vec<&str> = first.columns.iter().map(|column| column.as_str()).collect();
        match (columns.is_empty(), &first.hop.target) {
            (true, _) => self.detail("uses", format!("{} only", first.hop.kind)),
            (false, target) => self.detail(
                if target.is_some() { "fills" } else { "selects" },
                listed(&columns, self.context.most(6)),
            ),
        }
        self.detail("file", self.context.places(&entry.places(), LINES_OF_A_KIND));
    }

    fn brief_entry(&mut self, entry: &Entry, direction: Direction) {
        let (graph, first) = (self.context.graph, entry.first());
        let link = match (direction, self.briefly(&entry.near_ends(), false)) {
            _ if entry.is_own_value(direction) => " feeds itself".to_owned(),
            _ if entry.near_ends() == [&self.trace.target] => String::new(),
            (Direction::Upstream, near) => format!(" -> {near}"),
            (Direction::Downstream, near) => format!(" <- {near}"),
        };
        let far = match &first.far {
            Some(_) => self.briefly(&entry.far_ends(), true),
            None if direction == Direction::Upstream
                && !first.hop.job.is_literal
                && first.hop.kind != TransformKind::Unknown =>
            {
                format!("[Code] {}", shortened(&phrases::arrow_label(first), 40))
            }
            None => phrases::far_end(graph, first),
        };
        let weakest = entry.weakest().hop.confidence;
        let mut remarks = Vec::new();
        remarks.extend(
            (first.hop.kind != TransformKind::Copy && first.near.column.is_some())
                .then(|| first.hop.kind.word()),
        );
        remarks.extend(is_unused_read(&first.hop).then_some("not used"));
        remarks.extend(first.is_column_unknown.then_some(NOT_KNOWN));
        remarks.extend((weakest != Confidence::High).then(|| weakest.word()));
        let stops = self.stops(entry, direction);
        remarks.extend(
            stops
                .iter()
                .filter(|(reason, which, _)| which.is_empty() || *reason == StopReason::Limit)
                .map(|(reason, _, _)| reason.word()),
        );
        let remarks: String = remarks.iter().map(|remark| format!(", {remark}")).collect();
        let places = self.context.places(&entry.places(), 1);
        self.lines.add(format!("  {} {far}{link}{remarks}: {places}", first.depth));
    }

    /// `orders.total`, or `orders (3 columns) and 1 more`.
    fn briefly(&self, ends: &[&End], is_titled: bool) -> String {
        let graph = self.context.graph;
        let name = |end: &End| if is_titled { titled(graph, end) } else { graph.short_label(end) };
        let describe = |mut ends: Vec<&End>| {
            if ends.len() > 1 {
                ends.retain(|end| end.column.is_some());
            }
            match ends[..] {
                [only] => name(only),
                _ => format!(
                    "{} ({})",
                    name(&End::whole(ends[0].dataset)),
                    counted(ends.len(), "column")
                ),
            }
        };
        listed(
            &grouped(ends.iter().copied(), |end| end.dataset)
                .into_iter()
                .map(describe)
                .collect::<Vec<_>>(),
            1,
        )
    }

    /// The stops among the entry's far ends that are not shown yet: reason, which columns if not all, and why.
    fn stops(&mut self, entry: &Entry, direction: Direction) -> Vec<(StopReason, String, String)> {
        let graph = self.context.graph;
        let mut stops = Vec::new();
        for step in entry.steps.iter().filter(|step| step.is_followed) {
            let Some(far) = &step.far else { continue };
            if step.closes_cycle {
                stops.push((StopReason::Cycle, far, "already on this path".to_owned()));
            } else if let Some(stop) = self
                .trace
                .stop_at(far, direction)
                .filter(|_| self.stops_shown.insert((direction, far.clone())))
            {
                stops.push((stop.reason, far, phrases::stop_detail(graph, stop)));
            }
        }
        let followed =
            distinct(entry.steps.iter().filter(|step| step.is_followed).map(|step| &step.far))
                .len();
        let describe = |stops: Vec<(StopReason, &End, String)>| {
            let names = distinct(stops.iter().map(|(_, end, _)| graph.short_label(end)));
            let which = if names.len() == followed {
                String::new()
            } else {
                format!(" at {}", listed(&names, 2))
            };
            (stops[0].0, which, stops[0].2.clone())
        };
        grouped(stops, |(reason, _, detail)| (*reason, detail.clone()))
            .into_iter()
            .map(describe)
            .collect()
    }

    fn small_diagram(&mut self) {
        let nodes = branches(self.trace, Direction::Upstream)
            .into_iter()
            .chain(branches(self.trace, Direction::Downstream));
        let is_small = nodes.count() < SMALL_TRACE_NODES;
        if is_small && self.trace.steps().next().is_some() {
            self.lines.gap();
            self.lines.add("DIAGRAM:");
            ascii::diagram(self.context, self.trace)
                .lines()
                .for_each(|line| self.lines.add(format!("  {line}")));
        }
    }

    fn next(&mut self) {
        self.lines.gap();
        self.lines.add("NEXT:");
        let rows: Vec<Vec<String>> = next::commands(self.context, self.trace, self.is_folded)
            .into_iter()
            .map(|(command, why)| vec![command, why.to_owned()])
            .collect();
        self.lines.table("  ", &rows);
        if let Some(advice) = next::dead_end_advice(self.context, self.trace) {
            self.lines.add(format!("  {advice}"));
        }
    }
}

/// The overall confidence and the concerns. Says whether a list of places was cut short.
pub fn append_confidence(lines: &mut Lines, context: &Context, trace: &Trace) -> bool {
    lines.gap();
    lines.add(format!("CONFIDENCE: {}", phrases::overall_confidence(trace)));
    let hops = trace.steps().count();
    if hops > 0 {
        lines.add(format!("  ✓ {} traced with file references", counted(hops, "hop")));
    }
    if trace.left_out > 0 {
        lines.add(format!(
            "  ⚠ {} left out by --min-confidence",
            counted(trace.left_out, "weaker hop")
        ));
    }
    let mut is_folded = false;
    for concern in &trace.concerns {
        let most =
            if concern.kind == ConcernKind::Mentioned { MENTIONED_PLACES } else { LINES_OF_A_KIND };
        if concern.kind == ConcernKind::Untested {
            lines.add(format!("  ⚠ untested: {}", concern.message));
        } else {
            is_folded |= concern.evidence.len() > context.most(most);
            lines.add(format!(
                "  ⚠ {}: {}",
                concern.message,
                context.places(&concern.evidence, most)
            ));
        }
    }
    is_folded
}

//! `lineage list`, and the answer when a target is not found.

use super::{Context, Lines};
use crate::ask::NotFound;
use crate::graph::{Column, ColumnState, Dataset, DatasetKind};

const MENTIONS: usize = 10;

pub fn list(context: &Context, listed: &[(&Dataset, Vec<&Column>)]) -> String {
    let mut lines = Lines::default();
    for (dataset, columns) in listed {
        let place = dataset
            .defined
            .as_ref()
            .map_or("not defined here".to_owned(), |place| context.place(place));
        let remarks =
            [(dataset.is_open, ", may have more columns"), (dataset.is_dropped, ", dropped")];
        let remarks: String =
            remarks.into_iter().filter_map(|(applies, remark)| applies.then_some(remark)).collect();
        lines.gap();
        lines.add(format!("{} ({}{remarks})  {place}", dataset.name, dataset.kind));
        let separator = if dataset.kind == DatasetKind::File { "::" } else { "." };
        let row = |column: &&Column| {
            let detail = match column.state {
                ColumnState::Missing => "not in the definition".to_owned(),
                ColumnState::Dropped => "dropped".to_owned(),
                _ => crate::wording::shortened(
                    column.data_type.as_deref().unwrap_or(""),
                    context.most(40),
                ),
            };
            vec![format!("{}{separator}{}", dataset.name, column.name), detail]
        };
        lines.table("  ", &columns.iter().map(row).collect::<Vec<_>>());
    }
    lines.finish()
}

pub fn not_found(context: &Context, target: &str, missing: &NotFound) -> String {
    let mut lines = Lines::default();
    lines.add(format!("NOT FOUND: {target}"));
    if !missing.nearest.is_empty() {
        lines.gap();
        lines.add("NEAREST NAMES:");
        missing.nearest.iter().for_each(|name| lines.add(format!("  {name}")));
    }
    if !missing.mentions.is_empty() {
        lines.gap();
        lines.add("MENTIONED, NOT TRACED:");
        let most = context.most(MENTIONS).min(missing.mentions.len());
        missing.mentions[..most]
            .iter()
            .for_each(|place| lines.add(format!("  {}", context.place(place))));
        if missing.mentions.len() > most {
            lines.add(format!("  … and {} more; --full lists them", missing.mentions.len() - most));
        }
    }
    lines.finish()
}

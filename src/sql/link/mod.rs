//! Resolves what the scripts say against each other, and turns it into hops.
//!
//! Each sequence of scripts runs against the catalog, after those that define what it reads. One that
//! asked something whose answer changed later runs again.

mod define;
mod expr;
mod from;
mod history;
mod insert;
mod plan;
mod query;
mod run;
mod scope;
mod store;
mod write;

use std::collections::BTreeSet;

use self::plan::Plan;
use self::run::{Outcome, Run};
use super::ir::Script;
use crate::catalog::Catalog;
use crate::graph::Graph;
use crate::name::Name;
use crate::relation::spread_names;

/// Only definitions that depend on each other in a circle can use these up.
const MAX_ROUNDS: usize = 8;

pub fn link(scripts: &[Script], aliases: &[(Name, Name)]) -> Graph {
    let (plan, mut catalog) = Plan::new(scripts, aliases);
    let mut outcomes: Vec<Option<Outcome>> = plan.sequences.iter().map(|_| None).collect();
    for _ in 0..MAX_ROUNDS {
        let mut is_settled = true;
        for &author in &plan.order {
            if outcomes[author].as_ref().is_none_or(|outcome| outcome.is_stale(&catalog, author)) {
                let (outcome, contribution) = Run::sequence(&plan, &catalog, author);
                catalog.publish(author, contribution);
                outcomes[author] = Some(outcome);
                is_settled = false;
            }
        }
        if is_settled {
            break;
        }
        gather_names(&mut catalog, &outcomes);
    }
    let mut graph = Graph::default();
    for outcome in outcomes.into_iter().flatten() {
        graph.hops.extend(outcome.hops);
        graph.diagnostics.extend(outcome.diagnostics);
        graph.mentions.extend(outcome.mentions);
    }
    for script in scripts.iter().filter(|script| !script.is_test) {
        graph.diagnostics.extend(script.diagnostics.iter().cloned());
        graph.commented_out.extend(script.commented_out.iter().cloned());
    }
    catalog.assemble(graph)
}

fn gather_names(catalog: &mut Catalog, outcomes: &[Option<Outcome>]) {
    catalog.named.iter_mut().for_each(BTreeSet::clear);
    for (dataset, column) in outcomes.iter().flatten().flat_map(|outcome| &outcome.named) {
        catalog.named[dataset.0].extend([column.root(), column.clone()]);
    }
    spread_names(outcomes.iter().flatten().flat_map(|outcome| &outcome.hops), &mut catalog.named);
}

//! Each output format, on the shop.

use insta::assert_snapshot;

use crate::repository::Repository;

#[test]
fn trace_formats() {
    let shop = Repository::sample("shop");
    for format in ["markdown", "ascii", "tree", "mermaid", "dot"] {
        assert_snapshot!(format, shop.stdout(&["orders.total_amount", "--format", format]));
    }
    assert_snapshot!("json", shop.stdout(&["customers.country", "--format", "json"]));
}

#[test]
fn export_formats() {
    let repository = Repository::of_sql(
        "CREATE TABLE s (a int);\nCREATE VIEW v AS SELECT sum(a) AS x, r.* FROM s, r;\nVACUUM;\nFROB;",
    );
    for format in ["json", "mermaid", "dot"] {
        assert_snapshot!(
            format!("export_{format}"),
            repository.stdout(&["export", "--format", format])
        );
    }
}

#[test]
fn mermaid_stays_within_its_limits_and_says_what_it_cut() {
    let views: String =
        (0..600).map(|number| format!("CREATE VIEW v{number} AS SELECT a FROM s;")).collect();
    let chart = Repository::of_sql(&views).stdout(&["s.a", "--format", "mermaid"]);
    assert!(chart.matches("-->").count() <= 500 && chart.len() <= 50_000);
    assert!(chart.contains("490 of 600 edges are drawn"));
}

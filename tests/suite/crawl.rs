//! Which files are read.

use crate::repository::{Repository, items, text};

/// Puts a view in each folder, and gives the folders whose views were found.
fn folders_read(folders: &[&str], others: &[(&str, &str)]) -> Vec<String> {
    let repository = Repository::new(others);
    for folder in folders {
        repository
            .write(&format!("{folder}/v.sql"), format!("CREATE TABLE [{folder}] (a int)\nGO"));
    }
    items(&repository.json(&["list"])["datasets"])
        .iter()
        .map(|dataset| text(&dataset["name"]).to_owned())
        .collect()
}

#[test]
fn a_name_alone_hides_no_folder() {
    let folders = [".hidden", "build", "dist", "node_modules", "target", "vendor", "venv"];
    assert_eq!(folders_read(&folders, &[("pom.xml", ""), ("build.gradle", "")]), folders);
}

#[test]
fn build_output_vendored_code_and_environments_are_passed_over_on_evidence() {
    let folders = [
        "api/target/classes", "app/build/resources", "dbt/target/compiled", "go/vendor/x", "kept",
        "py", "web/node_modules/x",
    ];
    let evidence = [
        "api/pom.xml", "app/build.gradle", "dbt/dbt_project.yml", "go/vendor/modules.txt",
        "py/pyvenv.cfg", "web/package.json",
    ];
    assert_eq!(folders_read(&folders, &evidence.map(|path| (path, ""))), ["kept"]);
}

#[test]
fn gitignore_and_exclude_are_honoured() {
    let others = [
        (".gitignore", "scratch/\n"),
        ("a/.gitignore", "*.sql\n"),
        ("lineage.toml", "exclude = ['legacy/**', 'old']"),
    ];
    assert_eq!(
        folders_read(&["a", "b/legacy", "b/old", "legacy/x", "scratch"], &others),
        ["b/legacy"]
    );
}

#[cfg(unix)]
#[test]
fn links_are_not_followed() {
    let (repository, outside) =
        (Repository::new(&[]), Repository::of_sql("CREATE VIEW v AS SELECT a FROM s;"));
    std::os::unix::fs::symlink(outside.path(""), repository.path("folder")).unwrap();
    std::os::unix::fs::symlink(outside.path("a.sql"), repository.path("file.sql")).unwrap();
    assert!(repository.hops().is_empty());
    assert!(repository.stdout(&["scan"]).contains("a symbolic link: file.sql, folder"));
}

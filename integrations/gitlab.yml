# Written by `lineage init gitlab`. Run that again to change the two marked lines; other edits stay.
lineage:
  stage: test
  needs: []
  inherit:
    default: [tags]
  image: rust:1
  script:
    - |
      set -- 'REPLACE_WITH_SOURCE' # lineage: source
      case "$1" in REPLACE_WITH_*) echo 'Run: lineage init gitlab --install-from URL' >&2; exit 2 ;; esac
      cargo install --locked "$@" lineage-trace
    - |
      set -- 'REPLACE_WITH_COLUMN' # lineage: columns
      case "$1" in REPLACE_WITH_*) echo 'Run: lineage init gitlab --column table.column' >&2; exit 2 ;; esac
      mkdir -p lineage-output
      status=0
      for column in "$@"; do
        lineage trace --format markdown --svg-dir lineage-output -- "$column" || status=$?
        echo
      done > lineage-output/report.md
      cat lineage-output/report.md
      exit "$status"
  artifacts:
    when: always
    expose_as: lineage
    paths:
      - lineage-output/

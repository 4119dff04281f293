# Written by `lineage init github`. Run that again to change the two marked lines; other edits stay.
name: lineage

on:
  push:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  lineage:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Install lineage
        run: |
          set -- 'REPLACE_WITH_SOURCE' # lineage: source
          case "$1" in REPLACE_WITH_*) echo 'Run: lineage init github --install-from URL' >&2; exit 2 ;; esac
          cargo install --locked "$@" lineage-trace
      - name: Trace the columns
        run: |
          # shellcheck disable=SC2016 # A name may hold a $.
          set -- 'REPLACE_WITH_COLUMN' # lineage: columns
          case "$1" in REPLACE_WITH_*) echo 'Run: lineage init github --column table.column' >&2; exit 2 ;; esac
          mkdir -p lineage-output
          status=0
          for column in "$@"; do
            lineage trace --format markdown --svg-dir lineage-output -- "$column" || status=$?
            echo
          done > lineage-output/report.md
          # GitHub drops a summary of more than 1 MiB.
          head -c 1000000 lineage-output/report.md >> "$GITHUB_STEP_SUMMARY"
          exit "$status"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: lineage
          path: lineage-output/

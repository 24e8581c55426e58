# Runs the action on this repository. To use it in yours, copy this file, change the paths, and
# replace `./` with OWNER/ctxlint@COMMIT, naming the repository that you got ctxlint from.
name: Prompt cache

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  ctxlint:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      security-events: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Lint prompts and source code
        uses: ./
        with:
          command: lint
          paths: recorders/ctxlint_recorder.py
      - name: Check recorded calls
        if: ${{ !cancelled() }}
        uses: ./
        with:
          paths: fixtures/gate/healthy.jsonl
          arguments: --min-hit-rate 60% --report ctxlint.sarif
      - name: Upload to code scanning
        if: ${{ !cancelled() && hashFiles('ctxlint.sarif') != '' }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: ctxlint.sarif

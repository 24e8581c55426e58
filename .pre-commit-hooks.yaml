# pre-commit hides what a passing hook prints, so both are verbose: warnings pass, and should be seen.
- id: ctxlint
  name: ctxlint lint
  description: Finds what would break the prompt cache in prompts, source code and memory folders
  entry: ctxlint lint
  language: rust
  types: [text]
  require_serial: true
  verbose: true

- id: ctxlint-check
  name: ctxlint check
  description: Finds where the prompt cache broke in recorded calls
  entry: ctxlint check
  language: rust
  files: (^|/)(recordings/.*|[^/]*calls)\.jsonl$
  require_serial: true
  verbose: true

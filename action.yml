name: ctxlint
description: Fail a pull request that breaks an LLM agent's prompt cache, and annotate the cause.

inputs:
  command:
    description: "`check` for logs, `lint` for prompts and source code."
    default: check
  paths:
    description: Files or folders, one per line.
    required: true
  arguments:
    description: Further flags, parted by white space, such as `--source src --min-hit-rate 80%`.
    default: ""

runs:
  using: composite
  steps:
    - name: Build ctxlint
      shell: bash
      # Outside the repository, whose own toolchain file may name an older Rust.
      working-directory: ${{ runner.temp }}
      run: |
        test -d ctxlint/bin || cargo install --locked --path "$GITHUB_ACTION_PATH" --root ctxlint
    - name: Run ctxlint
      shell: bash
      env:
        COMMAND: ${{ inputs.command }}
        PATHS: ${{ inputs.paths }}
        ARGUMENTS: ${{ inputs.arguments }}
      run: |
        set -o noglob
        arguments=($ARGUMENTS)
        IFS=$'\r\n'
        "$RUNNER_TEMP/ctxlint/bin/ctxlint" "$COMMAND" --format github "${arguments[@]}" -- $PATHS

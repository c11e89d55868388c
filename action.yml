name: promptweld
description: Check prompts, their token budgets and their versions, and show what a pull request changes.

inputs:
  project:
    description: The project's folder, from the workspace.
    default: .
  against:
    description: A git ref, build folder or release zip to compare with. By default, a pull request's base.
    default: ""
  strict:
    description: Fail on warnings too.
    default: "false"
  comment:
    description: "Keep one comment with the diff on the pull request. Needs `pull-requests: write`."
    default: "false"
  token:
    description: The token that writes the comment.
    default: ${{ github.token }}
  python-version:
    description: The Python that runs promptweld. The job's own Python is left as it is.
    default: "3.12"

outputs:
  diff:
    description: The path of the diff as Markdown; empty when there was none.
    value: ${{ steps.diff.outputs.file }}

# Inputs reach the scripts through `env` alone, so none is ever read as shell code.
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false

    - id: install
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        venv="$RUNNER_TEMP/promptweld"
        "$PYTHON" -m venv "$venv"
        bin="$venv/bin"
        [ -d "$bin" ] || bin="$venv/Scripts"
        "$bin/python" -m pip install --quiet "${GITHUB_ACTION_PATH}[offline]"
        echo "command=$bin/promptweld" >> "$GITHUB_OUTPUT"

    - id: base
      shell: bash
      working-directory: ${{ inputs.project }}
      env:
        AGAINST: ${{ inputs.against }}
        PULL_REQUEST_BASE: ${{ github.event.pull_request.base.sha }}
      run: |
        base="$AGAINST"
        if [ -z "$base" ] && [ -n "$PULL_REQUEST_BASE" ]; then
          base="$PULL_REQUEST_BASE"
          # The usual checkout is a merge into the base branch, which may have moved on since the event.
          if [ "$GITHUB_EVENT_NAME" = pull_request ] && [ "$(git rev-parse HEAD)" = "$GITHUB_SHA" ]; then
            base="$(git cat-file commit HEAD | sed -n '2s/^parent //p')"
          fi
          git cat-file -e "$base" 2> /dev/null || git fetch --quiet --no-tags --depth=1 origin "$base"
        fi
        echo "ref=$base" >> "$GITHUB_OUTPUT"

    - id: check
      shell: bash
      working-directory: ${{ inputs.project }}
      env:
        PROMPTWELD: ${{ steps.install.outputs.command }}
        BASE: ${{ steps.base.outputs.ref }}
        STRICT: ${{ inputs.strict }}
      run: |
        arguments=(--format github)
        [ -z "$BASE" ] || arguments+=("--against=$BASE")
        [ "$STRICT" != true ] || arguments+=(--strict)
        "$PROMPTWELD" check "${arguments[@]}"

    # The diff also helps when the check failed, and its own failure is no reason to fail the job.
    - id: diff
      if: ${{ !cancelled() && steps.base.outputs.ref != '' }}
      shell: bash
      working-directory: ${{ inputs.project }}
      env:
        PROMPTWELD: ${{ steps.install.outputs.command }}
        BASE: ${{ steps.base.outputs.ref }}
      run: |
        file="$(mktemp "$RUNNER_TEMP/promptweld-diff.XXXXXX")"
        if "$PROMPTWELD" diff --format markdown -- "$BASE" > "$file"; then
          cat "$file" >> "$GITHUB_STEP_SUMMARY"
          echo "file=$file" >> "$GITHUB_OUTPUT"
        else
          echo "::notice title=promptweld::There is no diff for this change; the log says why."
        fi

    - id: comment
      if: ${{ !cancelled() && inputs.comment == 'true' && steps.diff.outputs.file != '' && github.event.pull_request.number }}
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.token }}
        FILE: ${{ steps.diff.outputs.file }}
        NUMBER: ${{ github.event.pull_request.number }}
        PROJECT: ${{ inputs.project }}
      run: |
        # Each project of a repository keeps a comment of its own.
        MARKER="<!-- promptweld diff $(printf %s "$PROJECT" | git hash-object --stdin) -->"
        export MARKER
        issues="repos/$GITHUB_REPOSITORY/issues"
        body="$MARKER"$'\n'"$(cat "$FILE")"
        post() {
          ids="$(gh api --paginate "$issues/$NUMBER/comments" --jq '.[] | select(.body | startswith(env.MARKER)) | .id')" || return
          if [ -n "$ids" ]; then
            printf %s "$body" | gh api --silent --method PATCH "$issues/comments/${ids%%$'\n'*}" --field body=@-
          elif ! grep -q '^No prompt changed' "$FILE"; then
            printf %s "$body" | gh api --silent --method POST "$issues/$NUMBER/comments" --field body=@-
          fi
        }
        post || echo "::notice title=promptweld::The comment was not written; a pull request from a fork has a read-only token."

name: Burnish
description: Review a pull request with fresh reviewers and skeptics, and post what they confirm.
branding: {icon: check-circle, color: yellow}

inputs:
  anthropic-api-key:
    description: The model's key. For another provider, set its variables with `env` instead.
    required: false
  github-token:
    description: To read the pull request, and to post the review.
    default: ${{ github.token }}
  budget:
    description: The most to spend, in US dollars.
    default: "3"
  comment:
    description: Whether to post the findings as a review.
    default: "true"
  code-scanning:
    description: Whether to upload the findings to code scanning.
    default: "false"
  args:
    description: More flags for `burnish review-loop`, such as `--preset quick`.
    default: ""

outputs:
  sarif:
    description: A SARIF file of the findings, if the review reached a verdict.
    value: ${{ steps.review.outputs.sarif }}

runs:
  using: composite
  steps:
    - uses: actions/checkout@v5
      with:
        ref: ${{ github.event.pull_request.head.sha }}
        token: ${{ inputs.github-token }}
        fetch-depth: 0
        clean: false # Earlier steps may have installed dependencies.
        persist-credentials: false

    - id: review
      shell: bash
      env:
        MODEL_KEY: ${{ inputs.anthropic-api-key }}
        GITHUB_TOKEN: ${{ inputs.github-token }}
        INPUT_BUDGET: ${{ inputs.budget }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_ARGS: ${{ inputs.args }}
        PULL: ${{ github.event.pull_request.number }}
        BASE: ${{ github.event.pull_request.base.ref }}
      run: |
        [ -n "$PULL" ] || { echo "::error::Burnish reviews pull requests: use it with 'on: pull_request'."; exit 2; }
        [ -z "$MODEL_KEY" ] || export ANTHROPIC_API_KEY=$MODEL_KEY
        work=$(mktemp -d -p "$RUNNER_TEMP")
        export BURNISH_HOME=$work/home BURNISH_INSTALL=${BURNISH_INSTALL:-never}
        xargs printf '%s\0' --budget "$INPUT_BUDGET" <<< "$INPUT_ARGS" > "$work/flags"
        mapfile -d '' flags < "$work/flags"
        [ "$INPUT_COMMENT" != true ] || flags+=(--comment)
        burnish() { "$GITHUB_ACTION_PATH/bin/burnish" "$@"; }
        trap 'burnish down || true' EXIT

        # The settings that hold are the base's, which your team has reviewed.
        burnish trust --base "$(git merge-base "origin/$BASE" HEAD)"
        status=0
        burnish review-loop "$PULL" --base "origin/$BASE" --no-fix --allow-empty "${flags[@]}" || status=$?
        # No one will raise the budget of a paused run here.
        [ "$status" != 4 ] || burnish cancel "$(burnish list | awk 'NR == 2 {print $1}')"
        if burnish report >> "$GITHUB_STEP_SUMMARY" 2> /dev/null && [ "$status" -le 1 ]; then
          burnish report --format sarif > "$work/review.sarif"
          echo "sarif=$work/review.sarif" >> "$GITHUB_OUTPUT"
        fi
        exit "$status"

    - if: ${{ !cancelled() && inputs.code-scanning == 'true' && steps.review.outputs.sarif }}
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: ${{ steps.review.outputs.sarif }}
        token: ${{ inputs.github-token }}
        category: burnish
        ref: refs/pull/${{ github.event.pull_request.number }}/head
        sha: ${{ github.event.pull_request.head.sha }}

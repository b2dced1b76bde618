# Save this as .github/workflows/burnish.yml. It needs the secret ANTHROPIC_API_KEY, and the variable
# BURNISH_GIT_URL: where Burnish's repository is, with @ and a commit id at the end.
name: Burnish

on:
  pull_request:
    types: [opened, reopened, synchronize, ready_for_review]

permissions:
  actions: read
  contents: read
  pull-requests: read
  security-events: write

concurrency:
  group: burnish-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  review:
    # Forks and Dependabot get no secrets. Never work around that with pull_request_target.
    if: >-
      !github.event.pull_request.draft
      && github.event.pull_request.head.repo.full_name == github.repository
      && github.actor != 'dependabot[bot]'
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
          persist-credentials: false

      - name: Install Burnish
        env:
          SOURCE: ${{ vars.BURNISH_GIT_URL }}
        run: pipx install "git+$SOURCE"

      - name: Review
        id: review
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          GITHUB_TOKEN: ${{ github.token }}
          PULL: ${{ github.event.pull_request.number }}
          BASE: ${{ github.event.pull_request.base.sha }}
        run: |
          # The base's burnish.toml is the one that holds, and your team has reviewed it.
          burnish trust --base "$BASE"
          status=0
          burnish review-loop "$PULL" --base "$BASE" --no-fix --budget 3 || status=$?
          # 0 and 1 are verdicts. Any other review did not finish, and has nothing to upload.
          if [ "$status" -le 1 ]; then
            burnish report >> "$GITHUB_STEP_SUMMARY"
            burnish report --format sarif > "$RUNNER_TEMP/review.sarif"
            echo "sarif=$RUNNER_TEMP/review.sarif" >> "$GITHUB_OUTPUT"
          fi
          exit "$status"

      - name: Show the findings on the pull request
        if: ${{ !cancelled() && steps.review.outputs.sarif }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: ${{ steps.review.outputs.sarif }}
          category: burnish
          ref: refs/pull/${{ github.event.pull_request.number }}/head
          sha: ${{ github.event.pull_request.head.sha }}

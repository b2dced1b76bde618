- id: burnish
  name: burnish
  description: Review what is about to be pushed, and stop the push if a fault is confirmed.
  language: python
  # The project's own commands must not find the hook's Python first. A bare number would name a pull request.
  entry: >-
    sh -c 'burnish=$(command -v burnish); PATH=${PATH#"$VIRTUAL_ENV/bin:"}; unset VIRTUAL_ENV;
    pushed=${PRE_COMMIT_LOCAL_BRANCH:-${PRE_COMMIT_TO_REF:-HEAD}};
    case $pushed in refs/heads/*[!0-9]*) pushed=${pushed#refs/heads/};; esac;
    exec "$burnish" review-loop "$pushed" --no-fix --allow-empty --preset quick "$@"' --
  stages: [pre-push]
  always_run: true
  pass_filenames: false
  minimum_pre_commit_version: "3.2.0"

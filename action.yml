name: git apply-tagged verify
description: Fail a pull request in which an agent overwrites a change, or has no record.
inputs:
  max-uncovered:
    description: Also fail a recorded commit with more changed lines than this that have no record.
  min-coverage:
    description: Also fail a recorded commit of which records cover less than this percentage.
  require-author:
    description: A regular expression for more authors whose commits need a record.
runs:
  using: composite
  steps:
    - name: Install
      shell: bash
      # -I keeps Python from importing a file of the pull request.
      run: |
        python3 -I -m venv "$RUNNER_TEMP/apply-tagged"
        "$RUNNER_TEMP/apply-tagged/bin/python" -I -m pip install --quiet "$GITHUB_ACTION_PATH"
    - name: Verify
      shell: bash
      env:
        MAX_UNCOVERED: ${{ inputs.max-uncovered }}
        MIN_COVERAGE: ${{ inputs.min-coverage }}
        REQUIRE_AUTHOR: ${{ inputs.require-author }}
      run: >-
        "$RUNNER_TEMP/apply-tagged/bin/git-apply-tagged" verify --ci
        ${MAX_UNCOVERED:+"--max-uncovered=$MAX_UNCOVERED"}
        ${MIN_COVERAGE:+"--min-coverage=$MIN_COVERAGE"}
        ${REQUIRE_AUTHOR:+"--require-author=$REQUIRE_AUTHOR"}

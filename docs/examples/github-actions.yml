name: Verify agent commits

on: pull_request

permissions:
  contents: read

jobs:
  verify:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install
        env:
          # A repository variable: git+URL@COMMIT of your copy of this project.
          SOURCE: ${{ vars.APPLY_TAGGED_SOURCE }}
        run: pip install "$SOURCE"
      - name: Fetch the notes
        run: git apply-tagged sync --fetch-only origin
      - name: Fetch the fork's notes
        if: github.event.pull_request.head.repo.full_name != github.repository
        env:
          FORK: ${{ github.event.pull_request.head.repo.clone_url }}
        run: git apply-tagged sync --fetch-only "$FORK"
      - name: Verify
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: >-
          git apply-tagged verify --format github
          --require-author '\[bot\]' --min-coverage 90 "$BASE..HEAD"

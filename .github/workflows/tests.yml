# This workflow has not been run: see "Checks" in docs/architecture.md.
name: tests

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 90
    defaults:
      run:
        shell: bash -el {0} # a login shell activates the environment
    steps:
      - uses: actions/checkout@v5
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-file: environment.yml
      - run: python -m pip install -e ".[test]"
      # With CI set, a test fails rather than skips without a browser, LaTeX or other people's data.
      - run: CI='' python -m pytest -n auto
      - run: CI='' python -m pytest -m slow -n 2 --dist loadfile

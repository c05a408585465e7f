name: Test

on:
  push:
    branches: [main]
  pull_request:
  schedule:  # a dependency's release can break a fresh install on any day
    - cron: "17 4 * * 1"

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.12", "3.13"]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
          cache: pip
      - name: Install strace, for the tests that no connection is opened
        run: sudo apt-get update && sudo apt-get install --yes strace
      - name: Install MediaMTX, which stands in for an RTSP camera
        run: |
          conda create --quiet --yes --prefix "$RUNNER_TEMP/mediamtx" --override-channels --channel conda-forge mediamtx=1.17
          echo "$RUNNER_TEMP/mediamtx/bin" >> "$GITHUB_PATH"
      - run: make test

  wheel:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.14"
      - name: Install MediaMTX, which stands in for an RTSP camera
        run: |
          conda create --quiet --yes --prefix "$RUNNER_TEMP/mediamtx" --override-channels --channel conda-forge mediamtx=1.17
          echo "$RUNNER_TEMP/mediamtx/bin" >> "$GITHUB_PATH"
      - run: make test-wheel

name: nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

env:
  # The merge takes this night and no other, so it fails if every shard has died.
  NIGHT: run-${{ github.run_id }}
  MATRIX: own,v1.36.3:v1.37.2

jobs:
  shard:
    runs-on: ubuntu-latest
    timeout-minutes: 200
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      # The default is too few for four nodes.
      - run: sudo sysctl fs.inotify.max_user_instances=512
      # Its own limit leaves time to upload the evidence.
      - run: make nightly
        timeout-minutes: 180
        env:
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: shard-${{ matrix.shard }}
          path: _artifacts
          include-hidden-files: true
          overwrite: true

  merge:
    needs: shard
    if: always()
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          path: _artifacts
      - uses: actions/cache/restore@v4
        with:
          path: _artifacts/history.json
          key: history-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: history-
      # Neither step above makes the directory if it finds nothing.
      - run: mkdir -p _artifacts && make nightly-report
      - run: cat _artifacts/summary.md >>"$GITHUB_STEP_SUMMARY"
        if: always()
      - uses: actions/cache/save@v4
        if: always()
        with:
          path: _artifacts/history.json
          key: history-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: nightly
          path: _artifacts
          include-hidden-files: true
          overwrite: true

name: explore

on:
  schedule:
    - cron: "47 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

env:
  KUBERNETES_VERSION_UPGRADE_FROM: v1.36.3
  KUBERNETES_VERSION_UPGRADE_TO: v1.37.2

jobs:
  shard:
    runs-on: ubuntu-latest
    timeout-minutes: 200
    strategy:
      fail-fast: false
      matrix:
        case: [upgrade, ha]
        shard: [1, 2]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      # The default is too few for four nodes.
      - run: sudo sysctl fs.inotify.max_user_instances=512
      - run: make build
      # Each night has a seed of its own, and so other trials.
      - run: bin/relapse explore "examples/explore/rehearsal.yaml@$CASE" --budget 2h --seed "$GITHUB_RUN_NUMBER" --shard "$SHARD"
        timeout-minutes: 180
        env:
          CASE: ${{ matrix.case }}
          SHARD: ${{ matrix.shard }}/2
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: explore-${{ matrix.case }}-${{ matrix.shard }}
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
          pattern: explore-*
          path: _artifacts
      - run: make build && bin/relapse report _artifacts
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: explorations
          path: _artifacts
          include-hidden-files: true
          overwrite: true

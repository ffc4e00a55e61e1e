name: Nightly
on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
permissions:
  contents: read
jobs:
  cuda:
    runs-on: [self-hosted, linux, gpu]
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    env:
      SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      # This takes the CuPy build that suits the runner's driver.
      - run: make .venv/core
      - name: Sweep
        run: .venv/bin/pytest --backend=cuda -m long -n auto --maxprocesses=8 --shard="$SHARD" --junitxml=reports/junit.xml
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.shard }}
          path: reports/
          overwrite: true

  report:
    needs: cuda
    # A red shard belongs in the report, and the merge names one that is missing.
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      actions: read
      contents: read
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: make .venv/core
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          path: shards
      - name: Merge
        run: .venv/bin/opsweep merge shards/* --report-dir=reports
      - name: Fetch the previous night's report
        if: ${{ !cancelled() && hashFiles('reports/results.json') != '' }}
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          cat reports/summary.md >> "$GITHUB_STEP_SUMMARY"
          runs=$(gh run list --workflow=nightly.yml --branch="$GITHUB_REF_NAME" --status=completed --limit=10 \
            --json=databaseId --jq='.[].databaseId')
          # A night whose shards could not be merged has no report.
          for run in $runs; do
            if gh run download "$run" --name=nightly-report --dir=previous; then exit 0; fi
          done
          echo "No earlier night has a report to compare with." >> "$GITHUB_STEP_SUMMARY"
      - name: Compare
        if: ${{ !cancelled() && hashFiles('previous/results.json') != '' }}
        run: .venv/bin/opsweep diff previous reports --report-dir=reports
      - if: ${{ always() && hashFiles('reports/results.json') != '' }}
        uses: actions/upload-artifact@v4
        with:
          name: nightly-report
          path: reports/
          overwrite: true

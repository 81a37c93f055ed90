name: Evals

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]
  merge_group:
  push:
    branches: [main]

permissions: {}

concurrency:
  group: evals-${{ github.event.pull_request.number || github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  support-bot:
    if: github.event.pull_request.state != 'closed' # Closed pull requests get labels too.
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: read
      actions: read # The baseline is an artifact of a run on main.
      pull-requests: write # The comment.
    steps:
      - uses: actions/checkout@v7.0.1
        with:
          persist-credentials: false
      - uses: ./ # zizmor: ignore[self-repository] actionlint does not know the newer $/ yet.
        with:
          suite: examples/support-bot/suite.yaml

name: tfrefit
on: pull_request

permissions:
  contents: read
  pull-requests: write

# Two runs at once would both find a comment missing, and both post it.
concurrency:
  group: tfrefit-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  review:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
          persist-credentials: false
      - uses: OWNER/tfrefit@v0.1.0

---
name: test

"on":
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    name: ${{ matrix.name }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          - name: oldest ansible-core, newest client
            python: "3.11"
            pins: ansible-core==2.19.*
          - name: newest ansible-core, oldest client
            python: "3.13"
            pins: kubernetes==29.0.0
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - name: Let the lab check Debian's signatures
        run: sudo apt-get update && sudo apt-get install --yes debian-archive-keyring
      - name: Test
        env:
          PINS: ${{ matrix.pins }}
          # The runner has no Debian source to take a mirror from. Set this variable in the repository's settings.
          LAB_DEBIAN_MIRROR: ${{ vars.LAB_DEBIAN_MIRROR }}
        run: sudo --preserve-env=CI,PINS,LAB_DEBIAN_MIRROR make test PYTHON="$(command -v python)"

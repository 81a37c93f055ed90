name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions: {}

concurrency: release

jobs:
  release:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    permissions:
      contents: write # The release, and the major tag.
      packages: write # The image.
    steps:
      - uses: actions/checkout@v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7.0.0
        with:
          python-version: "3.11"

      - name: Test the tagged code
        run: |
          make lint test
          test "v$(.venv/bin/promptopus --version)" = "$GITHUB_REF_NAME"

      - name: Build the wheel and the schemas
        run: |
          .venv/bin/python -m pip wheel --no-deps --wheel-dir dist .
          .venv/bin/promptopus schema suite >dist/suite.schema.json
          .venv/bin/promptopus schema report >dist/report.schema.json

      - uses: docker/setup-qemu-action@v4.0.0
        with:
          cache-image: false
      - uses: docker/setup-buildx-action@v4.0.0
        with:
          cache-binary: false
      - name: Publish the image
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          registry=ghcr.io
          image=$registry/${GITHUB_REPOSITORY,,}
          version=${GITHUB_REF_NAME#v}
          docker login "$registry" --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker buildx build --push --platform linux/amd64,linux/arm64 \
            --label "org.opencontainers.image.version=$version" \
            --label "org.opencontainers.image.revision=$GITHUB_SHA" \
            --tag "$image:$version" --tag "$image:${version%%.*}" .

      # The major tag gets no release of its own: an immutable release would freeze it.
      - name: Publish the release, then move the major tag
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --generate-notes
          major=${GITHUB_REF_NAME%%.*}
          refs=repos/$GITHUB_REPOSITORY/git/refs
          commit=$(git rev-parse HEAD)
          gh api --method PATCH "$refs/tags/$major" -f sha="$commit" -F force=true ||
            gh api --method POST "$refs" -f ref="refs/tags/$major" -f sha="$commit"

#!/usr/bin/env bash
# Installs Promptopus into the caller's Python, or gets its image.
set -euo pipefail

if [[ -n $INPUT_PYTHON ]]; then
  # Environments made by uv have no pip.
  "$INPUT_PYTHON" -I -m pip --version >/dev/null 2>&1 || "$INPUT_PYTHON" -I -m ensurepip
  exec "$INPUT_PYTHON" -I -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"
fi

if [[ $RUNNER_OS != Linux ]] || ! command -v docker >/dev/null; then
  echo "::error title=Promptopus::This runner cannot run Linux containers. Set the python input."
  exit 1
fi
image=$INPUT_IMAGE
if [[ -z $image ]]; then
  image=$(docker build --quiet "$GITHUB_ACTION_PATH" | tail -n 1)
elif ! docker image inspect "$image" >/dev/null 2>&1; then
  docker pull --quiet "$image"
fi
echo "image=$image" >>"$GITHUB_OUTPUT"

#!/usr/bin/env bash
# Runs `promptopus action STEP FOLDER`, in the caller's Python or in the image.
# It ends in exec, because a cancelled job signals only the step's first process.
set -euo pipefail

if [[ -n $INPUT_PYTHON ]]; then
  exec "$INPUT_PYTHON" -P -m promptopus action "$@"
fi

options=(--rm --network host --user "$(id -u):$(id -g)" --workdir "$PWD" --entrypoint promptopus)
# Paths are the same inside as outside, so that inputs and outputs need no translation.
share() { options+=(--volume "$1:$1${2:-}"); }
mkdir -p "$RUNNER_TEMP/promptopus"
share "$RUNNER_TEMP/promptopus"
share "$GITHUB_WORKSPACE"
if [[ $1 != execute ]]; then # Plugins run in that step, and get none of the runner's files.
  share "$GITHUB_EVENT_PATH" :ro
  share "$GITHUB_OUTPUT"
  share "$GITHUB_STEP_SUMMARY"
fi

# Variables go by name, so that no key stands on a command line.
certificates=" "
for name in $(compgen -e); do
  case $name in
    # These describe the runner's machine, or are its own credentials.
    PATH | HOME | PWD | OLDPWD | SHELL | SHLVL | HOSTNAME | TMPDIR | LANG | LC_* | LD_* | XDG_* | \
      PYTHONHOME | VIRTUAL_ENV | ACTIONS_* | _) continue ;;
    INPUT_TOKEN) [[ $1 != execute ]] || continue ;;
    SSL_CERT_FILE | *_CA_BUNDLE | PIP_CERT)
      [[ -f ${!name} ]] || continue
      [[ ${!name} != /* || $certificates == *" ${!name} "* ]] || share "${!name}" :ro
      certificates+="${!name} "
      ;;
  esac
  options+=(--env "$name")
done

exec docker run "${options[@]}" "$INPUT_IMAGE" action "$@"

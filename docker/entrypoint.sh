#!/bin/sh
# Becomes the owner of the working directory before any of our code or a plugin's runs.
# A fixed USER could not write to a mounted folder, and root would leave files that its owner
# cannot change. With nothing mounted, the owner is the unprivileged user 10001.
set -eu
if [ "$(id -u)" = 0 ] && [ "$(stat -c %u .)" != 0 ]; then
  exec setpriv --reuid "$(stat -c %u .)" --regid "$(stat -c %g .)" --clear-groups --no-new-privs \
    promptopus "$@"
fi
exec promptopus "$@"

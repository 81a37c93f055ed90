name: Stand-in for actions/cache/restore
description: Copies back the newest entry with the prefix.
inputs:
  path: {description: The folder.}
  key: {description: Ignored.}
  restore-keys: {description: One prefix.}
runs:
  using: composite
  steps:
    - shell: bash
      env:
        FOLDER: ${{ inputs.path }}
        PREFIX: ${{ inputs.restore-keys }}
      run: |
        newest=$(find "$STAND_IN_CACHE" -maxdepth 1 -name "$PREFIX*" | sort -V | tail -n 1)
        if [[ -n $newest ]]; then mkdir -p "$FOLDER" && cp -R "$newest/." "$FOLDER"; fi

name: Stand-in for actions/cache/save
description: Moves the folder to a new entry, so that only a restore can bring it back.
inputs:
  path: {description: The folder.}
  key: {description: The entry's name.}
runs:
  using: composite
  steps:
    - shell: bash
      env:
        FOLDER: ${{ inputs.path }}
        KEY: ${{ inputs.key }}
      run: if [[ -d $FOLDER ]]; then mv -T "$FOLDER" "$STAND_IN_CACHE/$KEY"; fi

name: Stand-in for actions/upload-artifact
description: Puts a folder on the stand-in GitHub.
inputs:
  name: {description: The artifact's name.}
  path: {description: The folder.}
  if-no-files-found: {description: Ignored.}
  overwrite: {description: Ignored.}
outputs:
  artifact-url:
    description: Where it was put.
    value: ${{ steps.put.outputs.url }}
runs:
  using: composite
  steps:
    - id: put
      shell: bash
      env:
        NAME: ${{ inputs.name }}
        FOLDER: ${{ inputs.path }}
      run: |
        url=$STAND_IN_STORAGE/$GITHUB_RUN_ID/$NAME
        python3 -m zipfile --create "$RUNNER_TEMP/upload.zip" "$FOLDER"/*
        curl --fail --silent --upload-file "$RUNNER_TEMP/upload.zip" --header Expect: "$url"
        echo "url=$url" >>"$GITHUB_OUTPUT"

name: Promptopus
description: Test prompts and LLM applications on every pull request, and block regressions.
branding:
  icon: check-circle
  color: purple

inputs:
  suite:
    description: The suite's file, from the root of the checkout.
    default: promptopus.suite.yaml
  args:
    description: More options for `promptopus run`, or for `promptopus merge`, quoted as in a shell.
  name:
    description: Tells apart runs of one suite. In a matrix, the leg's values by default.
  matrix:
    description: The matrix leg as a JSON object, from which the default name is made.
    default: ${{ toJSON(matrix) }}
  gate:
    description: Compare with the baseline. With `false`, only errors and the suite's own rules block.
    default: "true"
  baseline:
    description: "`auto` for the base branch's latest report, `none`, or the path of a report."
    default: auto
  baseline-branch:
    description: The branch to compare with, in place of the pull request's base or the default branch.
  baseline-workflow:
    description: The workflow file that runs on that branch, if it is not this one.
  accept-label:
    description: The label that lets a pull request's regression through. Empty turns that off.
    default: promptopus-accept
  block-without-keys:
    description: Fail a fork's or Dependabot's pull request that cannot be evaluated for lack of keys.
    default: "true"
  comment:
    description: Create or update the pull request's comment.
    default: "true"
  cache:
    description: Keep answers between runs. Scheduled runs never use them.
    default: "true"
  shard:
    description: Run one part of the suite, such as `2/4`, and leave the verdict to a `merge` step.
  merge:
    description: Join this run's shards, then gate and comment once.
    default: "false"
  requirements:
    description: A pip requirements file with the packages that plugins need.
  image:
    description: An image to pull, in place of building the Action's Dockerfile.
  python:
    description: A Python 3.11 or later to install Promptopus into and run it with, in place of a container.
  token:
    description: Reads baselines and labels, and writes the comment. The run itself does not get it.
    default: ${{ github.token }}

outputs:
  verdict:
    description: "`regression`, `no-regression`, `improved`, `no-baseline`, `could-not-evaluate`, `not-evaluated` or `not-gated`."
    value: ${{ steps.publish.outputs.verdict }}
  exit-code:
    description: "0 passed, 1 a mistake in the suite or inputs, 3 the gate failed, 4 not evaluated."
    value: ${{ steps.publish.outputs.exit-code }}
  pass-rate:
    description: The share of cases that passed, from 0 to 1, in the column where it is lowest.
    value: ${{ steps.publish.outputs.pass-rate }}
  cost-usd:
    description: What the run spent. Empty when a price is unknown.
    value: ${{ steps.publish.outputs.cost-usd }}
  report:
    description: The path of the JSON report. Empty when there is none.
    value: ${{ steps.publish.outputs.report }}
  artifact-url:
    description: The artifact with the report and its dashboard.
    value: ${{ steps.upload.outputs.artifact-url }}
  comment-url:
    description: The comment, if there is one.
    value: ${{ steps.publish.outputs.comment-url }}

runs:
  using: composite
  steps:
    - name: Install Promptopus
      id: install
      shell: bash
      env:
        INPUT_IMAGE: ${{ inputs.image }}
        INPUT_PYTHON: ${{ inputs.python }}
      run: exec bash "$GITHUB_ACTION_PATH/action/install.sh"

    - name: Find the baseline
      id: prepare
      shell: bash
      env:
        INPUT_IMAGE: ${{ steps.install.outputs.image }}
        INPUT_PYTHON: ${{ inputs.python }}
        INPUT_TOKEN: ${{ inputs.token }}
        INPUT_SUITE: ${{ inputs.suite }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_NAME: ${{ inputs.name }}
        INPUT_MATRIX: ${{ inputs.matrix }}
        INPUT_GATE: ${{ inputs.gate }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_BASELINE_BRANCH: ${{ inputs.baseline-branch }}
        INPUT_BASELINE_WORKFLOW: ${{ inputs.baseline-workflow }}
        INPUT_ACCEPT_LABEL: ${{ inputs.accept-label }}
        INPUT_BLOCK_WITHOUT_KEYS: ${{ inputs.block-without-keys }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_CACHE: ${{ inputs.cache }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_MERGE: ${{ inputs.merge }}
      run: exec bash "$GITHUB_ACTION_PATH/action/step.sh" prepare "$RUNNER_TEMP/promptopus"

    - name: Restore cached answers
      if: steps.prepare.outputs.cache != ''
      uses: actions/cache/restore@v5.0.5
      with:
        path: ${{ steps.prepare.outputs.cache }}
        key: ${{ steps.prepare.outputs.cache-prefix }}${{ github.run_id }}.${{ github.run_attempt }}
        restore-keys: ${{ steps.prepare.outputs.cache-prefix }}

    - name: Run the suite
      shell: bash
      env:
        INPUT_IMAGE: ${{ steps.install.outputs.image }}
        INPUT_PYTHON: ${{ inputs.python }}
        INPUT_REQUIREMENTS: ${{ inputs.requirements }}
        INPUT_FOLDER: ${{ steps.prepare.outputs.folder }}
      run: exec bash "$GITHUB_ACTION_PATH/action/step.sh" execute "$INPUT_FOLDER"

    # Answers were paid for, whatever became of the run.
    - name: Save cached answers
      if: always() && steps.prepare.outputs.cache != ''
      uses: actions/cache/save@v5.0.5
      with:
        path: ${{ steps.prepare.outputs.cache }}
        key: ${{ steps.prepare.outputs.cache-prefix }}${{ github.run_id }}.${{ github.run_attempt }}

    - name: Upload the report
      id: upload
      if: ${{ !cancelled() && steps.prepare.outputs.artifact != '' }}
      uses: actions/upload-artifact@v7.0.0
      with:
        name: ${{ steps.prepare.outputs.artifact }}
        path: ${{ steps.prepare.outputs.folder }}/artifact
        if-no-files-found: error
        overwrite: true

    - name: Publish the verdict
      id: publish
      if: ${{ !cancelled() && steps.prepare.outputs.folder != '' }}
      shell: bash
      env:
        INPUT_IMAGE: ${{ steps.install.outputs.image }}
        INPUT_PYTHON: ${{ inputs.python }}
        INPUT_TOKEN: ${{ inputs.token }}
        INPUT_FOLDER: ${{ steps.prepare.outputs.folder }}
        INPUT_ARTIFACT_URL: ${{ steps.upload.outputs.artifact-url }}
      run: exec bash "$GITHUB_ACTION_PATH/action/step.sh" publish "$INPUT_FOLDER"

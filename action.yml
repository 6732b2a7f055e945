name: evalstore
description: Block the pull request that breaks an eval case, and show which cases changed.
branding:
  icon: git-pull-request
  color: green

inputs:
  base:
    description: >-
      The revision whose merge base with the candidate is the baseline. By default the pull request's base branch,
      the previous tip for a push to the default branch, and otherwise the default branch.
    default: ""
  head:
    description: The candidate, or WORK for the working directory. By default the pull request's head, else HEAD.
    default: ""
  suite:
    description: Check only this suite.
    default: ""
  full:
    description: Whether to demand results for the whole suite, as for a release.
    default: "false"
  run:
    description: >-
      Whether to evaluate what the candidate lacks, and commit the results to its branch.
      It needs `contents: write` and `statuses: write`. A pull request from a fork is only checked.
    default: "false"
  max-calls:
    description: With `run`, stop before spending more than this many model calls.
    default: ""
  check-name:
    description: With `run`, the name of the status that gives the branch's tip its verdict. By default the job's id.
    default: ""
  comment:
    description: "Whether to keep one comment on the pull request up to date. It needs `pull-requests: write`."
    default: "false"
  token:
    description: The token with which to comment and to set a status.
    default: ${{ github.token }}
  working-directory:
    description: Where the repository is checked out.
    default: .

outputs:
  verdict:
    description: pass, warn, block, or error if the check could not run.
    value: ${{ steps.check.outputs.verdict }}
  reports:
    description: A folder that holds report.md, report.json and junit.xml.
    value: ${{ steps.check.outputs.reports }}

# Every expression goes through `env`: pasted into a script, a branch's name would be run as code.
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.15"
        update-environment: false

    - id: install
      name: Install evalstore
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: bash "$GITHUB_ACTION_PATH/action/install.sh"

    - id: run
      name: Evaluate
      if: inputs.run == 'true'
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      # The user's command inherits these, so their names keep clear of its own.
      env:
        STEP_PYTHON: ${{ steps.install.outputs.python }}
        STEP_BASE: ${{ inputs.base || github.event.merge_group.base_ref || github.base_ref }}
        STEP_HEAD_INPUT: ${{ inputs.head }}
        STEP_HEAD: ${{ github.event.pull_request.head.sha }}
        STEP_HEAD_REPOSITORY: ${{ github.event.pull_request.head.repo.full_name }}
        STEP_HEAD_BRANCH: ${{ github.event.pull_request.head.ref }}
        STEP_BEFORE: ${{ github.event.before }}
        STEP_DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
        STEP_SUITE: ${{ inputs.suite }}
        STEP_MAX_CALLS: ${{ inputs.max-calls }}
      run: bash "$GITHUB_ACTION_PATH/action/run.sh"

    - id: check
      name: Check
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        STEP_PYTHON: ${{ steps.install.outputs.python }}
        STEP_BASE: ${{ inputs.base || github.event.merge_group.base_ref || github.base_ref }}
        STEP_HEAD: ${{ steps.run.outputs.head || inputs.head || github.event.pull_request.head.sha }}
        STEP_BEFORE: ${{ steps.run.outputs.before || github.event.before }}
        STEP_DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
        STEP_SUITE: ${{ inputs.suite }}
        STEP_FULL: ${{ inputs.full }}
        STEP_RUN: ${{ inputs.run }}
        STEP_PROBLEM: ${{ steps.run.outputs.problem }}
        STEP_NOTICE: ${{ steps.run.outputs.notice }}
        STEP_RESULTS_COMMIT: ${{ steps.run.outputs.commit }}
      run: bash "$GITHUB_ACTION_PATH/action/check.sh"

    - name: Status
      if: steps.run.outputs.commit
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        STEP_PYTHON: ${{ steps.install.outputs.python }}
        STEP_BRANCH: ${{ steps.run.outputs.branch }}
        COMMIT: ${{ steps.run.outputs.commit }}
        CODE: ${{ steps.check.outputs.results-code }}
        CHECK_NAME: ${{ inputs.check-name }}
        DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
        TOKEN: ${{ inputs.token }}
      run: bash "$GITHUB_ACTION_PATH/action/status.sh"

    - name: Comment
      if: inputs.comment == 'true' && github.event.pull_request.number
      shell: bash
      env:
        PYTHON: ${{ steps.install.outputs.python }}
        REPORTS: ${{ steps.check.outputs.reports }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}
        SUITE: ${{ inputs.suite }}
        TOKEN: ${{ inputs.token }}
      run: '"$PYTHON" -I -m evalstore.integrations.comment'

    - name: Verdict
      shell: bash
      env:
        CODE: ${{ steps.check.outputs.code }}
      run: exit "${CODE:-2}"

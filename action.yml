name: argoview
description: Says what a pull request would delete on each Argo CD cluster, and follows its rollout once it is merged.
branding: {icon: eye, color: orange}

inputs:
  argocd:
    description: Argo CD's URL. Give this or `server`.
  argocd-token:
    description: A read-only token of that Argo CD.
  server:
    description: The URL of an argoview server.
  server-token:
    description: A token of that server. Without one, the job sends its own, and needs the permission `id-token`.
  fail-on:
    description: What fails the check, `data-loss`, `delete` or `none`.
    default: data-loss
  comment:
    description: Whether to keep a comment on the pull request.
    default: "true"
  comment-token:
    description: The token that writes the comment.
    default: ${{ github.token }}
  render-branches:
    description: Whether Argo CD renders plugins, which runs the branch's code in its repo server.
    default: "false"
  config:
    description: An instances file, for credentials and other settings.
  timeout:
    description: How long to wait for the rollout of a push.
    default: 15m
  plan-args:
    description: More options for `argoview plan`, separated by white space.
  rollout-args:
    description: More options for `argoview rollout`, separated by white space.
  install-tools:
    description: Whether to fetch Helm and kustomize. If not, those on PATH serve.
    default: "true"
  python:
    description: The Python to install with, 3.11 or later.
    default: python3
  path:
    description: The folder of the checkout.
    default: .
  artifact:
    description: The name of the artifact that holds the whole plan.
    default: argoview-plan

runs:
  using: composite
  steps:
    - id: lock
      name: Name the cache
      shell: bash
      run: echo "digest=$(git hash-object --stdin <"$GITHUB_ACTION_PATH/requirements.txt")" >>"$GITHUB_OUTPUT"

    # Nothing else is safe to cache; docs/ci.md says why.
    - name: Cache pip's downloads
      uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/argoview/pip
        key: argoview-pip-${{ runner.os }}-${{ runner.arch }}-${{ steps.lock.outputs.digest }}

    - name: Install argoview
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/deploy/ci.sh" install "$RUNNER_TEMP/argoview"
      env:
        ARGOVIEW_PYTHON: ${{ inputs.python }}

    - name: Run argoview
      shell: bash
      working-directory: ${{ inputs.path }}
      run: bash "$GITHUB_ACTION_PATH/deploy/ci.sh" run "$RUNNER_TEMP/argoview"
      env:
        ARGOVIEW_ARGOCD: ${{ inputs.argocd }}
        ARGOCD_AUTH_TOKEN: ${{ inputs.argocd-token }}
        ARGOVIEW_SERVER: ${{ inputs.server }}
        ARGOVIEW_TOKEN: ${{ inputs.server-token }}
        ARGOVIEW_FAIL_ON: ${{ inputs.fail-on }}
        ARGOVIEW_COMMENT: ${{ inputs.comment }}
        ARGOVIEW_COMMENT_TOKEN: ${{ inputs.comment-token }}
        ARGOVIEW_RENDER_BRANCHES: ${{ inputs.render-branches }}
        ARGOVIEW_CONFIG: ${{ inputs.config }}
        ARGOVIEW_TIMEOUT: ${{ inputs.timeout }}
        ARGOVIEW_PLAN_ARGS: ${{ inputs.plan-args }}
        ARGOVIEW_ROLLOUT_ARGS: ${{ inputs.rollout-args }}
        ARGOVIEW_INSTALL_TOOLS: ${{ inputs.install-tools }}
        ARGOVIEW_PLAN_FILE: ${{ runner.temp }}/argoview/plan.html
        REQUEST_SHA: ${{ github.event.pull_request.head.sha }}
        REQUEST_REPOSITORY: ${{ github.event.pull_request.head.repo.full_name }}
        QUEUE_BASE_REF: ${{ github.event.merge_group.base_ref }}
        QUEUE_BASE_SHA: ${{ github.event.merge_group.base_sha }}
        PUSH_BEFORE: ${{ github.event.before }}

    # This version of upload-artifact refuses every other server.
    - name: Keep the whole plan
      if: ${{ !cancelled() && github.server_url == 'https://github.com' }}
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        path: ${{ runner.temp }}/argoview/plan.html
        if-no-files-found: ignore
        overwrite: true

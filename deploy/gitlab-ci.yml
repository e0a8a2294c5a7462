# Plans each merge request, and follows the rollout of the default branch. docs/ci.md lists the variables.
.argoview:
  image: python:3.11-bookworm
  # A cache or another job's artifacts are unpacked over the checkout, and would count as part of the change.
  cache: []
  needs: []
  before_script: []
  id_tokens:
    ARGOVIEW_JOB_TOKEN: {aud: $ARGOVIEW_SERVER}
  # That token lasts as long as this, and five minutes without it.
  timeout: 1h
  variables:
    GIT_STRATEGY: fetch
    ARGOVIEW_PLAN_FILE: argoview-plan.html
    ARGOVIEW_PLAN_URL: $CI_JOB_URL/artifacts/file/argoview-plan.html
  script:
    - work=$(mktemp -d)
    - git init --quiet "$work/source"
    - git -C "$work/source" fetch --quiet --depth=1 "${ARGOVIEW_SOURCE:?}" "${ARGOVIEW_VERSION:?}"
    - git -C "$work/source" checkout --quiet FETCH_HEAD
    - bash "$work/source/deploy/ci.sh" install "$work"
    - bash "$work/source/deploy/ci.sh" run "$work"

argoview-plan:
  extends: .argoview
  interruptible: true
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  artifacts:
    when: always
    expose_as: Plan
    paths: [argoview-plan.html]

argoview-rollout:
  extends: .argoview
  rules:
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH

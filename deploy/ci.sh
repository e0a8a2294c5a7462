#!/usr/bin/env bash
# What action.yml and gitlab-ci.yml run; docs/ci.md describes it.
#   ci.sh install FOLDER   installs argoview there, from the checkout that holds this script
#   ci.sh run FOLDER       in the job's checkout: plans a request, or follows the rollout of a push
set -euo pipefail

USAGE=2 UNKNOWN=4 # argoview's own exit codes
source=$(cd "$(dirname "$0")/.." && pwd)
work=${2:?give install or run, and a folder outside the checkout}

fail() {
  echo "${GITHUB_ACTIONS:+::error::}argoview: $2" >&2
  exit "$1"
}

# Takes a variable's name and its default. A typo must not read as "false".
is_on() {
  case ${!1:-$2} in
    true) return 0 ;;
    false) return 1 ;;
    *) fail $USAGE "$1 must be true or false" ;;
  esac
}

# The entries of the developers' lock that build the package. pip would take the latest, unchecked.
build_requirements() {
  awk '/^[a-z]/ { if (wanted) print entry; entry = $0; wanted = /^hatchling==/; next }
       { entry = entry "\n" $0 }
       /#.* hatchling$/ { wanted = 1 }
       END { if (wanted) print entry }' "$source/requirements-dev.txt"
}

install() {
  # Without -I, Python would import from the current folder, which holds the request's files.
  local python=("${ARGOVIEW_PYTHON:-python3}" -I)
  local pip=("$work/venv/bin/pip" install --quiet --no-compile --disable-pip-version-check --cache-dir "$work/pip")
  "${python[@]}" -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
    fail $USAGE "it needs Python 3.11 or later as ${python[0]}"
  "${python[@]}" -m venv --clear "$work/venv"
  build_requirements >"$work/build.txt"
  # Only wheels, since pip cannot check one that it built earlier and finds in its cache.
  "${pip[@]}" --require-hashes --only-binary :all: -r "$source/requirements.txt" -r "$work/build.txt"
  "${pip[@]}" --no-deps --no-build-isolation "$source"
}

# Each read_*_event sets:
#   job      plan or rollout
#   commit   what the job is for, and tip, the request's last commit; the checkout must be at one of them
#   target   the branch that changes, and own, the request's branch unless that is a fork's
#   base     the commit to compare with, where that is not the tip of the target
read_github_event() {
  commit=$GITHUB_SHA
  if [[ $GITHUB_SERVER_URL == https://github.com ]]; then # only there does the action keep an artifact
    export ARGOVIEW_PLAN_URL=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID#artifacts
  fi
  case $GITHUB_EVENT_NAME in
    pull_request)
      job=plan target=$GITHUB_BASE_REF tip=$REQUEST_SHA
      [[ $REQUEST_REPOSITORY != "$GITHUB_REPOSITORY" ]] || own=$GITHUB_HEAD_REF
      ;;
    merge_group)
      job=plan target=${QUEUE_BASE_REF#refs/heads/} own=${GITHUB_REF#refs/heads/} base=${QUEUE_BASE_SHA:?}
      ;;
    push)
      [[ $GITHUB_REF == refs/heads/* ]] || fail $USAGE "it follows pushes to a branch, and $GITHUB_REF is none"
      job=rollout target=${GITHUB_REF#refs/heads/} base=$PUSH_BEFORE
      ;;
    *) fail $USAGE "it runs on pull_request, merge_group and push, not on $GITHUB_EVENT_NAME" ;;
  esac
}

read_gitlab_event() {
  commit=$CI_COMMIT_SHA
  if [[ $CI_PIPELINE_SOURCE == merge_request_event ]]; then
    # There `origin` is the fork, whose branches Argo CD does not deploy.
    [[ $CI_PROJECT_ID == "$CI_MERGE_REQUEST_PROJECT_ID" ]] ||
      fail $UNKNOWN "a fork's pipeline cannot plan. Review the change, then run its pipeline in the parent project"
    job=plan target=$CI_MERGE_REQUEST_TARGET_BRANCH_NAME
    [[ $CI_MERGE_REQUEST_SOURCE_PROJECT_ID != "$CI_PROJECT_ID" ]] || own=$CI_MERGE_REQUEST_SOURCE_BRANCH_NAME
    case $CI_MERGE_REQUEST_EVENT_TYPE in
      merge_train) base=${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:?} ;; # the commit of the request ahead in the train
      merged_result) tip=$CI_MERGE_REQUEST_SOURCE_BRANCH_SHA ;;
    esac
  elif [[ ${CI_COMMIT_BRANCH:-} ]]; then
    job=rollout target=$CI_COMMIT_BRANCH base=$CI_COMMIT_BEFORE_SHA
  else
    fail $USAGE "it runs in the pipelines of merge requests and of branches"
  fi
}

# Takes what is missing, and how to mend that.
lacks_token() {
  fail $UNKNOWN "nothing was checked, since $1. A request from a fork gets no secrets or tokens: review it, then push \
its commits to a branch of this repository. Otherwise, $2"
}

choose_fleet() {
  case ${ARGOVIEW_ARGOCD:+argocd}${ARGOVIEW_SERVER:+server} in
    argocd)
      fleet=(--argocd "$ARGOVIEW_ARGOCD")
      [[ ${ARGOCD_AUTH_TOKEN:-} ]] || lacks_token "ARGOCD_AUTH_TOKEN is empty" "see that this job gets the secret"
      ;;
    server)
      fleet=(--server "$ARGOVIEW_SERVER")
      # GitLab gives a job its token at the start. On GitHub, argoview asks for one itself.
      export ARGOVIEW_TOKEN=${ARGOVIEW_TOKEN:-${ARGOVIEW_JOB_TOKEN:-}}
      [[ $ARGOVIEW_TOKEN || ${ACTIONS_ID_TOKEN_REQUEST_URL:-} ]] || lacks_token "this job has no token for the server" \
        "give the job 'id-token: write' on GitHub, or id_tokens on GitLab, or set ARGOVIEW_TOKEN (server-token)"
      ;;
    *) fail $USAGE "give one address: Argo CD's (argocd, ARGOVIEW_ARGOCD) or a server's (server, ARGOVIEW_SERVER)" ;;
  esac
}

is_shallow() { [[ $(git rev-parse --is-shallow-repository) == true ]]; }

has_commit() { git cat-file -e "$1^{commit}" 2>/dev/null; }

# A common ancestor is not enough: a later one may lie behind a cut in the history, and the merge would be wrong.
has_merge_base() {
  local apart
  git merge-base "$1" "$2" >/dev/null 2>&1 && apart=$(git rev-list "$1...$2") &&
    ! grep -qxFf "$(git rev-parse --git-path shallow)" <<<"$apart"
}

has_history() {
  if [[ $job == rollout ]]; then
    has_commit "${base:-HEAD^}"
  else
    has_merge_base "${base:-refs/remotes/origin/$target}" HEAD &&
      { [[ ! $tip ]] || has_merge_base "refs/remotes/origin/$target" "$tip"; }
  fi
}

fetch() { GIT_TERMINAL_PROMPT=0 git fetch --quiet --no-tags --no-recurse-submodules origin "$@"; }

fetch_history() {
  local depth wanted=("+refs/heads/$target:refs/remotes/origin/$target" "$(git rev-parse HEAD)" ${base:+"$base"})
  local refused="the history of $target cannot be fetched. If the checkout has persist-credentials: false, \
give it fetch-depth: 0 too"
  # Argo CD renders a commit only if it is on a branch. That of a merged request may be gone.
  if [[ $own ]] && GIT_TERMINAL_PROMPT=0 git ls-remote --exit-code origin "refs/heads/$own" &>/dev/null; then
    wanted+=("+refs/heads/$own:refs/remotes/origin/$own")
  fi
  if ! is_shallow; then
    fetch "${wanted[@]}" && return
    # A whole checkout of actions/checkout has just fetched every branch. GitLab's may have them from an earlier job.
    [[ ${GITHUB_ACTIONS:-} ]] && has_commit "${base:-refs/remotes/origin/$target}" && return
    fail $UNKNOWN "$refused"
  fi
  for depth in --depth=50 --depth=400 --depth=3200 --unshallow; do
    fetch "$depth" "${wanted[@]}" || fail $UNKNOWN "$refused"
    if ! is_shallow || has_history; then return; fi
  done
}

run() {
  local job commit tip="" target own="" base="" fleet head command more status=0
  if [[ ${GITHUB_ACTIONS:-} ]]; then read_github_event; else read_gitlab_event; fi
  [[ $base == *[1-9a-f]* ]] || base="" # a new branch has zeros
  choose_fleet
  head=$(git rev-parse HEAD) || fail $USAGE "there is no checkout here; check the repository out first"
  # A checkout of the target branch would give an empty plan, which passes.
  [[ $head == "$commit" || $head == "$tip" ]] || fail $USAGE "the checkout is at $head, but this job is for $commit"

  if [[ $job == plan ]]; then
    command=(plan --branch "$target" ${base:+--base "$base"})
    [[ ${ARGOVIEW_FAIL_ON:-} == none ]] || command+=(--fail-on "${ARGOVIEW_FAIL_ON:-data-loss}")
    if is_on ARGOVIEW_RENDER_BRANCHES false; then command+=(--render-branches); fi
    # An older file, or a link that the request brings, must not pass for this plan.
    rm -f "$ARGOVIEW_PLAN_FILE"
    command+=(--save "$ARGOVIEW_PLAN_FILE")
    more=${ARGOVIEW_PLAN_ARGS:-}
  else
    command=(rollout "$commit" ${base:+--since "$base"} --wait --timeout "${ARGOVIEW_TIMEOUT:-15m}")
    more=${ARGOVIEW_ROLLOUT_ARGS:-}
  fi
  if is_on ARGOVIEW_COMMENT true; then command+=(--comment); fi
  set -f # the words are split, but a `*` stays
  # shellcheck disable=SC2206
  command+=("${fleet[@]}" $more)

  fetch_history
  # A new home, since programs and renders that an earlier job left on this runner would be trusted.
  ARGOVIEW_HOME=$(mktemp -d "$work/home.XXXXXX")
  export ARGOVIEW_HOME
  trap 'rm -rf "$ARGOVIEW_HOME"' EXIT
  unset DATABASE_URL # it is for the project's own jobs
  if is_on ARGOVIEW_INSTALL_TOOLS true; then
    # A failure counts, but the command still runs, so that an older comment does not look current.
    "$work/venv/bin/argoview" tools install "${fleet[@]}" >/dev/null || status=$UNKNOWN
  fi
  "$work/venv/bin/argoview" "${command[@]}" || status=$?
  return $status
}

case $1 in
  install | run) "$1" ;;
  *) fail $USAGE "give install or run, not $1" ;;
esac

#!/usr/bin/env bash
# Writes the manifests of `kubectl apply -k deploy` from the chart, into this folder or the one that is given.
set -euo pipefail
here=$(dirname "$0")

for name in rbac migration web sync redis; do
  manifests=$(helm template argoview "$here/chart" --namespace argoview --values "$here/values.yaml" --show-only "templates/$name.yaml")
  {
    echo "# Generated from chart/ by \`make deploy\`. Change it with a patch in kustomization.yaml."
    grep -v -e '^# Source:' -e '^$' <<<"$manifests"
  } >"${1:-$here}/$name.yaml"
done

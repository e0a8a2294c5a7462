#!/usr/bin/env bash
# Builds a release's wheel and chart: package.sh VERSION IMAGE FOLDER
set -euo pipefail
version=$1 image=$2 folder=$3
root=$(dirname "$0")/..

if ! grep -qxF "version = \"$version\"" "$root/pyproject.toml"; then
  echo "pyproject.toml does not have the version $version" >&2
  exit 1
fi
python -m pip wheel --quiet --no-deps --wheel-dir "$folder" "$root"

copy=$(mktemp -d)
trap 'rm -r "$copy"' EXIT
cp -RL "$root/deploy/chart" "$copy"
sed -i "s|^  repository: \"\"\$|  repository: $image|" "$copy/chart/values.yaml"
helm package "$copy/chart" --destination "$folder"

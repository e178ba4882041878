#!/usr/bin/env bash
# Runs every fuzz target for the time given, such as 30s. Go keeps a failing input in the package's testdata/.
set -euo pipefail
cd "$(dirname "$0")/.."

status=0
while IFS=: read -r file target; do
	echo "Fuzzing ${target#func } in $(dirname "$file")"
	"${GO:-go}" test "./$(dirname "$file")" -run '^$' -fuzz "^${target#func }\$" -fuzztime "$1" </dev/null || status=1
done < <(grep -rEo --include='*_test.go' '^func Fuzz[A-Za-z0-9_]*' apis controllers pkg)
exit "$status"

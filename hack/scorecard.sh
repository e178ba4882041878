#!/bin/sh
# Validates bundle/, and runs the scorecard tests that its configuration lists. Both programs exit
# with 0 on findings that must fail here, so their output decides.
set -eu
cd "$(dirname "$0")/.."

if ! report=$(bin/operator-sdk bundle validate ./bundle --select-optional suite=operatorframework 2>&1) ||
	printf '%s' "$report" | grep -Eq 'level=(warning|error)'; then
	printf '%s\n' "$report" >&2
	exit 1
fi
echo "pass  bundle validate"

# `operator-sdk scorecard` runs this program in a Pod, where it reads /bundle. A chroot serves as well.
if ! unshare --map-root-user true; then
	echo "The scorecard tests need Linux with user namespaces. With a cluster, run: bin/operator-sdk scorecard ./bundle" >&2
	exit 1
fi
pod=$(mktemp -d)
trap 'rm -rf "$pod"' EXIT
cp -R bundle bin/scorecard-test "$pod"
mkdir "$pod/tmp"

tests=$(sed -n '/^ *- scorecard-test$/{n;s/^ *- //p;}' bundle/tests/scorecard/config.yaml)
for test in ${tests:?the scorecard configuration lists no test}; do
	result=$(TMPDIR=/tmp unshare --map-root-user --root "$pod" /scorecard-test "$test")
	if [ "$(printf '%s\n' "$result" | sed -n 's/.*"state": "\(.*\)".*/\1/p' | sort -u)" != pass ]; then
		printf 'FAIL  %s\n%s\n' "$test" "$result" >&2
		exit 1
	fi
	echo "pass  $test"
done

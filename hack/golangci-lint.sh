#!/bin/sh
# Provides bin/golangci-lint at the version that tests/tools/golangci-lint pins.
set -eu
. "$(dirname "$0")/cache.sh"

module=github.com/golangci/golangci-lint/v2
version=$(pinned golangci-lint $module)
prefix=$cache/golangci-lint-$version

mkdir -p bin
rm -f bin/golangci-lint
if from_conda "$prefix" "golangci-lint=$version"; then
	# A copy, since make would compare the age of a link's target.
	cp "$prefix/bin/golangci-lint" bin/golangci-lint
else
	echo "Building golangci-lint $version (a few minutes, once)"
	"$GO" build -C tests/tools/golangci-lint -o "$PWD/bin/golangci-lint" $module/cmd/golangci-lint
fi

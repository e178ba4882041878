#!/bin/sh
# hack/build-static.sh OS ARCH FILE builds the binary of a release, for an archive or the image. It
# needs no file beside it, not even a time zone database.
set -eu
CGO_ENABLED=0 GOOS=$1 GOARCH=$2 "${GO:-go}" build -C "$(dirname "$0")/.." -trimpath -tags timetzdata -gcflags all=-dwarf=false \
	-ldflags "-s -w -X github.com/templateoperator/template-operator/pkg/cli/internal/version.release=${VERSION:+v$VERSION}" -o "$3" .

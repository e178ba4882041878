#!/bin/sh
# hack/tool.sh NAME provides bin/NAME at the version that tests/tools pins, from conda-forge if it
# has that version, and else from a Go build.
set -eu
. "$(dirname "$0")/cache.sh"

name=$1
folder=$name
conda_package=$name
ldflags="-s -w"
case $name in
golangci-lint)
	module=github.com/golangci/golangci-lint/v2
	package=$module/cmd/golangci-lint
	;;
helm)
	conda_package=kubernetes-helm
	module=helm.sh/helm/v4
	package=$module/cmd/helm
	;;
kustomize)
	module=sigs.k8s.io/kustomize/kustomize/v5
	package=$module
	;;
operator-sdk)
	module=github.com/operator-framework/operator-sdk
	package=$module/cmd/operator-sdk
	;;
opm)
	folder=operator-sdk
	module=github.com/operator-framework/operator-registry
	package=$module/cmd/opm
	;;
scorecard-test)
	folder=operator-sdk
	module=github.com/operator-framework/operator-sdk
	package=$module/images/scorecard-test
	;;
*)
	echo "There is no tool named $name" >&2
	exit 1
	;;
esac
version=$(pinned "$folder" $module)
prefix=$cache/$name-$version

if [ "$folder" = operator-sdk ]; then
	# scorecard-test and opm must be static to run in a chroot or a bare image. Each of the three runs for
	# a second or so, which is not worth the minutes that optimising them takes.
	export CGO_ENABLED=0
	set -- -tags containers_image_openpgp -gcflags 'all=-N -l -dwarf=false'
	# The bundle records this version.
	ldflags="$ldflags -X $module/internal/version.Version=v$version -X $module/internal/version.GitVersion=v$version"
else
	set --
fi

if [ ! -e "$prefix/complete" ] && ! from_conda "$prefix" "$conda_package=$version"; then
	echo "Building $name $version with Go (up to several minutes, once)"
	"$GO" build -C "tests/tools/$folder" "$@" -ldflags "$ldflags" -o "$prefix/bin/$name" "$package"
	touch "$prefix/complete"
fi

# A copy, since make would compare the age of a link's target.
mkdir -p bin
rm -f "bin/$name"
cp "$prefix/bin/$name" "bin/$name"

#!/bin/sh
# Links etcd, kube-apiserver, kube-controller-manager and kubectl into bin/control-plane. They come
# from the folder that CONTROL_PLANE_DIR names, else from conda-forge if micromamba is on PATH, else
# from a Go build. CONTROL_PLANE_SOURCE=go passes over conda-forge.
set -eu
named=${CONTROL_PLANE_DIR:-}
case $named in "" | /*) ;; *) named=$PWD/$named ;; esac
. "$(dirname "$0")/cache.sh"

build_with_go() {
	version=$(pinned kubernetes k8s.io/kubernetes)
	source=$cache/control-plane-go-$version-etcd-$(pinned kubernetes go.etcd.io/etcd/server/v3)
	[ -e "$source/complete" ] && return
	echo "Building Kubernetes $version and etcd with Go (about 7 minutes on 2 cores, once)"

	# An unstamped server reports v0.0.0, which clients refuse.
	minor=${version#*.}
	ldflags="-s -w"
	for package in k8s.io/component-base/version k8s.io/client-go/pkg/version; do
		ldflags="$ldflags -X $package.gitVersion=v$version -X $package.gitMajor=${version%%.*} -X $package.gitMinor=${minor%%.*}"
	done
	for program in kube-apiserver kube-controller-manager kubectl; do
		echo "  $program"
		"$GO" build -C tests/tools/kubernetes -ldflags "$ldflags" -o "$source/$program" "k8s.io/kubernetes/cmd/$program"
	done
	echo "  etcd"
	"$GO" build -C tests/tools/kubernetes -ldflags "-s -w" -o "$source/etcd" go.etcd.io/etcd/server/v3
	touch "$source/complete"
}

if [ -n "$named" ]; then
	source=$named
elif [ "${CONTROL_PLANE_SOURCE:-}" != go ] && control_plane_from_conda "$kubernetes_version"; then
	source=$prefix/bin
else
	build_with_go
fi

programs="etcd kube-apiserver kube-controller-manager kubectl"
for program in $programs; do
	if [ ! -x "$source/$program" ]; then
		echo "$source has no $program. Name a folder with all of $programs in CONTROL_PLANE_DIR, or leave it unset." >&2
		exit 1
	fi
done
mkdir -p bin/control-plane
for program in $programs; do
	# The folder that the user names may be bin/control-plane itself.
	[ "$source/$program" -ef "bin/control-plane/$program" ] || ln -sf "$source/$program" "bin/control-plane/$program"
done

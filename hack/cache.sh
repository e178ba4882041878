# Sourced by the scripts that fetch tools. They keep them in the user's cache folder, which
# outlives `make clean` and serves every checkout, and link them into bin/. A script that is not
# directly in hack/ sets root first.

cd "${root:-$(dirname "$0")/..}" || exit
GO=${GO:-go}
cache=${XDG_CACHE_HOME:-$HOME/.cache}/template-operator
# The Kubernetes that is taken from conda-forge.
kubernetes_version=1.34

# pinned TOOL MODULE prints the version of MODULE that tests/tools/TOOL requires, without its "v".
pinned() {
	"$GO" list -C "tests/tools/$1" -m -f '{{.Version}}' "$2" | sed 's/^v//'
}

# from_conda PREFIX PACKAGE... installs the packages under PREFIX, once. It fails if there is no
# micromamba or the packages cannot be had, and a caller that can then builds with Go.
from_conda() {
	prefix=$1
	shift
	command -v micromamba >/dev/null || return 1
	[ -e "$prefix/complete" ] && return 0
	echo "Installing $* from conda-forge (under a minute, once)"
	rm -rf "$prefix"
	if ! micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge --override-channels "$@"; then
		echo "micromamba could not install $*" >&2
		return 1
	fi
	touch "$prefix/complete"
}

# control_plane_from_conda VERSION is from_conda for etcd and a Kubernetes. It leaves the programs in $prefix/bin.
control_plane_from_conda() {
	from_conda "$cache/control-plane-conda-$1" "kubernetes-server=$1" "kubernetes-client=$1" etcd
}

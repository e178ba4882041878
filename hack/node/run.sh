#!/bin/bash
# hack/node/run.sh COMMAND... starts a one-node cluster with no container engine, and runs the command beside it as
# its administrator. Both live in namespaces of their own, which have no route out and end with the command. Nothing
# is installed on the machine. The logs are left in bin/node.
set -eu
root=$(cd "$(dirname "$0")/../.." && pwd)
. "$root/hack/cache.sh"

missing=()
[ "$(uname -s)" = Linux ] || missing+=("Linux")
[ "$(id -u)" = 0 ] || missing+=("root")
grep -qsx 'VERSION_CODENAME=bookworm' /etc/os-release || missing+=("Debian 12, whose packages it unpacks")
[ -e /sys/fs/cgroup/memory/cgroup.procs ] && [ -w /sys/fs/cgroup/memory ] || missing+=("cgroup v1, mounted for writing")
unshare --net --mount --pid --cgroup --fork true 2>/dev/null || missing+=("unshare, and the right to make namespaces")
grep -qsw overlay /proc/filesystems && [ -e /proc/sys/net/bridge ] || missing+=("the kernel modules overlay and br_netfilter")
command -v micromamba >/dev/null || missing+=("micromamba on PATH, for the kubelet and CoreDNS")
if [ ${#missing[@]} -gt 0 ]; then
	echo "A node cannot start here. It needs:" >&2
	printf '  %s\n' "${missing[@]}" >&2
	echo "Or use a throwaway cluster of your own: make test-cluster KUBECONFIG=FILE IMAGE=IMAGE" >&2
	exit 1
fi

kubernetes=$cache/node-conda-$kubernetes_version
from_conda "$kubernetes" kubernetes-{server,node,client}="$kubernetes_version" etcd coredns

packages=$cache/node-debian
if [ ! -e "$packages/complete" ]; then
	echo "Unpacking containerd, buildah and a registry from Debian (under a minute, once)"
	rm -rf "$packages"
	mkdir -p "$packages"/{apt/partial,lists/partial,etc,usr/{bin,lib,sbin}}
	ln -s usr/{bin,lib,sbin} "$packages"
	apt=(apt-get -qq -o "Dir::Cache::archives=$packages/apt" -o "Dir::State::lists=$packages/lists" -o APT::Sandbox::User=root)
	"${apt[@]}" update
	"${apt[@]}" install --download-only --reinstall --no-install-recommends buildah busybox-static containerd \
		containernetworking-plugins docker-registry iproute2 iptables openssl runc
	for package in "$packages"/apt/*.deb; do
		dpkg-deb --fsys-tarfile "$package" | tar -x --keep-directory-symlink -C "$packages"
	done
	rm -r "$packages"/{apt,lists}
	touch "$packages/complete"
fi

# Nothing can be downloaded from inside.
make --silent cluster-tools bin/scorecard-test
"$GO" mod download
rm -rf bin/node
mkdir -p bin/node

# The kubelet takes over the cgroups that it sees, so it gets one below ours in each hierarchy.
cgroups=()
stop() {
	# The end of unshare ends every process of the node.
	{ kill -KILL $(jobs -pr) && wait; } 2>/dev/null || true
	[ ${#cgroups[@]} -gt 0 ] || return
	for _ in {1..20}; do
		find "${cgroups[@]}" -depth -type d -delete 2>/dev/null && return
		sleep 0.5
	done
}
trap stop EXIT
while IFS=: read -r _ controllers path; do
	[ -n "$controllers" ] || continue
	own=/sys/fs/cgroup/${controllers#name=}$path
	cgroup=$own/template-operator-node-$$
	mkdir "$cgroup"
	cgroups+=("$cgroup")
	case ,$controllers, in
	*,cpuset,*) cp "$own"/cpuset.{cpus,mems} "$cgroup" ;;
	# The default would weigh the whole cluster as one process.
	*,cpu,*) echo 4096 >"$cgroup/cpu.shares" ;;
	esac
done </proc/self/cgroup

(
	for cgroup in "${cgroups[@]}"; do echo $BASHPID >"$cgroup/cgroup.procs"; done
	# A proxy, a kubeconfig or a registry login of the user's has no place in there.
	exec env -i HOME=/run/node KUBECONFIG=/run/node/admin.kubeconfig XDG_CACHE_HOME="${cache%/*}" BUILDAH_ISOLATION=chroot \
		GOCACHE="$("$GO" env GOCACHE)" GOMODCACHE="$("$GO" env GOMODCACHE)" GOPROXY=off \
		PATH="$("$GO" env GOROOT)/bin:$kubernetes/bin:/usr/sbin:/usr/bin" \
		unshare --net --mount --pid --ipc --uts --cgroup --fork --kill-child --mount-proc "$root/hack/node/boot.sh" "$packages" "$@"
) <&0 &
wait $!

#!/bin/bash
# The first process in the namespaces that run.sh makes. It is given the folder of Debian's packages, and the command.
set -eu
[ $$ = 1 ] || { echo "Use run.sh: this script would change the machine." >&2; exit 1; }
here=$(dirname "$0") logs=$PWD/bin/node packages=$1
shift
# The address of the bridge, at which the API server, the registry and DNS answer.
address=10.244.0.1

# overlay FOLDER LAYERS lays other folders over one of the machine's, and keeps what is written there in memory.
overlay() {
	mkdir -p "/run/node$1"/{upper,work}
	mount -t overlay overlay -o "lowerdir=$2$1,upperdir=/run/node$1/upper,workdir=/run/node$1/work" "$1"
}

mount_file_systems() {
	mount -t tmpfs tmpfs /run
	overlay /usr "$packages/usr:"
	overlay /etc "$here/etc:$packages/etc:"
	overlay /var ""
	overlay /opt ""
	# The checkout may lie below one of those, and what is written to it must last.
	mount --no-canonicalize --rbind . "$PWD"
	cd "$PWD"
	# These hold overlays of their own, which cannot lie on another.
	for folder in /var/lib/{containerd,containers,kubelet}; do mount -m -t tmpfs tmpfs "$folder"; done
	ldconfig
	for program in ip{,6}tables{,-save,-restore}; do ln -sf xtables-nft-multi "/usr/sbin/$program"; done

	# In a cgroup namespace, a new mount shows only our own subtree.
	mount -t sysfs -o ro sysfs /sys
	mount -t tmpfs tmpfs /sys/fs/cgroup
	for controllers in $(cut -d: -f2 /proc/self/cgroup); do
		mkdir "/sys/fs/cgroup/${controllers#name=}"
		mount -t cgroup -o "${controllers/#name=/none,name=}" cgroup "/sys/fs/cgroup/${controllers#name=}"
	done

	# Only the sysctls of our network stay writable. For those that it would tune, the kubelet sees plain files.
	mount --bind /proc/sys /proc/sys
	mount --bind /proc/sys/net /proc/sys/net
	mount -o remount,bind,ro /proc/sys
	for setting in vm/{overcommit_memory=1,panic_on_oom=0} kernel/{panic=10,panic_on_oops=1} kernel/keys/root_max{keys=1000000,bytes=25000000}; do
		echo "${setting#*=}" >"/run/node/${setting##*/}"
		mount --bind "/run/node/${setting##*/}" "/proc/sys/${setting%=*}"
	done
	mount --bind /dev/null /dev/kmsg
	mount --make-rshared /
}

set_up_network() {
	echo node >/etc/hostname
	hostname node
	ip link set lo up
	ip link add cni0 address 02:00:00:00:00:01 up type bridge
	ip address add $address/24 dev cni0
	ip route add 10.96.0.0/16 dev cni0
	echo 1 >/proc/sys/net/ipv4/ip_forward
	echo 1 >/proc/sys/net/bridge/bridge-nf-call-iptables
}

# certificate NAME SUBJECT [OPTION...] writes NAME.key and NAME.crt.
certificate() {
	openssl ecparam -name prime256v1 -genkey -noout -out "$1.key"
	openssl req -x509 -new -key "$1.key" -out "$1.crt" -subj "$2" "${@:3}"
}

issue_certificates() {
	local signed=(-CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE) name names=IP:$address,IP:10.96.0.1,DNS:kubernetes.default.svc
	for name in $(sed -n "s/^$address //p" /etc/hosts); do names+=,DNS:$name; done
	certificate ca /CN=ca
	certificate server /CN=node "${signed[@]}" -addext "subjectAltName=$names"
	certificate admin /O=system:masters/CN=admin "${signed[@]}"
	kubectl config set-cluster node --server https://$address:6443 --certificate-authority ca.crt
	kubectl config set-credentials admin --client-certificate admin.crt --client-key admin.key
	kubectl config set-context node --cluster node --user admin
	kubectl config use-context node
	cp ca.crt /etc/ssl/certs/node.crt
}

start() { "$@" >"$logs/$1.log" 2>&1 & }

await() {
	for _ in {1..300}; do
		"$@" >"$logs/await.log" 2>&1 && return
		sleep 1
	done
	echo "The node did not start: \"$*\" keeps failing. The logs are in $logs." >&2
	exit 1
}

start_programs() {
	start etcd --data-dir /var/lib/etcd --unsafe-no-fsync --log-level warn
	start containerd
	start docker-registry serve /etc/node/registry.yaml
	start kube-apiserver --etcd-servers http://127.0.0.1:2379 --advertise-address $address --service-cluster-ip-range 10.96.0.0/16 \
		--tls-cert-file server.crt --tls-private-key-file server.key --client-ca-file ca.crt --authorization-mode RBAC \
		--service-account-issuer https://kubernetes.default.svc --service-account-key-file ca.key --service-account-signing-key-file ca.key \
		--kubelet-client-certificate admin.crt --kubelet-client-key admin.key --enable-admission-plugins OwnerReferencesPermissionEnforcement
	await kubectl get --raw /readyz
	start kube-controller-manager --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0 --use-service-account-credentials \
		--service-account-private-key-file ca.key --root-ca-file ca.crt --node-monitor-grace-period 5m
	start kube-scheduler --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0
	start kubelet --kubeconfig "$KUBECONFIG" --config /etc/node/kubelet.yaml --node-ip $address
	# By default it would set the machine's conntrack limits.
	start kube-proxy --kubeconfig "$KUBECONFIG" --cluster-cidr 10.244.0.0/24 --oom-score-adj 0 --conntrack-max-per-core 0 \
		--conntrack-tcp-timeout-established 0 --conntrack-tcp-timeout-close-wait 0 --iptables-localhost-nodeports=false
	start coredns -conf /etc/node/Corefile
}

mount_file_systems
set_up_network
pushd /run/node >/dev/null
issue_certificates >/dev/null
start_programs
popd >/dev/null
"$here/images.sh" >"$logs/images.log"
await kubectl get serviceaccount default
await kubectl wait --for condition=Ready node/node --timeout 0
echo "The node is ready"
# Not exec: as the first process, this shell collects the orphans.
"$@"
exit

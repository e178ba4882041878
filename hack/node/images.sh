#!/bin/bash
# Makes stand-ins for the public images that the build and the tests name, since the node can pull none. Each is
# Debian's busybox, with the real program where there is one. boot.sh runs this.
set -eu
root=$PWD
cd "$(mktemp -d /run/node/images.XXXX)"
mkdir -m 1777 tmp
mkdir bin
cp /usr/bin/busybox "$root"/bin/{opm,scorecard-test} .
for applet in $(./busybox --list); do ln -s /busybox "bin/$applet"; done
cp /etc/ssl/certs/ca-certificates.crt .

# image NAME LINE... builds an image from the lines of a Dockerfile, and pushes it.
image() {
	printf '%s\n' "${@:2}" | buildah build --quiet --file - --tag "$1" .
	buildah push --quiet "$1"
}
named_in() { grep -Eom1 "[^ ]*$1:[^ ]+" "$root/$2"; }

busybox=registry.example.com/busybox
image $busybox 'FROM scratch' 'COPY busybox /' 'COPY bin /bin' 'COPY tmp /tmp' 'RUN chmod 1777 /tmp' 'ENV PATH=/bin' 'USER 1001'
image registry.example.com/pause "FROM $busybox" 'ENTRYPOINT ["sleep", "inf"]'
image "$(named_in scorecard-test config/scorecard/config.yaml)" "FROM $busybox" 'COPY scorecard-test /bin/'
image "$(named_in opm config/catalog/Dockerfile)" "FROM $busybox" 'COPY opm /bin/'

# The Go image gets this machine's toolchain and caches as volumes.
image "registry.example.com/$(named_in golang Dockerfile)" "FROM $busybox" 'USER 0' 'COPY ca-certificates.crt /etc/ssl/certs/' \
	'ENV PATH=/go/bin:/bin GOPATH=/tmp GOMODCACHE=/modules GOCACHE=/cache GOPROXY=off'
printf '[containers]\nvolumes = ["%s:/go:ro", "%s:/modules", "%s:/cache"]\n' "$(go env GOROOT)" "$GOMODCACHE" "$GOCACHE" >/etc/containers/containers.conf

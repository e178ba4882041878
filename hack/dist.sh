#!/bin/sh
# hack/dist.sh DIR OS/ARCH... adds an archive for each platform to DIR, and then the checksums of
# everything there.
set -eu
dist=$(cd "$1" && pwd)
shift
staging=$(mktemp -d)
trap 'rm -rf "$staging"' EXIT

rm -f "$dist"/template-operator_*.tar.gz "$dist/checksums.txt"
# Under these names, kubectl finds the binary as a plugin, and has it complete its arguments.
ln -s template-operator "$staging/kubectl-template"
ln -s template-operator "$staging/kubectl_complete-template"
for platform; do
	os=${platform%/*} arch=${platform#*/}
	echo "Building for $platform (several minutes the first time)"
	"$(dirname "$0")/build-static.sh" "$os" "$arch" "$staging/template-operator"
	tar -C "$staging" -czf "$dist/template-operator_${VERSION}_${os}_$arch.tar.gz" template-operator kubectl-template kubectl_complete-template
done

cd "$dist"
if command -v sha256sum >/dev/null; then
	sha256sum -- *.tar.gz *.tgz *.yaml >checksums.txt
else
	shasum -a 256 -- *.tar.gz *.tgz *.yaml >checksums.txt
fi

#!/bin/sh
# hack/publish.sh DIR pushes the image, the bundle, the catalog and the chart of VERSION to REGISTRY, and leaves in
# DIR the files that install them.
set -eu
cd "$(dirname "$0")/.."
dist=$1 olm=$1/olm

if ! printf '%s\n' "${REGISTRY:-}" | grep -Eqx '(localhost|[a-z0-9-]+[.:][a-z0-9.:-]+)(/[a-z0-9._-]+)*'; then
	echo "REGISTRY is \"${REGISTRY:-}\"; expected a host and perhaps a path, as in: make publish REGISTRY=registry.example.com/team" >&2
	exit 1
fi
# OLM and Helm need a semantic version, and a tag cannot hold its "+".
if ! printf '%s\n' "$VERSION" | grep -Eqx '[0-9]+\.[0-9]+\.[0-9]+(-[0-9a-z.-]+)?'; then
	echo "VERSION is \"$VERSION\"; expected one such as 1.2.3 or 1.2.3-rc.1" >&2
	exit 1
fi
# An IMAGE in the environment may name an earlier version, which must not be overwritten.
export IMAGE="$REGISTRY/template-operator:$VERSION"
bundle=$REGISTRY/template-operator-bundle:$VERSION
catalog=$REGISTRY/template-operator-catalog:$VERSION

make --no-print-directory bin/operator-sdk bin/opm manifests chart IMAGE="$IMAGE" DIST="$dist"
hack/catalog.sh "$olm"

make --no-print-directory image IMAGE="$IMAGE"
hack/image.sh "$bundle" --file "$olm/bundle.Dockerfile" "$olm"
hack/image.sh "$catalog" --file config/catalog/Dockerfile "$olm"
bin/helm push "$dist/template-operator-$VERSION.tgz" "oci://$REGISTRY/charts" ${PLAIN_HTTP:+--plain-http}

echo "Published:"
printf '  %s\n' "$IMAGE" "$bundle" "$catalog" "oci://$REGISTRY/charts/template-operator:$VERSION"

#!/bin/sh
# hack/catalog.sh DIR writes what OLM needs of VERSION in REGISTRY to DIR: bundle/ and its Dockerfile, a valid catalog/,
# and subscription.yaml. It asks no registry.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
localized() {
	sed -E -e "s/([v<:])[0-9]+\.[0-9]+\.[0-9]+$/\1$VERSION/" -e "s|registry\.example\.com|$REGISTRY|" "$root/config/catalog/$1"
}

"$root/hack/bundle.sh" "$1"
localized subscription.yaml >"$1/subscription.yaml"
mkdir -p "$1/catalog"
cd "$1"
# The template's last entry names the bundle's image. Its folder gives the same, before anything is pushed.
localized catalog-template.yaml | sed '/schema: olm.bundle/,$d' |
	"$root/bin/opm" alpha render-template basic --output yaml - >catalog/package.yaml
"$root/bin/opm" render ./bundle --alpha-image-ref-template "$REGISTRY/template-operator-bundle:$VERSION" --output yaml >catalog/bundle.yaml
"$root/bin/opm" validate catalog

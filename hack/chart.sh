#!/bin/sh
# hack/chart.sh DIR writes template-operator-VERSION.tgz to DIR, in place of any other version: the Helm
# chart, with IMAGE as its default image.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
staging=$(mktemp -d)
trap 'rm -rf "$staging"' EXIT

# Helm would follow the links too, with a warning for each.
cp -RL "$root/config/chart" "$staging/chart"
sed "s|registry.example.com/template-operator:latest|$IMAGE|" "$root/config/chart/values.yaml" >"$staging/chart/values.yaml"
# A chart's version must be semantic, which one such as "nightly" is not.
version=$VERSION
printf '%s\n' "$VERSION" | grep -Eqx 'v?[0-9]+\.[0-9]+\.[0-9]+([-+][0-9A-Za-z.+-]+)?' ||
	version=0.0.0+$(printf %s "$VERSION" | tr -c 0-9A-Za-z -)
"$root/bin/helm" package "$staging/chart" --version "$version" --app-version "$VERSION" --destination "$staging" >/dev/null

mkdir -p "$1"
rm -f "$1"/template-operator-*.tgz
mv "$staging"/template-operator-*.tgz "$1"

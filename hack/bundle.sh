#!/bin/sh
# hack/bundle.sh DIR writes bundle/ and bundle.Dockerfile under DIR.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
manifests=$("$root/hack/manifests.sh" config/manifests)

# operator-sdk reads PROJECT from, and writes to, the folder that it runs in.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp "$root/PROJECT" "$work"
(
	cd "$work"
	printf '%s\n' "$manifests" |
		"$root/bin/operator-sdk" generate bundle --quiet --version "$VERSION" --channels stable --default-channel stable

	# OLM makes a Service of its own for the webhook.
	rm bundle/manifests/template-operator-webhook_v1_service.yaml
	# The time of the run would make every bundle differ from the last.
	csv=bundle/manifests/template-operator.clusterserviceversion.yaml
	grep -v '^    createdAt: ' $csv >timeless
	mv timeless $csv
)
mkdir -p "$1"
rm -rf "$1/bundle"
mv "$work/bundle" "$work/bundle.Dockerfile" "$1"

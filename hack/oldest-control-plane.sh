#!/bin/sh
# Links bin/oldest-control-plane to the programs of the oldest Kubernetes that the bundle admits.
set -eu
. "$(dirname "$0")/cache.sh"

version=$(sed -n 's/^  minKubeVersion: \([0-9]*\.[0-9]*\).*/\1/p' bundle/manifests/*.clusterserviceversion.yaml)
if ! control_plane_from_conda "$version"; then
	echo "Kubernetes $version comes from conda-forge, by micromamba. Put that on PATH, or name a folder with the programs in OLDEST_CONTROL_PLANE_DIR." >&2
	exit 1
fi
mkdir -p bin
ln -sfn "$prefix/bin" bin/oldest-control-plane

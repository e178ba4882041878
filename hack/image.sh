#!/bin/sh
# hack/image.sh NAME ARGUMENT... builds an image for IMAGE_PLATFORMS with BUILDER, and pushes it.
set -eu
name=$1
shift
case $BUILDER in
docker)
	# An attestation would be one more entry in the index, which not every reader of a bundle expects.
	docker buildx build --platform "$IMAGE_PLATFORMS" --provenance=false --tag "$name" --push "$@"
	;;
podman | buildah)
	# These add to a list that exists, so each build gets one of its own.
	list=localhost/template-operator-build-$$
	"$BUILDER" build --platform "$IMAGE_PLATFORMS" --manifest "$list" "$@"
	"$BUILDER" manifest push --all --rm ${PLAIN_HTTP:+--tls-verify=false} "$list" "docker://$name"
	;;
*)
	echo "BUILDER is \"$BUILDER\"; expected docker, podman or buildah" >&2
	exit 1
	;;
esac

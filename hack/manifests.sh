#!/bin/sh
# hack/manifests.sh FOLDER prints what kustomize builds there, with IMAGE as the operator's image.
# Kustomize's own images field would miss the places where the bundle names it.
set -eu
cd "$(dirname "$0")/.."
manifests=$(bin/kustomize build "$1")
printf '%s\n' "$manifests" | sed "s|registry.example.com/template-operator:latest|$IMAGE|"

#!/bin/sh
# A tour of the operator. `make demo` runs it on a throwaway cluster.
set -eu
cd "$(dirname "$0")/.."

step() {
	printf '\n\n== %s\n' "$*"
}

# show prints a command as one would type it, and runs it.
show() {
	printf '\n$ %s\n' "$1"
	eval "$1"
}

images="kubectl get deployments -A -o custom-columns='NAMESPACE:.metadata.namespace,NAME:.metadata.name,REPLICAS:.spec.replicas,IMAGE:.spec.template.spec.containers[0].image'"
rolled_out='.status.conditions[?(@.type=="RolledOut")]'

step "The platform team publishes a Template"
show "kubectl apply -f config/samples/demo/1-namespaces.yaml"
show "cat config/samples/demo/2-template.yaml"
show "kubectl apply -f config/samples/demo/2-template.yaml"
show "kubectl -n platform wait tpl/web-app --for=condition=Valid"
show "kubectl -n platform get tpl"

step "Two teams instantiate it, each with its own parameters"
show "cat config/samples/demo/3-instances.yaml"
show "kubectl apply -f config/samples/demo/3-instances.yaml"
show "kubectl wait ti -A --all --for=condition=Ready"
show "kubectl get ti -A"
show "kubectl get configmaps,services -A -l app.kubernetes.io/name=web-app"
show "$images"

step "Someone edits a rendered object, and the operator repairs it"
show "kubectl -n team-a patch configmap shop -p '{\"data\":{\"GREETING\":\"edited by hand\"}}' -o jsonpath='{.data.GREETING}{\"\\n\"}'"
show "kubectl -n team-a wait configmap/shop --for=jsonpath='{.data.GREETING}=Welcome to the shop'"
show "kubectl -n team-a get configmap shop -o jsonpath='{.data.GREETING}{\"\\n\"}'"

step "One edit to the Template reaches both teams"
show "kubectl -n platform patch tpl web-app --type=json -p '[{\"op\":\"replace\",\"path\":\"/spec/parameters/0/value\",\"value\":\"nginx:1.29\"}]'"
show "kubectl wait ti -A --all --for=jsonpath='{.status.resolvedTemplateRef.generation}=2'"
show "kubectl wait deployments -A --all --for=jsonpath='{.spec.template.spec.containers[0].image}=nginx:1.29'"
show "$images"
show "kubectl -n team-a events --for ti/shop"

step "Deleting the instances removes what they made"
show "kubectl delete -f config/samples/demo/3-instances.yaml --timeout=30s"
show "kubectl get configmaps,services,deployments -A -l app.kubernetes.io/name=web-app"
test -z "$(kubectl get configmaps,services,deployments -A -l app.kubernetes.io/name=web-app -o name)"
show "kubectl delete -f config/samples/demo/2-template.yaml --timeout=30s"

step "A Template can be a Helm chart"
show "cat config/samples/demo/helm/template.yaml"
show "sed 's|https://charts.example.com|$CHART_REPOSITORY|' config/samples/demo/helm/template.yaml | kubectl apply -f -"
show "kubectl apply -f config/samples/demo/helm/instances.yaml"
show "kubectl wait ti -A --all --for=condition=Healthy"
show "kubectl get services,secrets -A -l app.kubernetes.io/name=cache"

step "A bad edit stops at the first team"
show "kubectl -n platform patch tpl cache --type=merge -p '{\"spec\":{\"helm\":{\"valuesTemplate\":\"port: 638000\"}}}'"
show "kubectl -n platform wait tpl/cache --for=jsonpath='{$rolled_out.reason}=Halted'"
show "kubectl -n platform get tpl cache -o jsonpath='{$rolled_out.message}{\"\\n\"}'"
show "kubectl get ti -A"

step "Reverting the edit is the rollback"
show "kubectl -n platform patch tpl cache --type=merge -p '{\"spec\":{\"helm\":{\"valuesTemplate\":\"port: 6380\"}}}'"
show "kubectl -n platform wait tpl/cache --for=condition=RolledOut"
show "kubectl get ti -A"
show "kubectl delete -f config/samples/demo/helm/instances.yaml -f config/samples/demo/helm/template.yaml --timeout=30s"

step "Done. For a cluster of your own to try things on, run: make dev"

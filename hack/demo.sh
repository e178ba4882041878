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

# refused shows a command that a webhook must refuse. The API server takes a moment to learn of a new rule.
refused() {
	tries=0
	until eval "$1 --dry-run=server" 2>&1 | grep -q 'denied the request'; do
		tries=$((tries + 1))
		if [ $tries -eq 150 ]; then
			echo "No webhook refuses this: $1" >&2
			exit 1
		fi
		sleep 0.2
	done
	if show "$1" 2>&1; then
		exit 1
	fi
}

images="kubectl get deployments -A -o custom-columns='NAMESPACE:.metadata.namespace,NAME:.metadata.name,REPLICAS:.spec.replicas,IMAGE:.spec.template.spec.containers[0].image'"
rolled_out='.status.conditions[?(@.type=="RolledOut")]'

step "One set puts guard rails in every tenant's namespace"
show "kubectl apply -f config/samples/demo/1-namespaces.yaml"
show "cat config/samples/demo/guard-rails.yaml"
show "kubectl apply -f config/samples/demo/guard-rails.yaml"
show "kubectl -n platform wait tis/guard-rails --for=condition=Ready"
show "kubectl -n platform get tis"

step "A new namespace gets them too"
show "kubectl create namespace team-c"
show "kubectl label namespace team-c example.com/tenant=true"
show "kubectl -n platform wait tis/guard-rails --for=jsonpath='{.status.instances.ready}=3'"
show "kubectl get networkpolicies -A"

step "A tenant cannot undo them"
show "kubectl -n team-c create rolebinding carol --clusterrole=admin --user=carol"
refused "kubectl --as=carol -n team-c delete networkpolicy same-namespace-only"
refused "kubectl --as=carol -n team-c delete ti guard-rails"

step "The platform team can"
show "kubectl delete -f config/samples/demo/guard-rails.yaml --timeout=30s"
test -z "$(kubectl get ti,networkpolicies -A -o name)"

step "The platform team publishes a Template that teams instantiate themselves"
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

package fields

import (
	"cmp"
	"slices"
	"text/template"
)

// helpers take a child, which may be missing.
var helpers = template.FuncMap{
	"allReplicasReady":      allReplicasReady,
	"readyReplicas":         readyReplicas,
	"rolloutComplete":       rolloutComplete,
	"jobSucceeded":          func(job any) bool { return hasCondition(job, "Complete") },
	"jobFailed":             func(job any) bool { return hasCondition(job, "Failed") },
	"hasCondition":          hasCondition,
	"serviceLoadBalancerIP": serviceLoadBalancerIP,
}

// dig returns the value at a path, or nil.
func dig(value any, path ...string) any {
	for _, key := range path {
		fields, _ := value.(map[string]any)
		value = fields[key]
	}
	return value
}

// at returns the value at a path, or zero if it is missing or of another type.
func at[T any](value any, path ...string) T {
	found, _ := dig(value, path...).(T)
	return found
}

type replicas struct {
	// known is false for a missing workload, and for a DaemonSet that has no status yet.
	known                                     bool
	desired, total, ready, updated, available int64
}

func replicasOf(workload any) replicas {
	count := func(name string) int64 { return at[int64](workload, "status", name) }
	if dig(workload, "kind") == "DaemonSet" {
		return replicas{
			known: count("observedGeneration") > 0 || count("desiredNumberScheduled") > 0, desired: count("desiredNumberScheduled"),
			total: count("currentNumberScheduled"), ready: count("numberReady"),
			updated: count("updatedNumberScheduled"), available: count("numberAvailable"),
		}
	}
	r := replicas{
		known: dig(workload, "kind") != nil, desired: 1,
		total: count("replicas"), ready: count("readyReplicas"), updated: count("updatedReplicas"), available: count("availableReplicas"),
	}
	if desired, isSet := dig(workload, "spec", "replicas").(int64); isSet {
		r.desired = desired
	}
	return r
}

func readyReplicas(workload any) int64 { return replicasOf(workload).ready }

func allReplicasReady(workload any) bool {
	r := replicasOf(workload)
	return r.known && r.ready >= r.desired
}

func rolloutComplete(workload any) bool {
	r := replicasOf(workload)
	observed := at[int64](workload, "status", "observedGeneration") >= at[int64](workload, "metadata", "generation")
	return r.known && observed && r.updated >= r.desired && r.total <= r.updated && r.available >= r.desired
}

// hasCondition looks for the status True unless it is given others.
func hasCondition(child any, conditionType string, statuses ...string) bool {
	if len(statuses) == 0 {
		statuses = []string{"True"}
	}
	return slices.ContainsFunc(at[[]any](child, "status", "conditions"), func(condition any) bool {
		return at[string](condition, "type") == conditionType && slices.Contains(statuses, at[string](condition, "status"))
	})
}

// serviceLoadBalancerIP falls back on the host name, which is all that some clouds give.
func serviceLoadBalancerIP(service any) string {
	var ip, hostname string
	for _, ingress := range at[[]any](service, "status", "loadBalancer", "ingress") {
		ip, hostname = cmp.Or(ip, at[string](ingress, "ip")), cmp.Or(hostname, at[string](ingress, "hostname"))
	}
	return cmp.Or(ip, hostname)
}

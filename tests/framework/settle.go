package framework

import (
	"fmt"
	"strings"
	"time"
)

// gatherDelay is longer than the delays by which the manager lets changes gather before it reconciles a
// rollout, a ClusterTemplateInstance or a large instance. No metric shows a reconcile during that time.
const gatherDelay = 200 * time.Millisecond

// Settle returns once the manager has dealt with what happened before the call, so that a test can
// check that something did not happen.
//
// It first sends a change through each of the manager's main watches, in another namespace. A watch keeps
// its order, so by then the earlier events are in the queues. The queues do not keep that order: they
// have priorities, and several workers. So Settle then waits until the manager is idle, and still or again
// idle after gatherDelay.
func (ns *Namespace) Settle() {
	ns.T.Helper()
	barrier := NewNamespace(ns.T)
	if Cluster.V1alpha1 {
		barrier.Sibling("v1alpha1", "barrier: $NS").flushV1alpha1Watches()
	}
	barrier.Deploy(Revert, ConfigMaps("barrier"))
	barrier.ConfigMap("barrier").DriftAndAwaitRepair()
	for _, manager := range Cluster.runningManagers() {
		manager.AwaitIdle(ns.T)
		time.Sleep(gatherDelay)
		manager.AwaitIdle(ns.T)
	}
}

// flushV1alpha1Watches deploys an instance of each v1alpha1 kind in this namespace.
func (ns *Namespace) flushV1alpha1Watches() {
	ns.T.Helper()
	const header = "---\napiVersion: templates.stakater.com/v1alpha1\nkind: %s\nmetadata: {name: %s}\n"
	for kind, selector := range map[string]string{"TemplateInstance": "", "ClusterTemplateInstance": "selector: {matchLabels: {barrier: $NS}}"} {
		name := "$NS-" + strings.ToLower(kind)
		ns.Apply(fmt.Sprintf(header+"resources: {manifests: [{apiVersion: v1, kind: ConfigMap, metadata: {name: %[2]s}, data: {key: rendered}}]}\n", "Template", name) +
			fmt.Sprintf(header+"spec: {template: %[2]s, sync: true, %s}\n", kind, name, selector))
		ns.ConfigMap(name).DriftAndAwaitRepair()
	}
}

// DriftAndAwaitRepair waits for a ConfigMap to be rendered, edits it, and waits for the manager to undo the edit.
func (o Object) DriftAndAwaitRepair() {
	o.NS.T.Helper()
	o.Await(".data.key", "rendered")
	o.Patch("data: {key: drifted}")
	o.Await(".data.key", "rendered")
}

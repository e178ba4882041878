package framework

// Settle returns once the manager has dealt with what happened before the call. It sends a change
// through each of the manager's watches in turn (Namespace, Template, instance, rendered object),
// elsewhere, and waits for the passes that they cause, which queue behind the earlier ones.
func (ns *Namespace) Settle() {
	ns.T.Helper()
	barrier := NewNamespace(ns.T)
	barrier.Deploy(Revert, ConfigMaps("barrier"))
	for range 2 {
		barrier.ConfigMap("barrier").Patch("data: {key: drifted}")
		barrier.ConfigMap("barrier").Await(".data.key", "rendered")
	}
}

package framework

import (
	"context"
	"encoding/pem"
	"errors"
	"net/http/httptest"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// MutateConfigMaps serves a mutating webhook that calls mutate for each ConfigMap written in this namespace, until
// the returned function runs.
func (ns *Namespace) MutateConfigMaps(mutate func(*unstructured.Unstructured)) (stop func()) {
	ns.T.Helper()
	var called, stopped atomic.Bool
	server := httptest.NewTLSServer(&admission.Webhook{Handler: admission.HandlerFunc(func(_ context.Context, request admission.Request) admission.Response {
		called.Store(true)
		u := &unstructured.Unstructured{}
		if err := u.UnmarshalJSON(request.Object.Raw); err != nil || stopped.Load() {
			return admission.Allowed("")
		}
		mutate(u)
		mutated, _ := u.MarshalJSON() // It came from JSON.
		return admission.PatchResponseFromRaw(request.Object.Raw, mutated)
	})})
	ns.T.Cleanup(server.Close)
	bundle := Base64(string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	ns.Apply(Manifest("MutatingWebhookConfiguration", "name: "+ns.Name, `webhooks:
  - name: mutate.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    clientConfig: {url: "`+server.URL+`", caBundle: `+bundle+`}
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: `+ns.Name+`}}
    rules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE, UPDATE]}]`))
	Eventually(ns.T, func() error {
		if err := Cluster.Client.Create(ns.T.Context(), ns.ConfigMap("probe").Stub(), client.DryRunAll); err != nil || called.Load() {
			return err
		}
		return errors.New("the webhook is not in force")
	})
	return func() { stopped.Store(true) }
}

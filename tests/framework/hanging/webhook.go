// Package hanging serves an admission webhook that does not answer, for the tests and the benchmark.
package hanging

import (
	"context"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

const probe = "hanging-webhook-probe"

// Webhook holds each call about a ConfigMap open, until the API server gives up after 30 s or Stop is called.
type Webhook struct {
	server  *httptest.Server
	stopped chan struct{}
	// Stop admits the calls that are held, and ends the server. The API server then ignores the webhook.
	Stop func()

	mu sync.Mutex
	// held counts the open calls by namespace.
	held     map[string]int
	timeouts int
}

// NewWebhook starts the server.
func NewWebhook() *Webhook {
	w := &Webhook{stopped: make(chan struct{}), held: map[string]int{}}
	w.server = httptest.NewTLSServer(&admission.Webhook{Handler: admission.HandlerFunc(w.hold)})
	w.Stop = sync.OnceFunc(func() {
		close(w.stopped)
		w.server.Close()
	})
	return w
}

// Manifest configures the webhook for the namespaces that have the label hanging=name. It is called for creations,
// and for these further operations.
func (w *Webhook) Manifest(name, operations string) string {
	bundle := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: w.server.Certificate().Raw})
	return fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: %[1]s}
webhooks:
  - name: hanging.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 30
    clientConfig: {url: %[2]q, caBundle: %[3]s}
    namespaceSelector: {matchLabels: {hanging: %[1]s}}
    matchConditions: [{name: not-the-root-ca, expression: "request.name != 'kube-root-ca.crt'"}]
    rules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE, %[4]s]}]
`, name, w.server.URL, base64.StdEncoding.EncodeToString(bundle), operations)
}

// InForce reports whether the API server calls the webhook for a namespace yet.
func InForce(ctx context.Context, c client.Client, namespace string) bool {
	err := c.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: probe}}, client.DryRunAll)
	return err != nil && strings.Contains(err.Error(), "denied the request")
}

func (w *Webhook) hold(ctx context.Context, request admission.Request) admission.Response {
	if request.Name == probe {
		return admission.Denied("the webhook is in force")
	}
	w.mu.Lock()
	w.held[request.Namespace]++
	w.mu.Unlock()
	select {
	case <-ctx.Done():
	case <-w.stopped:
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.held[request.Namespace]--
	if ctx.Err() != nil {
		w.timeouts++
	}
	return admission.Allowed("")
}

// Held returns the number of calls about a namespace that are open.
func (w *Webhook) Held(namespace string) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.held[namespace]
}

// Timeouts returns the number of calls that the API server has given up on.
func (w *Webhook) Timeouts() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.timeouts
}

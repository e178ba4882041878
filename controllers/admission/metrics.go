package admission

import (
	"context"
	"net/http"

	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/templateoperator/template-operator/pkg/metrics"
)

// Counted serves a webhook, and counts what it refuses under name.
func Counted(name string, handle admission.HandlerFunc) http.Handler {
	return &admission.Webhook{Handler: admission.HandlerFunc(func(ctx context.Context, request admission.Request) admission.Response {
		response := handle(ctx, request)
		if !response.Allowed {
			metrics.Denied(name)
		}
		return response
	})}
}

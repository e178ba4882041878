package diff

import (
	"fmt"
	"net/http"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ReadOnly wraps a transport so that no request that could change the cluster leaves the process,
// whatever the engine above it does.
func ReadOnly(next http.RoundTripper) http.RoundTripper { return readOnly{next} }

type readOnly struct{ next http.RoundTripper }

func (r readOnly) RoundTrip(request *http.Request) (*http.Response, error) {
	// A DELETE takes its options from its body, so its query proves nothing.
	dryRun := request.Method != http.MethodDelete && request.URL.Query().Get("dryRun") == metav1.DryRunAll
	question := strings.HasSuffix(request.URL.Path, "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews")
	if request.Method == http.MethodGet || dryRun || question {
		return r.next.RoundTrip(request)
	}
	if request.Body != nil {
		request.Body.Close()
	}
	return nil, fmt.Errorf("diff writes nothing, and did not send this %s", request.Method)
}

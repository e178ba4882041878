package rbac

import (
	"errors"
	"net/http"

	"k8s.io/client-go/discovery"
	admissionclient "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"
	authenticationclient "k8s.io/client-go/kubernetes/typed/authentication/v1"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	eventsclient "k8s.io/client-go/kubernetes/typed/events/v1"
	"k8s.io/client-go/rest"
)

// Typed holds the clients for the few built-in groups that the operator uses by type. A whole clientset
// would link every group's, and make the program and its memory several MiB larger.
type Typed struct {
	Admission      *admissionclient.AdmissionregistrationV1Client
	Authentication *authenticationclient.AuthenticationV1Client
	Authorization  *authorizationclient.AuthorizationV1Client
	Coordination   *coordinationclient.CoordinationV1Client
	Core           *coreclient.CoreV1Client
	Discovery      *discovery.DiscoveryClient
	Events         *eventsclient.EventsV1Client
}

// NewTyped returns clients that share one HTTP client.
func NewTyped(config *rest.Config, shared *http.Client) (*Typed, error) {
	var t Typed
	var errs [7]error
	t.Admission, errs[0] = admissionclient.NewForConfigAndClient(config, shared)
	t.Authentication, errs[1] = authenticationclient.NewForConfigAndClient(config, shared)
	t.Authorization, errs[2] = authorizationclient.NewForConfigAndClient(config, shared)
	t.Coordination, errs[3] = coordinationclient.NewForConfigAndClient(config, shared)
	t.Core, errs[4] = coreclient.NewForConfigAndClient(config, shared)
	t.Discovery, errs[5] = discovery.NewDiscoveryClientForConfigAndClient(config, shared)
	t.Events, errs[6] = eventsclient.NewForConfigAndClient(config, shared)
	return &t, errors.Join(errs[:]...)
}

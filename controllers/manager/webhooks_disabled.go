package manager

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	toolscache "k8s.io/client-go/tools/cache"
	ctrl "sigs.k8s.io/controller-runtime"
	ctrlwebhook "sigs.k8s.io/controller-runtime/pkg/webhook"
	ctrladmission "sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/templateoperator/template-operator/pkg/webhook"
)

// wireDisabledWebhooks is for --enable-webhooks=false. A configuration that an installer made is not ours to remove
// (OLM would put it back), and would refuse every Template if nobody answered, so that one gets a yes.
func (w *wiring) wireDisabledWebhooks(ctx context.Context, configurations *webhook.Configurations, requestSync func()) error {
	ctrl.Log.Info("Webhooks are disabled: strict acts as revert, and authors go unchecked")
	allow := &allowAll{wiring: w, requestSync: requestSync, needed: make(chan struct{})}
	configurations.CABundle = allow.caBundle
	if configurations.URL != "" {
		// No installer's configuration leads to a manager outside the cluster.
		return nil
	}
	informer, err := w.mgr.GetCache().GetInformer(ctx, &admissionv1.ValidatingWebhookConfiguration{})
	if err != nil {
		return err
	}
	start := sync.OnceFunc(func() { close(allow.needed) })
	notice := func(obj any) {
		if config, ok := obj.(*admissionv1.ValidatingWebhookConfiguration); ok && webhook.MadeByInstaller(config) {
			start()
		}
	}
	handler := toolscache.ResourceEventHandlerFuncs{AddFunc: notice, UpdateFunc: func(_, obj any) { notice(obj) }}
	if allow.handler, err = informer.AddEventHandlerWithResyncPeriod(handler, 0); err != nil {
		return err
	}
	return errors.Join(w.mgr.Add(allow), w.mgr.AddReadyzCheck("webhooks", allow.ready))
}

// allowAll admits every request. It takes a port and a certificate only once an installer's configuration
// exists, which may be made after the pod has started.
type allowAll struct {
	wiring      *wiring
	requestSync func()
	handler     toolscache.ResourceEventHandlerRegistration
	// needed is closed when handler sees an installer's configuration.
	needed  chan struct{}
	serving atomic.Pointer[serving]
}

type serving struct {
	source certificateSource
	server ctrlwebhook.Server
}

// NeedLeaderElection is false, since the Service leads to every replica.
func (a *allowAll) NeedLeaderElection() bool { return false }

// Start waits until a server is needed, and hands one to the manager.
func (a *allowAll) Start(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return nil
	case <-a.needed:
	}
	source, err := a.wiring.certificates(ctx, a.requestSync)
	if err != nil {
		return err
	}
	server := a.wiring.newWebhookServer(source)
	// Every path is served, since during a rolling update the old leader's other webhooks lead here too.
	server.Register("/", &ctrlwebhook.Admission{Handler: ctrladmission.HandlerFunc(
		func(context.Context, ctrladmission.Request) ctrladmission.Response { return ctrladmission.Allowed("") })})
	a.serving.Store(&serving{source: source, server: server})
	a.requestSync()
	return errors.Join(a.wiring.mgr.Add(source), a.wiring.mgr.Add(server))
}

func (a *allowAll) caBundle() []byte {
	if current := a.serving.Load(); current != nil {
		return current.source.CABundle()
	}
	return nil
}

// ready keeps the replica out of the Service until it can answer.
func (a *allowAll) ready(request *http.Request) error {
	if !a.handler.HasSynced() {
		return errors.New("the webhook configurations are not read yet")
	}
	select {
	case <-a.needed:
	default:
		return nil
	}
	current := a.serving.Load()
	if current == nil {
		return errors.New("the webhook certificate is not loaded yet")
	}
	return current.server.StartedChecker()(request)
}

// Package instance reconciles TemplateInstances: it resolves, renders, applies, prunes and reports.
package instance

import (
	"context"
	"errors"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	eventsclient "k8s.io/client-go/kubernetes/typed/events/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/charts"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/kube/rbac"
	"github.com/templateoperator/template-operator/pkg/kube/secretstore"
	"github.com/templateoperator/template-operator/pkg/kube/watch"
	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/rollout"
	"github.com/templateoperator/template-operator/pkg/spec"
	"github.com/templateoperator/template-operator/pkg/status/outputs"
	"github.com/templateoperator/template-operator/pkg/status/probe"
	"github.com/templateoperator/template-operator/pkg/webhook"
)

// Reconciler reconciles TemplateInstances.
type Reconciler struct {
	Client    client.Client
	APIReader client.Reader
	Clients   *rbac.Clients
	Events    eventsclient.EventsGetter
	Kinds     *discovery.Catalog
	Rights    *rbac.Operator
	Objects   *inventory.Store
	// Watches serves the objects that an instance depends on and does not own.
	Watches   *watch.Hub
	Renderers *render.Pool
	Charts    *charts.Fetcher
	Plans     *outputs.Plans
	Checks    *probe.Checker
	Key       secretstore.Key
	Records   *secretstore.Records
	Revisions *rollout.Store
	Gate      *rollout.Gate
	Guard     *webhook.Configurations
	Trust     spec.Trust
	// PollInterval is that of Watches.
	PollInterval time.Duration
	HookTimeout  time.Duration
	Workers      int

	wanted wantedGone

	mu       sync.Mutex
	queue    priorityqueue.PriorityQueue[ctrl.Request]
	memories map[types.NamespacedName]*memory
	// blocked holds the instances that could not apply everything, with the namespaces that they render into.
	blocked map[types.NamespacedName]sets.Set[string]
}

type step func(context.Context, *pass) error

// errIdle ends the steps of an instance that is frozen, suspended, or held with nothing to render.
var errIdle = errors.New("the instance is not applying")

// Reconcile runs one pass over an instance, unless nothing has happened since the last.
func (r *Reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	instance := &v2alpha1.TemplateInstance{}
	if err := r.Client.Get(ctx, request.NamespacedName, instance); err != nil {
		if apierrors.IsNotFound(err) {
			r.forget(request.NamespacedName)
		}
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	m := r.recall(instance)
	if !m.begin(instance.ResourceVersion) {
		return r.refresh(ctx, instance, m), nil
	}
	p := newPass(instance, m)
	m.rollout = nil
	if instance.DeletionTimestamp != nil {
		return r.report(ctx, p, r.tearDown(ctx, p)), nil
	}

	defer p.dropRender()
	var err error
	for _, step := range []step{
		r.inheritGenerated, r.noteHooks, r.findTemplate, r.checkNamespace, r.checkIdle, r.chooseRevision,
		r.checkTemplate, r.identify, r.resolve, r.render, r.reserve, r.createCRDs, r.prepare, r.planHooks,
		r.track, r.keepGenerated, r.awaitGuard, r.preHooks, r.apply, r.prune, r.postHooks, r.finish,
	} {
		if err = step(ctx, p); err != nil {
			break
		}
	}
	if !await.Pending(err) {
		r.Renderers.Withdraw(string(p.uid))
	}
	return r.report(ctx, p, r.observe(ctx, p, err)), nil
}

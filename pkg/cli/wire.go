package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	toolscache "k8s.io/client-go/tools/cache"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/controllers/instance"
	"github.com/templateoperator/template-operator/controllers/template"
	"github.com/templateoperator/template-operator/pkg/charts"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/rbac"
	"github.com/templateoperator/template-operator/pkg/kube/secretstore"
	"github.com/templateoperator/template-operator/pkg/kube/watch"
	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/rollout"
	"github.com/templateoperator/template-operator/pkg/spec"
	"github.com/templateoperator/template-operator/pkg/webhook"
)

func newRenderers(options *managerOptions) (*render.Pool, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("finding this program, to start render workers: %w", err)
	}
	return render.NewPool(render.PoolOptions{
		Command: []string{self, workerCommand}, Workers: options.renderWorkers, Limits: options.limits,
	}), nil
}

// engine holds what the controllers and the webhooks share.
type engine struct {
	mgr       ctrl.Manager
	options   *managerOptions
	renderers *render.Pool
	typed     *rbac.Typed
	clients   *rbac.Clients
	catalog   *discovery.Catalog
	watches   *watch.Hub
	charts    *charts.Fetcher
	revisions *rollout.Store
}

// wire builds the engine and hands it to the webhooks and controllers.
func wire(ctx context.Context, mgr ctrl.Manager, renderers *render.Pool, options *managerOptions) error {
	e := &engine{mgr: mgr, options: options, renderers: renderers}
	var err error
	if e.typed, err = rbac.NewTyped(mgr.GetConfig(), mgr.GetHTTPClient()); err != nil {
		return err
	}
	if e.clients, err = rbac.NewClients(mgr.GetConfig(), mgr.GetHTTPClient()); err != nil {
		return err
	}
	if err = prepareCache(ctx, mgr); err != nil {
		return err
	}
	if e.catalog, err = newCatalog(ctx, mgr, e.typed); err != nil {
		return err
	}
	e.watches = watch.NewHub(ctx, watch.Options{Client: e.clients.As, PollInterval: options.pollInterval})
	e.charts = charts.NewFetcher(log.IntoContext(ctx, ctrl.Log.WithName("charts")), options.charts)
	if e.revisions, err = rollout.NewStore(ctx, e.watches, e.clients.As(""), options.namespace); err != nil {
		return err
	}
	keeper, err := e.wireWebhooks(ctx)
	if err != nil {
		return err
	}
	if err := e.wireOLM(); err != nil {
		return err
	}
	return e.wireControllers(ctx, keeper)
}

func (e *engine) wireControllers(ctx context.Context, keeper *webhook.Configurations) error {
	key, err := secretstore.LoadKey(ctx, e.typed.Core.Secrets(e.options.namespace))
	if err != nil {
		return err
	}
	records, err := secretstore.NewRecords(ctx, e.watches, e.clients.As(""), e.options.namespace)
	if err != nil {
		return err
	}
	objects := inventory.NewStore(ctx, e.clients.As(""), e.catalog)
	gate := &rollout.Gate{}
	instances := &instance.Reconciler{
		Client:       e.mgr.GetClient(),
		APIReader:    e.mgr.GetAPIReader(),
		Clients:      e.clients,
		Events:       e.typed.Events,
		Kinds:        e.catalog,
		Rights:       rbac.NewOperator(e.typed.Authorization.SelfSubjectAccessReviews()),
		Objects:      objects,
		Watches:      e.watches,
		Renderers:    e.renderers,
		Charts:       e.charts,
		HookTimeout:  e.options.hookTimeout,
		Key:          key,
		Revisions:    e.revisions,
		Gate:         gate,
		Records:      records,
		Guard:        keeper,
		Trust:        e.options.trusted,
		PollInterval: e.options.pollInterval,
		Workers:      e.options.workers,
	}
	if err := e.wireV1alpha1(ctx, instances); err != nil {
		return err
	}
	published := &template.Reconciler{
		Client:    e.mgr.GetClient(),
		Renderers: e.renderers,
		Guard:     keeper,
		Trust:     e.options.trusted,
		Charts:    e.charts,
		Kinds:     e.catalog,
		Watches:   e.watches,
		Revisions: e.revisions,
		Gate:      gate,
	}
	return errors.Join(e.mgr.Add(objects), e.wireStatus(ctx, instances, published), instances.Setup(ctx, e.mgr), published.Setup(e.mgr))
}

// prepareCache starts the informers on every replica, leader or not, so that /readyz covers them.
func prepareCache(ctx context.Context, mgr ctrl.Manager) error {
	for _, kind := range []client.Object{&v2alpha1.Template{}, &corev1.Namespace{}} {
		if _, err := mgr.GetCache().GetInformer(ctx, kind); err != nil {
			return err
		}
	}
	return spec.Index(ctx, mgr.GetFieldIndexer())
}

// newCatalog returns a catalog that follows the cluster's CRDs and aggregated APIs.
func newCatalog(ctx context.Context, mgr ctrl.Manager, typed *rbac.Typed) (*discovery.Catalog, error) {
	catalog, err := discovery.NewCatalog(typed.Discovery)
	if err != nil {
		return nil, err
	}
	invalidate := toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(any) { catalog.Invalidate() },
		UpdateFunc: func(_, _ any) { catalog.Invalidate() },
		DeleteFunc: func(any) { catalog.Invalidate() },
	}
	for _, kind := range []schema.GroupKind{object.CRD, {Group: "apiregistration.k8s.io", Kind: "APIService"}} {
		definitions := &metav1.PartialObjectMetadata{}
		definitions.SetGroupVersionKind(kind.WithVersion("v1"))
		informer, err := mgr.GetCache().GetInformer(ctx, definitions)
		if err == nil {
			_, err = informer.AddEventHandlerWithResyncPeriod(invalidate, 0)
		}
		if err != nil {
			return nil, err
		}
	}
	return catalog, mgr.Add(catalog)
}

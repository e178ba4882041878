package manager

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/controllers/instance"
	"github.com/templateoperator/template-operator/controllers/records"
	"github.com/templateoperator/template-operator/controllers/set"
	"github.com/templateoperator/template-operator/controllers/template"
	"github.com/templateoperator/template-operator/controllers/typed"
	"github.com/templateoperator/template-operator/pkg/charts"
	"github.com/templateoperator/template-operator/pkg/engine"
	"github.com/templateoperator/template-operator/pkg/instanceset"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/rbac"
	"github.com/templateoperator/template-operator/pkg/kube/secretstore"
	"github.com/templateoperator/template-operator/pkg/kube/watch"
	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/rollout"
	"github.com/templateoperator/template-operator/pkg/spec"
	v2spec "github.com/templateoperator/template-operator/pkg/spec/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/status/events"
	"github.com/templateoperator/template-operator/pkg/typedkind"
	"github.com/templateoperator/template-operator/pkg/webhook"
)

// wiring holds what the controllers and the webhooks share.
type wiring struct {
	mgr       ctrl.Manager
	options   *options
	renderers *render.Pool
	typed     *rbac.Typed
	clients   *rbac.Clients
	catalog   *discovery.Catalog
	watches   *watch.Hub
	charts    *charts.Fetcher
	revisions *rollout.Store
	key       secretstore.Key
	sets      instanceset.Registry
	index     spec.InstanceIndex
	// stopping is closed when the manager is told to stop, which may be drainTime before it does.
	stopping <-chan struct{}
}

// wire builds the shared parts and hands them to the webhooks and controllers.
func wire(ctx context.Context, stopping <-chan struct{}, mgr ctrl.Manager, renderers *render.Pool, opts *options) error {
	w := &wiring{mgr: mgr, options: opts, renderers: renderers, stopping: stopping}
	var err error
	if w.typed, err = rbac.NewTyped(mgr.GetConfig(), mgr.GetHTTPClient()); err != nil {
		return err
	}
	if w.clients, err = rbac.NewClients(mgr.GetConfig(), mgr.GetHTTPClient()); err != nil {
		return err
	}
	if w.index, err = prepareCache(ctx, mgr); err != nil {
		return err
	}
	if w.catalog, err = newCatalog(ctx, mgr, w.typed); err != nil {
		return err
	}
	w.watches = watch.NewHub(ctx, watch.Options{Client: w.clients.As, PollInterval: opts.pollInterval})
	w.charts = charts.NewFetcher(log.IntoContext(ctx, ctrl.Log.WithName("charts")), opts.Charts)
	if w.revisions, err = rollout.NewStore(ctx, w.watches, w.clients.As(""), opts.namespace); err != nil {
		return err
	}
	if w.key, err = secretstore.LoadKey(ctx, w.typed.Core.Secrets(opts.namespace)); err != nil {
		return err
	}
	w.sets = instanceset.Registry{Reader: mgr.GetClient(), Trust: opts.Trusted, Key: w.key, Revisions: w.revisions}
	configurations, err := w.wireWebhooks(ctx)
	if err != nil {
		return err
	}
	if err := w.wireOLM(ctx); err != nil {
		return err
	}
	return w.wireControllers(ctx, configurations)
}

func (w *wiring) newEngine(ctx context.Context) (*engine.Engine, error) {
	records, err := secretstore.NewRecords(ctx, w.watches, w.clients.As(""), w.options.namespace)
	if err != nil {
		return nil, err
	}
	quota := secretstore.NewQuota(w.options.storedBytes)
	records.LimitBy(quota)
	w.revisions.LimitBy(quota)
	definitions := &discovery.Definitions{Kinds: w.catalog, Cache: w.mgr.GetCache(), Server: w.mgr.GetAPIReader()}
	e := &engine.Engine{
		Kinds:       w.catalog,
		Renderers:   w.renderers,
		Charts:      w.charts,
		Clients:     w.clients,
		Rights:      rbac.NewOperator(w.typed.Authorization.SelfSubjectAccessReviews()),
		Objects:     inventory.NewStore(ctx, w.clients.As(""), definitions),
		Records:     records,
		Key:         w.key,
		HookTimeout: w.options.hookTimeout,
		Terminating: func(ctx context.Context, name string) bool {
			return object.IsNamespaceTerminating(ctx, w.mgr.GetClient(), name)
		},
	}
	return e, w.mgr.Add(e.Objects)
}

func (w *wiring) wireControllers(ctx context.Context, configurations *webhook.Configurations) error {
	e, err := w.newEngine(ctx)
	if err != nil {
		return err
	}
	sweeper := &records.Reconciler{Cache: w.mgr.GetClient(), APIReader: w.mgr.GetAPIReader(), Records: e.Records, ResyncInterval: w.options.resyncInterval}
	if err := errors.Join(sweeper.Setup(ctx, w.mgr), w.wireV1alpha1(ctx, e)); err != nil {
		return err
	}
	gate := &rollout.Gate{}
	publishedKinds := typedkind.PublishedIn(ctx, w.mgr.GetClient(), w.catalog)
	instances := &instance.Reconciler{
		Client:         w.mgr.GetClient(),
		Instances:      w.index,
		APIReader:      w.mgr.GetAPIReader(),
		Events:         events.Recorder{Client: w.typed.Events, Kind: v2alpha1.GroupVersion.WithKind("TemplateInstance")},
		Engine:         e,
		Inputs:         v2spec.Cluster{Watches: w.watches, Kinds: w.catalog, Rights: e.Rights, Trust: w.options.Trusted, Published: publishedKinds},
		Sets:           w.sets,
		Revisions:      w.revisions,
		Gate:           gate,
		Webhooks:       configurations,
		PollInterval:   w.options.pollInterval,
		ResyncInterval: w.options.resyncInterval,
		Workers:        w.options.Workers,
	}
	published := &template.Reconciler{
		Client:         w.mgr.GetClient(),
		Instances:      w.index,
		Renderers:      w.renderers,
		Webhooks:       configurations,
		Trust:          w.options.Trusted,
		Sets:           w.sets,
		Charts:         w.charts,
		Kinds:          w.catalog,
		Watches:        w.watches,
		Revisions:      w.revisions,
		Gate:           gate,
		Events:         events.Recorder{Client: w.typed.Events, Kind: v2alpha1.GroupVersion.WithKind("Template")},
		ResyncInterval: w.options.resyncInterval,
	}
	sets := &set.Reconciler{
		Client:         w.mgr.GetClient(),
		APIReader:      w.mgr.GetAPIReader(),
		Sets:           w.sets,
		Events:         events.Recorder{Client: w.typed.Events, Kind: setKind},
		ResyncInterval: w.options.resyncInterval,
		Workers:        w.options.Workers,
	}
	return errors.Join(w.wireStatus(ctx, instances, published), instances.Setup(ctx, w.mgr), published.Setup(w.mgr), sets.Setup(w.mgr),
		w.wireTypedKinds(ctx, published))
}

// wireTypedKinds serves the kinds that Templates publish.
func (w *wiring) wireTypedKinds(ctx context.Context, templates *template.Reconciler) error {
	templates.Typed = &typed.Reconciler{
		Client:          w.mgr.GetClient(),
		APIReader:       w.mgr.GetAPIReader(),
		Dynamic:         w.clients.As(""),
		Catalog:         w.catalog,
		Key:             w.key,
		EnqueueTemplate: func(key types.NamespacedName, gather bool) { templates.Enqueue(ctx, key, gather) },
		PollInterval:    w.options.pollInterval,
		ResyncInterval:  w.options.resyncInterval,
		Workers:         w.options.Workers,
	}
	return templates.Typed.Setup(ctx, w.mgr)
}

// prepareCache starts the informers on every replica, leader or not, so that /readyz covers them.
func prepareCache(ctx context.Context, mgr ctrl.Manager) (spec.InstanceIndex, error) {
	for _, kind := range []client.Object{&v2alpha1.Template{}, &v2alpha1.TemplateInstanceSet{}, &corev1.Namespace{}} {
		if _, err := mgr.GetCache().GetInformer(ctx, kind); err != nil {
			return spec.InstanceIndex{}, err
		}
	}
	if err := spec.IndexTemplateNames(ctx, mgr.GetFieldIndexer()); err != nil {
		return spec.InstanceIndex{}, err
	}
	return spec.NewInstanceIndex(ctx, mgr.GetCache())
}

// newCatalog returns a catalog that follows the cluster's CRDs and aggregated APIs.
func newCatalog(ctx context.Context, mgr ctrl.Manager, clients *rbac.Typed) (*discovery.Catalog, error) {
	catalog, err := discovery.NewCatalog(clients.Discovery)
	if err != nil {
		return nil, err
	}
	catalog.LimitWaits()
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

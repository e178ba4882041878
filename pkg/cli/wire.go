package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	toolscache "k8s.io/client-go/tools/cache"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/controllers/instance"
	"github.com/templateoperator/template-operator/controllers/template"
	"github.com/templateoperator/template-operator/pkg/access"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kinds"
	"github.com/templateoperator/template-operator/pkg/object"
	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/state"
	"github.com/templateoperator/template-operator/pkg/templates"
	"github.com/templateoperator/template-operator/pkg/watch"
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

// wire builds the engine and hands it to the controllers.
func wire(ctx context.Context, mgr ctrl.Manager, renderers *render.Pool, options *managerOptions) error {
	typed, err := kubernetes.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	untyped, err := dynamic.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	if err := prepareCache(ctx, mgr); err != nil {
		return err
	}
	catalog, err := newCatalog(ctx, mgr, typed)
	if err != nil {
		return err
	}
	key, err := state.LoadKey(ctx, typed.CoreV1().Secrets(options.namespace))
	if err != nil {
		return err
	}
	objects := inventory.NewStore(ctx, untyped, catalog)
	instances := &instance.Reconciler{
		Client:    mgr.GetClient(),
		APIReader: mgr.GetAPIReader(),
		Dynamic:   untyped,
		Events:    typed.EventsV1(),
		Kinds:     catalog,
		Rights:    access.NewOperator(typed.AuthorizationV1().SelfSubjectAccessReviews()),
		Objects:   objects,
		Watches:   watch.NewHub(ctx, watch.Options{Client: func(string) dynamic.Interface { return untyped }}),
		Renderers: renderers,
		Key:       key,
		Workers:   options.workers,
	}
	return errors.Join(
		mgr.Add(objects),
		instances.Setup(ctx, mgr),
		(&template.Reconciler{Client: mgr.GetClient(), Renderers: renderers}).Setup(mgr),
	)
}

// prepareCache starts the informers on every replica, leader or not, so that /readyz covers them.
func prepareCache(ctx context.Context, mgr ctrl.Manager) error {
	for _, kind := range []client.Object{&v2alpha1.Template{}, &corev1.Namespace{}} {
		if _, err := mgr.GetCache().GetInformer(ctx, kind); err != nil {
			return err
		}
	}
	return templates.Index(ctx, mgr.GetFieldIndexer())
}

// newCatalog returns a catalog that follows the cluster's CRDs.
func newCatalog(ctx context.Context, mgr ctrl.Manager, typed kubernetes.Interface) (*kinds.Catalog, error) {
	catalog, err := kinds.NewCatalog(typed.Discovery())
	if err != nil {
		return nil, err
	}
	crds := &metav1.PartialObjectMetadata{}
	crds.SetGroupVersionKind(object.CRD.WithVersion("v1"))
	informer, err := mgr.GetCache().GetInformer(ctx, crds)
	if err != nil {
		return nil, err
	}
	_, err = informer.AddEventHandlerWithResyncPeriod(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(any) { catalog.Invalidate() },
		UpdateFunc: func(_, _ any) { catalog.Invalidate() },
		DeleteFunc: func(any) { catalog.Invalidate() },
	}, 0)
	return catalog, errors.Join(err, mgr.Add(catalog))
}

package manager

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/templateoperator/template-operator/apis/v1alpha1"
	"github.com/templateoperator/template-operator/controllers/instance"
	v1controller "github.com/templateoperator/template-operator/controllers/v1alpha1"
)

// wireV1alpha1 serves the older API, if that is asked for, with the parts that the newer one runs on.
func (w *wiring) wireV1alpha1(ctx context.Context, newer *instance.Reconciler) error {
	if !w.options.v1alpha1 {
		return nil
	}
	if err := v1alpha1.AddToScheme(w.mgr.GetScheme()); err != nil {
		return err
	}
	older := &v1controller.Engine{
		Client:      w.mgr.GetClient(),
		APIReader:   w.mgr.GetAPIReader(),
		Dynamic:     w.clients.As(""),
		Kinds:       w.catalog,
		Rights:      newer.Rights,
		Objects:     newer.Objects,
		Watches:     w.watches,
		Renderers:   w.renderers,
		Limits:      w.options.Limits,
		Charts:      w.charts,
		HookTimeout: w.options.hookTimeout,
		Key:         newer.Key,
		Records:     newer.Records,
		Workers:     w.options.Workers,
	}
	err := older.Setup(ctx, w.mgr)
	if meta.IsNoMatchError(err) {
		return fmt.Errorf("--enable-v1alpha1 needs the three CRDs of %s; install them first: "+
			"kubectl apply --server-side -f config/crd/v1alpha1 (crds-v1alpha1.yaml in a release)", v1alpha1.GroupVersion)
	}
	return err
}

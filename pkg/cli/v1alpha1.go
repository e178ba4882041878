package cli

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/templateoperator/template-operator/apis/v1alpha1"
	"github.com/templateoperator/template-operator/controllers/instance"
	v1controller "github.com/templateoperator/template-operator/controllers/v1alpha1"
)

// wireV1alpha1 serves the older API, if that is asked for, with the parts that the newer one runs on.
func (e *engine) wireV1alpha1(ctx context.Context, newer *instance.Reconciler) error {
	if !e.options.v1alpha1 {
		return nil
	}
	if err := v1alpha1.AddToScheme(e.mgr.GetScheme()); err != nil {
		return err
	}
	older := &v1controller.Engine{
		Client:      e.mgr.GetClient(),
		APIReader:   e.mgr.GetAPIReader(),
		Dynamic:     e.clients.As(""),
		Kinds:       e.catalog,
		Rights:      newer.Rights,
		Objects:     newer.Objects,
		Watches:     e.watches,
		Renderers:   e.renderers,
		Limits:      e.options.limits,
		Charts:      e.charts,
		HookTimeout: e.options.hookTimeout,
		Key:         newer.Key,
		Records:     newer.Records,
		Workers:     e.options.workers,
	}
	err := older.Setup(ctx, e.mgr)
	if meta.IsNoMatchError(err) {
		return fmt.Errorf("--enable-v1alpha1 needs the three CRDs of %s; install them first: "+
			"kubectl apply --server-side -f config/crd/v1alpha1 (crds-v1alpha1.yaml in a release)", v1alpha1.GroupVersion)
	}
	return err
}

package manager

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/templateoperator/template-operator/apis/v1alpha1"
	v1controller "github.com/templateoperator/template-operator/controllers/v1alpha1"
	"github.com/templateoperator/template-operator/pkg/engine"
)

// wireV1alpha1 serves the v1alpha1 API, if that is asked for.
func (w *wiring) wireV1alpha1(ctx context.Context, e *engine.Engine) error {
	if !w.options.v1alpha1 {
		return nil
	}
	if err := v1alpha1.AddToScheme(w.mgr.GetScheme()); err != nil {
		return err
	}
	reconciler := &v1controller.Reconciler{
		Client:         w.mgr.GetClient(),
		APIReader:      w.mgr.GetAPIReader(),
		Events:         w.typed.Events,
		Engine:         e,
		Watches:        w.watches,
		ResyncInterval: w.options.resyncInterval,
		Workers:        w.options.Workers,
	}
	err := reconciler.Setup(ctx, w.mgr)
	if meta.IsNoMatchError(err) {
		return fmt.Errorf("--enable-v1alpha1 needs the three CRDs of %s; install them first: "+
			"kubectl apply --server-side -f config/crd/v1alpha1 (crds-v1alpha1.yaml in a release)", v1alpha1.GroupVersion)
	}
	return err
}

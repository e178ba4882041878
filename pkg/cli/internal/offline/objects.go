package offline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apiserver/pkg/util/compatibility"

	"github.com/templateoperator/template-operator/pkg/apply"
	"github.com/templateoperator/template-operator/pkg/apply/hooks"
	"github.com/templateoperator/template-operator/pkg/charts"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/render/manifest"
	"github.com/templateoperator/template-operator/pkg/spec"
	"github.com/templateoperator/template-operator/pkg/status/mask"
)

// draft gathers an Output's documents.
type draft struct {
	namespace string
	skipHooks bool
	// secrets holds what no message may show.
	secrets []string

	crds, documents, hooks []manifest.Document
}

func (d *draft) mask(err error) error { return mask.Reworded(mask.Apply(err.Error(), d.secrets), err) }

// useChart waits for a download, and completes a request with it.
func (r *Renderer) useChart(ctx context.Context, request *render.Request, download *charts.Download) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-download.Done():
	}
	chart, err := download.Result()
	if err != nil {
		return err
	}
	spec.UseChart(request, chart, nil)
	// Helm 3 would otherwise say 1.20, which many charts refuse.
	built := compatibility.DefaultBuildEffectiveVersion().BinaryVersion()
	request.Helm.KubeVersion = cmp.Or(r.KubeVersion, fmt.Sprintf("v%d.%d.0", built.Major(), built.Minor()))
	request.Helm.APIVersions = r.APIVersions
	return nil
}

// run adds a request's objects to a draft.
func (r *Renderer) run(d *draft, request render.Request) error {
	result, err := r.Pool.Start(d.namespace, request).Result()
	if err != nil {
		return err
	}
	for _, warning := range result.Warnings {
		r.Warn(mask.Apply(warning, d.secrets))
	}
	documents, documentsErr := result.Documents()
	crds, crdsErr := result.CRDs()
	rendered, hooksErr := result.Hooks()
	if err := errors.Join(documentsErr, crdsErr, hooksErr); err != nil {
		return err
	}
	d.documents, d.crds = append(d.documents, documents...), append(d.crds, crds...)
	for _, hook := range rendered {
		plan, err := hooks.Prepare([]render.Hook{hook}, false, d.namespace, r.given.Kinds)
		if err != nil {
			return err
		}
		if len(plan.Objects) > 0 && !d.skipHooks {
			d.hooks = append(d.hooks, hook.Document)
		}
	}
	return nil
}

// finish refuses what the manager would refuse to apply, or allowed does, and settles the namespaces.
func (r *Renderer) finish(d *draft, out *Output, allowed func(object.ID) error) error {
	out.crds, out.kinds = len(d.crds), r.catalog(slices.Concat(d.crds, d.documents))
	// A hook may have the name of an ordinary object.
	for _, documents := range [][]manifest.Document{d.crds, d.documents, d.hooks} {
		copies := slices.Clone(documents)
		for i := range copies {
			copies[i].Object = copies[i].Object.DeepCopy()
		}
		prepared, err := apply.Prepare(copies, d.namespace, out.kinds)
		if err != nil {
			return fmt.Errorf("rendered %w", err)
		}
		for i, o := range prepared {
			if err := errors.Join(o.Err, allowed(o.ID)); err != nil {
				return fmt.Errorf("%s: %w", o.ID, err)
			}
			documents[i].Object.SetNamespace(o.ID.Namespace)
			out.Objects = append(out.Objects, documents[i].Object)
		}
	}
	return nil
}

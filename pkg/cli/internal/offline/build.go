package offline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apiserver/pkg/util/compatibility"

	"github.com/templateoperator/template-operator/pkg/apply"
	"github.com/templateoperator/template-operator/pkg/cli/internal/input"
	"github.com/templateoperator/template-operator/pkg/engine"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/status/mask"
)

func (r *Renderer) unstructured() []*unstructured.Unstructured {
	objects := make([]*unstructured.Unstructured, len(r.objects))
	for i, o := range r.objects {
		objects[i] = o.Unstructured
	}
	return objects
}

// newEngine returns an engine without a cluster, which knows the CRDs among the files and the published kinds.
func (r *Renderer) newEngine() *engine.Engine {
	kinds := discovery.Offline(append(r.unstructured(), r.Definitions()...))
	// Helm 3 would otherwise say 1.20, which many charts refuse.
	built := compatibility.DefaultBuildEffectiveVersion().BinaryVersion()
	kinds.SetCapabilities(cmp.Or(r.KubeVersion, fmt.Sprintf("v%d.%d.0", built.Major(), built.Minor())), r.APIVersions)
	e := &engine.Engine{Kinds: kinds, Renderers: r.Pool, Charts: r.Charts}
	if r.Test != nil {
		e.StandIns = r.given.Select
	}
	return e
}

// build runs the engine's Build to its end, and puts the objects in out. It fails for any object that the manager
// would refuse to apply.
func (r *Renderer) build(ctx context.Context, in engine.Input, out *Output) error {
	if err := r.useLocalChart(in.Templates); err != nil {
		return err
	}
	var desired *engine.Desired
	loop := await.NewLoop()
	in.Enqueue = loop.Enqueue
	err := loop.Run(ctx, func() (err error) {
		desired, err = r.engine.Build(ctx, in)
		return err
	})
	if failureReason(err) == engine.InvalidObjects {
		return fmt.Errorf("rendered %w", err)
	}
	if err != nil {
		return err
	}
	defer desired.Close()
	for _, warning := range desired.Warnings {
		r.Warn(warning)
	}
	if err := out.fill(desired, in); err != nil {
		return mask.Reworded(mask.Apply(err.Error(), desired.Secrets), err)
	}
	return nil
}

// failureReason returns the engine's reason for an error, or "" if it has none.
func failureReason(err error) engine.Reason {
	if failure, ok := errors.AsType[*engine.Failure](err); ok {
		return failure.Reason
	}
	return ""
}

// fill lists a chart's crds/ first, then the ordinary objects, then the hooks that would run.
func (out *Output) fill(desired *engine.Desired, in engine.Input) error {
	for _, c := range desired.Copies {
		if err := c.Err(); err != nil {
			return &engine.Failure{Reason: engine.CopyFailed, Err: err}
		}
	}
	objects := desired.Objects
	for _, o := range objects {
		out.Applied = append(out.Applied, o.Body())
	}
	if desired.Chart != nil {
		crds, err := chartCRDs(desired, in)
		if err != nil {
			return err
		}
		out.crds = len(crds)
		objects = slices.Concat(crds, objects, desired.Chart.Hooks.Enabled)
	}
	out.kinds, out.secrets = desired.Kinds, desired.Secrets
	for _, o := range objects {
		if o.Err != nil {
			return fmt.Errorf("%s: %w", o.ID, o.Err)
		}
		out.Objects, out.Lenient = append(out.Objects, o.Rendered), out.Lenient || o.Lenient
	}
	return nil
}

// chartCRDs returns the contents of a chart's crds/ folders, which Build leaves undecoded.
func chartCRDs(desired *engine.Desired, in engine.Input) ([]*apply.Object, error) {
	documents, err := desired.Chart.CRDs()
	if err != nil {
		return nil, err
	}
	crds, err := apply.Prepare(documents, in.Namespace, desired.Kinds)
	if err != nil {
		return nil, fmt.Errorf("rendered %w", err)
	}
	if allow := in.Policy.Allow; allow != nil {
		for _, o := range crds {
			o.Err = cmp.Or(allow(o.ID), o.Err)
		}
	}
	return crds, nil
}

// whileRendering names the instance in an error that points into its Template.
func whileRendering(subject *input.Object, err error) error {
	if subject.IsTemplate() {
		return err
	}
	return fmt.Errorf("for %s: %w", object.IDOf(subject.Unstructured), err)
}

package engine

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/templateoperator/template-operator/pkg/apply"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/openapi"
	"github.com/templateoperator/template-operator/pkg/kube/rbac"
	"github.com/templateoperator/template-operator/pkg/render/manifest"
)

// The contents of a chart's crds/ folders get no marks. Every instance shares them, and none updates or
// deletes them.

// findKinds notes which of the chart's CRDs the cluster lacks. Without a cluster, it has the catalog take
// in every rendered CRD instead.
func (d *Desired) findKinds(documents []manifest.Document) error {
	lacks := func(kind schema.GroupKind) bool {
		_, err := d.Kinds.Nearest(kind.WithVersion(""))
		return err != nil
	}
	var crds []manifest.Document
	// They are large, so they are decoded only when they are needed.
	if d.Chart != nil && (d.Kinds.IsOffline() || slices.ContainsFunc(d.Chart.result.DefinedKinds(), lacks)) {
		var err error
		if crds, err = d.Chart.CRDs(); err != nil {
			return err
		}
	}
	if d.Kinds.IsOffline() {
		d.Kinds = d.Kinds.WithDefinitions(objectsOf(slices.Concat(crds, documents)))
		return nil
	}
	for _, u := range objectsOf(crds) {
		if kind, isCRD := discovery.DefinedBy(u); isCRD && lacks(kind.GVK.GroupKind()) {
			d.Chart.missingCRDs = append(d.Chart.missingCRDs, u)
		}
	}
	return nil
}

// awaitMissingCRDs keeps the objects of the chart's own kinds from failing while those are not served.
func (d *Desired) awaitMissingCRDs() {
	if d.Chart != nil {
		awaitKinds(d.ObjectsAndHooks(), d.Chart.missingCRDs, "its CRD comes with the chart")
	}
}

// awaitKinds has each object that is of an unserved kind wait, if one of the definitions is for that kind.
func awaitKinds(objects []*apply.Object, definitions []*unstructured.Unstructured, why string) {
	for _, definition := range definitions {
		kind, isCRD := discovery.DefinedBy(definition)
		for _, o := range objects {
			if isCRD && !o.Served() && o.ID.GroupKind() == kind.GVK.GroupKind() {
				o.Err, o.Waiting = nil, why
			}
		}
	}
}

// createCRDs creates the missing CRDs, and then waits for their kinds. No cache knows the other objects in
// crds/, so each of those costs a request, and is sent only when the chart's inputs have changed.
func (e *Engine) createCRDs(ctx context.Context, p *Plan) error {
	chart := p.desired.Chart
	if chart == nil || (len(chart.missingCRDs) == 0 && !p.newHookRun) {
		return nil
	}
	due, err := p.dueCRDs()
	if err != nil {
		return &Failure{Reason: ApplyFailed, Err: err, Retry: true}
	}
	for _, u := range due {
		if err := e.createShared(ctx, p.desired.input, u); err != nil {
			return &Failure{Reason: ApplyFailed, Err: crdError(u, err), Retry: true}
		}
	}
	if len(chart.missingCRDs) > 0 {
		return &Failure{Reason: Waiting, Err: fmt.Errorf("the chart's CRD %s is not Established yet", chart.missingCRDs[0].GetName()), Retry: true}
	}
	return nil
}

func (p *Plan) dueCRDs() ([]*unstructured.Unstructured, error) {
	chart := p.desired.Chart
	documents, err := chart.CRDs()
	if err != nil {
		return nil, err
	}
	var due []*unstructured.Unstructured
	for _, u := range objectsOf(documents) {
		id := object.IDOf(u)
		if id.GroupKind() == object.CRD {
			if slices.ContainsFunc(chart.missingCRDs, func(missing *unstructured.Unstructured) bool { return missing.GetName() == id.Name }) {
				due = append(due, u)
			}
			continue
		}
		if err := p.desired.input.Policy.allow(id); err != nil {
			return nil, crdError(u, err)
		}
		if p.newHookRun {
			due = append(due, u)
		}
	}
	return due, nil
}

func crdError(u *unstructured.Unstructured, err error) error {
	return fmt.Errorf("%s, from the chart's crds/: %w", object.IDOf(u), err)
}

// createShared creates an object without our marks, unless it exists.
func (e *Engine) createShared(ctx context.Context, input Input, u *unstructured.Unstructured) error {
	kind, err := e.Kinds.Find(u.GroupVersionKind())
	if err != nil {
		return err
	}
	if !kind.Namespaced {
		u.SetNamespace("")
	} else if u.GetNamespace() == "" {
		u.SetNamespace(input.Namespace)
	}
	if openapi.HasNull(u.Object) {
		shape, err := e.Kinds.Schemas().Find(ctx, kind.Resource, kind.GVK.Kind)
		if err != nil {
			return err
		}
		u = &unstructured.Unstructured{Object: shape.DropNulls(u.Object)}
	}
	resource := e.Clients.As(input.Policy.ApplyAs).Resource(kind.Resource).Namespace(u.GetNamespace())
	_, err = resource.Create(ctx, u, metav1.CreateOptions{FieldManager: object.FieldManager})
	switch {
	case apierrors.IsAlreadyExists(err):
		return nil
	case apierrors.IsForbidden(err):
		return rbac.Denied("%w; install it by hand, or grant that account the rule %s", err, rbac.Rule(kind.Resource.GroupResource(), "create"))
	}
	return err
}

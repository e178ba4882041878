package apply

import (
	"context"
	"fmt"
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/openapi"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// A body is fitted to its schema only as it is sent. What is hashed and compared is the body as it was rendered,
// so a reconcile that sends nothing needs no schema.

const (
	// annotationDropped says what was left out of a lenient object. It is on the object, so that the warning
	// outlives a restart and goes with its cause.
	annotationDropped = inventory.Prefix + "dropped"
	maxDropped        = 1024
)

// fitting is what it takes to fit an Object to its schema.
type fitting struct {
	// Lenient lets the object lose unknown fields and repeated list entries, which Helm 3 would install.
	Lenient bool

	// schemas is nil without a cluster.
	schemas *openapi.Store
	// hasSurplus is set once a lenient object is known, or must be assumed, to have something to lose.
	hasSurplus bool
}

// Warning says what was left out of the live object, if anything was.
func (o *Object) Warning() string {
	if !o.Lenient || o.live == nil || o.live.Annotations.Get(annotationDropped) == "" {
		return ""
	}
	return fmt.Sprintf("%s: %s", o.ID, messages.Cut(o.live.Annotations.Get(annotationDropped), maxDropped))
}

// fitted is fittedForApply for any other kind of request, in which the server would not point out a surplus.
func (o *Object) fitted(ctx context.Context, body *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	o.hasSurplus = o.Lenient
	return o.fittedForApply(ctx, body)
}

// fittedForApply returns a body for o as the server must get it. It does not change body, and looks for a schema
// only if there is something to fit.
func (o *Object) fittedForApply(ctx context.Context, body *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	body = o.withRenderedNulls(body)
	if o.schemas == nil || (!o.hasSurplus && !openapi.HasNull(body.Object)) {
		return body, nil
	}
	schema, err := o.schemas.Find(ctx, o.Kind.Resource, o.Kind.GVK.Kind)
	if err != nil {
		return nil, err
	}
	if !o.hasSurplus {
		return &unstructured.Unstructured{Object: schema.DropNulls(body.Object)}, nil
	}
	fields, notes, err := schema.DropSurplus(body.Object)
	if err != nil {
		return nil, err
	}
	fitted := &unstructured.Unstructured{Object: fields}
	if len(notes) > 0 {
		annotate(fitted, annotationDropped, messages.Cut(messages.List(notes, ", "), maxDropped))
	}
	return fitted, nil
}

// withRenderedNulls undoes the reading of null as "" in labels, annotations and a Secret's stringData. Prepare
// reads it so because stored digests depend on that.
func (o *Object) withRenderedNulls(body *unstructured.Unstructured) *unstructured.Unstructured {
	body = object.WithOwnMetadata(body)
	metadata, rendered := mapAt(body.Object, "metadata"), mapAt(o.Rendered.Object, "metadata")
	restoreNulls(metadata, "labels", mapAt(rendered, "labels"), nil)
	restoreNulls(metadata, "annotations", mapAt(rendered, "annotations"), nil)
	if o.ID.GroupKind() == object.Secret {
		restoreNulls(body.Object, "data", mapAt(o.Rendered.Object, "stringData"), mapAt(o.Rendered.Object, "data"))
	}
	return body
}

// restoreNulls gives each blank entry of parent[field] that was rendered as null its value in fallback, or null.
func restoreNulls(parent map[string]any, field string, rendered, fallback map[string]any) {
	if !openapi.HasNull(rendered) || mapAt(parent, field) == nil {
		return
	}
	entries := maps.Clone(mapAt(parent, field))
	for key, value := range rendered {
		if value == nil && entries[key] == "" {
			entries[key] = fallback[key]
		}
	}
	parent[field] = entries
}

func mapAt(parent map[string]any, field string) map[string]any {
	entries, _ := parent[field].(map[string]any)
	return entries
}

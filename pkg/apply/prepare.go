package apply

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/render/manifest"
)

// Prepare gives each document its kind, namespace and final form. A problem with one object goes to
// its Err; the error is for what makes the render as a whole unusable.
func Prepare(documents []manifest.Document, namespace string, catalog *discovery.Catalog) ([]*Object, error) {
	objects := make([]*Object, len(documents))
	crds := map[schema.GroupKind]*Object{}
	for i, document := range documents {
		objects[i] = &Object{Rendered: document.Object, body: object.WithOwnMetadata(document.Object)}
		if document.Object.GroupVersionKind().GroupKind() == object.CRD {
			defined, _ := discovery.DefinedBy(document.Object)
			crds[defined.GVK.GroupKind()] = objects[i]
		}
	}
	seen := map[object.ID]manifest.Document{}
	for i, o := range objects {
		document := documents[i]
		o.schemas = catalog.Schemas()
		o.resolveKind(catalog, crds[o.body.GroupVersionKind().GroupKind()])
		if !o.Kind.Namespaced {
			o.body.SetNamespace("")
		} else if o.body.GetNamespace() == "" {
			o.body.SetNamespace(namespace)
		}
		o.ID = object.IDOf(o.body)
		o.Rendered.SetNamespace(o.ID.Namespace)
		if first, repeated := seen[o.ID]; repeated {
			return nil, fmt.Errorf("document %d (line %d): duplicate of %s in document %d; render each object once",
				document.Number, document.Line, o.ID, first.Number)
		}
		seen[o.ID] = document
		if err := normalise(o.body); err != nil {
			return nil, fmt.Errorf("document %d (line %d): %s: %w", document.Number, document.Line, o.ID, err)
		}
		if o.Err == nil {
			_, o.Err = inventory.AsksToOrphan(stated(o.Rendered, "labels"), stated(o.Rendered, "annotations"))
		}
		o.readStep()
	}
	return objects, nil
}

func (o *Object) resolveKind(catalog *discovery.Catalog, crd *Object) {
	gvk := o.body.GroupVersionKind()
	o.crd = crd
	o.Kind, o.Err = catalog.Find(gvk)
	if o.Err == nil {
		return
	}
	o.Kind = discovery.Kind{GVK: gvk, Namespaced: true}
	// An unserved version of a served kind must keep its identity, or the live object would be pruned.
	if other, err := catalog.Nearest(gvk); err == nil {
		o.Kind.Namespaced = other.Namespaced
	}
	if crd != nil && serves(crd.body, gvk.Version) {
		defined, _ := discovery.DefinedBy(crd.body)
		o.Kind.Namespaced = defined.Namespaced
		o.Err, o.Waiting = nil, fmt.Sprintf("its CRD %s is not Established yet", crd.body.GetName())
	}
}

func serves(crd *unstructured.Unstructured, version string) bool {
	versions, _, _ := unstructured.NestedFieldNoCopy(crd.Object, "spec", "versions")
	list, _ := versions.([]any)
	return slices.ContainsFunc(list, func(item any) bool {
		fields, _ := item.(map[string]any)
		return fields["name"] == version && fields["served"] == true
	})
}

// normalise removes what the server would refuse, or would have us fight over for ever.
func normalise(u *unstructured.Unstructured) error {
	for _, field := range []string{
		"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp",
		"deletionGracePeriodSeconds", "managedFields", "selfLink",
	} {
		unstructured.RemoveNestedField(u.Object, "metadata", field)
	}
	// The getters read null as "", which is the form that stored digests are made from.
	if labels := u.GetLabels(); len(labels) > 0 {
		u.SetLabels(labels)
	}
	if annotations := u.GetAnnotations(); len(annotations) > 0 {
		u.SetAnnotations(annotations)
	}
	switch u.GroupVersionKind().GroupKind() {
	case object.Secret:
		return foldStringData(u.Object)
	case object.ClusterRole:
		if u.Object["aggregationRule"] != nil {
			delete(u.Object, "rules")
		}
	}
	return nil
}

// foldStringData makes the fields that we own the fields that are stored, so that drift in them is seen
// and a key that leaves the template leaves the Secret.
func foldStringData(secret map[string]any) error {
	for _, field := range []string{"data", "stringData"} {
		if _, ok := secret[field].(map[string]any); !ok && secret[field] != nil {
			return fmt.Errorf("%s must be a map of strings", field)
		}
	}
	plain, _ := secret["stringData"].(map[string]any)
	data, _ := secret["data"].(map[string]any)
	delete(secret, "stringData")
	if len(plain) == 0 {
		return nil
	}
	// The rendered object shares the map.
	folded := map[string]any{}
	maps.Copy(folded, data)
	secret["data"] = folded
	for _, key := range slices.Sorted(maps.Keys(plain)) {
		value, ok := plain[key].(string)
		if !ok && plain[key] != nil {
			return fmt.Errorf("stringData key %q is not a string; pipe its value through quote", key)
		}
		folded[key] = base64.StdEncoding.EncodeToString([]byte(value))
	}
	return nil
}

// stated returns an object's labels or annotations, less those that are null.
func stated(u *unstructured.Unstructured, field string) map[string]string {
	entries := map[string]string{}
	for key, value := range mapAt(mapAt(u.Object, "metadata"), field) {
		if text, ok := value.(string); ok {
			entries[key] = text
		}
	}
	return entries
}

func text(u *unstructured.Unstructured, path ...string) string {
	value, _, _ := unstructured.NestedString(u.Object, path...)
	return value
}

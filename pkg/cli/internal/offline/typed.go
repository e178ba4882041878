package offline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/cli/internal/input"
	"github.com/templateoperator/template-operator/pkg/cli/internal/schemas"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/status/messages"
	"github.com/templateoperator/template-operator/pkg/status/outputs"
	"github.com/templateoperator/template-operator/pkg/typedkind"
	"github.com/templateoperator/template-operator/pkg/typedkind/definition"
)

// defineKinds gives each published kind its CRD, as the operator would, and makes an engine that knows all the kinds.
func (r *Renderer) defineKinds() error {
	templates := slices.Concat(r.Test.stored(), r.objects)
	kinds, err := input.KindsOf(templates)
	if err != nil {
		return err
	}
	definitions := map[schema.GroupKind]*apiextensionsv1.CustomResourceDefinition{}
	for groupKind := range kinds {
		versions := slices.DeleteFunc(slices.Clone(templates), func(o *input.Object) bool {
			kind, publishes := o.Publishes()
			return !publishes || kind.GVK.GroupKind() != groupKind
		})
		if definitions[groupKind], err = r.define(versions); err != nil {
			return err
		}
	}
	r.kinds, r.definitions = kinds, definitions
	r.engine = r.newEngine()
	r.given.Kinds = r.engine.Kinds
	return nil
}

// define returns the CRD of a Template that is given in some versions, the latest last.
func (r *Renderer) define(versions []*input.Object) (*apiextensionsv1.CustomResourceDefinition, error) {
	var in definition.Input
	for _, file := range versions {
		if in.Template != nil {
			in.Kept = append(in.Kept, &in.Template.Spec)
		}
		in.Template = &v2alpha1.Template{}
		if err := file.Into(in.Template); err != nil {
			return nil, err
		}
	}
	if status := in.Template.Spec.Status; status != nil {
		var source *object.Live
		if status.IncludeFrom != nil {
			source = r.find(object.ID{Kind: "ConfigMap", Namespace: cmp.Or(in.Template.Namespace, r.defaultNamespace), Name: status.IncludeFrom.Name})
		}
		in.Plan, _ = outputs.Compile(status, source) // A render needs no status, and a case that expects fields reports the fault.
	}
	crd, err := definition.Build(in)
	return crd, versions[len(versions)-1].Explain(err)
}

// Definitions returns, after a Render, the CRDs of the kinds that the Templates publish.
func (r *Renderer) Definitions() (crds []*unstructured.Unstructured) {
	for crd := range maps.Values(r.definitions) {
		fields, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(crd) // Any CRD converts.
		crds = append(crds, &unstructured.Unstructured{Object: fields})
	}
	return crds
}

// admitTyped returns what the API server or the operator would refuse a typed object for, before it has an instance.
func (r *Renderer) admitTyped(ctx context.Context, file *input.Object) error {
	typed := file.DeepCopy()
	// A value of --set meets a requirement here. It is checked later, once it has its parameter's type.
	for name, text := range r.settings.values {
		_ = input.SetInSpec(typed, text, name) // A spec that is no map is refused below.
	}
	if err := definition.Validate(ctx, r.definitions[file.Typed.GVK.GroupKind()], typed); err != nil {
		if err := errors.Join(slices.DeleteFunc(messages.Split(err), r.settings.replaces)...); err != nil {
			return file.Explain(err)
		}
	}
	for _, other := range r.instanceFiles(file.GetNamespace(), instanceName(file)) {
		instance, err := instanceOf(other)
		if err != nil {
			continue // It reports its own faults.
		}
		if err := file.Typed.CheckOwner(instance, nil); err != nil && other != file {
			return file.Explain(messages.Fieldf("metadata.name", "%s: %w", v2alpha1.ReasonInstanceConflict, err))
		}
	}
	return nil
}

// instanceFiles returns the objects that are this instance, or ask for it.
func (r *Renderer) instanceFiles(namespace, name string) []*input.Object {
	return r.where(func(o *input.Object) bool { return o.GetNamespace() == namespace && instanceName(o) == name })
}

// instanceName returns the name of a v2alpha1 instance or of a typed object's, and "" for any other object.
func instanceName(o *input.Object) string {
	switch {
	case o.Typed != nil:
		return typedkind.InstanceName(o.GetKind(), o.GetName())
	case o.Is(v2alpha1.GroupVersion.Group, "TemplateInstance"):
		return o.GetName()
	}
	return ""
}

// instanceOf decodes a v2alpha1 instance, or returns the one that a typed object asks for.
func instanceOf(file *input.Object) (*v2alpha1.TemplateInstance, error) {
	if file.Typed != nil {
		instance, err := file.Typed.Instance(file.Unstructured, nil, nil)
		return instance, file.Explain(err)
	}
	instance := &v2alpha1.TemplateInstance{}
	return instance, file.Into(instance)
}

// placeTemplate takes a typed object's Template to be in the object's namespace if it names none, as for an instance.
func (r *Renderer) placeTemplate(o *input.Object) {
	if o.Typed == nil {
		return
	}
	if versions := r.versionsOf(o.Typed.Template); len(versions) > 0 && !r.hasNamespace[versions[len(versions)-1]] {
		o.Typed.Template.Namespace = o.GetNamespace()
	}
}

// checkStrays refuses the objects of unknown kinds that look like typed objects whose Template was left out, or whose kind
// is misspelt. Any other custom object stands in for the cluster, and so does one that a parameter has read.
func (r *Renderer) checkStrays(hasSubjects bool) error {
	if r.Test != nil {
		return nil // A case says which of its objects stand in for the cluster.
	}
	known := schemas.New(r.unstructured(), schemas.Version())
	var errs []error
	for _, o := range r.objects {
		kind := o.GroupVersionKind().GroupKind()
		if o.Typed != nil || !definition.MayPublishIn(kind.Group) || known.Covers(kind) || r.readKinds.Has(kind) {
			continue
		}
		problem := fmt.Sprintf("it is not rendered, since no Template %s publishes %s", r.Words.Within, kind)
		sameGroup, sameName := r.kinds.Resembling(kind)
		switch {
		case len(sameGroup) > 0:
			errs = append(errs, o.Explain(messages.Fieldf("kind", "%s, only %s; give its Template %s, or correct the kind",
				problem, messages.List(sameGroup, ", "), r.Words.ForTemplate)))
		case len(sameName) > 0:
			// Many groups have a Certificate or a Database.
			r.warnAt(o, messages.Fieldf("apiVersion", "%s; if you mean %s, correct the apiVersion", problem, messages.List(sameName, " or ")))
		case !hasSubjects:
			errs = append(errs, o.Explain(messages.Fieldf("kind", "%s; give its Template %s", problem, r.Words.ForTemplate)))
		}
	}
	return errors.Join(errs...)
}

// Publishes reports, after a Render, whether one of the Templates publishes a kind.
func (r *Renderer) Publishes(kind schema.GroupKind) bool {
	_, published := r.kinds[kind]
	return published
}

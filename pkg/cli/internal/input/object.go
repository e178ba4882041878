package input

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/templateoperator/template-operator/apis/v1alpha1"
	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/crds"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/render/manifest"
	"github.com/templateoperator/template-operator/pkg/status/messages"
	"github.com/templateoperator/template-operator/pkg/typedkind"
)

// Object is an object that knows where it was written.
type Object struct {
	*unstructured.Unstructured
	// Written is one of our objects, or a typed one, as it was before Admit gave it defaults and dropped its nulls.
	Written *unstructured.Unstructured
	// Typed is the object's kind, if Kinds.Recognize has found that a Template publishes it.
	Typed *typedkind.Kind
	// Rendered says that it is in no file, and has the position of the Template that rendered it.
	Rendered bool

	file   string
	source manifest.Value
	// included counts the declared fields that came from another file.
	included int
	// writtenAt is set for an object that is part of a Document. It returns a field's path from the document's root.
	writtenAt func(path string) string
}

func ours(group string) bool {
	return group == v2alpha1.GroupVersion.Group || group == v1alpha1.GroupVersion.Group
}

// Ours reports whether the object is of one of the operator's API groups.
func (o *Object) Ours() bool { return ours(o.GroupVersionKind().Group) }

// Is reports whether the object is of a kind, in any version.
func (o *Object) Is(group, kind string) bool {
	return o.GroupVersionKind().Group == group && o.GetKind() == kind
}

// IsTemplate reports whether the object is a Template of either API.
func (o *Object) IsTemplate() bool { return o.Ours() && o.GetKind() == "Template" }

// IsV2alpha1Template reports whether the object is a Template of that API.
func (o *Object) IsV2alpha1Template() bool { return o.Is(v2alpha1.GroupVersion.Group, "Template") }

// UsesTemplate reports whether the object is a typed object, or an instance or a set of either API.
func (o *Object) UsesTemplate() bool { return o.Typed != nil || (o.Ours() && !o.IsTemplate()) }

// IsV1alpha1 reports whether the object is of that API.
func (o *Object) IsV1alpha1() bool { return o.GroupVersionKind().Group == v1alpha1.GroupVersion.Group }

// IsSet reports whether the object is a TemplateInstanceSet.
func (o *Object) IsSet() bool { return o.Is(v2alpha1.GroupVersion.Group, v2alpha1.KindSet) }

// TemplateVersion returns the spec.version of a v2alpha1 Template, and "" for any other object.
func (o *Object) TemplateVersion() string {
	if !o.IsV2alpha1Template() {
		return ""
	}
	version, _, _ := unstructured.NestedString(o.Object, "spec", "version")
	return version
}

// Render returns an object that this Template has rendered.
func (o *Object) Render(u *unstructured.Unstructured) *Object {
	return &Object{Unstructured: u, Rendered: true, file: o.file, source: manifest.Value{Line: o.source.Line}}
}

// Into decodes the object.
func (o *Object) Into(typed any) error {
	if err := json.Unmarshal(object.Encode(o.Object), typed); err != nil {
		return o.Explain(err)
	}
	return nil
}

// Admit checks our own objects against their CRDs and gives them their defaults. The namespaced ones, and the typed
// objects, get this namespace if they name none. It returns the objects without repeats.
func Admit(ctx context.Context, objects []*Object, namespace string) ([]*Object, error) {
	return new(Admission).Admit(ctx, objects, namespace)
}

// Admission admits objects any number of times, and compiles each CRD once.
type Admission struct {
	// Versions lets the objects hold a Template once for each spec.version.
	Versions bool

	rules crds.Rules
}

// Admit is as the function of that name.
func (a *Admission) Admit(ctx context.Context, objects []*Object, namespace string) ([]*Object, error) {
	type identity struct {
		object.ID
		version string
	}
	var errs []error
	var distinct []*Object
	seen := map[identity]*Object{}
	for _, o := range objects {
		for _, fault := range a.admit(ctx, o, namespace) {
			errs = append(errs, o.Explain(messages.Fieldf(fault.Path, "%s", fault.Problem)))
		}
		id := identity{ID: object.IDOf(o.Unstructured)}
		if a.Versions {
			id.version = o.TemplateVersion()
		}
		switch first := seen[id]; {
		case first == nil || id.Name == "":
			seen[id], distinct = o, append(distinct, o)
		case !reflect.DeepEqual(first.Object, o.Object):
			errs = append(errs, o.Explain(fmt.Errorf("it is also at %s, and differs there; give only one", first.position(""))))
		}
	}
	return distinct, errors.Join(errs...)
}

// admit checks only the metadata of a typed object. Its spec needs the CRD that follows from its Template.
func (a *Admission) admit(ctx context.Context, o *Object, namespace string) []crds.Fault {
	if !o.Ours() && o.Typed == nil {
		return nil
	}
	o.SetNamespace(cmp.Or(o.GetNamespace(), namespace))
	o.Written = o.DeepCopy()
	if o.Typed == nil {
		return a.rules.Admit(ctx, o.Unstructured)
	}
	o.Typed.Template.Namespace = cmp.Or(o.Typed.Template.Namespace, namespace)
	return crds.Metadata(o.Unstructured)
}

// Explain puts the file, the line number and the object before each line of an error, or of several joined
// errors. The number is that of the field that messages.PathOf gives, or else that of the object.
func (o *Object) Explain(err error) error {
	var errs []error
	for _, line := range o.ExplainLines(err) {
		errs = append(errs, errors.New(line))
	}
	return errors.Join(errs...)
}

// ExplainLines returns the lines of Explain, and none for a nil error.
func (o *Object) ExplainLines(err error) (lines []string) {
	if err == nil {
		return nil
	}
	for _, part := range messages.Split(err) {
		position := o.position(messages.PathOf(part))
		for line := range strings.Lines(part.Error()) {
			lines = append(lines, o.explain(position, strings.TrimSuffix(line, "\n")).Error())
		}
	}
	return lines
}

// ExplainAt puts the position of a field, and the object, before an error. If the field holds a template whose
// render failed at some line, the position is that line's.
func (o *Object) ExplainAt(path string, err error) error {
	return o.explain(o.positionInText(path, render.Line(err)), err.Error())
}

func (o *Object) explain(position, problem string) error {
	return fmt.Errorf("%s: %s %s: %s", position, o.GetKind(), o.GetName(), problem)
}

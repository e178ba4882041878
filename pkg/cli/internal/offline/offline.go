// Package offline implements the render command. It runs the engine's Build without a cluster: the other
// objects in the files take the place of one.
package offline

import (
	"cmp"
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/templateoperator/template-operator/pkg/apply"
	"github.com/templateoperator/template-operator/pkg/charts"
	"github.com/templateoperator/template-operator/pkg/cli/internal/input"
	"github.com/templateoperator/template-operator/pkg/engine"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/watch"
	"github.com/templateoperator/template-operator/pkg/parameters/sources"
	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/render/manifest"
	v2spec "github.com/templateoperator/template-operator/pkg/spec/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// Renderer renders one set of files.
type Renderer struct {
	Pool   *render.Pool
	Limits render.Limits
	Charts *charts.Fetcher
	// Namespace is the one that the user asked for, if any. Fallback serves when no object names one.
	Namespace, Fallback string
	// Set holds values for parameters, each as NAME=VALUE.
	Set []string
	// KubeVersion and APIVersions are what a chart sees, if they are set.
	KubeVersion string
	APIVersions []string
	// ForRole says that the outputs are for Roles, which needs them also of a set that selects none of the Namespaces.
	ForRole bool
	// Children adds the outputs of the instances and sets that are rendered, and makes their failures errors.
	Children bool
	Warn     func(string)
	Words    Words
	// Test is set by the test command.
	Test *Test

	objects   []*input.Object
	admission *input.Admission
	// defaultNamespace is the namespace of the objects that name none, and hasNamespace holds those that do.
	defaultNamespace string
	hasNamespace     map[*input.Object]bool
	engine           *engine.Engine
	given            *sources.Given
	settings         *settings
	localChart       *localChart
	// kinds holds those that the Templates publish, and definitions their CRDs.
	kinds       input.Kinds
	definitions map[schema.GroupKind]*apiextensionsv1.CustomResourceDefinition
	// readKinds holds the kinds that a valueFrom has asked for.
	readKinds sets.Set[schema.GroupKind]
}

// Output is what one instance renders in one namespace.
type Output struct {
	Template string
	// Objects are as they were rendered, with their namespaces.
	Objects []*unstructured.Unstructured
	// Applied holds those of Objects that are neither hooks nor from a chart's crds/, as they would be sent.
	Applied []*unstructured.Unstructured
	// Lenient says that the objects are a Helm 3 chart's, from which the manager drops repeated list entries.
	Lenient bool
	// Request is what was rendered. It is nil for the v1alpha1 API.
	Request *v2spec.Request

	// crds counts the first Objects, which are from a chart's crds/.
	crds  int
	kinds *discovery.Catalog
	// reads holds what the operator reads with its own rights.
	reads []schema.GroupVersionKind
	// account is the instance's ServiceAccount. asAccount says that it does the applying.
	account   string
	asAccount bool
	// owner is the instance, and child says that another one rendered it.
	owner object.ID
	child bool
	// typed is the typed object that asks for the instance, if there is one, and crd is its definition.
	typed *input.Object
	crd   *apiextensionsv1.CustomResourceDefinition
	// templateFile holds the version that was rendered of the Template with templateKey.
	templateFile *input.Object
	templateKey  types.NamespacedName
	// secrets holds the values that no message may show.
	secrets []string
}

// Render renders every instance, set and typed object among the objects or, if there is none, every Template with its defaults.
func (r *Renderer) Render(ctx context.Context, objects []*input.Object) (outputs []*Output, err error) {
	if r.settings, err = parseSettings(r.Set); err != nil {
		return nil, err
	}
	if err := r.load(ctx, objects); err != nil {
		return nil, err
	}
	if err := r.validateTemplates(); err != nil {
		return nil, err
	}
	if err := r.defineKinds(); err != nil {
		return nil, err
	}
	all := r.subjects(ctx)
	if len(all) == 0 {
		return nil, cmp.Or(r.checkStrays(false), errors.New("the files hold no Template; name its file with -f"))
	}
	subjects := slices.DeleteFunc(slices.Clone(all), r.awaitsValues)
	var errs []error
	for _, subject := range subjects {
		rendered, err := r.renderSubject(ctx, subject)
		outputs, errs = append(outputs, rendered...), append(errs, err)
	}
	if r.followsChildren() {
		rendered, err := r.renderChildren(ctx, outputs)
		outputs, errs = append(outputs, rendered...), append(errs, err)
	}
	if err := r.localChart.checkUse(errors.Join(errs...) == nil && len(subjects) == len(all)); err != nil {
		return nil, err
	}
	if len(r.settings.declared) > 0 || errors.Join(errs...) == nil {
		errs = append(errs, r.settings.unused())
	}
	return outputs, errors.Join(r.checkStrays(true), errors.Join(errs...))
}

// subjects returns what to render. Of a Template alone, only a role needs the earlier versions, for the instances that are pinned to them.
func (r *Renderer) subjects(ctx context.Context) []*input.Object {
	if instances := r.where((*input.Object).UsesTemplate); len(instances) > 0 {
		return instances
	}
	return r.withoutChildTemplates(ctx, r.where(func(o *input.Object) bool { return o.IsTemplate() && (r.ForRole || !r.isEarlierVersion(o)) }))
}

func (r *Renderer) renderSubject(ctx context.Context, subject *input.Object) ([]*Output, error) {
	switch {
	case subject.IsV1alpha1():
		return r.renderV1alpha1(ctx, subject)
	case subject.IsSet():
		return r.renderSet(ctx, subject)
	}
	return r.renderV2alpha1(ctx, subject)
}

func (r *Renderer) where(keep func(*input.Object) bool) []*input.Object {
	return slices.DeleteFunc(slices.Clone(r.objects), func(o *input.Object) bool { return !keep(o) })
}

func (r *Renderer) load(ctx context.Context, objects []*input.Object) (err error) {
	r.objects, r.defaultNamespace, r.hasNamespace = objects, r.Namespace, map[*input.Object]bool{}
	r.readKinds = sets.Set[schema.GroupKind]{}
	if r.kinds, err = input.KindsOf(objects); err != nil {
		return err
	}
	if err := r.kinds.Recognize(objects...); err != nil {
		return err
	}
	for _, o := range slices.Concat(r.where((*input.Object).UsesTemplate), r.where((*input.Object).IsTemplate)) {
		namespace := o.GetNamespace()
		if (o.GetKind() == "TemplateInstance" || o.Typed != nil) && namespace != "" && r.Namespace != "" && namespace != r.Namespace {
			return o.Explain(messages.Fieldf("metadata.namespace", "it is %s, and %s says %s; remove one", namespace, r.Words.Namespace, r.Namespace))
		}
		r.defaultNamespace, r.hasNamespace[o] = cmp.Or(r.defaultNamespace, namespace), namespace != ""
	}
	r.defaultNamespace = cmp.Or(r.defaultNamespace, r.Fallback)
	r.admission = &input.Admission{Versions: true}
	if r.objects, err = r.admission.Admit(ctx, objects, r.defaultNamespace); err != nil {
		return err
	}
	for _, o := range r.objects {
		r.placeTemplate(o)
	}
	r.given = &sources.Given{Kinds: discovery.Offline(r.unstructured())}
	for _, o := range r.where(func(o *input.Object) bool { return o.GetName() != "" }) {
		live, err := r.asStored(o.Unstructured)
		if err != nil {
			return o.Explain(err)
		}
		r.given.Objects = append(r.given.Objects, live)
	}
	err = r.addTestObjects()
	slices.SortStableFunc(r.given.Objects, func(a, b *object.Live) int { return a.ID.Compare(b.ID) })
	return err
}

// asStored returns an object as a cluster would give it back.
func (r *Renderer) asStored(written *unstructured.Unstructured) (*object.Live, error) {
	prepared, err := apply.Prepare([]manifest.Document{{Object: written.DeepCopy()}}, r.defaultNamespace, r.given.Kinds)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	u := prepared[0].Body()
	// An exported object keeps its UID and the like.
	u.Object["metadata"] = written.DeepCopy().Object["metadata"]
	u.SetNamespace(prepared[0].ID.Namespace)
	if prepared[0].ID.GroupKind() == object.Namespace {
		err = unstructured.SetNestedField(u.Object, u.GetName(), "metadata", "labels", corev1.LabelMetadataName)
	}
	return object.Snapshot(u), err
}

// find returns one of the objects given, or nil.
func (r *Renderer) find(id object.ID) *object.Live {
	if i := slices.IndexFunc(r.given.Objects, func(live *object.Live) bool { return live.ID == id }); i >= 0 {
		return r.given.Objects[i]
	}
	return nil
}

// require is find for an object that must be among the files.
func (r *Renderer) require(id object.ID) (*object.Live, error) {
	if live := r.find(id); live != nil {
		return live, nil
	}
	return nil, errors.New(r.Words.lacks(id))
}

func (r *Renderer) findSecret(target watch.Target) (*object.Live, error) {
	return r.require(object.ID{Kind: object.Secret.Kind, Namespace: target.Namespace, Name: target.Name})
}

// namespace returns a namespace as it was given or, with false, one that has only its name.
func (r *Renderer) namespace(name string) (*corev1.Namespace, bool) {
	namespace := &corev1.Namespace{}
	namespace.Name, namespace.Labels = name, map[string]string{corev1.LabelMetadataName: name}
	live := r.find(object.ID{Kind: object.Namespace.Kind, Name: name})
	if live != nil {
		namespace.Labels, namespace.Annotations = live.Labels.Map(), live.Annotations.Map()
	}
	return namespace, live != nil
}

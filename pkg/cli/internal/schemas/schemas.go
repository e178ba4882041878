// Package schemas checks objects without a cluster: those of built-in kinds against Kubernetes' Go types, and
// custom resources against their CRDs.
package schemas

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apiserver/pkg/util/compatibility"
	"k8s.io/client-go/applyconfigurations"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/templateoperator/template-operator/apis/v1alpha1"
	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/crds"
	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// types holds the built-in kinds, and the operator's own.
var types = sync.OnceValue(func() *runtime.Scheme {
	scheme := runtime.NewScheme()
	all := runtime.NewSchemeBuilder(clientscheme.AddToScheme, apiextensionsv1.AddToScheme, v2alpha1.AddToScheme, v1alpha1.AddToScheme)
	utilruntime.Must(all.AddToScheme(scheme))
	return scheme
})

// Version returns the version of Kubernetes whose types this program has, such as 1.37.
func Version() *version.Version {
	built := compatibility.DefaultBuildEffectiveVersion().BinaryVersion()
	return version.MajorMinor(built.Major(), built.Minor())
}

// Checker knows the built-in kinds, the operator's, and those of some CRDs.
type Checker struct {
	rules crds.Rules
	// cluster decides which API versions have been removed.
	cluster *version.Version
}

// New returns a checker that knows the CRDs among these objects.
func New(objects []*unstructured.Unstructured, cluster *version.Version) *Checker {
	c := &Checker{cluster: cluster}
	for _, u := range objects {
		if u.GroupVersionKind().GroupKind() != object.CRD {
			continue
		}
		// A CRD that does not convert has faults of its own, which its check reports.
		definition := &apiextensionsv1.CustomResourceDefinition{}
		if runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, definition) == nil {
			c.rules.Given = append(c.rules.Given, definition)
		}
	}
	return c
}

// Kinds returns the kinds that have a schema and this name.
func (c *Checker) Kinds(name string) (kinds []schema.GroupKind) {
	for gvk := range types().AllKnownTypes() {
		if gvk.Kind == name {
			kinds = append(kinds, gvk.GroupKind())
		}
	}
	for _, definition := range c.rules.Given {
		if definition.Spec.Names.Kind == name {
			kinds = append(kinds, schema.GroupKind{Group: definition.Spec.Group, Kind: name})
		}
	}
	return kinds
}

// Covers reports whether objects of a kind are checked. One in a built-in group is, if only to say that it does not exist.
func (c *Checker) Covers(kind schema.GroupKind) bool {
	// The group of a CRD has a dot.
	return c.rules.Defining(kind) != nil || types().IsGroupRegistered(kind.Group) || !strings.Contains(kind.Group, ".")
}

// Check returns the faults in an object that is about to be applied. A lenient one of a built-in kind may repeat list entries.
func (c *Checker) Check(ctx context.Context, u *unstructured.Unstructured, lenient bool) []crds.Fault {
	if c.hasCRD(u) {
		return c.rules.Admit(ctx, u.DeepCopy())
	}
	faults, metadata := c.Shape(u), field.NewPath("metadata")
	for _, e := range slices.Concat(
		metav1validation.ValidateLabels(u.GetLabels(), metadata.Child("labels")),
		metavalidation.ValidateAnnotations(u.GetAnnotations(), metadata.Child("annotations")),
	) {
		faults = append(faults, crds.Fault{Path: e.Field, Problem: e.ErrorBody()})
	}
	if !lenient {
		faults = append(faults, repeatedEntries(u)...)
	}
	return faults
}

// repeatedEntries finds the list entries that server-side apply refuses for having the same key. Its other objections are
// left out: Shape reports them better, and the manager drops a null before it applies.
func repeatedEntries(u *unstructured.Unstructured) (faults []crds.Fault) {
	_, err := applyconfigurations.NewTypeConverter(types()).ObjectToTyped(u)
	objections, _ := errors.AsType[typed.ValidationErrors](err)
	for _, e := range objections {
		if strings.HasPrefix(e.ErrorMessage, "duplicate entries") {
			faults = append(faults, crds.Fault{Path: strings.TrimPrefix(e.Path, "."), Problem: e.ErrorMessage + "; render only one"})
		}
	}
	return faults
}

// Shape returns the unknown fields and the wrong types in an object that may be incomplete, and may have a status.
func (c *Checker) Shape(u *unstructured.Unstructured) []crds.Fault {
	gvk := u.GroupVersionKind()
	if c.hasCRD(u) {
		return c.rules.Shape(u.DeepCopy())
	}
	if !c.Covers(gvk.GroupKind()) {
		return nil
	}
	empty, err := types().New(gvk)
	if err != nil {
		return []crds.Fault{{Path: "kind", Problem: fmt.Sprintf("Kubernetes %s has no %s in %s; correct the kind or the apiVersion", Version(), gvk.Kind, gvk.GroupVersion())}}
	}
	if old, ok := empty.(interface{ APILifecycleRemoved() (major, minor int) }); ok {
		major, minor := old.APILifecycleRemoved()
		if removed := version.MajorMinor(uint(major), uint(minor)); c.cluster.AtLeast(removed) {
			return []crds.Fault{{Path: "apiVersion", Problem: fmt.Sprintf("Kubernetes serves no %s in %s since %s; use a later API version", gvk.Kind, gvk.GroupVersion(), removed)}}
		}
	}
	return check(u.Object, reflect.TypeOf(empty), "")
}

func (c *Checker) hasCRD(u *unstructured.Unstructured) bool {
	kind := u.GroupVersionKind().GroupKind()
	return c.rules.Defining(kind) != nil || slices.Contains([]string{v2alpha1.GroupVersion.Group, v1alpha1.GroupVersion.Group}, kind.Group)
}

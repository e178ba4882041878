// Package typedkind says what a kind that a Template publishes means: its names and rights, and the TemplateInstance
// behind each of its objects. An object of such a kind is called a typed object.
package typedkind

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/inventory"
)

// The marks on a published CRD. They name no UID, so that a restored Template takes its CRD back.
const (
	// LabelPublished lets kubectl and diff select the published CRDs.
	LabelPublished = inventory.Prefix + "published"
	// AnnotationTemplate holds the namespace/name of the Template that publishes the CRD.
	AnnotationTemplate = inventory.Prefix + "template-ref"
)

// Finalizer keeps a typed object until its instance is gone.
const Finalizer = inventory.Prefix + "typed-object"

// InstanceKey is the key of a typed object's spec that holds its InstanceOptions, and so is no parameter.
const InstanceKey = "instance"

// Kind is a published kind.
type Kind struct {
	GVK      schema.GroupVersionKind
	Plural   string
	Template types.NamespacedName
}

// Of returns the kind that a Template asks to publish. It returns false if the Template has no spec.api.
func Of(template *v2alpha1.Template) (Kind, bool) {
	api := template.Spec.API
	if api == nil {
		return Kind{}, false
	}
	gvk := schema.GroupVersionKind{Group: api.Group, Version: cmp.Or(api.Version, "v1"), Kind: api.Kind}
	return Kind{GVK: gvk, Plural: cmp.Or(api.Plural, pluralOf(api.Kind)), Template: client.ObjectKeyFromObject(template)}, true
}

var (
	endsInSibilant   = regexp.MustCompile(`(s|x|z|ch|sh)$`)
	endsInConsonantY = regexp.MustCompile(`[^aeiou]y$`)
)

// pluralOf names a CRD, so its result must never change. That is why it uses no library, and apimachinery's guess
// would also make "gatewaies" of Gateway.
func pluralOf(kind string) string {
	switch singular := strings.ToLower(kind); {
	case endsInSibilant.MatchString(singular):
		return singular + "es"
	case endsInConsonantY.MatchString(singular):
		return strings.TrimSuffix(singular, "y") + "ies"
	default:
		return singular + "s"
	}
}

// OfCRD returns the kind of a CRD that a Template has published. It returns false for any other CRD.
func OfCRD(crd *apiextensionsv1.CustomResourceDefinition) (Kind, bool) {
	namespace, name, marked := strings.Cut(crd.Annotations[AnnotationTemplate], "/")
	if !marked || len(crd.Spec.Versions) == 0 {
		return Kind{}, false
	}
	return Kind{
		GVK:      schema.GroupVersionKind{Group: crd.Spec.Group, Version: crd.Spec.Versions[0].Name, Kind: crd.Spec.Names.Kind},
		Plural:   crd.Spec.Names.Plural,
		Template: types.NamespacedName{Namespace: namespace, Name: name},
	}, true
}

// Resource returns the kind's resource.
func (k Kind) Resource() schema.GroupVersionResource {
	return k.GVK.GroupVersion().WithResource(k.Plural)
}

// CRDName returns the name of the kind's CRD.
func (k Kind) CRDName() string { return k.Resource().GroupResource().String() }

// CheckCRD returns an error unless an existing CRD of the kind's name is the one that this Template publishes.
func (k Kind) CheckCRD(crd *apiextensionsv1.CustomResourceDefinition) error {
	switch served, ours := OfCRD(crd); {
	case !ours:
		return fmt.Errorf("CustomResourceDefinition %s exists, and no Template has published it; choose another group or kind", crd.Name)
	case served.Template != k.Template:
		return fmt.Errorf("CustomResourceDefinition %s belongs to Template %s; choose another group or kind", crd.Name, served.Template)
	case served != k:
		return fmt.Errorf("CustomResourceDefinition %s was published as the kind %s of %s, which cannot change; publish that again, or delete the CRD",
			crd.Name, served.GVK.Kind, served.GVK.GroupVersion())
	}
	return nil
}

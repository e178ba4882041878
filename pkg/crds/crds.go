// Package crds does to a custom resource what the API server does before it stores it.
package crds

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"sigs.k8s.io/yaml"

	"github.com/templateoperator/template-operator/config/crd"
)

// UnknownField is the Problem of a field that its schema does not have.
const UnknownField = "unknown field; check its spelling and indentation"

// noField is how a field.Error writes a nil path.
const noField = "<nil>"

// Fault is one broken rule.
type Fault struct {
	// Path is written as in spec.parameters[0].name.
	Path, Problem string
}

// Rules compiles each kind's CRD when it first meets that kind. The zero value is ready for use.
type Rules struct {
	// Given holds the CRDs of kinds other than the operator's own. Of two for one kind, the first counts.
	Given []*apiextensionsv1.CustomResourceDefinition

	compiled map[schema.GroupVersionKind]*kindRules
}

type kindRules struct {
	namespaced bool
	shape      *structural.Structural
	values     validation.SchemaValidator
	cel        *cel.Validator
}

// Admit gives u its defaults, drops its status, and returns the rules that it breaks.
func (r *Rules) Admit(ctx context.Context, u *unstructured.Unstructured) []Fault {
	rules, err := r.of(u.GroupVersionKind())
	if err != nil {
		return []Fault{{"kind", err.Error()}}
	}
	return rules.admit(ctx, u)
}

// Shape returns the unknown fields and the wrong types in an object that may be incomplete, and may have a status.
// It changes u.
func (r *Rules) Shape(u *unstructured.Unstructured) []Fault {
	rules, err := r.of(u.GroupVersionKind())
	if err != nil {
		return []Fault{{"kind", err.Error()}}
	}
	_, faults := rules.prune(u)
	for _, e := range validation.ValidateCustomResource(nil, u.Object, rules.values) {
		if e.Type == field.ErrorTypeTypeInvalid {
			faults = append(faults, Fault{e.Field, problem(e)})
		}
	}
	return faults
}

func (r *Rules) of(gvk schema.GroupVersionKind) (*kindRules, error) {
	if r.compiled[gvk] == nil {
		rules, err := r.compile(gvk)
		if err != nil {
			return nil, err
		}
		if r.compiled == nil {
			r.compiled = map[schema.GroupVersionKind]*kindRules{}
		}
		r.compiled[gvk] = rules
	}
	return r.compiled[gvk], nil
}

// prune removes the unknown fields, which it reports, and the nulls. metadata is nil if it cannot be read.
func (k *kindRules) prune(u *unstructured.Unstructured) (metadata *metav1.ObjectMeta, faults []Fault) {
	if metadata, faults = readMetadata(u); metadata == nil {
		return nil, faults
	}
	for _, path := range pruning.PruneWithOptions(u.Object, k.shape, true, structural.UnknownFieldPathOptions{TrackUnknownFieldPaths: true}) {
		faults = append(faults, Fault{path, UnknownField})
	}
	defaulting.PruneNonNullableNullsWithoutDefaults(u.Object, k.shape)
	return metadata, faults
}

// readMetadata reports the unknown fields. metadata is nil if it cannot be read.
func readMetadata(u *unstructured.Unstructured) (metadata *metav1.ObjectMeta, faults []Fault) {
	metadata, _, unknown, err := objectmeta.GetObjectMetaWithOptions(u.Object, objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true})
	if err != nil {
		return nil, []Fault{{"metadata", err.Error()}}
	}
	for _, path := range unknown {
		faults = append(faults, Fault{path, UnknownField})
	}
	return cmp.Or(metadata, &metav1.ObjectMeta{}), faults
}

// Metadata returns the faults in the metadata of a namespaced custom resource, which its CRD has no say in.
func Metadata(u *unstructured.Unstructured) []Fault {
	metadata, faults := readMetadata(u)
	if metadata == nil {
		return faults
	}
	return append(faults, faultsOf(checkMetadata(metadata, true))...)
}

func checkMetadata(metadata *metav1.ObjectMeta, namespaced bool) field.ErrorList {
	return metavalidation.ValidateObjectMeta(metadata, namespaced, metavalidation.NameIsDNSSubdomain, field.NewPath("metadata"))
}

func (k *kindRules) admit(ctx context.Context, u *unstructured.Unstructured) (faults []Fault) {
	delete(u.Object, "status")
	if !k.namespaced {
		u.SetNamespace("")
	}
	metadata, faults := k.prune(u)
	if metadata == nil {
		return faults
	}
	defaulting.Default(u.Object, k.shape)
	delete(u.Object, "status") // It has a default too.

	errs := validation.ValidateCustomResource(nil, u.Object, k.values)
	errs = append(errs, listtype.ValidateListSetsAndMaps(nil, k.shape, u.Object)...)
	// As on the server, CEL sees only an object of the right shape.
	if len(errs) == 0 {
		errs, _ = k.cel.Validate(ctx, nil, k.shape, u.Object, nil, celconfig.RuntimeCELCostBudget)
	}
	return append(faults, faultsOf(append(errs, checkMetadata(metadata, k.namespaced)...))...)
}

// faultsOf leaves out the errors that name no field, such as that of an anyOf, if there are others: those give the cause.
func faultsOf(errs field.ErrorList) (faults []Fault) {
	var summaries []Fault
	for _, e := range errs {
		if e.Field == noField {
			summaries = append(summaries, Fault{"spec", e.Detail})
		} else {
			faults = append(faults, Fault{e.Field, problem(e)})
		}
	}
	if len(faults) == 0 {
		return summaries
	}
	return faults
}

func problem(e *field.Error) string {
	if _, isBool := e.BadValue.(bool); isBool && e.Type == field.ErrorTypeNotSupported {
		return e.ErrorBody() + "; YAML reads a bare off as false, so quote it"
	}
	return strings.ReplaceAll(e.ErrorBody(), e.Field+" in body ", "")
}

// Defining returns the given CRD of a kind, or nil.
func (r *Rules) Defining(kind schema.GroupKind) *apiextensionsv1.CustomResourceDefinition {
	for _, definition := range r.Given {
		if definition.Spec.Group == kind.Group && definition.Spec.Names.Kind == kind.Kind {
			return definition
		}
	}
	return nil
}

func (r *Rules) compile(gvk schema.GroupVersionKind) (_ *kindRules, err error) {
	definition := r.Defining(gvk.GroupKind())
	if definition == nil {
		if definition, err = find(gvk); err != nil {
			return nil, err
		}
	}
	at := slices.IndexFunc(definition.Spec.Versions, func(version apiextensionsv1.CustomResourceDefinitionVersion) bool {
		return version.Name == gvk.Version && version.Served && version.Schema != nil && version.Schema.OpenAPIV3Schema != nil
	})
	if at < 0 {
		return nil, fmt.Errorf("the CRD %s serves no version %s with a schema; correct the apiVersion or the CRD", definition.Name, gvk.Version)
	}
	internal := &apiextensions.JSONSchemaProps{}
	err = apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(definition.Spec.Versions[at].Schema.OpenAPIV3Schema, internal, nil)
	if err != nil {
		return nil, err
	}
	rules := &kindRules{namespaced: definition.Spec.Scope == apiextensionsv1.NamespaceScoped}
	if rules.shape, err = structural.NewStructural(internal); err != nil {
		return nil, err
	}
	rules.cel = cel.NewValidator(rules.shape, true, celconfig.PerCallLimit)
	rules.values, _, err = validation.NewSchemaValidator(internal)
	return rules, err
}

// find relies on each of our CRDs having one version.
func find(gvk schema.GroupVersionKind) (*apiextensionsv1.CustomResourceDefinition, error) {
	files, _ := fs.Glob(crd.Files, "*/"+gvk.Group+"_*.yaml") // A bad pattern matches nothing.
	var served []string
	for _, file := range files {
		definition := &apiextensionsv1.CustomResourceDefinition{}
		text, err := crd.Files.ReadFile(file)
		if err == nil {
			err = yaml.Unmarshal(text, definition)
		}
		if err != nil {
			return nil, fmt.Errorf("reading the built-in CRD %s: %w", file, err)
		}
		kind, version := definition.Spec.Names.Kind, definition.Spec.Versions[0].Name
		if kind == gvk.Kind && version == gvk.Version {
			return definition, nil
		}
		served = append(served, kind+" in "+version)
	}
	return nil, fmt.Errorf("%s has no %s in %s; it has %s", gvk.Group, gvk.Kind, gvk.Version, strings.Join(served, ", "))
}

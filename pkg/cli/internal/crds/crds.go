// Package crds does to one of our objects what the API server does before it stores it.
package crds

import (
	"context"
	"fmt"
	"io/fs"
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
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"sigs.k8s.io/yaml"

	"github.com/templateoperator/template-operator/config/crd"
)

// Fault is one broken rule.
type Fault struct {
	// Path is written as in spec.parameters[0].name.
	Path, Problem string
}

// Rules compiles each kind's CRD when it first meets that kind. The zero value is ready for use.
type Rules struct {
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
	gvk := u.GroupVersionKind()
	if r.compiled[gvk] == nil {
		rules, err := compile(gvk)
		if err != nil {
			return []Fault{{"kind", err.Error()}}
		}
		if r.compiled == nil {
			r.compiled = map[schema.GroupVersionKind]*kindRules{}
		}
		r.compiled[gvk] = rules
	}
	return r.compiled[gvk].admit(ctx, u)
}

func (k *kindRules) admit(ctx context.Context, u *unstructured.Unstructured) (faults []Fault) {
	delete(u.Object, "status")
	if !k.namespaced {
		u.SetNamespace("")
	}
	metadata, _, unknown, err := objectmeta.GetObjectMetaWithOptions(u.Object, objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true})
	if err != nil {
		return []Fault{{"metadata", err.Error()}}
	}
	unknown = append(unknown, pruning.PruneWithOptions(u.Object, k.shape, true, structural.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})...)
	for _, path := range unknown {
		faults = append(faults, Fault{path, "unknown field; check its spelling and indentation"})
	}
	defaulting.PruneNonNullableNullsWithoutDefaults(u.Object, k.shape)
	defaulting.Default(u.Object, k.shape)
	delete(u.Object, "status") // It has a default too.

	errs := validation.ValidateCustomResource(nil, u.Object, k.values)
	errs = append(errs, listtype.ValidateListSetsAndMaps(nil, k.shape, u.Object)...)
	// As on the server, CEL sees only an object of the right shape.
	if len(errs) == 0 {
		errs, _ = k.cel.Validate(ctx, nil, k.shape, u.Object, nil, celconfig.RuntimeCELCostBudget)
	}
	errs = append(errs, metavalidation.ValidateObjectMeta(metadata, k.namespaced, metavalidation.NameIsDNSSubdomain, field.NewPath("metadata"))...)
	for _, e := range errs {
		faults = append(faults, Fault{e.Field, problem(e)})
	}
	return faults
}

func problem(e *field.Error) string {
	if _, isBool := e.BadValue.(bool); isBool && e.Type == field.ErrorTypeNotSupported {
		return e.ErrorBody() + "; YAML reads a bare off as false, so quote it"
	}
	return strings.ReplaceAll(e.ErrorBody(), e.Field+" in body ", "")
}

func compile(gvk schema.GroupVersionKind) (*kindRules, error) {
	definition, err := find(gvk)
	if err != nil {
		return nil, err
	}
	internal := &apiextensions.JSONSchemaProps{}
	err = apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(definition.Spec.Versions[0].Schema.OpenAPIV3Schema, internal, nil)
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

package cases

import (
	"cmp"
	"encoding/base64"
	"errors"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/templateoperator/template-operator/pkg/crds"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

func (o *outcome) checkObjects() error {
	var errs []error
	for i, expected := range o.Expect.Objects {
		path := entry("expect.objects", i)
		named := expected.identity().pick(o.objects)
		if len(named) == 0 {
			errs = append(errs, o.matchesNothing(path, expected.identity(), o.objects))
			continue
		}
		candidates := make([]any, len(named))
		for n, u := range named {
			candidates[n] = withBothFormsOfData(u)
		}
		at, differences := closest(map[string]any(expected), candidates, "")
		for _, d := range differences {
			errs = append(errs, o.failf(path+"."+d.path, "%s: %s: %s", object.IDOf(named[at]), d.path, d.problem))
		}
		// A mistyped field whose value is null differs from nothing.
		for _, fault := range o.shapeAs(named[at], expected) {
			if fault.Problem == crds.UnknownField {
				errs = append(errs, o.failf(path+"."+fault.Path, "%s: %s: %s", object.IDOf(named[at]), fault.Path, fault.Problem))
			}
		}
	}
	return errors.Join(errs...)
}

// shapeAs checks a partial object against the schema of a rendered one.
func (o *outcome) shapeAs(rendered *unstructured.Unstructured, p partial) []crds.Fault {
	u := &unstructured.Unstructured{Object: maps.Clone(p)}
	u.SetGroupVersionKind(rendered.GroupVersionKind())
	return o.schemas.Shape(u)
}

func (o *outcome) matchesNothing(path string, id identity, objects []*unstructured.Unstructured) error {
	if ofKind := (identity{Kind: id.Kind}).pick(objects); len(ofKind) > 0 {
		objects = ofKind
	}
	var names []string
	for _, u := range objects {
		names = append(names, u.GetAPIVersion()+" "+object.IDOf(u).String())
	}
	return o.faultf(path, "%s matches no rendered object; there are: %s", id, cmp.Or(messages.List(names, ", "), "none"))
}

// withBothFormsOfData lets a case expect a Secret's values under data or stringData, whichever the Template uses.
func withBothFormsOfData(u *unstructured.Unstructured) map[string]any {
	if u.GroupVersionKind().GroupKind() != object.Secret {
		return u.Object
	}
	encoded, plain := map[string]any{}, map[string]any{}
	for _, field := range []string{"data", "stringData"} {
		values, _ := u.Object[field].(map[string]any)
		for key, value := range values {
			text, isText := value.(string)
			if !isText {
				continue
			}
			data := []byte(text)
			if field == "data" {
				data, _ = base64.StdEncoding.DecodeString(text) // The check against the schema has decoded it.
			}
			encoded[key], plain[key] = base64.StdEncoding.EncodeToString(data), string(data)
		}
	}
	secret := maps.Clone(u.Object)
	if len(plain) > 0 {
		secret["data"], secret["stringData"] = encoded, plain
	}
	return secret
}

// checkAbsent is given the objects that any case of the file renders.
func (o *outcome) checkAbsent(renderedInFile []*unstructured.Unstructured) error {
	var errs []error
	for i, absent := range o.Expect.Absent {
		path := entry("expect.absent", i)
		if cause := o.whyNeverRendered(absent, renderedInFile); cause != "" {
			errs = append(errs, o.faultf(path, "%s could never match, since %s", absent, cause))
		}
		for _, u := range absent.pick(o.objects) {
			errs = append(errs, o.faultf(path, "%s is rendered", object.IDOf(u)))
		}
	}
	return errors.Join(errs...)
}

// whyNeverRendered finds a mistyped kind, name or namespace, which would be absent whatever the Template does.
func (o *outcome) whyNeverRendered(id identity, renderedInFile []*unstructured.Unstructured) string {
	ofKind, named := id, id
	ofKind.Metadata.Name, ofKind.Metadata.Namespace, named.Metadata.Namespace = "", "", ""
	namespace := id.Metadata.Namespace
	isInNamespace := func(u *unstructured.Unstructured) bool { return u.GetNamespace() == namespace }
	switch {
	case len(ofKind.pick(renderedInFile)) == 0 && !slices.ContainsFunc(o.schemas.Kinds(id.Kind), id.isOf):
		return "its kind is not known; correct it, give its CRD under cluster, or render one in another case of this file"
	case id.Metadata.Name != "" && len(named.pick(renderedInFile)) == 0:
		return "no case of this file renders one of that name; correct the name, leave it out, or add a case that renders it"
	case namespace != "" && !slices.ContainsFunc(renderedInFile, isInNamespace) && o.renderer.Find(object.ID{Kind: object.Namespace.Kind, Name: namespace}) == nil:
		return "its namespace is not known; correct it, or give that Namespace under cluster"
	}
	return ""
}

package cases

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/cli/internal/input"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/parameters"
	"github.com/templateoperator/template-operator/pkg/status/messages"
	"github.com/templateoperator/template-operator/pkg/typedkind"
)

// instancePrefix is what a field's path has in an instance, and lacks in a case.
var instancePrefix = regexp.MustCompile(`^(metadata|spec\.templateRef|spec)\.`)

// inputs holds the objects that a case gives.
type inputs struct {
	// versions holds the Template once for each version. template is the last of them, and so the latest.
	versions           []*input.Object
	template, instance *input.Object
	cluster            []*input.Object
	// kinds holds those that the Template publishes, and the Templates in cluster.
	kinds input.Kinds
}

func (c *testCase) load() (in inputs, err error) {
	if in.versions, err = c.pick("template", c.Template, "Template", (*input.Object).IsTemplate); err != nil {
		return in, err
	}
	in.template = in.versions[len(in.versions)-1]
	for i, given := range c.Cluster {
		objects, err := c.objectsAt(entry("cluster", i), given)
		if err != nil {
			return in, err
		}
		in.cluster = append(in.cluster, objects...)
	}
	if in.kinds, err = input.KindsOf(slices.Concat(in.cluster, in.versions)); err != nil {
		return in, err
	}
	if in.instance, err = c.instanceOf(in); err != nil {
		return in, err
	}
	if c.Version != "" {
		if in.template.IsV1alpha1() {
			return in, c.faultf("version", "a v1alpha1 Template has no versions; remove it")
		}
		parent := "templateRef"
		if in.isTyped(in.instance) {
			parent = typedkind.InstanceKey
		}
		if err := input.SetInSpec(in.instance.Unstructured, c.Version, parent, "version"); err != nil {
			return in, c.faultf("version", "it cannot be added to the instance: %v", err)
		}
	}
	if in.isTyped(in.instance) {
		return in, c.setFields(in.instance, parameters.AliasesOf(in.latest()))
	}
	return in, c.setParameters(in.instance, parameters.AliasesOf(in.latest()))
}

// latest returns as much of the Template as decodes. The rest is left for the render to refuse.
func (in inputs) latest() *v2alpha1.Template {
	template := &v2alpha1.Template{}
	_ = in.template.Into(template)
	return template
}

// resolve finds a path that is relative to the case's file.
func (c *testCase) resolve(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(c.document.File), path)
}

// objectsAt returns the object that is written at a field of the case, or the objects of the file that it names.
func (c *testCase) objectsAt(field string, given any) ([]*input.Object, error) {
	if path, isPath := given.(string); isPath && path != "" {
		objects, err := input.Files{Paths: []string{c.resolve(path)}, Stdin: strings.NewReader("")}.Read()
		if err != nil {
			return nil, c.faultf(field, "%v", err)
		}
		if len(objects) == 0 {
			return nil, c.faultf(field, "%s holds no objects; name another file", path)
		}
		return objects, nil
	}
	fields, _ := given.(map[string]any)
	o := c.document.Object(fields, func(path string) string { return field + "." + path })
	if o.GroupVersionKind().Version == "" || o.GetKind() == "" || o.GetName() == "" {
		return nil, c.faultf(field, "give the path of a file, or an object with apiVersion, kind and metadata.name")
	}
	return []*input.Object{o}, nil
}

// pick returns the one wanted object of a field that holds an object, FILE or FILE#NAME. Only a Template comes more than
// once, in its versions.
func (c *testCase) pick(field string, given any, noun string, wanted func(*input.Object) bool) ([]*input.Object, error) {
	var name string
	if path, isPath := given.(string); isPath {
		given, name, _ = strings.Cut(path, "#")
	}
	objects, err := c.objectsAt(field, given)
	if err != nil {
		return nil, err
	}
	var names, others []string
	objects = slices.DeleteFunc(objects, func(o *input.Object) bool {
		if wanted(o) {
			names = append(names, o.GetName())
		} else if kind := o.GroupVersionKind().GroupKind().String(); !slices.Contains(others, kind) {
			others = append(others, kind)
		}
		return !wanted(o) || (name != "" && o.GetName() != name)
	})
	isAnother := func(o *input.Object) bool {
		return !o.IsTemplate() || object.IDOf(o.Unstructured) != object.IDOf(objects[0].Unstructured)
	}
	switch {
	case len(objects) > 0 && !slices.ContainsFunc(objects[1:], isAnother):
		return objects, nil
	case len(names) == 0:
		return nil, c.faultf(field, "it holds no %s, only %s; name another file, or correct the apiVersion and kind", noun, messages.List(others, ", "))
	}
	return nil, c.faultf(field, "it must name exactly one %s, and the file has %s; write FILE#NAME", noun, messages.List(names, ", "))
}

// instanceOf returns the case's instance. Without one, it makes the plainest that the Template allows.
func (c *testCase) instanceOf(in inputs) (*input.Object, error) {
	if c.Instance != nil {
		noun := "instance or set"
		if kind, publishes := in.template.Publishes(); publishes {
			noun = fmt.Sprintf("instance, set or %s of %s", kind.GVK.Kind, kind.GVK.Group)
		}
		picked, err := c.pick("instance", c.Instance, noun, func(o *input.Object) bool { return o.UsesTemplate() || in.isTyped(o) })
		if err != nil {
			return nil, err
		}
		return picked[0], nil
	}
	instance := c.plainInstance(in)
	if kind, publishes := in.template.Publishes(); publishes && in.latest().Spec.InstantiableBy == v2alpha1.InstantiableByKind {
		instance = c.plainTyped(kind)
	}
	instance.SetName(in.template.GetName())
	instance.SetNamespace(cmp.Or(c.Namespace, onlyNamespace(in.cluster), in.template.GetNamespace()))
	return instance, nil
}

func (c *testCase) plainInstance(in inputs) *input.Object {
	name := in.template.GetName()
	spec := map[string]any{"template": name}
	if !in.template.IsV1alpha1() {
		reference := map[string]any{"name": name}
		if namespace := in.template.GetNamespace(); namespace != "" {
			reference["namespace"] = namespace
		}
		spec = map[string]any{"templateRef": reference}
		if in.latest().Spec.AppliesAsAccount() {
			spec["serviceAccountRef"] = map[string]any{"name": "default"}
		}
	}
	instance := c.document.Object(map[string]any{"spec": spec}, func(path string) string {
		return instancePrefix.ReplaceAllString(path, "")
	})
	instance.SetGroupVersionKind(in.template.GroupVersionKind().GroupVersion().WithKind("TemplateInstance"))
	return instance
}

// onlyNamespace returns the name of the Namespace among some objects, if there is exactly one.
func onlyNamespace(objects []*input.Object) string {
	namespaces := slices.DeleteFunc(slices.Clone(objects), func(o *input.Object) bool { return !o.Is("", object.Namespace.Kind) })
	if len(namespaces) != 1 {
		return ""
	}
	return namespaces[0].GetName()
}

// setParameters puts the case's parameters in place of the instance's own, under any of their names.
func (c *testCase) setParameters(instance *input.Object, aliases parameters.Aliases) error {
	if len(c.Parameters) == 0 {
		return nil
	}
	names := slices.Sorted(maps.Keys(c.Parameters))
	list, _, err := unstructured.NestedSlice(instance.Object, "spec", "parameters")
	list = slices.DeleteFunc(list, func(given any) bool {
		fields, _ := given.(map[string]any)
		name, _ := fields["name"].(string)
		return slices.ContainsFunc(names, func(own string) bool { return aliases.Current(own) == aliases.Current(name) })
	})
	for _, name := range names {
		list = append(list, map[string]any{"name": name, "value": c.Parameters[name]})
	}
	if err = errors.Join(err, unstructured.SetNestedSlice(instance.Object, list, "spec", "parameters")); err != nil {
		return c.faultf("parameters", "they cannot be added to the instance: %v", err)
	}
	return nil
}

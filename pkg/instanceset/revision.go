package instanceset

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/parameters"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// revision holds a set's values as of one of its generations.
type revision struct {
	v2alpha1.SetRevision
	overrides []override
}

type override struct {
	names      sets.Set[string]
	selector   labels.Selector
	parameters []v2alpha1.SetParameter
}

func (o override) matches(namespace *corev1.Namespace) bool {
	return o.names.Has(namespace.Name) || o.selector.Matches(labels.Set(namespace.Labels))
}

// parseRevision returns a revision even with an error, but then only its name may be used.
func parseRevision(setNamespace string, values v2alpha1.SetValues) (*revision, error) {
	values.TemplateRef.Namespace = cmp.Or(values.TemplateRef.Namespace, setNamespace)
	r := &revision{SetRevision: v2alpha1.SetRevision{Name: digest(values), Values: values}}
	var errs []error
	for i, given := range values.Overrides {
		// A nil selector converts to one that matches nothing.
		selector, err := metav1.LabelSelectorAsSelector(given.NamespaceSelector)
		errs = append(errs, messages.Under(fmt.Sprintf("spec.overrides[%d].namespaceSelector", i), err))
		r.overrides = append(r.overrides, override{names: sets.New(given.Namespaces...), selector: selector, parameters: given.Parameters})
	}
	return r, errors.Join(errs...)
}

// specFor returns the whole spec of a namespace's instance.
func (r *revision) specFor(namespace *corev1.Namespace) v2alpha1.TemplateInstanceSpec {
	given := withValues(nil, r.Values.Parameters)
	for _, o := range r.overrides {
		if o.matches(namespace) {
			// The value that wins keeps the name that it was given under, so that an alias alone rewrites no instance.
			given = slices.DeleteFunc(given, func(p v2alpha1.TemplateParameter) bool { return r.gives(o, p.Name) })
			given = withValues(given, o.parameters)
		}
	}
	return v2alpha1.TemplateInstanceSpec{TemplateRef: r.Values.TemplateRef, Parameters: given}
}

// gives reports whether an override has a value for a parameter, under any of its names.
func (r *revision) gives(o override, name string) bool {
	aliases := parameters.Aliases(r.Aliases)
	return slices.ContainsFunc(o.parameters, func(p v2alpha1.SetParameter) bool { return aliases.Current(p.Name) == aliases.Current(name) })
}

// noteAliases keeps those of a Template's aliases that the values use. They are stored with the values, since the Template
// that they are for may be out of sight by the time that the last instance leaves them.
func (r *revision) noteAliases(template *v2alpha1.Template) {
	values := slices.Clone(r.Values.Parameters)
	for _, o := range r.overrides {
		values = append(values, o.parameters...)
	}
	r.Aliases = parameters.AliasesOf(template)
	maps.DeleteFunc(r.Aliases, func(alias, _ string) bool {
		return !slices.ContainsFunc(values, func(p v2alpha1.SetParameter) bool { return p.Name == alias })
	})
}

// FieldOf returns the path of the list in the set's spec from which a namespace gets a parameter's value.
func (s *Set) FieldOf(namespace *corev1.Namespace, parameter string) string {
	for i, o := range slices.Backward(s.current.overrides) {
		if o.matches(namespace) && s.current.gives(o, parameter) {
			return fmt.Sprintf("spec.overrides[%d].parameters", i)
		}
	}
	return "spec.parameters"
}

// withValues adds values to an instance's parameters, each in place of any that has its name. The result is sorted by
// name, so that the order in a set's spec changes no instance.
func withValues(given []v2alpha1.TemplateParameter, values []v2alpha1.SetParameter) []v2alpha1.TemplateParameter {
	for _, value := range values {
		at, found := slices.BinarySearchFunc(given, value.Name, func(p v2alpha1.TemplateParameter, name string) int { return cmp.Compare(p.Name, name) })
		if !found {
			given = slices.Insert(given, at, v2alpha1.TemplateParameter{Name: value.Name})
		}
		given[at].Value = &value.Value
	}
	return given
}

// digest is stored, in a set's status and in the marks of its instances, so it must not change.
func digest[T v2alpha1.SetValues | v2alpha1.TemplateInstanceSpec](value T) string {
	sum := sha256.Sum256(object.Encode(value))
	return hex.EncodeToString(sum[:16])
}

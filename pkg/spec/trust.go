package spec

import (
	"errors"
	"fmt"
	"slices"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

// Trust holds the namespaces given to --trusted-namespaces. If it is empty, no namespace is confined.
type Trust []string

// Includes reports whether a namespace is one of the trusted ones.
func (t Trust) Includes(namespace string) bool { return slices.Contains(t, namespace) }

// Confines reports whether there are trusted namespaces, and this is not one of them.
func (t Trust) Confines(namespace string) bool { return len(t) > 0 && !t.Includes(namespace) }

var errNotTrusted = errors.New("is not among the operator's --trusted-namespaces")

// NeedsPublisher says why only a publisher may write a Template, and what anybody else must do. Both are empty if
// anybody may.
func NeedsPublisher(template *v2alpha1.Template) (cause, remedy string) {
	if template.Spec.API != nil {
		return "only a publisher may publish a kind", "leave out spec.api"
	}
	return renderNeedsPublisher(template)
}

// renderNeedsPublisher leaves out spec.api, a fault in which stops no instance.
func renderNeedsPublisher(template *v2alpha1.Template) (cause, remedy string) {
	switch helm := template.Spec.Helm; {
	case !template.Spec.AppliesAsAccount():
		return "this Template would be applied with the operator's rights", "set spec.applyAs: " + string(v2alpha1.ApplyAsInstanceServiceAccount)
	case helm != nil && len(helm.Patches) > 0:
		return "only a publisher may patch a chart", "leave out spec.helm.patches"
	}
	return "", ""
}

// check returns an error if the Template needs a publisher, and is in a confined namespace.
func (t Trust) check(template *v2alpha1.Template, needsPublisher func(*v2alpha1.Template) (cause, remedy string)) error {
	_, remedy := needsPublisher(template)
	switch {
	case remedy == "" || !t.Confines(template.Namespace):
		return nil
	case template.Spec.API != nil:
		// The usual remedy, another applyAs, is invalid beside spec.api.
		return fmt.Errorf("namespace %s %w, so a Template there cannot publish a kind; move it to one of those, or leave out spec.api", template.Namespace, errNotTrusted)
	}
	return fmt.Errorf("namespace %s %w, so a Template there must %s", template.Namespace, errNotTrusted, remedy)
}

// CheckSet returns an error if a set is in a confined namespace.
func (t Trust) CheckSet(set *v2alpha1.TemplateInstanceSet) error {
	if t.Confines(set.Namespace) {
		return fmt.Errorf("namespace %s %w, so a set there does nothing; create it in one of those", set.Namespace, errNotTrusted)
	}
	return nil
}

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

// check returns an error if the Template would use the operator's rights from a confined namespace.
func (t Trust) check(template *v2alpha1.Template) error {
	if t.Confines(template.Namespace) && !template.Spec.AppliesAsAccount() {
		return fmt.Errorf("namespace %s %w, so a Template there must set spec.applyAs: %s",
			template.Namespace, errNotTrusted, v2alpha1.ApplyAsInstanceServiceAccount)
	}
	return nil
}

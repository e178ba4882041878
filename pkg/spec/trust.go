package spec

import (
	"errors"
	"fmt"
	"slices"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

// Trust holds the namespaces given to --trusted-namespaces. With none, no line is drawn.
type Trust []string

// Vouches reports whether a namespace is inside the line.
func (t Trust) Vouches(namespace string) bool { return slices.Contains(t, namespace) }

// Confines reports whether a namespace is outside the line.
func (t Trust) Confines(namespace string) bool { return len(t) > 0 && !t.Vouches(namespace) }

var errNotTrusted = errors.New("is not among the operator's --trusted-namespaces")

// check returns an error if the Template would use the operator's rights from outside the line.
func (t Trust) check(template *v2alpha1.Template) error {
	if t.Confines(template.Namespace) && !template.Spec.AppliesAsAccount() {
		return fmt.Errorf("namespace %s %w, so a Template there must set spec.applyAs: %s",
			template.Namespace, errNotTrusted, v2alpha1.ApplyAsInstanceServiceAccount)
	}
	return nil
}

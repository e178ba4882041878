package typedkind

import (
	"fmt"
	"slices"
	"strings"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/parameters"
)

// Failing returns a sorted line, "WebApp team-a/shop: cause", for each typed object whose values the Template's parameters
// refuse. It passes over the other instances, those that are pinned to an earlier version, and those being deleted.
// No line shows a value, since every tenant may be able to read the Template's status.
func Failing(template *v2alpha1.Template, instances []*v2alpha1.TemplateInstance) (lines []string) {
	kind, publishes := Of(template)
	definitions, err := parameters.Define(template.Spec.Parameters)
	if !publishes || err != nil {
		return nil
	}
	definitions = definitions.Discreet()
	for _, instance := range instances {
		mark, pin := MarkOf(instance), instance.Spec.TemplateRef.Pin(template)
		if mark == nil || mark.GroupVersionKind().GroupKind() != kind.GVK.GroupKind() || instance.TemplateKey() != kind.Template ||
			(pin != "" && pin != template.Spec.Version) || instance.DeletionTimestamp != nil {
			continue
		}
		if _, err := definitions.Resolve(instance.Spec.Parameters, nil); err != nil {
			lines = append(lines, fmt.Sprintf("%s: %s", mark, InSpec(instance, err)))
		}
	}
	slices.Sort(lines)
	return lines
}

// InSpec rewords the faults of an instance's parameters if it is for a typed object, which has them directly under spec.
func InSpec(instance *v2alpha1.TemplateInstance, err error) error {
	if MarkOf(instance) == nil {
		return err
	}
	return inSpecError{err}
}

type inSpecError struct{ cause error }

func (e inSpecError) Error() string {
	return strings.ReplaceAll(e.cause.Error(), " spec.parameters", " spec")
}

func (e inSpecError) Unwrap() error { return e.cause }

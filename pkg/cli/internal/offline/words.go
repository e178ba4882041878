package offline

import (
	"errors"
	"fmt"

	"github.com/templateoperator/template-operator/pkg/cli/internal/input"
	"github.com/templateoperator/template-operator/pkg/parameters"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// Words are what messages call a command's inputs. Those of render are flags, and those of test are the keys of a case.
type Words struct {
	// Within says where objects are looked for, as in "it is not among the files".
	Within string
	// These say how something is given, as in "give it with -f".
	ForObject, ForTemplate, ForValue string
	// These name an input.
	Namespace, Chart string
}

// lacks says that an object is missing, and how to give it.
func (w Words) lacks(object fmt.Stringer) string {
	return fmt.Sprintf("%s is not %s; give it %s", object, w.Within, w.ForObject)
}

// adviseOnValue returns a parameter's problem. For one that is required it adds the command's own way to give
// a value, unless the instance is a child, which that does not reach.
func (w Words) adviseOnValue(instance *input.Object, problem parameters.EntryError) parameters.EntryError {
	if errors.Is(problem, parameters.ErrRequired) && !instance.Rendered {
		place := "an instance's spec.parameters"
		if instance.Typed != nil {
			place = "the " + instance.GetKind()
		}
		problem.Err = fmt.Errorf("is required; give it in %s, or %s", place, w.ForValue)
	}
	return problem
}

// underField puts a parameter's problem under the list that gives its value. In a typed object, each has a field of its own.
func underField(file *input.Object, list string, problem parameters.EntryError) error {
	if file.Typed != nil {
		return messages.Fieldf("spec."+problem.Parameter, "%w", problem.Err)
	}
	return messages.Under(list, problem.WithPath())
}

// lacksTemplate is lacks for a Template.
func (w Words) lacksTemplate(name string) string {
	return fmt.Sprintf("Template %s is not %s; give it %s", name, w.Within, w.ForTemplate)
}

package offline

import "fmt"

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

// lacksTemplate is lacks for a Template.
func (w Words) lacksTemplate(name string) string {
	return fmt.Sprintf("Template %s is not %s; give it %s", name, w.Within, w.ForTemplate)
}

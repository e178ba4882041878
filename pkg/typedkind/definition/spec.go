package definition

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/parameters"
	"github.com/templateoperator/template-operator/pkg/status/messages"
	"github.com/templateoperator/template-operator/pkg/typedkind"
)

// revision is what one revision of a Template takes in a typed object's spec.
type revision struct {
	spec schema
	// parameterOf holds, for each field, the name of the parameter that it sets.
	parameterOf map[string]string
	// required has, for each required parameter, its name and its aliases. Any one of them will do.
	required [][]string
}

func revisionOf(template *v2alpha1.TemplateSpec, isCurrent bool) (revision, error) {
	definitions, err := parameters.Define(template.Parameters)
	if err != nil {
		return revision{}, messages.Under("spec.parameters", err)
	}
	r := revision{
		spec:        schema{Type: "object", Description: "Values for the Template's parameters.", Properties: properties{}},
		parameterOf: map[string]string{},
	}
	for _, p := range definitions.Rules() {
		names := append([]string{p.Name}, p.Aliases...)
		// Only a revision from before spec.api can have the reserved name.
		names = slices.DeleteFunc(names, func(name string) bool { return name == typedkind.InstanceKey })
		if p.DisableOverride || len(names) == 0 {
			continue
		}
		if !isCurrent {
			// Its default is left unsaid, so that an edit can withdraw one that should not have been published.
			p.Value, p.ValueFrom = nil, nil
		}
		own := parameterSchema(p)
		for _, name := range names {
			field := own.DeepCopy()
			if name != p.Name {
				field.Description = fmt.Sprintf("Deprecated: a former name of %s. Set that instead.", p.Name)
			}
			r.spec.Properties[name], r.parameterOf[name] = *field, p.Name
		}
		if p.Required {
			r.required = append(r.required, names)
		}
	}
	return r, nil
}

// specSchema returns a schema that takes what any of the revisions takes, and keeps what the stored objects have.
func specSchema(template *v2alpha1.TemplateSpec, kept []*v2alpha1.TemplateSpec, served schema, stored storedValues) (schema, error) {
	current, err := revisionOf(template, true)
	if err == nil {
		err = checkTypes(current, served)
	}
	if err != nil {
		return schema{}, err
	}
	var earlier []schema
	required := current.required
	for _, template := range kept {
		// A revision whose parameters are invalid takes nothing.
		if r, err := revisionOf(template, false); err == nil {
			earlier = append(earlier, r.spec)
			required = requiredByBoth(required, r.required)
		}
	}
	spec := *loosest(&current.spec, earlier, &served)
	carryOver(&spec, served, stored)
	for _, names := range required {
		requireOneOf(&spec, names, served, stored)
	}
	return spec, nil
}

// requireOneOf adds a requirement, unless it is new and a stored object does not meet it. The server would refuse every
// edit of that object's spec, even one that suspends it.
func requireOneOf(spec *schema, names []string, served schema, stored storedValues) {
	var rule schema
	for _, name := range names {
		rule.AnyOf = append(rule.AnyOf, schema{Required: []string{name}})
	}
	isServed := slices.ContainsFunc(names, func(name string) bool { return slices.Contains(served.Required, name) }) ||
		slices.ContainsFunc(served.AllOf, func(other schema) bool { return reflect.DeepEqual(other, rule) })
	hasNone := func(value any) bool {
		fields, _ := value.(map[string]any)
		return !slices.ContainsFunc(names, func(name string) bool { return fields[name] != nil })
	}
	switch {
	case !isServed && slices.ContainsFunc(stored(), hasNone):
	case len(names) == 1:
		spec.Required = append(spec.Required, names[0])
	default:
		spec.AllOf = append(spec.AllOf, rule)
	}
}

// requiredByBoth takes two parameters that share a name or an alias for the same one.
func requiredByBoth(ours, theirs [][]string) (both [][]string) {
	for _, names := range ours {
		same := func(other []string) bool {
			return slices.ContainsFunc(other, func(name string) bool { return slices.Contains(names, name) })
		}
		if i := slices.IndexFunc(theirs, same); i >= 0 {
			both = append(both, distinct(slices.Concat(names, theirs[i])))
		}
	}
	return distinct(both)
}

// instanceOptionsSchema describes typedkind.InstanceOptions, with the limits of a TemplateInstance's own fields.
func instanceOptionsSchema() schema {
	dependsOn := arrayOf(schema{Type: "object", Required: []string{"name"}, Properties: properties{
		"kind": {
			Type: "string", MaxLength: new(int64(63)), Pattern: "^[A-Z][A-Za-z0-9]*$",
			Description: "A kind that a Template publishes. The default is TemplateInstance.",
		},
		"name": {Type: "string", MinLength: new(int64(1)), MaxLength: new(int64(253)), Description: "The object's name."},
	}})
	dependsOn.MaxItems = new(int64(50))
	dependsOn.Description = "Objects in this namespace that must be Ready and Healthy before this one is first applied."
	return schema{Type: "object", Description: "Settings of the TemplateInstance behind this object.", Properties: properties{
		"dependsOn": dependsOn,
		"suspend": {
			Type: "boolean", Description: "Pauses applying, repairing and pruning. It has no effect when the Template's sync.mode is strict.",
		},
		"version": {
			Type: "string", MaxLength: new(int64(63)),
			Description: `Stays on this version of the Template, such as "1" (quote a number). Left out, the Template is followed as it changes.`,
		},
	}}
}

package outputs

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/jsonpath"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/status/fields"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

type output struct {
	name string
	kind schema.GroupKind
	// all says that the source is fromAll, which has no objectName.
	all                        bool
	objectName, namespace, key expression
	forEach                    expression
	fields                     []field
}

type field struct {
	name string
	path expression
}

// Check reports every fault in a spec's outputs and declared status that needs neither the cluster nor
// a worker to find.
func Check(spec *v2alpha1.TemplateSpec) error {
	_, faults := parse(spec)
	_, err := fields.Compile(spec.Status, nil)
	return errors.Join(messages.Under("spec.outputs", errors.Join(faults...)), messages.Under("spec.status", err))
}

// parse returns the valid entries, and the faults of the others.
func parse(spec *v2alpha1.TemplateSpec) ([]output, []error) {
	c := checker{spec: spec, fieldOwners: map[string]string{}}
	var valid []output
	for i, entry := range spec.Outputs {
		c.entry = entry.Name
		faults := len(c.errs)
		if slices.ContainsFunc(spec.Outputs[:i], func(o v2alpha1.TemplateOutput) bool { return o.Name == entry.Name }) {
			c.fault("name", errors.New("another output has it; rename one"))
		}
		if o := c.output(entry); len(c.errs) == faults {
			valid = append(valid, o)
		}
	}
	return valid, c.errs
}

type checker struct {
	spec        *v2alpha1.TemplateSpec
	entry       string
	fieldOwners map[string]string
	errs        []error
}

func (c *checker) fault(place string, err error) {
	if err != nil {
		c.errs = append(c.errs, messages.At("["+c.entry+"]", fmt.Errorf("output %q: %s: %w", c.entry, place, err)))
	}
}

func (c *checker) output(entry v2alpha1.TemplateOutput) output {
	o := output{name: entry.Name}
	switch from, all := entry.From, entry.FromAll; {
	case (from == nil) == (all == nil):
		c.fault("from", errors.New("set exactly one of from and fromAll"))
	case from != nil:
		o.kind = c.kind("from", from.APIVersion, from.Kind)
		o.objectName = c.selector("from.name", from.Name)
		o.namespace = c.selector("from.namespace", from.Namespace)
	default:
		o.all, o.kind = true, c.kind("fromAll", all.APIVersion, all.Kind)
		o.namespace = c.selector("fromAll.namespace", all.Namespace)
	}
	var err error
	o.key, err = parseExpression(entry.KeyTemplate)
	c.fault("keyTemplate", err)
	if entry.ForEach != "" {
		if o.forEach, err = parseQuery(entry.ForEach); err == nil && len(o.forEach.parts) != 1 {
			err = errors.New("it must be one JSONPath, as in {.spec.ports}")
		}
		c.fault("forEach", err)
		if entry.From == nil || entry.KeyTemplate == "" {
			c.fault("forEach", errors.New("it needs from and keyTemplate"))
		}
	}
	for _, f := range entry.Fields {
		place := fmt.Sprintf("field %q", f.Name)
		if owner, taken := c.fieldOwners[f.Name]; taken {
			c.fault(place, fmt.Errorf("output %q already has a field of that name, and they share status.outputs; rename one", owner))
		}
		c.fieldOwners[f.Name] = cmp.Or(c.fieldOwners[f.Name], entry.Name)
		path, err := parseQuery(f.JSONPath)
		c.fault(place, err)
		o.fields = append(o.fields, field{name: f.Name, path: path})
	}
	return o
}

func (c *checker) kind(place, apiVersion, kind string) schema.GroupKind {
	version, err := schema.ParseGroupVersion(apiVersion)
	switch {
	case err != nil || version.Version == "" || kind == "":
		c.fault(place, errors.New("it needs a kind and an apiVersion such as v1 or apps/v1"))
	case kind == object.Secret.Kind:
		c.fault(place, errors.New("outputs cannot read a Secret: whoever can get the instance would see it"))
	}
	return schema.GroupKind{Group: version.Group, Kind: kind}
}

// selector parses a template over .parameters, .instance and .namespace.
func (c *checker) selector(place, text string) expression {
	e, err := parseExpression(text)
	c.fault(place, err)
	for _, part := range e.parts {
		if part.Path != nil {
			c.fault(place, c.checkRoot(part.Path))
		}
	}
	for _, parameter := range c.spec.Parameters {
		if c.spec.SyncMode() == v2alpha1.SyncModeOff && !parameter.ExposeInStatus && e.reads(parameter.Name) {
			c.fault(place, fmt.Errorf("under sync.mode off a frozen instance remembers only exposed parameters; "+
				"set exposeInStatus: true on parameter %q, or use sync.mode revert", parameter.Name))
		}
	}
	return e
}

func (c *checker) checkRoot(path *jsonpath.Path) error {
	fields := path.Fields()
	switch {
	case len(fields) == 0 || fields[0] == "instance" || fields[0] == "namespace":
		return nil
	case fields[0] != "parameters":
		return fmt.Errorf("it can read .parameters, .instance and .namespace, but not .%s", fields[0])
	case len(fields) > 1 && slices.ContainsFunc(c.spec.Parameters, func(p v2alpha1.TemplateParameterDefinition) bool { return slices.Contains(p.Aliases, fields[1]) }):
		return fmt.Errorf("%q is only an alias; read the parameter by its name", fields[1])
	case len(fields) > 1 && !slices.ContainsFunc(c.spec.Parameters, func(p v2alpha1.TemplateParameterDefinition) bool { return p.Name == fields[1] }):
		return fmt.Errorf("the Template declares no parameter %q", fields[1])
	}
	return nil
}

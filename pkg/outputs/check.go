package outputs

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/object"
	"github.com/templateoperator/template-operator/pkg/query"
)

// Outputs are a Template's outputs, checked and parsed. They are safe for concurrent use.
type Outputs []output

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

// Check parses a Template's outputs, and reports every fault in them.
func Check(spec *v2alpha1.TemplateSpec) (Outputs, error) {
	c := checker{spec: spec, fieldOwners: map[string]string{}}
	var parsed Outputs
	for _, declared := range spec.Outputs {
		c.entry = declared.Name
		if slices.ContainsFunc(parsed, func(o output) bool { return o.name == declared.Name }) {
			c.fault("name", errors.New("another output has it; rename one"))
		}
		parsed = append(parsed, c.output(declared))
	}
	if len(c.errs) > 0 {
		return nil, errors.Join(c.errs...)
	}
	return parsed, nil
}

type checker struct {
	spec        *v2alpha1.TemplateSpec
	entry       string
	fieldOwners map[string]string
	errs        []error
}

func (c *checker) fault(place string, err error) {
	if err != nil {
		c.errs = append(c.errs, fmt.Errorf("output %q: %s: %w", c.entry, place, err))
	}
}

func (c *checker) output(declared v2alpha1.TemplateOutput) output {
	o := output{name: declared.Name}
	switch from, all := declared.From, declared.FromAll; {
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
	o.key, err = parseExpression(declared.KeyTemplate)
	c.fault("keyTemplate", err)
	if declared.ForEach != "" {
		if o.forEach, err = parseQuery(declared.ForEach); err == nil && len(o.forEach.parts) != 1 {
			err = errors.New("it must be one JSONPath, as in {.spec.ports}")
		}
		c.fault("forEach", err)
		if declared.From == nil || declared.KeyTemplate == "" {
			c.fault("forEach", errors.New("it needs from and keyTemplate"))
		}
	}
	for _, f := range declared.Fields {
		place := fmt.Sprintf("field %q", f.Name)
		if owner, taken := c.fieldOwners[f.Name]; taken {
			c.fault(place, fmt.Errorf("output %q already has a field of that name, and they share status.outputs; rename one", owner))
		}
		c.fieldOwners[f.Name] = cmp.Or(c.fieldOwners[f.Name], declared.Name)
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

// selector parses a template over .parameters and .instance.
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

func (c *checker) checkRoot(path *query.Path) error {
	fields := path.Fields()
	switch {
	case len(fields) == 0 || fields[0] == "instance":
		return nil
	case fields[0] != "parameters":
		return fmt.Errorf("it can read .parameters and .instance, but not .%s", fields[0])
	case len(fields) > 1 && !slices.ContainsFunc(c.spec.Parameters, func(p v2alpha1.TemplateParameterDefinition) bool { return p.Name == fields[1] }):
		return fmt.Errorf("the Template declares no parameter %q", fields[1])
	}
	return nil
}

package helm

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
)

const schemaURL = "file:///values.schema.json"

// validate replaces Helm's check of values.schema.json, which compiles the schema every time and follows its
// references to files and the network. It uses the same library.
func (c *Chart) validate(chart *node, values map[string]any) error {
	if len(chart.schema) > 0 {
		schema, err := c.compile(chart.schema)
		if err != nil {
			return fmt.Errorf("values.schema.json of chart %q: %w", chart.name, err)
		}
		if failure := (*jsonschema.ValidationError)(nil); errors.As(schema.Validate(values), &failure) {
			return RunError{fmt.Errorf("the values do not meet values.schema.json of chart %q: %s",
				chart.name, strings.Join(violations(failure), "; "))}
		}
	}
	for _, subchart := range chart.subcharts {
		if own, ok := values[subchart.name].(map[string]any); ok {
			if err := c.validate(subchart, own); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *Chart) compile(text []byte) (*jsonschema.Schema, error) {
	cached, _ := c.schemas.Load(&text[0])
	if schema, ok := cached.(*jsonschema.Schema); ok {
		return schema, nil
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(offlineLoader{})
	if err := compiler.AddResource(schemaURL, document); err != nil {
		return nil, err
	}
	schema, err := compiler.Compile(schemaURL)
	if err == nil {
		c.schemas.Store(&text[0], schema)
	}
	return schema, err
}

type offlineLoader struct{}

// Load treats a URN as a schema that allows everything, as Helm does, and refuses any other reference.
func (offlineLoader) Load(url string) (any, error) {
	if strings.HasPrefix(url, "urn:") {
		return true, nil
	}
	return nil, errors.New("a schema may not refer to a file or the network; copy the definition into it")
}

// violations lists the library's findings. They come in map order, so they are sorted to keep the message stable.
func violations(failure *jsonschema.ValidationError) []string {
	if len(failure.Causes) == 0 {
		if extra, ok := failure.ErrorKind.(*kind.AdditionalProperties); ok {
			slices.Sort(extra.Properties)
		}
		return []string{failure.Error()}
	}
	var all []string
	for _, cause := range failure.Causes {
		all = append(all, violations(cause)...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

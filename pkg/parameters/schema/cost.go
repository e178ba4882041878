package schema

import (
	"errors"
	"fmt"

	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/regexpcost"
)

// Kubernetes' validator runs in the manager and cannot be interrupted, so its work is priced before it starts. Each fault
// holds its whole path, and is compared with all the others at every level on its way up.

const (
	// maxDepth bounds the schemas within one another, and maxPatterns the size of all patterns in a schema.
	maxDepth    = 20
	maxPatterns = 50_000

	// maxCost bounds the check of one value. Applying one schema costs its depth, and so does each field that is missing.
	maxCost = 20_000
	// These also cost 1: so many bytes of a path or of a schema's own keywords, and so many steps of a pattern.
	bytesPerUnit = 256
	stepsPerUnit = 5000
)

// price holds what decides the cost of applying one schema.
type price struct {
	depth, bytes, patternSize int
	required                  []any
	items, otherFields        *price
	fields                    map[string]*price
	alternatives              []*price
}

// priceSchema refuses a schema that would take long to compile. It passes over mistakes, which prepare reports.
func priceSchema(written map[string]any) (*price, error) {
	var p pricer
	priced := p.price(written, 1)
	switch {
	case p.tooDeep:
		return nil, fmt.Errorf("schema: has more than %d levels; flatten it, or split the parameter", maxDepth)
	case p.patterns > maxPatterns:
		return nil, errors.New("schema: its patterns are too large; in place of a count such as {1,1000}, use + and maxLength")
	}
	return priced, nil
}

type pricer struct {
	patterns uint64
	tooDeep  bool
}

func (p *pricer) price(written any, depth int) *price {
	node, isSchema := written.(map[string]any)
	p.tooDeep = p.tooDeep || (isSchema && depth > maxDepth)
	if !isSchema || p.tooDeep || p.patterns > maxPatterns {
		return nil
	}
	pattern, _ := node["pattern"].(string)
	parsing, size := regexpcost.Of(pattern, maxPatterns)
	p.patterns += parsing + size
	priced := &price{
		depth: depth, bytes: len(object.Encode([]any{pattern, node["enum"], node["required"]})), patternSize: int(min(size, maxPatterns)),
		items: p.price(node["items"], depth+1), otherFields: p.price(node["additionalProperties"], depth+1),
		fields: map[string]*price{}, alternatives: []*price{p.price(node["not"], depth+1)},
	}
	priced.required, _ = node["required"].([]any)
	properties, _ := node["properties"].(map[string]any)
	for name, property := range properties {
		priced.bytes += len(name)
		priced.fields[name] = p.price(property, depth+1)
	}
	for _, keyword := range []string{"allOf", "anyOf", "oneOf"} {
		listed, _ := node[keyword].([]any)
		for _, alternative := range listed {
			priced.alternatives = append(priced.alternatives, p.price(alternative, depth+1))
		}
	}
	return priced
}

// charge takes from budget the cost of checking a value, whose path has so many bytes. It stops once that is spent.
func (p *price) charge(value any, path int, budget *int) {
	if p == nil || *budget < 0 {
		return
	}
	fault := p.depth + path/bytesPerUnit
	*budget -= fault + p.bytes/bytesPerUnit
	switch value := value.(type) {
	case string:
		*budget -= len(value) * (p.patternSize + 1) / stepsPerUnit
	case []any:
		for _, item := range value {
			p.items.charge(item, path, budget)
		}
	case map[string]any:
		for _, name := range p.required {
			if _, given := value[fmt.Sprint(name)]; !given {
				*budget -= fault
			}
		}
		for key, item := range value {
			field, declared := p.fields[key]
			if !declared {
				// The path is copied for an unknown field too.
				field = p.otherFields
				*budget -= path / bytesPerUnit
			}
			field.charge(item, path+len(key), budget)
		}
	}
	for _, alternative := range p.alternatives {
		alternative.charge(value, path, budget)
	}
}

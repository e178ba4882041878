package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

type schema = apiextensionsv1.JSONSchemaProps

// table has a row for each field of one kind.
type table struct {
	page *strings.Builder
	// described maps a set of fields to the path under which it has been listed.
	described map[string]string
}

func (t *table) writeFields(prefix string, parent *schema) {
	for _, name := range slices.Sorted(maps.Keys(parent.Properties)) {
		field := parent.Properties[name]
		inner, suffix := element(&field)
		notes := []string{prose(field.Description)}
		if slices.Contains(parent.Required, name) {
			notes = slices.Insert(notes, 0, "**Required.**")
		}
		notes = append(notes, constraints(&field)...)
		if inner != &field {
			notes = append(notes, constraints(inner)...)
		}

		shape, _ := json.Marshal(inner.Properties) // It came from JSON.
		earlier, repeated := t.described[string(shape)]
		listed := len(inner.Properties) > 0 && standardName(inner) == ""
		if listed && repeated {
			notes = append(notes, fmt.Sprintf("It has the fields of `%s`.", earlier))
		}
		description := strings.ReplaceAll(strings.TrimSpace(strings.Join(notes, " ")), "|", `\|`)
		fmt.Fprintf(t.page, "| `%s%s` | %s | %s |\n", prefix, name, typeName(&field), description)
		if listed && !repeated {
			t.described[string(shape)] = prefix + name + suffix
			t.writeFields(prefix+name+suffix+".", inner)
		}
	}
}

// element looks through lists and maps, and returns what they hold and how a path spells that.
func element(field *schema) (*schema, string) {
	switch {
	case field.Items != nil:
		inner, suffix := element(field.Items.Schema)
		return inner, "[]" + suffix
	case field.AdditionalProperties != nil && field.AdditionalProperties.Schema != nil:
		inner, suffix := element(field.AdditionalProperties.Schema)
		return inner, ".*" + suffix
	default:
		return field, ""
	}
}

// standardName recognises the types that Kubernetes documents itself.
func standardName(field *schema) string {
	switch strings.Join(slices.Sorted(maps.Keys(field.Properties)), " ") {
	case "matchExpressions matchLabels":
		return "label selector"
	case "lastTransitionTime message observedGeneration reason status type":
		return "condition"
	default:
		return ""
	}
}

func typeName(field *schema) string {
	switch {
	case field.Items != nil:
		return "list of " + typeName(field.Items.Schema)
	case field.AdditionalProperties != nil && field.AdditionalProperties.Schema != nil:
		return "map of " + typeName(field.AdditionalProperties.Schema)
	case standardName(field) != "":
		return standardName(field)
	case field.XIntOrString:
		return "integer or string"
	case field.Format == "date-time":
		return "time"
	case field.Type == "":
		return "any"
	default:
		return field.Type
	}
}

func constraints(field *schema) []string {
	var notes []string
	if len(field.Enum) > 0 {
		values := make([]string, len(field.Enum))
		for i, value := range field.Enum {
			values[i] = "`" + string(value.Raw) + "`"
		}
		notes = append(notes, "One of "+strings.Join(values, ", ")+".")
	}
	if field.Default != nil {
		notes = append(notes, fmt.Sprintf("Default: `%s`.", field.Default.Raw))
	}
	if field.Pattern != "" {
		notes = append(notes, fmt.Sprintf("Matches `%s`.", field.Pattern))
	}
	notes = slices.Concat(notes,
		bound("At least %v.", field.Minimum), bound("At most %v.", field.Maximum),
		bound("At most %v characters.", field.MaxLength), bound("At most %v items.", field.MaxItems))
	for _, rule := range field.XValidations {
		notes = append(notes, "Rule: "+prose(rule.Message)+".")
	}
	return notes
}

func bound[T int64 | float64](format string, limit *T) []string {
	if limit == nil {
		return nil
	}
	return []string{fmt.Sprintf(format, *limit)}
}

var markdown = strings.NewReplacer("*", `\*`, "_", `\_`, "<", `\<`, "$", `\$`)

// prose puts a description on one line, and keeps Markdown from reading its punctuation as markup.
func prose(text string) string {
	return markdown.Replace(strings.Join(strings.Fields(text), " "))
}

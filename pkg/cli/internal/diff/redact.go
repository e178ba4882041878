package diff

import (
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/parameters"
	"github.com/templateoperator/template-operator/pkg/status/mask"
)

const redacted = "[redacted]"

// redactor masks both sides of one object's diff, so that a secret is seen to change and never seen.
type redactor struct {
	secrets []string
	// secret says that the object is a Secret, and outdated is as in view.
	secret, outdated bool
}

// pair returns masked copies of two objects, of which the first may be nil.
func (c redactor) pair(before, after, rendered map[string]any) (was, is any) {
	var live any
	if before != nil {
		live = before
	}
	was = side{redactor: c, suffix: " (before)"}.mask(live, after, rendered, "")
	c.outdated = false
	return was, side{redactor: c, suffix: " (after)"}.mask(after, live, rendered, "")
}

// side is the live or the merged one. Its suffix tells apart two values that are masked alike.
type side struct {
	redactor
	suffix string
}

// mask copies value, given what stands at the same path on the other side and in the render.
func (s side) mask(value, other, rendered any, path string) any {
	others, renders := entries(other), entries(rendered)
	switch value := value.(type) {
	case nil:
		return nil
	case map[string]any:
		masked := make(map[string]any, len(value))
		for _, key := range slices.Sorted(maps.Keys(value)) {
			shown := mask.Apply(key, s.secrets)
			for _, taken := masked[shown]; taken; _, taken = masked[shown] {
				shown += "'"
			}
			masked[shown] = s.mask(value[key], others[key], renders[key], path+"/"+key)
		}
		return masked
	case []any:
		masked := make([]any, len(value))
		for i, item := range value {
			key := strconv.Itoa(i)
			masked[i] = s.mask(item, others[key], renders[key], path+"/"+key)
		}
		return masked
	}
	return s.maskScalar(value, other, rendered, s.secret && holdsData(path, rendered))
}

// holdsData is true of a Secret's data, and of other tools' annotations, in which some keep a copy of it.
func holdsData(path string, rendered any) bool {
	key, annotation := strings.CutPrefix(path, "/metadata/annotations/")
	return strings.HasPrefix(path, "/data/") || (annotation && rendered == nil && !strings.HasPrefix(key, inventory.Prefix))
}

func (s side) maskScalar(value, other, rendered any, hidden bool) any {
	same := reflect.DeepEqual(value, other)
	shown, holds := s.scalar(value)
	_, sourced := s.scalar(rendered)
	// Where the render has a secret, any other value may be that secret as it once was.
	if hidden || (sourced && !holds) || (s.outdated && !same) {
		shown, holds = redacted, true
	}
	if !holds {
		return value
	}
	if otherShown, _ := s.scalar(other); !same && other != nil && (shown == redacted || shown == otherShown) {
		shown += s.suffix
	}
	return shown
}

// scalar returns a scalar's masked text, and whether it holds a secret.
func (c redactor) scalar(value any) (string, bool) {
	if value == nil || entries(value) != nil {
		return "", false
	}
	text := parameters.Text(value)
	masked := mask.Apply(text, c.secrets)
	return masked, masked != text
}

// entries returns a map's, or a list's by index, and nil for anything else.
func entries(tree any) map[string]any {
	switch tree := tree.(type) {
	case map[string]any:
		return tree
	case []any:
		indexed := make(map[string]any, len(tree))
		for i, item := range tree {
			indexed[strconv.Itoa(i)] = item
		}
		return indexed
	}
	return nil
}

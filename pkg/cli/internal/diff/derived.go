package diff

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// withDerived adds what templates commonly make of a secret: the strings in one that is JSON, another
// case, and its form in a URL. A diff prints whole objects, so it meets these where a message seldom does.
func withDerived(secrets []string) []string {
	values := slices.Clone(secrets)
	for _, secret := range secrets {
		var document any
		if json.Unmarshal([]byte(secret), &document) == nil {
			values = object.TextsOf(document, values)
		}
	}
	var all []string
	for _, value := range values {
		all = append(all, value, strings.ToUpper(value), strings.ToLower(value), url.QueryEscape(value))
	}
	slices.Sort(all)
	return slices.Compact(all)
}

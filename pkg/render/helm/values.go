package helm

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/strvals"
)

// SetValue is one --set, or with ForceString one --set-string, in Helm's syntax.
type SetValue struct {
	Name, Value string
	ForceString bool
}

// Values merges decoded values files, the later over the earlier, and then applies set, as Helm
// does with its flags. An empty file is nil.
func Values(files []any, set []SetValue) (map[string]any, error) {
	merged := map[string]any{}
	for _, file := range files {
		// Helm reads every number in a file as a float64, and charts test for that type.
		var values map[string]any
		if text, err := json.Marshal(file); err != nil || json.Unmarshal(text, &values) != nil {
			return nil, errors.New("the values must be a map, such as `replicas: 2`")
		}
		merged = loader.MergeMaps(merged, values)
	}
	for _, asString := range []bool{false, true} {
		parse := strvals.ParseInto
		if asString {
			parse = strvals.ParseIntoString
		}
		for _, s := range set {
			// The parser's errors quote the value, which may be secret.
			if s.ForceString == asString && parse(s.Name+"="+s.Value, merged) != nil {
				return nil, fmt.Errorf(`the value %q cannot be set; check its path against the other values, and write a comma as \,`, s.Name)
			}
		}
	}
	return merged, nil
}

// ReleaseName makes an instance's name short enough for a release, and keeps it distinct.
func ReleaseName(instance string) string {
	const longest, suffix = 53, len("-") + 8
	if len(instance) <= longest {
		return instance
	}
	return fmt.Sprintf("%s-%.4x", strings.TrimRight(instance[:longest-suffix], "-."), sha256.Sum256([]byte(instance)))
}

package input

import (
	"fmt"
	"path/filepath"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/templateoperator/template-operator/pkg/render/manifest"
	"github.com/templateoperator/template-operator/pkg/status/fields"
)

// inline replaces a Template's spec.status.include with the fields in that file.
func (o *Object) inline() error {
	value, _, _ := unstructured.NestedFieldNoCopy(o.Object, "spec", "status")
	status, _ := value.(map[string]any)
	path, _ := status["include"].(string)
	own, isList := status["fields"].([]any)
	// What has the wrong type is left for the CRD to refuse.
	if !o.IsV2alpha1Template() || path == "" || (!isList && status["fields"] != nil) {
		return nil
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(o.file), path)
	}
	included, err := readFields(path)
	if err != nil {
		return o.ExplainAt("spec.status.include", fmt.Errorf("spec.status.include: %w", err))
	}
	delete(status, "include")
	status["fields"], o.included = append(included, own...), len(included)
	return nil
}

// readFields returns the fields as they were written, once they are known to be fields.
func readFields(path string) ([]any, error) {
	text, err := ReadText(path)
	if err != nil {
		return nil, err
	}
	if _, err := fields.ParseInclude(text); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	document, err := manifest.Decode(text)
	top, _ := document.(map[string]any)
	fields, _ := top["fields"].([]any)
	return fields, err
}

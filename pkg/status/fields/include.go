package fields

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	strictjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/render/manifest"
	"github.com/templateoperator/template-operator/pkg/status/internal/values"
)

// maxInclude bounds an included file, also once its aliases are expanded, since the manager parses it.
const maxInclude = 1 << 20

// ParseInclude reads an included file: one YAML document whose only key is a list called fields.
func ParseInclude(text []byte) ([]v2alpha1.StatusField, error) {
	tooLarge := fmt.Errorf("it is larger than %d MiB, with any YAML aliases expanded", maxInclude>>20)
	if len(text) > maxInclude {
		return nil, tooLarge
	}
	document, err := manifest.Decode(text)
	if err != nil {
		return nil, fmt.Errorf("it is not one YAML document: %w", err)
	}
	if values.Exceeds(document, maxInclude) {
		return nil, tooLarge
	}
	top, _ := document.(map[string]any)
	if _, isList := top["fields"].([]any); !isList {
		return nil, errors.New(`it must hold a list under the key "fields"`)
	}
	data, err := yaml.YAMLToJSONStrict(text)
	if err != nil {
		return nil, err
	}
	var file struct {
		Fields []v2alpha1.StatusField `json:"fields"`
	}
	unknown, err := strictjson.UnmarshalStrict(data, &file)
	if err != nil {
		return nil, mistyped(err)
	}
	if len(unknown) > 0 {
		return nil, errors.Join(unknown...)
	}
	return file.Fields, nil
}

// mistyped rewrites a decoding error without Go's type names.
func mistyped(err error) error {
	var wrong *json.UnmarshalTypeError
	if !errors.As(err, &wrong) {
		return err
	}
	wanted := map[reflect.Kind]string{reflect.String: "a string, so quote it", reflect.Bool: "true or false", reflect.Slice: "a list"}
	return fmt.Errorf("%s has a value of type %s and must be %s", wrong.Field, wrong.Value, cmp.Or(wanted[wrong.Type.Kind()], "a map"))
}

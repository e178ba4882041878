package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSetTakesTheShortFormsOfABool(t *testing.T) {
	f := newFolder(t)
	f.write("a.yaml", v2alpha1Object("Template", "parameters: [{name: debug, type: bool}]",
		body(`{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {json: {{ toJson .parameters.debug | quote }} }}`)))
	for value, want := range map[string]string{"1": "true", "T": "true", "0": "false", "f": "false"} {
		assert.Equal(t, map[string]any{"json": want}, f.data("render -f a.yaml --set debug="+value, "ConfigMap default/a"))
	}
	f.fails("render -f a.yaml --set debug=2", `parameter "debug"`, "is not a bool")
}

package definition

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/status/fields"
)

func declaring(t *testing.T, entries string) *v2alpha1.Template {
	t.Helper()
	return webApp(t, "status: {fields: ["+entries+"]}")
}

func TestStatusKeepsWhatAnInstanceMayShow(t *testing.T) {
	built := build(t, Input{
		Template: declaring(t, ""),
		Plan:     &fields.Plan{Fields: declaring(t, "{path: url}, {path: db.port, type: int}, {path: load, type: float}, {path: both, type: bool}, {path: parent}").Spec.Status.Fields},
		Kept:     []*v2alpha1.TemplateSpec{&declaring(t, "{path: both}, {path: parent.child}, {path: earlier, type: bool}, {path: outputs.a}").Spec},
		Served:   build(t, Input{Template: declaring(t, "{path: url, type: int}, {path: db.host}, {path: gone}")}),
	})
	assert.Equal(t, "The Template no longer declares this field.", rootOf(built).Properties["status"].Properties["gone"].Description)
	for declared, fitting := range map[string]string{
		"{url: a, db: {port: 1, host: h}, load: 1, both: true, parent: p, earlier: true, gone: g}": "",
		"{load: 0.5, both: text, parent: {child: c}}":                                              "",
		"{url: 1, db: {port: 1.5, user: u}, load: high, earlier: {a: b}, unknown: u, gone: g}":     "{gone: g}",
		"{db: text, observedGeneration: 1, outputs: {a: {b: c}}}":                                  "{}",
	} {
		if fitting == "" {
			fitting = declared
		}
		assert.Equal(t, parse[map[string]any](t, fitting), FitStatus(built, parse[map[string]any](t, declared)), declared)
	}
}

func TestUndeclaredStatusFieldsDoNotPileUp(t *testing.T) {
	var entries strings.Builder
	for i := range maxLeftOver {
		fmt.Fprintf(&entries, "{path: old.f%d},", i)
	}
	served := build(t, Input{Template: declaring(t, entries.String())})
	served = build(t, Input{Template: declaring(t, "{path: a}"), Served: served})
	assert.Len(t, rootOf(served).Properties["status"].Properties["old"].Properties, maxLeftOver)
	served = build(t, Input{Template: declaring(t, "{path: b}"), Served: served})
	assert.Equal(t, []string{"b", "conditions", "observedGeneration", "outputs"}, fieldNames(rootOf(served).Properties["status"], schema{}))
}

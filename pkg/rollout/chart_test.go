package rollout

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

var digestA, digestB = "sha256:" + strings.Repeat("a", 64), "sha256:" + strings.Repeat("b", 64)

func TestNameForAChartsBytes(t *testing.T) {
	const plain, variant = "spec", "spec-bbbbbbbbbbbbbbbb"
	for why, c := range map[string]struct {
		known                  map[string]string
		current, digest, named string
	}{
		"the first bytes keep the name":             {map[string]string{plain: ""}, plain, digestB, plain},
		"other bytes are a variant":                 {map[string]string{plain: digestA}, plain, digestB, variant},
		"the first bytes come back":                 {map[string]string{plain: digestA, variant: digestB}, variant, digestA, plain},
		"a variant outlasts the first revision":     {map[string]string{variant: digestB}, variant, digestB, variant},
		"a reverted spec finds the fleet's variant": {map[string]string{plain: "", variant: digestB}, plain, digestB, variant},
		"a name that was dropped gets no new bytes": {map[string]string{variant: digestB}, variant, digestA, "spec-aaaaaaaaaaaaaaaa"},
	} {
		find := func(name string) *Revision {
			if digest, found := c.known[name]; found {
				return &Revision{Name: name, ChartDigest: digest}
			}
			return nil
		}
		assert.Equal(t, c.named, find(c.current).nameFor(c.digest, find), why)
	}
}

func TestRevisionTakesTheChartOfItsOwnSpecOnly(t *testing.T) {
	template := &v2alpha1.Template{ObjectMeta: metav1.ObjectMeta{Generation: 2}, Spec: v2alpha1.TemplateSpec{Helm: &v2alpha1.HelmSpec{}}}
	plain := RevisionOf(template).Name
	for why, c := range map[string]struct {
		revision     string
		pulledFor    int64
		name, digest string
	}{
		"the first bytes":                         {plain, 2, plain, digestA},
		"a variant":                               {plain + "-aaaa", 1, plain + "-aaaa", digestA},
		"the spec has changed":                    {"other-aaaa", 2, plain, ""},
		"an earlier release pulled it":            {"", 2, plain, digestA},
		"an earlier release pulled another chart": {"", 1, plain, ""},
	} {
		template.Status = v2alpha1.TemplateStatus{
			Chart:      &v2alpha1.ChartStatus{Digest: digestA, Revision: c.revision},
			Conditions: []metav1.Condition{{Type: v2alpha1.ConditionSourceAccessible, Status: metav1.ConditionTrue, ObservedGeneration: c.pulledFor}},
		}
		revision := RevisionOf(template)
		assert.Equal(t, []string{c.name, c.digest}, []string{revision.Name, revision.ChartDigest}, why)
	}
}

// The status shows other bytes a moment before their plan is published.
func TestPlanForOtherBytesGivesNoTurn(t *testing.T) {
	gate, template, enqueued := &Gate{}, &v2alpha1.Template{}, false
	gate.Publish(template, Plans{"": {Status: v2alpha1.RolloutStatus{Revision: "spec"}}})
	template.Status.Chart = &v2alpha1.ChartStatus{Revision: "spec-bbbb"}
	assert.Empty(t, gate.Start(template, instanceWithUID("newcomer"), func() { enqueued = true }))

	gate.Publish(template, Plans{"": {Status: v2alpha1.RolloutStatus{Revision: "spec-bbbb"}}})
	assert.True(t, enqueued)
	assert.Equal(t, "spec-bbbb", gate.Start(template, instanceWithUID("newcomer"), func() {}))
}

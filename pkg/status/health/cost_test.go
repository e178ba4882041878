package health

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// largeBucket has a text and a list of these sizes.
func largeBucket(name string, text, items int) *object.Live {
	list := make([]any, items)
	for i := range list {
		list[i] = int64(i)
	}
	u := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "x.io/v1", "kind": "Bucket", "spec": map[string]any{"text": strings.Repeat("a", text), "items": list},
	}}
	u.SetName(name)
	u.SetUID(types.UID(name))
	return object.Snapshot(u)
}

// Most of these would take hours or all memory, if they were charged only once they had run.
func TestACostlyExpressionIsStopped(t *testing.T) {
	bucket := largeBucket("x", 500_000, 40_000)
	for _, expression := range []string{
		"spec.items.all(a, spec.items.all(b, a + b >= 0))",
		"spec.items.all(a, a in spec.items)",
		"spec.items.filter(a, false) == []",
		"spec.items.all(a, " + strings.Repeat("true && ", 400) + "true)",
		"spec.items.all(a, spec[spec.text])",
		"spec.items.all(a, has({spec.text: 1}.b) || true)",
		"spec.items.all(a, size(spec.text) > 0)",
		"spec.items.all(a, spec.text + spec.text != '')",
		"spec.text.replace('a', spec.text) != '' || true",
		"spec.text.substring(470000).split('').join(spec.text) != ''",
		"spec.text.indexOf(spec.text.substring(400000) + 'b') < 0",
		"spec.text.matches('(a?){1000}b')",
		"spec.items.all(a, !''.matches('(?i)[B-\U0001E942]'))",
		"sets.contains(spec.items, spec.items)",
		"[spec.text]" + strings.Repeat(".map(a, a + a)", 25) + " != []",
		"[spec.items]" + strings.Repeat(".map(a, a + a)", 25) + ".all(a, -1 in a)",
		"[1]" + strings.Repeat(".map(a, dyn([a, a, a, a]))", 25) + ".all(a, a == a)",
		"'%s'.format([1]" + strings.Repeat(".map(a, [a, a, a, a])", 25) + ") != ''",
	} {
		t.Run(fmt.Sprintf("%.50s", expression), func(t *testing.T) {
			reason, message := healthyIf("Bucket", expression).Of(bucket)
			assert.Equal(t, "Progressing", reason)
			assert.Contains(t, message, "exceeds the cost limit")
		})
	}
}

func TestAPlainRuleWorksOnALargeObject(t *testing.T) {
	reason, message := healthyIf("Bucket", "spec.text.startsWith('a') && 'text' in spec && spec.items.filter(i, i < size(spec.items)).size() == 2000").Of(largeBucket("x", 1<<20, 2000))
	assert.Equal(t, "Healthy", reason, message)
}

func TestCostFollowsWork(t *testing.T) {
	var keys strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&keys, "k%d: 1, ", i)
	}
	bucket := live(t, "x.io/v1", "Bucket", "", "id: 123e4567-e89b-12d3-a456-426614174000, data: {"+keys.String()+"}")
	for _, c := range []struct {
		why, expression string
		least, most     uint64
	}{
		{"a loop lists a map's keys, however soon it ends", "data.exists(k, true)", 1000, 2000},
		{"counts in a row add up", "id.matches('^[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}$')", 50, 500},
		{"nested counts multiply", "id.matches('(.{0,30}){30}')", 900, 5000},
		{"a Unicode class is a large table", `id.matches(r'[\pL\pN]')`, 200, 500},
		{"folding a range visits each character", "id.matches('(?i)[B-\U0001E942]')", 10_000, 20_000},
	} {
		v := healthyIf("Bucket", c.expression).rules[0].assess(bucket.Decode())
		assert.Equal(t, healthy, v.state, c.why)
		assert.GreaterOrEqual(t, v.cost, c.least, c.why)
		assert.LessOrEqual(t, v.cost, c.most, c.why)
	}
}

func TestAnInstancesObjectsShareOneLimit(t *testing.T) {
	objects := Objects{Rules: healthyIf("Bucket", "spec.items.all(a, a in spec.items)")}
	for i := range 30 {
		objects.Live = append(objects.Live, largeBucket(fmt.Sprintf("b%02d", i), 0, 280))
	}
	var cache Cache
	summary := cache.Assess(objects)
	require.Equal(t, "Progressing", summary.Reason)
	assert.Contains(t, summary.Message, "cost limit for one instance")
	assert.Equal(t, summary, cache.Assess(objects), "cached verdicts change nothing")

	of, judged := objects.Rules.ForInstance(nil), 0
	for _, live := range objects.Live {
		if reason, _ := of(live); reason == "Healthy" {
			judged++
		}
	}
	assert.Len(t, cache.cached, judged)
}

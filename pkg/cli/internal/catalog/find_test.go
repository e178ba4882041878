package catalog

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

func TestWhatANameAloneDecides(t *testing.T) {
	for target, want := range map[string]Verdict{
		"null":                                   No,
		"{selector: {}}":                         Yes,
		"{explicit: {deny: {literal: [other]}}}": Yes,
		"{selector: {matchLabels: {a: b}}}":      Unknown,
		"{selector: {matchExpressions: [{key: a, operator: DoesNotExist}]}}":      Unknown,
		"{selector: {matchLabels: {kubernetes.io/metadata.name: shop}}}":          Yes,
		"{selector: {matchLabels: {kubernetes.io/metadata.name: shop, a: b}}}":    Unknown,
		"{selector: {matchLabels: {kubernetes.io/metadata.name: other, a: b}}}":   No,
		"{selector: {matchLabels: {a: b}}, explicit: {allow: {literal: [shop]}}}": Yes,
		"{selector: {matchLabels: {a: b}}, explicit: {deny: {literal: [shop]}}}":  No,
	} {
		template := &v2alpha1.Template{}
		require.NoError(t, yaml.Unmarshal([]byte(target), &template.Spec.TargetNamespaces))
		assert.Equal(t, want, judgeByName(template, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop"}}), target)
	}
}

package spec

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

func TestAdmits(t *testing.T) {
	for _, c := range []struct {
		why, target string
		want        []string
	}{
		{"omitted", `null`, []string{"own"}},
		{"present but empty", `{}`, []string{"own"}},
		{"empty lists", `explicit: {allow: {literal: []}, deny: {}}`, []string{"own"}},
		{"a list names all that are served", `explicit: {allow: {literal: [a]}}`, []string{"a"}},
		{"a star", `explicit: {allow: {literal: ["*"]}}`, []string{"own", "a", "b"}},
		{"the list or the selector", `{explicit: {allow: {literal: [a]}}, selector: {matchLabels: {name: b}}}`, []string{"a", "b"}},
		{"an empty selector matches all", `selector: {}`, []string{"own", "a", "b"}},
		{"deny beats both", `{explicit: {allow: {literal: [a, own]}, deny: {literal: [a, b]}}, selector: {matchLabels: {name: b}}}`, []string{"own"}},
		{"deny alone admits the rest", `explicit: {deny: {literal: [a]}}`, []string{"own", "b"}},
		{"an emptied allow list does not", `explicit: {allow: {literal: []}, deny: {literal: [a]}}`, []string{"own"}},
		{"an invalid selector admits nobody", `selector: {matchExpressions: [{key: a, operator: Near}]}`, nil},
	} {
		template := &v2alpha1.Template{ObjectMeta: metav1.ObjectMeta{Namespace: "own"}}
		require.NoError(t, yaml.UnmarshalStrict([]byte(c.target), &template.Spec.TargetNamespaces))
		var admitted []string
		for _, name := range []string{"own", "a", "b"} {
			if Admits(template, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"name": name}}}) {
				admitted = append(admitted, name)
			}
		}
		assert.Equal(t, c.want, admitted, c.why)
	}
}

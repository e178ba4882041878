package spec

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

func TestPatchesNeedATrustedNamespaceOnceThereAreAny(t *testing.T) {
	template := &v2alpha1.Template{Spec: v2alpha1.TemplateSpec{
		ApplyAs: v2alpha1.ApplyAsInstanceServiceAccount, Helm: &v2alpha1.HelmSpec{Patches: []v2alpha1.HelmPatch{{Drop: true}}},
	}}
	template.Namespace = "shop"
	assert.NoError(t, Trust{}.check(template, NeedsPublisher))
	assert.NoError(t, Trust{"shop"}.check(template, NeedsPublisher))
	assert.ErrorContains(t, Trust{"platform"}.check(template, NeedsPublisher), "must leave out spec.helm.patches")
}

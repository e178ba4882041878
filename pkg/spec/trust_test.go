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

func TestAKindNeedsAPublisherAndStopsNoInstance(t *testing.T) {
	template := &v2alpha1.Template{Spec: v2alpha1.TemplateSpec{
		ApplyAs: v2alpha1.ApplyAsInstanceServiceAccount, API: &v2alpha1.APISpec{Group: "apps", Kind: "WebApp"},
	}}
	template.Namespace = "shop"
	cause, _ := NeedsPublisher(template)
	assert.Equal(t, "only a publisher may publish a kind", cause)

	err := Validator{Trust: Trust{"platform"}}.Validate(template).Err
	assert.Equal(t, v2alpha1.ReasonNotTrusted, Reason(err, ""))
	assert.ErrorContains(t, err, "cannot publish a kind")
	_, err = CheckRender(template, Trust{"platform"})
	assert.NoError(t, err)

	template.Spec.ApplyAs = ""
	_, err = CheckRender(template, Trust{"platform"})
	assert.ErrorContains(t, err, "cannot publish a kind; move it to one of those")
	assert.NotContains(t, err.Error(), "applyAs", "that would be invalid beside spec.api")
}

package instanceset

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

func TestASetIsParsedAgainWhenAPinLeadsElsewhere(t *testing.T) {
	before := &v2alpha1.Template{Spec: v2alpha1.TemplateSpec{Version: "3"}}
	before.Status.Versions = []v2alpha1.VersionStatus{{Version: "2", Revision: "a"}}
	for why, c := range map[string]struct {
		change func(*v2alpha1.Template)
		want   bool
	}{
		"an edit":                        {func(after *v2alpha1.Template) { after.Generation++ }, true},
		"a version is listed late":       {func(after *v2alpha1.Template) { after.Status.Versions[0].Version = "1" }, true},
		"a correction is listed late":    {func(after *v2alpha1.Template) { after.Status.Versions[0].Revision = "b" }, true},
		"only the count of pins changes": {func(after *v2alpha1.Template) { after.Status.Versions[0].Pinned++ }, false},
	} {
		after := before.DeepCopy()
		c.change(after)
		assert.Equal(t, c.want, TemplateChanged(before, after), why)
	}
}

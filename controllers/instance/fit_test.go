package instance

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/status"
)

// largestStatus has every part at its own limit, in a character for which JSON takes six bytes.
func largestStatus() *v2alpha1.TemplateInstanceStatus {
	text := func(length int) string { return strings.Repeat("<", length) }
	next := &v2alpha1.TemplateInstanceStatus{
		Outputs: map[string]map[string]string{"field": {"key": text(40 << 10)}}, OutputsObservedAt: new(metav1.Now()),
		Fields:             &apiextensionsv1.JSON{Raw: object.Encode(map[string]string{"field": text(40 << 10)})},
		ResolvedParameters: []v2alpha1.ResolvedParameter{{Name: "password", ValueFrom: &v2alpha1.ValueFrom{SecretKeyRef: &v2alpha1.KeyRef{}}}},
		RenderedCount:      500,
	}
	conditions := status.Conditions{List: &next.Conditions}
	for _, name := range []string{v2alpha1.ConditionReady, v2alpha1.ConditionApplied, v2alpha1.ConditionSynced} {
		conditions.Set(name, metav1.ConditionFalse, v2alpha1.ReasonApplyFailed, text(32<<10))
	}
	for i := range 50 {
		next.ResolvedParameters = append(next.ResolvedParameters, v2alpha1.ResolvedParameter{Name: fmt.Sprint("p", i), Value: text(32 << 10)})
	}
	for range 500 {
		next.RenderedResources = append(next.RenderedResources, v2alpha1.ResourceReference{Kind: text(10), Name: text(60)})
	}
	return next
}

func TestFitStatusGivesUpTheLeastUsefulPartsFirst(t *testing.T) {
	for _, c := range []struct {
		specSize                             int
		parameters, fields, outputs, objects bool
	}{
		{specSize: 0, parameters: true, fields: true, outputs: true, objects: true},
		{specSize: 900 << 10, outputs: true, objects: true},
		{specSize: 1150 << 10, objects: true},
		{specSize: 1490 << 10},
	} {
		instance := &v2alpha1.TemplateInstance{Spec: v2alpha1.TemplateInstanceSpec{Parameters: []v2alpha1.TemplateParameter{
			{Value: &apiextensionsv1.JSON{Raw: object.Encode(strings.Repeat("x", c.specSize))}},
		}}}
		instance.Status = *fitStatus(instance, largestStatus())
		fitted := &instance.Status
		assert.LessOrEqual(t, len(object.Encode(fitted)), status.MaxStatus, c)
		assert.Less(t, len(object.Encode(instance)), status.MaxObject+100, c)
		assert.Equal(t, c.parameters, len(fitted.ResolvedParameters) == 51, c)
		assert.Equal(t, c.fields, fitted.Fields != nil, c)
		assert.Equal(t, c.outputs, fitted.Outputs != nil, c)
		assert.Equal(t, c.objects, len(fitted.RenderedResources) == 500, c)
		assert.Equal(t, "password", fitted.ResolvedParameters[0].Name, c)
		assert.Equal(t, v2alpha1.ReasonApplyFailed, fitted.Conditions[0].Reason, c)

		later := largestStatus()
		later.OutputsObservedAt = &metav1.Time{}
		assert.Equal(t, fitted, fitStatus(instance, later), "the next reconcile has nothing to write: %v", c)
	}
}

package v2alpha1

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

func TestDependencyMustBeReadyAndHealthyAtItsCurrentGeneration(t *testing.T) {
	for want, change := range map[string]func(*v2alpha1.TemplateInstance){
		"": func(*v2alpha1.TemplateInstance) {},
		"has not been reconciled at its current generation": func(i *v2alpha1.TemplateInstance) { i.Generation++ },
		"is being deleted":     func(i *v2alpha1.TemplateInstance) { i.DeletionTimestamp = new(metav1.Now()) },
		"is not Ready (Why)":   func(i *v2alpha1.TemplateInstance) { i.Status.Conditions[0].Status = metav1.ConditionUnknown },
		"is not Healthy (Why)": func(i *v2alpha1.TemplateInstance) { i.Status.Conditions[1].Status = metav1.ConditionFalse },
	} {
		dependency := &v2alpha1.TemplateInstance{ObjectMeta: metav1.ObjectMeta{Generation: 2}}
		for _, name := range []string{v2alpha1.ConditionReady, v2alpha1.ConditionHealthy} {
			dependency.Status.Conditions = append(dependency.Status.Conditions,
				metav1.Condition{Type: name, Status: metav1.ConditionTrue, Reason: "Why", ObservedGeneration: 2})
		}
		change(dependency)
		assert.Equal(t, want, whyUnready(dependency))
	}
}

package v2alpha1

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

func TestStatusSurvivesTheEnginesState(t *testing.T) {
	instance := &v2alpha1.TemplateInstance{Status: v2alpha1.TemplateInstanceStatus{
		TrackedGVKs: []string{"/v1/ConfigMap", "apps/v1/Deployment"}, RenderedCount: 600, PruneBase: 4,
		AppliedDigest: "digest", FinishedJobs: []string{"job"}, Hooks: &v2alpha1.HookStatus{Inputs: "inputs", Run: 2},
		RenderedResources: []v2alpha1.ResourceReference{
			{APIVersion: "v1", Kind: "Secret", Namespace: "a", Name: "refused", Status: v2alpha1.ResourceFailed},
			{APIVersion: "apps/v1", Kind: "Deployment", Namespace: "a", Name: "web", ObservedGeneration: 3},
		},
	}}
	var written v2alpha1.TemplateInstanceStatus
	SetState(&written, StateOf(instance))
	assert.Equal(t, instance.Status, written)
}

func TestAnAnnotatedKindIsSearchedButNotTrusted(t *testing.T) {
	instance := &v2alpha1.TemplateInstance{}
	instance.Annotations = map[string]string{v2alpha1.TrackedGVKsAnnotation: "/v1/Node,nonsense"}
	instance.Status.TrackedGVKs = []string{"/v1/ConfigMap"}
	state := StateOf(instance)
	assert.Equal(t, []string{"/v1/ConfigMap", "/v1/Node"}, state.SearchedKinds())
	assert.Equal(t, []string{"/v1/ConfigMap"}, state.CheckedKinds)
	SetState(&instance.Status, state)
	assert.Equal(t, []string{"/v1/ConfigMap"}, instance.Status.TrackedGVKs)

	instance.Status.AppliedDigest = "digest"
	instance.Status.Conditions = []metav1.Condition{{Type: v2alpha1.ConditionApplied, Status: metav1.ConditionTrue}}
	assert.Empty(t, StateOf(instance).UnconfirmedKinds, "after a complete apply, status knows every kind")
}

package v1alpha1

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
)

func TestASecretsValueThatYAMLReshapesIsNotReported(t *testing.T) {
	ns := framework.Parallel(t)
	publish(ns, "parameters: [{name: V, value: '{marlin123}'}]\n"+manifests(secret("login", "${V}"), configMap("web", "${{V}}")))
	app := instantiate(ns, "")
	awaitFailure(app, "ErrorApplyingResources", "expected string")
	assert.NotContains(t, app.Field(".status.message}{.status.conditions"), "marlin123")
}

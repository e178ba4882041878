package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
)

// checkedApp is the HTTP side of an app, on the one host that the tests' manager may check.
type checkedApp struct {
	url        string
	code, hits atomic.Int32
}

func serveCheckedApp(t *testing.T) *checkedApp {
	app := &checkedApp{}
	app.code.Store(http.StatusOK)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		app.hits.Add(1)
		w.WriteHeader(int(app.code.Load()))
		fmt.Fprint(w, "asked for ", r.URL.Path)
	}))
	t.Cleanup(server.Close)
	app.url = server.URL
	return app
}

// awaitChecks waits for n more requests.
func (a *checkedApp) awaitChecks(t *testing.T, n int32) {
	t.Helper()
	want := a.hits.Load() + n
	framework.Eventually(t, func() error {
		if got := a.hits.Load(); got < want {
			return fmt.Errorf("the check ran %d times, not %d", got, want)
		}
		return nil
	})
}

func phaseMachine(url string) string {
	return `status:
  external: [{name: healthCheck, url: "` + url + `/{{ .metadata.name }}", interval: 1s}]
  fields:
    - path: phase
      value: "Active"
      when:
        - {field: external.healthCheck.status, equals: "200"}
        - {field: "{{ allReplicasReady .children.deployment }}", equals: "true"}
    - path: phase
      value: "Degraded"
      when:
        - {field: external.healthCheck.status, notEquals: "200"}
    - path: phase
      value: "Pending"
      or:
        - {field: external.healthCheck.called, equals: "false"}
        - {field: "{{ allReplicasReady .children.deployment }}", equals: "false"}
    - {path: answer, value: "{{ .external.healthCheck.body }}"}
`
}

func TestPhaseMachineFollowsADeploymentAndACheck(t *testing.T) {
	t.Parallel()
	for name, mode := range map[string]string{"revert": framework.Revert, "frozen": framework.Frozen} {
		t.Run(name, func(t *testing.T) {
			ns := framework.Parallel(t)
			server := serveCheckedApp(t)
			app := ns.Deploy(mode+phaseMachine(server.url), framework.Deployment("name: web", "web", 1, framework.OneContainer))
			defer app.Remove() // Its check must not outlive the server.
			app.Await(".status.fields", `{"answer":"asked for /app","phase":"Pending"}`)

			playDeployment(ns.Object("Deployment", "web"), 1)
			app.Await(".status.fields.phase", "Active")

			sent := ns.RecordRequests()
			server.awaitChecks(t, 2)
			ns.Settle()
			assert.Empty(t, sent().Lines(), "an answer like the last costs nothing")

			server.code.Store(http.StatusServiceUnavailable)
			app.Await(".status.fields.phase", "Degraded")
			assert.EqualValues(t, "Ready", app.Reaches(isHealthy).Phase)
		})
	}
}

func TestCheckOfAnUnlistedHostIsRefused(t *testing.T) {
	ns := framework.Parallel(t)
	server := serveCheckedApp(t)
	// Unlike 127.0.0.1, this name for the test's server is not listed, so it stands for a Service.
	url := strings.Replace(server.url, "127.0.0.1", "localhost", 1)
	app := ns.Deploy(framework.Revert+`status:
  external: [{name: ping, url: "`+url+`", interval: 1h}]
  fields: [{path: called, value: "{{ .external.ping.called }}"}]`, framework.ConfigMaps("web"))
	app.Reaches(fieldsFailed, `check "ping": host localhost is not a Service in namespace $NS`, "--external-hosts")

	ns.Apply(framework.Manifest("Service", "name: localhost", "spec: {type: ExternalName, externalName: localhost, selector: {app: web}}"))
	app.Reaches(fieldsFailed, "is an ExternalName")
	assert.Equal(t, "false", app.Field(".status.fields.called"))
	ns.Settle()
	assert.Zero(t, server.hits.Load())

	app.Remove()
	framework.Eventually(t, func() error {
		for _, request := range framework.AllRequests(t).To("services") {
			if request.Namespace == ns.Name && request.Open {
				return fmt.Errorf("the deleted instance's check still watches Services: %v", request)
			}
		}
		return nil
	})
}

func TestRestartRewritesNoOutputsOrFields(t *testing.T) {
	ns := framework.Serial(t)
	server := serveCheckedApp(t)
	outputs := `outputs: [{name: web, fromAll: {apiVersion: apps/v1, kind: Deployment}, fields: [{name: up, jsonPath: "{.status.readyReplicas}"}]}]
parameters: [{name: hidden, value: h}]
`
	var recorded []func() framework.Requests
	for mode, ns := range map[string]*framework.Namespace{framework.Revert: ns, framework.Frozen: framework.NewNamespace(t)} {
		app := ns.Deploy(mode+outputs+phaseMachine(server.url)+`    - {path: hidden, value: "{{ .spec.hidden }}"}`,
			framework.Deployment("name: web", "web", 1, framework.OneContainer))
		defer app.Remove() // Its check must not outlive the server.
		playDeployment(ns.Object("Deployment", "web"), 1)
		app.Await(".status.fields.phase", "Active")
		recorded = append(recorded, ns.RecordRequests())
	}
	ns.StopManager()
	ns.StartManager()
	server.awaitChecks(t, 4)
	ns.Settle()
	for _, sent := range recorded {
		assert.Empty(t, sent().Lines())
	}
}

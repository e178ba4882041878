package e2e

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/tests/framework"
)

// widgetAPI serves the kind Widget as an aggregated API, like the metrics API: it lists one object,
// with no resourceVersion, and cannot watch. Its discovery always answers, since the namespace
// controller would otherwise stall other tests.
type widgetAPI struct {
	ns *framework.Namespace
	// size is the object's spec.size, listStatus and watchStatus are the HTTP codes to answer with.
	size, listStatus, watchStatus atomic.Int64
	// gate, if set, holds every list back until it closes, and held counts those lists.
	gate atomic.Pointer[chan struct{}]
	held atomic.Int64
}

func serveWidgetAPI(ns *framework.Namespace) *widgetAPI {
	ns.T.Helper()
	api := &widgetAPI{ns: ns}
	api.size.Store(1)
	api.listStatus.Store(http.StatusOK)
	api.watchStatus.Store(http.StatusMethodNotAllowed)
	server := httptest.NewTLSServer(api)
	ns.T.Cleanup(server.Close)
	address, err := url.Parse(server.URL)
	require.NoError(ns.T, err)

	ns.Grant(framework.WidgetGroup, "widgets", "get", "list", "watch")
	ns.Apply(framework.Manifest("Service", "name: api", "spec: {type: ExternalName, externalName: "+address.Hostname()+"}") +
		framework.Manifest("APIService", "name: v1."+framework.WidgetGroup, `spec:
  group: `+framework.WidgetGroup+`
  version: v1
  groupPriorityMinimum: 100
  versionPriority: 10
  insecureSkipTLSVerify: true
  service: {namespace: $NS, name: api, port: `+address.Port()+`}`))
	service := ns.Object("APIService", "v1."+framework.WidgetGroup)
	ns.T.Cleanup(func() {
		assert.NoError(ns.T, framework.Cluster.Client.Delete(context.WithoutCancel(ns.T.Context()), service.Stub()))
	})
	service.Await(`.status.conditions[?(@.type=="Available")].status`, "True")
	framework.Eventually(ns.T, func() error {
		_, err := ns.Object("Widget", "source").TryGet()
		return err
	})
	return api
}

func (api *widgetAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	answer := func(status int64, body string) {
		if status != http.StatusOK {
			body = fmt.Sprintf(`{"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": %d, "message": "widgets answer %[1]d"}`, status)
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(int(status))
		fmt.Fprint(w, api.ns.Expand(body))
	}
	const version = framework.WidgetGroup + "/v1"
	widget := func() string {
		return fmt.Sprintf(`{"apiVersion": %q, "kind": "Widget", "metadata": {"namespace": "$NS", "name": "source"}, "spec": {"size": %d}}`,
			version, api.size.Load())
	}
	switch {
	case strings.HasSuffix(r.URL.Path, "/v1"):
		answer(http.StatusOK, `{"apiVersion": "v1", "kind": "APIResourceList", "groupVersion": "`+version+`",
			"resources": [{"name": "widgets", "kind": "Widget", "namespaced": true, "verbs": ["get", "list"]}]}`)
	case strings.HasSuffix(r.URL.Path, "/widgets/source"):
		answer(http.StatusOK, widget())
	case !strings.HasSuffix(r.URL.Path, "/widgets"):
		answer(http.StatusNotFound, "")
	case r.URL.Query().Has("watch"):
		answer(api.watchStatus.Load(), "")
	default:
		api.passGate(r)
		// The size is read after the status, so that the list that ends an outage never has the size from before it.
		answer(api.listStatus.Load(), `{"apiVersion": "`+version+`", "kind": "WidgetList", "metadata": {}, "items": [`+widget()+`]}`)
	}
}

func (api *widgetAPI) passGate(r *http.Request) {
	if gate := api.gate.Load(); gate != nil {
		api.held.Add(1)
		select {
		case <-*gate:
		case <-r.Context().Done():
		}
	}
}

// widgetSizes lists the Widgets, with a default that must never be used.
var widgetSizes = framework.FromObjectField("v", "Widget", "namespace: $NS", ".items[*].spec.size") + ", defaultValue: []"

func TestKindThatCannotBeWatchedIsPolled(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusMethodNotAllowed, http.StatusNotImplemented} {
		t.Run(http.StatusText(status), func(t *testing.T) {
			ns := framework.Parallel(t)
			api := serveWidgetAPI(ns)
			api.watchStatus.Store(int64(status))
			ns.PublishEcho(framework.Revert, "v")
			app := ns.Instantiate("app", framework.Sourced(widgetSizes))
			app.Reaches("ParameterWatchesActive=False/Polling", "widgets."+framework.WidgetGroup)
			app.Ready()
			app.Echoes("v", "[1]")

			api.size.Store(2)
			app.Echoes("v", "[2]")
		})
	}
}

func TestServerErrorNeverFallsBack(t *testing.T) {
	ns := framework.Parallel(t)
	api := serveWidgetAPI(ns)
	const body = "{{ range .parameters.v }}\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ $.instance.name }}-{{ . }}'}}\n{{ end }}"
	const parameters, failed = "parameters: [{name: v}]", "ParametersValid=False/ParameterResolutionFailed"
	ns.Publish(framework.Revert+parameters, body)
	ns.PublishAs("once", framework.Frozen+parameters, body)
	app := ns.Instantiate("app", framework.Sourced(widgetSizes))
	app.Ready()

	api.listStatus.Store(http.StatusInternalServerError)
	app.Reaches(failed, "widgets answer 500")
	ns.Apply(framework.Manifest("TemplateInstance", "name: once", "spec:\n"+framework.Indent("templateRef: {name: once}\n"+framework.Sourced(widgetSizes))))
	once := ns.Instance("once")
	assert.Nil(t, once.Reaches(failed, "widgets answer 500").FirstAppliedAt, "nothing is frozen")
	ns.ConfigMap("app-1").AssertAlive()

	api.size.Store(2)
	api.listStatus.Store(http.StatusOK)
	once.Reaches("Synced=False/Frozen")
	ns.ConfigMap("once-2").AssertAlive()
	ns.ConfigMap("app-1").AwaitGone()
	assert.False(t, app.Ready().ResolvedParameters[0].UsedDefault)
}

func TestSilentSourceNeverFallsBackAndStallsNobody(t *testing.T) {
	ns := framework.Parallel(t)
	api := serveWidgetAPI(ns)
	gate := make(chan struct{})
	api.gate.Store(&gate)
	ns.PublishEcho(framework.Frozen, "v")
	// More instances than the manager has workers.
	var apps []framework.Instance
	for i := range 12 {
		apps = append(apps, ns.Instantiate(fmt.Sprint("app-", i), framework.Sourced(widgetSizes)))
	}
	framework.Eventually(t, func() error {
		if api.held.Load() == 0 {
			return fmt.Errorf("%s has not been listed", ns.Object("Widget", "source"))
		}
		return nil
	})

	ns.Instantiate("neighbour", "").Ready()
	for _, app := range apps {
		ns.ConfigMap(app.Name).AssertAbsent()
	}

	api.listStatus.Store(http.StatusGatewayTimeout)
	close(gate)
	for _, app := range apps {
		assert.Nil(t, app.Reaches("ParametersValid=False/ParameterResolutionFailed", "widgets answer 504").FirstAppliedAt)
	}

	api.listStatus.Store(http.StatusOK)
	for _, app := range apps {
		app.Echoes("v", "[1]")
	}
}

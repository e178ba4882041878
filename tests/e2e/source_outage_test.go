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
)

// widgetAPI serves the kind Widget as an aggregated API, like the metrics API: it lists one object,
// with no resourceVersion, and cannot watch. Its discovery always answers, since the namespace
// controller would otherwise stall other tests.
type widgetAPI struct {
	ns *namespace
	// size is the object's spec.size, listStatus and watchStatus are the HTTP codes to answer with.
	size, listStatus, watchStatus atomic.Int64
	// gate, if set, holds every list back until it closes, and held counts those lists.
	gate atomic.Pointer[chan struct{}]
	held atomic.Int64
}

func (ns *namespace) serveWidgetAPI() *widgetAPI {
	ns.t.Helper()
	api := &widgetAPI{ns: ns}
	api.size.Store(1)
	api.listStatus.Store(http.StatusOK)
	api.watchStatus.Store(http.StatusMethodNotAllowed)
	server := httptest.NewTLSServer(api)
	ns.t.Cleanup(server.Close)
	address, err := url.Parse(server.URL)
	require.NoError(ns.t, err)

	ns.grant(widgetGroup, "widgets", "get", "list", "watch")
	ns.apply(manifest("Service", "name: api", "spec: {type: ExternalName, externalName: "+address.Hostname()+"}") +
		manifest("APIService", "name: v1."+widgetGroup, `spec:
  group: `+widgetGroup+`
  version: v1
  groupPriorityMinimum: 100
  versionPriority: 10
  insecureSkipTLSVerify: true
  service: {namespace: $NS, name: api, port: `+address.Port()+`}`))
	service := ns.object("APIService", "v1."+widgetGroup)
	ns.t.Cleanup(func() {
		assert.NoError(ns.t, cluster.Client.Delete(context.WithoutCancel(ns.t.Context()), service.stub()))
	})
	service.await(`.status.conditions[?(@.type=="Available")].status`, "True")
	eventually(ns.t, func() error {
		_, err := ns.object("Widget", "source").tryGet()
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
		fmt.Fprint(w, api.ns.expand(body))
	}
	const version = widgetGroup + "/v1"
	widget := fmt.Sprintf(`{"apiVersion": %q, "kind": "Widget", "metadata": {"namespace": "$NS", "name": "source"}, "spec": {"size": %d}}`,
		version, api.size.Load())
	switch {
	case strings.HasSuffix(r.URL.Path, "/v1"):
		answer(http.StatusOK, `{"apiVersion": "v1", "kind": "APIResourceList", "groupVersion": "`+version+`",
			"resources": [{"name": "widgets", "kind": "Widget", "namespaced": true, "verbs": ["get", "list"]}]}`)
	case strings.HasSuffix(r.URL.Path, "/widgets/source"):
		answer(http.StatusOK, widget)
	case !strings.HasSuffix(r.URL.Path, "/widgets"):
		answer(http.StatusNotFound, "")
	case r.URL.Query().Has("watch"):
		answer(api.watchStatus.Load(), "")
	default:
		api.passGate(r)
		answer(api.listStatus.Load(), `{"apiVersion": "`+version+`", "kind": "WidgetList", "metadata": {}, "items": [`+widget+`]}`)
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
var widgetSizes = fromObjectField("v", "Widget", "namespace: $NS", ".items[*].spec.size") + ", defaultValue: []"

func TestKindThatCannotBeWatchedIsPolled(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusMethodNotAllowed, http.StatusNotImplemented} {
		t.Run(http.StatusText(status), func(t *testing.T) {
			ns := parallel(t)
			api := ns.serveWidgetAPI()
			api.watchStatus.Store(int64(status))
			ns.publishEcho(revert, "v")
			app := ns.instantiate("app", sourced(widgetSizes))
			app.reaches("ParameterWatchesActive=False/Polling", "widgets."+widgetGroup)
			app.ready()
			app.echoes("v", "[1]")

			api.size.Store(2)
			app.echoes("v", "[2]")
		})
	}
}

func TestServerErrorNeverFallsBack(t *testing.T) {
	ns := parallel(t)
	api := ns.serveWidgetAPI()
	const body = "{{ range .parameters.v }}\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ $.instance.name }}-{{ . }}'}}\n{{ end }}"
	const parameters, failed = "parameters: [{name: v}]", "ParametersValid=False/ParameterResolutionFailed"
	ns.publish(revert+parameters, body)
	ns.publishAs("once", frozen+parameters, body)
	app := ns.instantiate("app", sourced(widgetSizes))
	app.ready()

	api.listStatus.Store(http.StatusInternalServerError)
	app.reaches(failed, "widgets answer 500")
	ns.apply(manifest("TemplateInstance", "name: once", "spec:\n"+indent("templateRef: {name: once}\n"+sourced(widgetSizes))))
	once := ns.instance("once")
	assert.Nil(t, once.reaches(failed, "widgets answer 500").FirstAppliedAt, "nothing is frozen")
	ns.configMap("app-1").assertAlive()

	api.size.Store(2)
	api.listStatus.Store(http.StatusOK)
	once.reaches("Synced=False/Frozen")
	ns.configMap("once-2").assertAlive()
	ns.configMap("app-1").awaitGone()
	assert.False(t, app.ready().ResolvedParameters[0].UsedDefault)
}

func TestSilentSourceNeverFallsBackAndStallsNobody(t *testing.T) {
	ns := parallel(t)
	api := ns.serveWidgetAPI()
	gate := make(chan struct{})
	api.gate.Store(&gate)
	ns.publishEcho(frozen, "v")
	// More instances than the manager has workers.
	var apps []instance
	for i := range 12 {
		apps = append(apps, ns.instantiate(fmt.Sprint("app-", i), sourced(widgetSizes)))
	}
	eventually(t, func() error {
		if api.held.Load() == 0 {
			return fmt.Errorf("%s has not been listed", ns.object("Widget", "source"))
		}
		return nil
	})

	ns.instantiate("neighbour", "").ready()
	for _, app := range apps {
		ns.configMap(app.name).assertAbsent()
	}

	api.listStatus.Store(http.StatusGatewayTimeout)
	close(gate)
	for _, app := range apps {
		assert.Nil(t, app.reaches("ParametersValid=False/ParameterResolutionFailed", "widgets answer 504").FirstAppliedAt)
	}

	api.listStatus.Store(http.StatusOK)
	for _, app := range apps {
		app.echoes("v", "[1]")
	}
}

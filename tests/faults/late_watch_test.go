package faults

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/tests/framework"
)

func TestAnInstanceThatOvertakesItsTemplateDoesNotCallItMissing(t *testing.T) {
	m := framework.Cluster.RunManager(t)
	ns := framework.NewNamespace(t)
	// The manager's watches are open once this is ready.
	first := framework.NewNamespace(t)
	first.Deploy(framework.Revert, framework.ConfigMaps("web"))

	var statusWrites, reconciled atomic.Int64
	end := followScript(t, func(r *http.Request) fault {
		switch {
		case isWatch(r) && strings.HasSuffix(r.URL.Path, "/templates"):
			return late
		case strings.HasSuffix(r.URL.Path, ns.Name+"/templateinstances/app/status"):
			statusWrites.Add(1)
			reconciled.Add(1)
		case r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, ns.Name+"/templates/app"):
			reconciled.Add(1)
		}
		return none
	})
	ns.Publish(framework.Revert, framework.ConfigMaps("web"))
	app := ns.Instantiate("app", "")
	awaitCount(t, &reconciled, 1)
	m.AwaitIdle(t)
	assert.Zero(t, statusWrites.Load())

	end()
	app.Ready()

	// No request can ask for a name with a slash.
	for name, missing := range map[string]string{"mistyped": "ap", "qualified": "$NS/app"} {
		ns.Apply(framework.Manifest("TemplateInstance", "name: "+name, "spec: {templateRef: {name: "+missing+"}}"))
		ns.Instance(name).Reaches("TemplateResolved=False/TemplateNotFound")
	}
	deleteAll(t, first.Name)
	deleteAll(t, ns.Name)
}

func TestAJobThatEndsBeforeTheCacheShowsItsStartRunsOnce(t *testing.T) {
	m := framework.Cluster.RunManager(t)
	ns := framework.NewNamespace(t)
	var started, deleted atomic.Bool
	var reactions atomic.Int64
	end := followScript(t, func(r *http.Request) fault {
		switch {
		case isWatch(r) && strings.HasSuffix(r.URL.Path, "/templateinstances") && started.Load():
			return late
		case strings.HasSuffix(r.URL.Path, ns.Name+"/templateinstances/app/status"):
			started.Store(true)
		case deleted.Load() && strings.HasSuffix(r.URL.Path, ns.Name+"/jobs/migrate"):
			// The manager takes its finalizer off the Job, or looks again whether it may.
			reactions.Add(1)
		}
		return none
	})
	app := ns.Deploy(framework.Revert, framework.Manifest("Job", "name: migrate",
		"spec: {ttlSecondsAfterFinished: 0, template: {spec: {restartPolicy: Never, containers: [{name: main, image: migrate}]}}}"))
	job := ns.Object("Job", "migrate")
	framework.FinishJob(job)
	deleted.Store(true)
	require.NoError(t, framework.Cluster.Client.Delete(t.Context(), job.Stub(), client.PropagationPolicy("Background")))
	awaitCount(t, &reactions, 1)

	end()
	app.Reaches("Healthy=True/Healthy")
	job.AwaitGone()
	m.AwaitIdle(t)
	job.AssertAbsent()
	deleteAll(t, ns.Name)
}

package v1alpha1

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/render"
)

func TestARestingDeploymentLeavesNoRenderWaiting(t *testing.T) {
	// The only worker never gets ready, so every job after the first waits.
	e := &Engine{Renderers: render.NewPool(render.PoolOptions{Command: []string{"sleep", "3600"}, Workers: 1})}
	e.claims.byPlace = map[place]claim{}
	defer e.Renderers.Close()
	e.Renderers.Start("fleet", render.Request{Body: "first"})
	deleted, other := &deployment{uid: "deleted"}, &deployment{uid: "other"}
	dropped := func(d *deployment, engine string) func() bool {
		job := e.Renderers.Start("fleet", render.Request{Body: d.requester(engine), Requester: d.requester(engine)})
		return func() bool { return await.Already(job.Done(), func() {}) }
	}
	template, chart, bystander := dropped(deleted, goTemplateEngine), dropped(deleted, helmEngine), dropped(other, helmEngine)

	e.rest(deleted)
	assert.Equal(t, []bool{true, true, false}, []bool{template(), chart(), bystander()})
}

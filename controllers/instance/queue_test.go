package instance

import (
	"fmt"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/fake"
	"k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/apply"
	"github.com/templateoperator/template-operator/pkg/engine"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/watch"
	v2spec "github.com/templateoperator/template-operator/pkg/spec/v2alpha1"
)

// idleController runs no reconciles, so that its queue can be looked at.
type idleController struct {
	*Reconciler
	server *fake.FakeDynamicClient
}

func newIdleController(t *testing.T) idleController {
	server := fake.NewSimpleDynamicClient(scheme.Scheme)
	r := &Reconciler{
		Engine: &engine.Engine{Objects: &inventory.Store{}},
		Inputs: v2spec.Cluster{Watches: watch.NewHub(t.Context(), watch.Options{Client: func(string) dynamic.Interface { return server }})},
	}
	r.states.start(priorityqueue.New[ctrl.Request](t.Name()))
	t.Cleanup(r.states.queue.ShutDown)
	return idleController{r, server}
}

func (c idleController) scope(name string) *scope {
	instance := &v2alpha1.TemplateInstance{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name)}}
	return newScope(instance, c.stateFor(instance), triggerFirst)
}

func (c idleController) drain() (names []string) {
	queue := c.states.queue
	for synctest.Wait(); queue.Len() > 0; synctest.Wait() {
		request, _ := queue.Get()
		names = append(names, request.Name)
		queue.Done(request)
	}
	return names
}

func TestASourceOfOneInstanceOvertakesThatOfAFleet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, secrets := newIdleController(t), corev1.SchemeGroupVersion.WithResource("secrets")
		for i := range 20 {
			c.scope(fmt.Sprint("member-", i)).state.resolver.Follow(watch.Target{Resource: secrets, Namespace: "shared"})
		}
		c.scope("alone").state.resolver.Follow(watch.Target{Resource: secrets, Namespace: "own"})
		c.drain()

		for _, namespace := range []string{"shared", "own"} {
			secret := &unstructured.Unstructured{}
			secret.SetName("source")
			secret.SetResourceVersion("5")
			_, err := c.server.Resource(secrets).Namespace(namespace).Create(t.Context(), secret, metav1.CreateOptions{})
			require.NoError(t, err)
			synctest.Wait()
		}
		order := c.drain()
		require.Len(t, order, 21)
		assert.Equal(t, "alone", order[0])
	})
}

func TestANewNamespaceEnqueuesOnlyThoseThatRenderIntoIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newIdleController(t)
		for name, failure := range map[string]*v2spec.Failure{"awaited": {Retry: true}, "other": {Retry: true}, "sound": nil} {
			s := c.scope(name)
			s.desired = &engine.Desired{Objects: []*apply.Object{{ID: object.ID{Namespace: name}}}}
			c.states.setBlocked(s.state.key, s.blockedNamespaces(failure))
		}
		c.states.enqueueBlocked("awaited", triggerNamespace)
		c.states.enqueueBlocked("sound", triggerNamespace)
		assert.Equal(t, []string{"awaited"}, c.drain())
		c.states.enqueueBlocked("", triggerKinds)
		assert.ElementsMatch(t, []string{"awaited", "other"}, c.drain())
	})
}

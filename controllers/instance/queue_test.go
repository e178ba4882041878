package instance

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/fake"
	"k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/apply"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/watch"
)

// queued is a controller that runs no passes, so that its queue can be looked at.
type queued struct {
	*Reconciler
	server *fake.FakeDynamicClient
}

func newQueued(t *testing.T) queued {
	server := fake.NewSimpleDynamicClient(scheme.Scheme)
	r := &Reconciler{
		Objects: &inventory.Store{}, Watches: watch.NewHub(t.Context(), watch.Options{Client: func(string) dynamic.Interface { return server }}),
		queue:    priorityqueue.New[ctrl.Request](t.Name()),
		memories: map[types.NamespacedName]*memory{}, blocked: map[types.NamespacedName]sets.Set[string]{},
	}
	t.Cleanup(r.queue.ShutDown)
	return queued{r, server}
}

func (q queued) pass(name string) *pass {
	instance := &v2alpha1.TemplateInstance{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name)}}
	return newPass(instance, q.recall(instance))
}

func (q queued) drain() (names []string) {
	for synctest.Wait(); q.queue.Len() > 0; synctest.Wait() {
		request, _ := q.queue.Get()
		names = append(names, request.Name)
		q.queue.Done(request)
	}
	return names
}

func TestASourceOfOneInstanceOvertakesThatOfAFleet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, secrets := newQueued(t), corev1.SchemeGroupVersion.WithResource("secrets")
		for i := range 20 {
			q.pass(fmt.Sprint("member-", i)).inputs.Follow(watch.Target{Resource: secrets, Namespace: "shared"})
		}
		q.pass("alone").inputs.Follow(watch.Target{Resource: secrets, Namespace: "own"})
		q.drain()

		for _, namespace := range []string{"shared", "own"} {
			secret := &unstructured.Unstructured{}
			secret.SetName("source")
			secret.SetResourceVersion("5")
			_, err := q.server.Resource(secrets).Namespace(namespace).Create(t.Context(), secret, metav1.CreateOptions{})
			require.NoError(t, err)
			synctest.Wait()
		}
		order := q.drain()
		require.Len(t, order, 21)
		assert.Equal(t, "alone", order[0])
	})
}

func TestOnlyAnEarlyRetryStaysAheadOfAFleet(t *testing.T) {
	assert.Nil(t, (&memory{retryAt: time.Now().Add(time.Second)}).result().Priority)
	assert.Equal(t, new(fleet), (&memory{retryAt: time.Now().Add(time.Hour)}).result().Priority)
}

func TestANewNamespaceWakesOnlyThoseThatRenderIntoIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := newQueued(t)
		for name, failed := range map[string]*failure{"awaited": {retry: true}, "other": {retry: true}, "sound": nil} {
			p := q.pass(name)
			p.objects = []*apply.Object{{ID: object.ID{Namespace: name}}}
			q.noteBlocked(p, failed)
		}
		q.wakeBlockedOn("awaited")
		q.wakeBlockedOn("sound")
		assert.Equal(t, []string{"awaited"}, q.drain())
		q.wakeBlocked()
		assert.ElementsMatch(t, []string{"awaited", "other"}, q.drain())
	})
}

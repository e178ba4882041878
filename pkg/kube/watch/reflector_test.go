package watch

import (
	"io"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// In each case the subscriber "reader" has tried to read the informer, and "follower" only follows it.
func TestWhatAListsOutcomeDoes(t *testing.T) {
	listed := list("10", "a@5")
	for _, c := range []struct {
		reason           string
		keys             func(*object.Live) []string
		given            []step
		when             step
		cached, enqueued string
		err, stale       error
	}{
		{reason: "the first list enqueues only those who waited for it", when: listed, cached: "a@5", enqueued: "reader"},
		{reason: "so does its failure", when: listFails(errUnavailable), enqueued: "reader", err: errUnavailable},
		{reason: "the same failure again enqueues nobody", given: []step{listFails(errUnavailable)},
			when: listFails(errUnavailable), err: errUnavailable},
		{reason: "another cause changes what everybody reports", given: []step{listFails(errUnavailable)},
			when: listFails(errForbidden), enqueued: "follower reader", err: errForbidden},
		{reason: "a list that works at last enqueues the reader", given: []step{listFails(errForbidden)},
			when: listed, cached: "a@5", enqueued: "reader"},

		{reason: "an outage keeps the data, as stale", given: []step{listed},
			when: listFails(errUnavailable), cached: "a@5", enqueued: "follower reader", stale: errUnavailable},
		{reason: "a lasting outage enqueues only once", given: []step{listed, listFails(errUnavailable)},
			when: listFails(errUnavailable), cached: "a@5", stale: errUnavailable},
		{reason: "its end enqueues even if nothing changed", given: []step{listed, listFails(errUnavailable)},
			when: listed, cached: "a@5", enqueued: "follower reader"},
		{reason: "an outage does not enqueue the owners of objects", keys: ownersOf, given: []step{list("10", "a@5 reader")},
			when: listFails(errUnavailable), cached: "a@5", stale: errUnavailable},

		{reason: "what may no longer be read is not served", given: []step{listed},
			when: listFails(errForbidden), enqueued: "follower reader", err: errForbidden},
		{reason: "owners learn of that too", keys: ownersOf, given: []step{listed},
			when: listFails(errForbidden), enqueued: "follower reader", err: errForbidden},
		{reason: "a kind that is gone has no stale objects", given: []step{listed, listFails(errUnavailable)},
			when: listFails(errKindGone), enqueued: "follower reader", err: errKindGone},
	} {
		t.Run(c.reason, func(t *testing.T) {
			f := newFixture(t, Options{Keys: c.keys})
			f.play(open("reader"), follow("follower"))
			require.Equal(t, await.Watch, await.CauseOf(f.Err()))
			f.play(c.given...)
			assert.Equal(t, c.enqueued, f.play(c.when), "enqueued")
			assert.Equal(t, c.cached, describe(f.List()...), "cached")
			assert.Equal(t, c.err, f.Err())
			assert.Equal(t, c.stale, f.Stale())
		})
	}
}

// Without a watch the cache may be a whole poll interval old, which is older than a new subscriber.
func TestANewSubscriberIsServedOnlyCurrentData(t *testing.T) {
	listed, polling, late := list("10", "a@5"), watchResult(errNoWatch), open("late")
	pending := configMaps.pending()
	for _, c := range []struct {
		reason   string
		given    []step
		when     step
		enqueued string
		want     error
	}{
		{"a watch keeps the data current", []step{listed, watchResult(nil)}, late, "", nil},
		{"polled data may be old", []step{listed, polling}, late, "", pending},
		{"a list that began earlier may be old too", []step{listed, polling, listBegins, late}, listed, "", pending},
		{"a list that began later is current", []step{listed, polling, late, listBegins}, listed, "late", nil},
		{"so is a watch that works again", []step{listed, polling, late}, watchResult(nil), "early late", nil},
		{"the permission may have been granted since", []step{listFails(errForbidden)}, late, "", pending},
		{"a later refusal is current", []step{listFails(errForbidden), late, listBegins}, listFails(errForbidden), "late", errForbidden},
		{"an outage is reported at once", []step{listFails(errUnavailable)}, late, "", errUnavailable},
	} {
		t.Run(c.reason, func(t *testing.T) {
			f := newFixture(t, Options{})
			f.play(follow("early"))
			f.play(c.given...)
			assert.Equal(t, c.enqueued, f.play(c.when))
			assert.Equal(t, c.want, f.ready("late"))
		})
	}
}

func TestRefusesWatch(t *testing.T) {
	for _, c := range []struct {
		reason string
		err    error
		want   bool
	}{
		{"RBAC allows only list", errForbidden, true},
		{"the kind has no watch", errNoWatch, true},
		{"the version is too old, and a new list cures that", apierrors.NewResourceExpired("too old"), false},
		{"the server is busy", apierrors.NewTooManyRequests("later", 1), false},
		{"the server did not answer", io.ErrUnexpectedEOF, false},
	} {
		assert.Equal(t, c.want, refusesWatch(c.err), c.reason)
	}
}

func TestAnInformerThatCannotWatchPollsUntilItsLastSubscriberLeaves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := fake.NewSimpleDynamicClient(runtime.NewScheme(), configMap("a@5"))
		server.PrependWatchReactor("*", func(clienttesting.Action) (bool, apiwatch.Interface, error) { return true, nil, errNoWatch })
		hub := NewHub(t.Context(), Options{Client: func(string) dynamic.Interface { return server }})
		var enqueued atomic.Int32
		set := hub.NewSet(Subscriber{Key: "x", Enqueue: func() { enqueued.Add(1) }})
		informer := set.Follow(configMaps)
		time.Sleep(time.Hour) // This is the bubble's clock, so no time passes.
		synctest.Wait()
		require.Equal(t, errNoWatch, informer.Polling())
		require.Equal(t, "a@5", describe(informer.List()...))

		enqueued.Store(0)
		require.NoError(t, server.Tracker().Add(configMap("b@6")))
		time.Sleep(DefaultPollInterval)
		synctest.Wait()
		assert.Equal(t, "a@5 b@6", describe(informer.List()...))
		assert.EqualValues(t, 1, enqueued.Load())

		set.Close()
		synctest.Wait()
		server.ClearActions()
		time.Sleep(time.Hour)
		assert.Empty(t, server.Actions())
	})
}

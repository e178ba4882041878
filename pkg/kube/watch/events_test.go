package watch

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// Each case starts from a list at version 10, in which x owns a@5 and y owns b@6.
func TestTheCacheOrdersOurWritesAgainstEventsAndLists(t *testing.T) {
	dropOtherUID := func(f *fixture) {
		live := object.Snapshot(configMap("a@11 x"))
		live.UID = "an earlier a"
		f.Drop(live)
	}
	for _, c := range []struct {
		reason           string
		steps            []step
		cached, enqueued string
	}{
		{"somebody's edit enqueues only the owner", []step{updateEvent("a@11 x")}, "a@11 b@6", "x"},
		{"somebody's deletion enqueues the owner", []step{deleteEvent("a@11 x")}, "b@6", "x"},
		{"a change of owner concerns the old one and the new", []step{updateEvent("a@11 y")}, "a@11 b@6", "x y"},
		{"an object of no subscriber is cached all the same", []step{updateEvent("c@11 z")}, "a@5 b@6 c@11", ""},
		{"versions compare as numbers", []step{updateEvent("a@99 x"), put("a@100 x")}, "a@100 b@6", "x"},

		{"our write is visible before its event", []step{put("a@11 x")}, "a@11 b@6", ""},
		{"the event of our write enqueues nobody", []step{put("a@11 x"), updateEvent("a@11 x")}, "a@11 b@6", ""},
		{"an older event does not undo our write", []step{put("a@12 x"), updateEvent("a@11 x")}, "a@12 b@6", ""},
		{"an edit after our write is drift", []step{put("a@11 x"), updateEvent("a@12 x")}, "a@12 b@6", "x"},
		{"a late response does not undo a newer event", []step{updateEvent("a@12 x"), put("a@11 x")}, "a@12 b@6", "x"},
		{"a late response does not revive a deleted object", []step{deleteEvent("a@12 x"), put("a@11 x")}, "b@6", "x"},
		{"an older deletion does not remove what we recreated", []step{put("a@12 x"), deleteEvent("a@11 x")}, "a@12 b@6", ""},

		{"what we deleted is hidden before its event", []step{drop("a@5 x")}, "b@6", ""},
		{"the event of our deletion enqueues nobody", []step{drop("a@5 x"), deleteEvent("a@11 x")}, "b@6", ""},
		{"the event of removing our finalizer does not revive it", []step{drop("a@11 x"), updateEvent("a@11 x")}, "b@6", ""},
		{"it returns if another finalizer holds it", []step{drop("a@11 x"), updateEvent("a@12 x")}, "a@12 b@6", "x"},
		{"a drop does not hide a newer version", []step{updateEvent("a@12 x"), drop("a@11 x")}, "a@12 b@6", "x"},
		{"a drop does not hide another object of that name", []step{dropOtherUID}, "a@5 b@6", ""},
		{"what we recreate after a drop is visible", []step{drop("a@5 x"), put("a@12 x"), deleteEvent("a@11 x")}, "a@12 b@6", ""},

		{"a relist without changes enqueues nobody", []step{list("20", "a@5 x", "b@6 y")}, "a@5 b@6", ""},
		{"a relist finds a missed edit", []step{list("20", "a@15 x", "b@6 y")}, "a@15 b@6", "x"},
		{"a relist finds a missed deletion", []step{list("20", "a@5 x")}, "a@5", "y"},
		{"a list from before our create keeps the object", []step{put("c@21 x"), list("20", "a@5 x", "b@6 y")}, "a@5 b@6 c@21", ""},
		{"a list from before our update keeps the update", []step{put("a@21 x"), list("20", "a@5 x", "b@6 y")}, "a@21 b@6", ""},
		{"a list from before our deletion does not revive it", []step{drop("a@5 x"), list("20", "a@5 x", "b@6 y")}, "b@6", ""},
		{"a list of the same version that lacks it removes it", []step{put("a@20 x"), list("20", "b@6 y")}, "b@6", "x"},
		{"a response older than the list is ignored", []step{list("20", "a@5 x", "b@6 y"), put("c@15 x")}, "a@5 b@6", ""},

		{"without an order, an equal version is still our write", []step{put("a@one x"), updateEvent("a@one x")}, "a@one b@6", ""},
		{"without an order, any other version is a change", []step{put("a@two x"), updateEvent("a@one x")}, "a@one b@6", "x"},
		{"without versions, every event is a change", []step{put("a@ x"), updateEvent("a@ x")}, "a@ b@6", "x"},
	} {
		t.Run(c.reason, func(t *testing.T) {
			f := newFixture(t, Options{Keys: ownersOf})
			f.play(follow("x", "y"), list("10", "a@5 x", "b@6 y"))
			assert.Equal(t, c.enqueued, f.play(c.steps...), "enqueued")
			assert.Equal(t, c.cached, describe(f.List()...), "cached")
			assert.Equal(t, c.cached, describe(f.Get("", "a"), f.Get("", "b"), f.Get("", "c")), "Get agrees with List")
		})
	}
}

func TestByKeyFollowsAnObjectsKeys(t *testing.T) {
	for _, c := range []struct {
		reason     string
		change     step
		forX, forY string
	}{
		{"an edit keeps the object's one entry", updateEvent("a@11 x"), "a@11", ""},
		{"a new owner takes it from the old one", updateEvent("a@11 y"), "", "a@11"},
		{"it may concern several", updateEvent("a@11 x y"), "a@11", "a@11"},
		{"a key that is given twice counts once", updateEvent("a@11 y y"), "", "a@11"},
		{"our own write is indexed too", put("b@11 y"), "a@5", "b@11"},
		{"a dropped object is hidden", drop("a@5 x"), "", ""},
		{"a deleted object is gone", deleteEvent("a@11 x"), "", ""},
		{"nothing is left once the list is forbidden", listFails(errForbidden), "", ""},
	} {
		t.Run(c.reason, func(t *testing.T) {
			f := newFixture(t, Options{Keys: ownersOf})
			f.play(follow("x"), list("10", "a@5 x"), c.change)
			assert.Equal(t, c.forX, describe(f.ByKey("x")...))
			assert.Equal(t, c.forY, describe(f.ByKey("y")...))
		})
	}
}

func TestObserveSeesOnlyTheChangesOfOthers(t *testing.T) {
	for _, c := range []struct {
		reason string
		steps  []step
		want   []string
	}{
		{"a new object has no before", []step{updateEvent("b@11")}, []string{">b@11"}},
		{"an edit has both", []step{updateEvent("a@11")}, []string{"a@5>a@11"}},
		{"a deletion has no after", []step{deleteEvent("a@11")}, []string{"a@5>"}},
		{"a relist reports what the watch missed", []step{list("20")}, []string{"a@5>"}},
		{"our write is no change", []step{put("a@11"), updateEvent("a@11")}, nil},
		{"our deletion is no change", []step{drop("a@5"), deleteEvent("a@11")}, nil},
		{"a forbidden list deletes nothing", []step{listFails(errForbidden)}, nil},
	} {
		t.Run(c.reason, func(t *testing.T) {
			f := newFixture(t, Options{})
			f.play(follow("x"), list("10", "a@5"))
			f.play(c.steps...)
			assert.Equal(t, c.want, f.observed)
		})
	}
}

func TestAChangeThatConcernsManyIsEnqueuedInBulk(t *testing.T) {
	for _, c := range []struct {
		reason       string
		subscribers  int
		keys         func(*object.Live) []string
		withoutBulk  bool
		normal, bulk int
	}{
		{reason: "a few are enqueued normally", subscribers: bulkThreshold - 1, normal: bulkThreshold - 1},
		{reason: "many are enqueued in bulk", subscribers: bulkThreshold, bulk: bulkThreshold},
		{reason: "only those whom it concerns count", subscribers: 2 * bulkThreshold, keys: ownersOf, normal: 1},
		{reason: "EnqueueBulk is optional", subscribers: bulkThreshold, withoutBulk: true, normal: bulkThreshold},
	} {
		t.Run(c.reason, func(t *testing.T) {
			f := newFixture(t, Options{Keys: c.keys})
			for i := range c.subscribers {
				subscriber := Subscriber{Key: fmt.Sprint(i), Enqueue: f.subscriber("normal").Enqueue}
				if !c.withoutBulk {
					subscriber.EnqueueBulk = f.subscriber("bulk").Enqueue
				}
				f.addSubscriber(&subscriber)
			}
			f.play(list("10"))
			enqueued := f.play(updateEvent("a@11 0"))
			assert.Equal(t, c.normal, strings.Count(enqueued, "normal"))
			assert.Equal(t, c.bulk, strings.Count(enqueued, "bulk"))
		})
	}
}

func TestAnInformerStopsWhenNothingNeedsIt(t *testing.T) {
	hasOwners := func(live *object.Live) bool { return len(ownersOf(live)) > 0 }
	for _, c := range []struct {
		reason  string
		steps   []step
		stopped bool
	}{
		{"one subscriber is left", []step{unsubscribe("x")}, false},
		{"the last subscriber leaves", []step{unsubscribe("x"), unsubscribe("y")}, true},
		{"an object keeps it running", []step{put("b@11 x"), unsubscribe("x"), unsubscribe("y")}, false},
		{"that object is deleted", []step{put("b@11 x"), unsubscribe("x"), unsubscribe("y"), deleteEvent("b@12 x")}, true},
		{"KeepAlive is no longer true for it", []step{put("b@11 x"), unsubscribe("x"), unsubscribe("y"), updateEvent("b@12")}, true},
	} {
		t.Run(c.reason, func(t *testing.T) {
			f := newFixture(t, Options{KeepAlive: hasOwners})
			f.play(follow("x", "y"), list("10", "a@5"))
			f.play(c.steps...)
			assert.Equal(t, c.stopped, f.stopped)
			assert.Equal(t, c.stopped, len(f.hub.informers) == 0)
		})
	}
}

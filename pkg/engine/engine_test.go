package engine

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/templateoperator/template-operator/pkg/apply"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/rbac"
	"github.com/templateoperator/template-operator/pkg/render"
)

func configMapID(namespace, name string) object.ID {
	return object.ID{Kind: "ConfigMap", Namespace: namespace, Name: name}
}

func item(namespace, name string, annotations map[string]string) inventory.Item {
	return inventory.Item{Live: &object.Live{ID: configMapID(namespace, name), UID: types.UID(name), Annotations: object.PairsOf(annotations)}}
}

func TestTheGravestOutcomeIsReported(t *testing.T) {
	failed := &apply.Object{ID: configMapID("a", "failed"), Err: errors.New("refused")}
	foreign := &apply.Object{ID: configMapID("a", "foreign"), Err: &inventory.ConflictError{}}
	waiting := &apply.Object{ID: configMapID("a", "waiting"), Waiting: "its CRD"}
	withheld := &apply.Object{ID: configMapID("a", "withheld"), Withheld: true}
	noSource, stuck := []*CopyResult{{err: errors.New("no source")}}, errorList{errors.New("stuck")}
	for _, c := range []struct {
		why        string
		objects    []*apply.Object
		copies     []*CopyResult
		undisposed errorList
		want       string
	}{
		{"a failure comes before a wait and a disposal", []*apply.Object{waiting, failed, withheld}, nil, stuck, "ApplyFailed, 1 withheld: ConfigMap a/failed: refused"},
		{"the first failure gives the reason", []*apply.Object{foreign, failed}, nil, nil, "OwnershipConflict, 0 withheld: ConfigMap a/foreign: \nConfigMap a/failed: refused"},
		{"a wait comes before a disposal", []*apply.Object{waiting}, nil, stuck, "Waiting, 0 withheld: ConfigMap a/waiting: its CRD"},
		{"a failed copy is added to another failure", nil, noSource, stuck, "DisposalFailed, 0 withheld: stuck\nno source"},
		{"and comes before a wait", []*apply.Object{waiting}, noSource, nil, "CopyFailed, 0 withheld: no source"},
	} {
		failure, ok := errors.AsType[*Failure](summarise(c.objects, c.copies, c.undisposed))
		require.True(t, ok, c.why)
		assert.Equal(t, c.want, fmt.Sprintf("%s, %d withheld: %v", failure.Reason, failure.Withheld, failure), c.why)
	}
	assert.NoError(t, summarise([]*apply.Object{{Written: true}, {Skipped: true}}, []*CopyResult{{}}, nil))
}

func TestAMaskedErrorKeepsItsCause(t *testing.T) {
	cause := rbac.Denied("the password hunter2 is refused")
	for _, err := range []error{cause, &Failure{Err: errorList{errors.New("other"), cause}}} {
		hidden := masked(err, []string{"hunter2"})
		assert.NotContains(t, hidden.Error(), "hunter2")
		assert.ErrorIs(t, hidden, cause)
	}
}

func TestWhenAPruneIsBlocked(t *testing.T) {
	two := []inventory.Item{item("a", "x", nil), item("a", "y", nil)}
	kept := item("a", "kept", map[string]string{inventory.AnnotationDeletionPolicy: "Orphan"})
	half := Policy{MaxPrunePercent: new(int32(50))}
	_, blocked := checkPruneLimit(half, two, 3)
	require.NotNil(t, blocked)
	approved := Policy{MaxPrunePercent: half.MaxPrunePercent, PruneApproval: blocked.Digest}

	for _, c := range []struct {
		why      string
		policy   Policy
		outgoing []inventory.Item
		before   int
		want     bool
	}{
		{"there is no limit", Policy{}, two, 2, false},
		{"exactly the limit", half, two, 4, false},
		{"over the limit", half, two, 3, true},
		{"an object that is kept does not count", half, []inventory.Item{two[0], kept}, 2, false},
		{"it is approved", approved, two, 3, false},
		{"the approval was for other objects", approved, []inventory.Item{two[0], item("a", "z", nil)}, 3, true},
	} {
		_, blocked := checkPruneLimit(c.policy, c.outgoing, c.before)
		assert.Equal(t, c.want, blocked != nil, c.why)
	}
}

func TestWhatIsPrunedNow(t *testing.T) {
	failed := &apply.Object{ID: configMapID("a", "new"), Err: errors.New("refused")}
	failedCopy := &apply.Object{ID: failed.ID, Err: failed.Err, Copy: true}
	for _, c := range []struct {
		why     string
		objects []*apply.Object
		policy  Policy
		prune   prunePlan
		gate    *apply.Gate
		want    []string
	}{
		{why: "everything is applied", want: []string{"a", "b", ""}},
		{why: "what failed may be the successor of one beside it, or at cluster scope", objects: []*apply.Object{failed}, want: []string{"b"}},
		{why: "under PruneAllOrNothing it may be that of any", objects: []*apply.Object{failed}, policy: Policy{PruneAllOrNothing: true}},
		{why: "a copy is no part of an edit", objects: []*apply.Object{failedCopy}, policy: Policy{PruneAllOrNothing: true}, want: []string{"a", "b", ""}},
		{why: "some are not the instance's to prune", policy: Policy{Spare: func(id object.ID) bool { return id.Namespace != "a" }}, want: []string{"a"}},
		{why: "a step is closed", gate: &apply.Gate{}},
		{why: "the prune is over its limit", prune: prunePlan{blocked: &BlockedPrune{}}},
		{why: "discovery may have hidden a part of the render", prune: prunePlan{renderIncomplete: true}},
	} {
		c.prune.outgoing = []inventory.Item{item("a", "old", nil), item("b", "old", nil), item("", "old", nil)}
		due, _ := (&Plan{desired: &Desired{Objects: c.objects, input: Input{Policy: c.policy}}, prune: c.prune, applier: &apply.Applier{Gate: c.gate}}).splitOutgoing()
		var namespaces []string
		for _, outgoing := range due {
			namespaces = append(namespaces, outgoing.ID.Namespace)
		}
		assert.Equal(t, c.want, namespaces, c.why)
	}
}

func TestAFailedSearchKeepsWhatItHasNotAccountedFor(t *testing.T) {
	rendered, found, unseen := configMapID("a", "rendered"), item("a", "found", nil), configMapID("a", "unseen")
	left, causes := notFound([]Reference{{ID: rendered}, {ID: found.ID}, {ID: unseen}}, sets.New(rendered), []inventory.Item{found}, errors.New("forbidden"))
	assert.Equal(t, []Reference{{ID: unseen, Failed: true}}, left)
	assert.EqualError(t, causes, "forbidden\nstill to be removed: ConfigMap a/unseen")
}

func TestALongListKeepsItsFailures(t *testing.T) {
	references := make([]Reference, MaxListed+10)
	references[len(references)-1].Failed = true
	var state State
	state.setObjects(references)
	assert.Equal(t, MaxListed+10, state.ObjectCount)
	assert.Len(t, state.Objects, MaxListed)
	assert.True(t, state.Objects[0].Failed)
}

func TestAClosedInstanceLeavesNoRenderWaiting(t *testing.T) {
	// The only worker never gets ready, so every job after the first waits.
	e := &Engine{Objects: &inventory.Store{}, Renderers: render.NewPool(render.PoolOptions{Command: []string{"sleep", "3600"}, Workers: 1})}
	defer e.Renderers.Close()
	e.Renderers.Start("fleet", render.Request{Body: "first"})

	goTemplate, chart := types.NamespacedName{Name: "app:gotemplate"}, types.NamespacedName{Name: "app:helm"}
	deleted := e.Open(inventory.Owner{UID: "fleet", Namespace: "deleted"}, nil, goTemplate, chart)
	other := e.Open(inventory.Owner{UID: "fleet", Namespace: "other"}, nil, goTemplate, chart)
	var jobs []*render.Job
	for _, requester := range []string{deleted.requester(goTemplate), deleted.requester(chart), other.requester(chart)} {
		jobs = append(jobs, e.Renderers.Start("fleet", render.Request{Body: requester, Requester: requester}))
	}
	deleted.Close()

	var dropped []bool
	for _, job := range jobs {
		dropped = append(dropped, await.Already(job.Done(), func() {}))
	}
	assert.Equal(t, []bool{true, true, false}, dropped)
}

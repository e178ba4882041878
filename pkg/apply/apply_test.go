package apply

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/secretstore"
	"github.com/templateoperator/template-operator/pkg/render/manifest"
)

var testKey = secretstore.Key("key")

func prepareYAML(t *testing.T, text string) ([]*Object, error) {
	t.Helper()
	documents, err := manifest.Parse([]byte(text), 0)
	require.NoError(t, err)
	return Prepare(documents, "home", discovery.Offline(nil))
}

func prepareOne(t *testing.T, text string) *Object {
	t.Helper()
	objects, err := prepareYAML(t, text)
	require.NoError(t, err)
	return objects[0]
}

func newApplier() *Applier {
	owner := inventory.Owner{Namespace: "home", Name: "app", UID: "instance-uid"}
	return &Applier{
		Inventory: (&inventory.Store{}).Open(owner, nil), Cache: &AppliedCache{}, Key: testKey,
		Terminating: func(namespace string) bool { return namespace == "leaving" },
	}
}

// liveVersion returns a marked object as the server would have it, after an edit.
func liveVersion(o *Object, version string, edit func(*unstructured.Unstructured)) *object.Live {
	u := o.body.DeepCopy()
	u.SetUID("object-uid")
	u.SetResourceVersion(version)
	edit(u)
	return object.Snapshot(u)
}

func unedited(*unstructured.Unstructured) {}

const webConfigMap = "{apiVersion: v1, kind: ConfigMap, metadata: {name: web}, data: {key: rendered}}"

func TestPrepareGivesTheFormToSendAndKeepsTheRenderedOne(t *testing.T) {
	for _, c := range []struct{ why, rendered, sent string }{
		{"a namespaced object gets the instance's namespace",
			"{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}", `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a","namespace":"home"}}`},
		{"a cluster-scoped one loses its namespace",
			"{apiVersion: v1, kind: Namespace, metadata: {name: a, namespace: b}}", `{"apiVersion":"v1","kind":"Namespace","metadata":{"name":"a"}}`},
		{"an exported object loses what the server sets",
			"{apiVersion: v1, kind: Namespace, metadata: {name: a, uid: u, resourceVersion: '7'}}", `{"apiVersion":"v1","kind":"Namespace","metadata":{"name":"a"}}`},
		{"stringData is folded, so that drift in it is seen",
			"{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {x: eA==}, stringData: {z: z}}",
			`{"apiVersion":"v1","kind":"Secret","metadata":{"name":"a","namespace":"home"},"data":{"x":"eA==","z":"eg=="}}`},
		{"an aggregated role's rules belong to its controller",
			"{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: a}, aggregationRule: {}, rules: []}",
			`{"apiVersion":"rbac.authorization.k8s.io/v1","kind":"ClusterRole","metadata":{"name":"a"},"aggregationRule":{}}`},
	} {
		o := prepareOne(t, c.rendered)
		assert.JSONEq(t, c.sent, string(object.Encode(o.Body().Object)), c.why)

		written, err := manifest.Parse([]byte(c.rendered), 0)
		require.NoError(t, err)
		written[0].Object.SetNamespace(o.ID.Namespace)
		newApplier().Plan([]*Object{o})
		assert.Equal(t, written[0].Object, o.Rendered, c.why)
	}
}

func TestPrepareRefusesAnUnusableRender(t *testing.T) {
	for text, want := range map[string]string{
		webConfigMap + "\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: web, namespace: home}}": "duplicate of ConfigMap home/web in document 1",
		"{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {port: 80}}":                     `stringData key "port" is not a string`,
		"{apiVersion: v1, kind: Secret, metadata: {name: a}, data: [x]}":                                  "data must be a map of strings",
	} {
		_, err := prepareYAML(t, text)
		assert.ErrorContains(t, err, want)
	}
}

func TestWhatAnObjectNeeds(t *testing.T) {
	drift := func(u *unstructured.Unstructured) { u.Object["data"] = map[string]any{"key": "drifted"} }
	for _, c := range []struct {
		why string
		// applied is the render that was last applied, and edit what has happened to the object since.
		applied string
		edit    func(*unstructured.Unstructured)
		want    action
	}{
		{"it has never been applied and is absent", "", nil, create},
		{"it exists, and nothing shows that it is as rendered", "", unedited, change},
		{"it is as it was applied", webConfigMap, unedited, leave},
		{"a field that others add is not drift", webConfigMap, func(u *unstructured.Unstructured) { u.Object["immutable"] = false }, leave},
		{"a rendered field was edited", webConfigMap, drift, repair},
		{"our finalizer was removed", webConfigMap, func(u *unstructured.Unstructured) { u.SetFinalizers(nil) }, repair},
		{"it was deleted", webConfigMap, nil, repair},
		{"the render has changed", strings.Replace(webConfigMap, "rendered", "before", 1), unedited, change},
	} {
		a, o := newApplier(), prepareOne(t, webConfigMap)
		if c.applied != "" {
			last := prepareOne(t, c.applied)
			a.findLive(last)
			live := liveVersion(last, "1", unedited)
			a.Cache.set(last.ID, a.entryFor(last, live, live.Decode()))
		}
		a.findLive(o)
		if c.edit != nil {
			o.live = liveVersion(o, "2", c.edit)
		}
		assert.Equal(t, c.want, a.decide(o), c.why)
	}
}

func TestTheStoredDigestRestoresTheCacheOnlyIfNothingHasChanged(t *testing.T) {
	before, o := newApplier(), prepareOne(t, webConfigMap)
	before.findLive(o)
	o.live = liveVersion(o, "1", unedited)
	before.Cache.set(o.ID, before.entryFor(o, o.live, o.live.Decode()))
	digest := before.finish([]*Object{o})

	for want, edit := range map[action]func(*unstructured.Unstructured){
		leave:  unedited,
		repair: func(u *unstructured.Unstructured) { delete(u.Object, "data") },
	} {
		restarted := newApplier()
		restarted.Stored.Digest, o.live = digest, liveVersion(o, "2", edit)
		restarted.restoreCache([]*Object{o})
		assert.Equal(t, want, restarted.decide(o))
	}

	released, _ := before.digests(before.Cache.entries)
	upgraded := newApplier()
	upgraded.Stored.Digest, o.live = released, liveVersion(o, "2", unedited)
	upgraded.restoreCache([]*Object{o})
	assert.Equal(t, leave, upgraded.decide(o))
	assert.Equal(t, released, upgraded.finish([]*Object{o}), "an upgrade rewrites no status")

	edited := newApplier()
	edited.Stored.Digest, o.desired = digest, hash{1}
	edited.restoreCache([]*Object{o})
	assert.Equal(t, change, edited.decide(o))
}

func TestWhichObjectsAreSkipped(t *testing.T) {
	const job = "{apiVersion: batch/v1, kind: Job, metadata: {name: once}, spec: {ttlSecondsAfterFinished: 0}}"
	a, finished := newApplier(), prepareOne(t, job)
	a.Plan([]*Object{finished})
	require.False(t, finished.Skipped)
	a.Stored.FinishedJobs = []string{finished.JobDigest}
	assert.True(t, Finished(testKey, a.Stored.FinishedJobs, finished.ID))

	for _, c := range []struct {
		why, text string
		want      bool
	}{
		{"its namespace is terminating", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: leaving}}", true},
		{"the Job has had its run", job, true},
		{"a new label is no reason to run again", strings.Replace(job, "name: once", "name: once, labels: {a: b}", 1), true},
		{"another spec is", strings.Replace(job, "Finished: 0", "Finished: 1", 1), false},
	} {
		o := prepareOne(t, c.text)
		a.Plan([]*Object{o})
		assert.Equal(t, c.want, o.Skipped, c.why)
	}
}

func TestEveryWriteCarriesItsPreconditions(t *testing.T) {
	a, o := newApplier(), prepareOne(t, webConfigMap)
	a.findLive(o)
	assert.Equal(t, createOnly, a.request(o).body.GetResourceVersion(), "a create must not overwrite")

	o.live = liveVersion(o, "7", unedited)
	assert.EqualValues(t, "object-uid", a.request(o).body.GetUID())
	assert.Empty(t, a.request(o).body.GetResourceVersion(), "our own object is written whatever its version")

	o.live = liveVersion(o, "7", func(u *unstructured.Unstructured) { u.SetAnnotations(nil) })
	assert.Equal(t, "7", a.request(o).body.GetResourceVersion(), "a takeover holds only for the version that was seen")
}

func TestARefusedChangeHoldsBackOnlyTheEditInItsNamespace(t *testing.T) {
	in := func(namespace string, needed action) *Object {
		return &Object{ID: object.ID{Namespace: namespace}, action: needed}
	}
	refused, mirror := in("a", change), in("a", change)
	refused.Err, mirror.Copy = errors.New("refused"), true
	writes := []*Object{refused, in("a", change), in("a", create), in("a", repair), mirror, in("b", change)}
	holdBack(writes, writes[:2], "b")

	var withheld []bool
	for _, o := range writes {
		withheld = append(withheld, o.Withheld)
	}
	assert.Equal(t, []bool{false, true, true, false, false, false}, withheld)
}

func TestOnlyARefusalOfImmutableFieldsAloneAllowsARecreation(t *testing.T) {
	path := field.NewPath("spec")
	immutable, required := field.Invalid(path, "x", "field is immutable"), field.Required(path, "")
	for _, c := range []struct {
		why    string
		causes field.ErrorList
		want   bool
	}{
		{"an immutable field", field.ErrorList{immutable}, true},
		{"a StatefulSet's wording", field.ErrorList{field.Forbidden(path, "updates to statefulset spec for other fields are forbidden")}, true},
		{"the replacement would be refused too", field.ErrorList{immutable, required}, false},
		{"a user's value is not the server's word", field.ErrorList{field.Invalid(path, "immutable", "must be a number")}, false},
		{"no cause is given", nil, false},
	} {
		assert.Equal(t, c.want, isImmutable(apierrors.NewInvalid(object.Job, "a", c.causes)), c.why)
	}
}

func TestRepairsThatDoNotLastAreSlowedDownUntilOneDoes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var fight *Fight
		var pauses []time.Duration
		for range 13 {
			fight = fight.repaired(nil, nil)
			fight.noteDrift()
			pauses = append(pauses, fight.pause()/time.Second)
			assert.Equal(t, fight.pause() > 0, fight.delaysRepair())
			time.Sleep(fight.pause())
		}
		assert.Equal(t, []time.Duration{0, 0, 0, 0, 1, 2, 4, 8, 16, 32, 60, 60, 60}, pauses)

		fight = fight.repaired(nil, nil)
		assert.True(t, fight.ongoing())
		time.Sleep(settleTime)
		fight.noteDrift()
		assert.False(t, fight.ongoing())
		assert.False(t, fight.delaysRepair())
	})
}

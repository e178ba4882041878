package inventory

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/templateoperator/template-operator/pkg/kube/object"
)

type objects = []*unstructured.Unstructured

// ours returns an object of app that is named after its kind. Unless it is a Namespace, it is in the Namespace.
func ours(kind string, edits ...edit) *unstructured.Unstructured {
	apiVersion, namespace := "v1", "namespace"
	switch kind {
	case "Namespace":
		namespace = ""
	case "Role", "RoleBinding":
		apiVersion = "rbac.authorization.k8s.io/v1"
	}
	return newObject(apiVersion, kind, namespace, strings.ToLower(kind), slices.Concat([]edit{app.Mark}, edits)...)
}

func itemOf(u *unstructured.Unstructured) Item {
	resource, _ := meta.UnsafeGuessKindToResource(u.GroupVersionKind())
	return Item{Live: object.Snapshot(u.DeepCopy()), Resource: resource}
}

// disposalTest is app's inventory on a client that records what becomes of each object, in order.
type disposalTest struct {
	*Inventory
	server *fake.FakeDynamicClient
	writes []string
}

func newDisposalTest(t *testing.T, live objects, refused string) *disposalTest {
	d := &disposalTest{Inventory: inventoryOf(app, Stored{}), server: fake.NewSimpleDynamicClient(runtime.NewScheme())}
	d.client = d.server
	versions := map[string]string{}
	for _, u := range live {
		require.NoError(t, d.server.Tracker().Add(u))
		versions[u.GetName()] = u.GetResourceVersion()
	}
	d.server.PrependReactor("patch", "*", func(action clienttesting.Action) (bool, runtime.Object, error) {
		patch, _ := action.(clienttesting.PatchAction)
		name, body := patch.GetName(), string(patch.GetPatch())
		switch {
		case name == refused:
			return true, nil, apierrors.NewServiceUnavailable("a webhook is down")
		case !strings.Contains(body, `"resourceVersion":"`+versions[name]+`"`):
			return true, nil, apierrors.NewConflict(action.GetResource().GroupResource(), name, errors.New("it has changed"))
		case strings.Contains(body, `"labels"`):
			d.writes = append(d.writes, "orphan "+name)
		}
		return false, nil, nil
	})
	d.server.PrependReactor("delete", "*", func(action clienttesting.Action) (bool, runtime.Object, error) {
		deletion, _ := action.(clienttesting.DeleteAction)
		assert.EqualValues(t, deletion.GetName()+"-uid", *deletion.GetDeleteOptions().Preconditions.UID)
		d.writes = append(d.writes, "delete "+deletion.GetName())
		return false, nil, nil
	})
	return d
}

func TestDispose(t *testing.T) {
	keep := policyAnnotation(policyOrphan)
	changed := func(u *unstructured.Unstructured) { u.SetResourceVersion("2") }
	replaced := func(u *unstructured.Unstructured) { u.SetUID("another-uid") }
	for _, c := range []struct {
		reason string
		cause  DeletionCause
		cached objects
		// live is what the server has, if that differs from cached.
		live objects
		// refused names the object that the server refuses to patch.
		refused        string
		writes, failed string
	}{
		{reason: "dependents go first", cause: Teardown,
			cached: objects{ours("Namespace"), ours("ServiceAccount"), ours("Pod"), ours("Role"), ours("Secret"), ours("RoleBinding")},
			writes: "delete pod, delete secret, delete rolebinding, delete role, delete serviceaccount, delete namespace"},
		{reason: "pruning keeps a Namespace", cause: Prune, cached: objects{ours("Namespace"), ours("Pod")},
			writes: "delete pod, orphan namespace"},
		{reason: "uninstalling deletes nothing", cause: Uninstall, cached: objects{ours("Namespace"), ours("Pod", policyAnnotation(policyDelete))},
			writes: "orphan pod, orphan namespace"},
		{reason: "a Namespace is orphaned before the object that it is kept for", cause: Teardown,
			cached: objects{ours("Namespace"), ours("Secret", keep), ours("Pod")},
			writes: "orphan namespace, delete pod, orphan secret"},
		{reason: "if that fails, the object stays ours so that a retry still keeps the Namespace", cause: Teardown,
			cached: objects{ours("Namespace"), ours("Secret", keep), ours("Pod")}, refused: "namespace",
			writes: "delete pod", failed: "namespace secret"},
		{reason: "an object that is kept elsewhere does not keep the Namespace", cause: Teardown,
			cached: objects{ours("Namespace"), ours("Secret", keep, inNamespace("shop"), app.Mark)},
			writes: "orphan secret, delete namespace"},
		{reason: "an invalid policy keeps the object and its Namespace", cause: Teardown,
			cached: objects{ours("Namespace"), ours("Secret", policyAnnotation("keep"))},
			writes: "orphan namespace", failed: "secret"},
		{reason: "one failure does not stop the others", cause: Prune, cached: objects{ours("Pod"), ours("Secret")}, refused: "pod",
			writes: "delete secret", failed: "pod"},
		{reason: "what is terminating is not deleted again", cause: Teardown, cached: objects{ours("Pod", terminating)}},
		{reason: "a copy of the marks is left alone", cause: Teardown, cached: objects{ours("Pod", copied)}},

		{reason: "a policy newer than the cache keeps the object and its Namespace", cause: Teardown,
			cached: objects{ours("Namespace"), ours("Secret")}, live: objects{ours("Namespace"), ours("Secret", keep, changed)},
			writes: "orphan secret, orphan namespace"},
		{reason: "any other change only costs a retry", cause: Prune, cached: objects{ours("Pod")}, live: objects{ours("Pod", changed)},
			writes: "delete pod"},
		{reason: "another instance has taken it meanwhile", cause: Prune, cached: objects{ours("Pod")},
			live: objects{ours("Pod", neighbour.Mark, changed)}},
		{reason: "another object has taken its name", cause: Prune, cached: objects{ours("Pod")}, live: objects{ours("Pod", replaced, changed)}},
	} {
		t.Run(c.reason, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var items []Item
				for _, u := range c.cached {
					items = append(items, itemOf(u))
				}
				if c.live == nil {
					c.live = c.cached
				}
				d := newDisposalTest(t, c.live, c.refused)
				var failed []string
				for _, disposal := range d.Dispose(t.Context(), items, c.cause) {
					name := disposal.ID.Name
					if disposal.Err != nil {
						failed = append(failed, name)
					}
					assert.Equal(t, slices.Contains(d.writes, "delete "+name), disposal.Deleted, name)
					assert.Equal(t, slices.Contains(d.writes, "orphan "+name), disposal.Orphaned, name)
				}
				assert.Equal(t, c.writes, strings.Join(d.writes, ", "))
				assert.Equal(t, c.failed, strings.Join(failed, " "))
			})
		})
	}
}

func TestAnOrphanIsNotOwnedButCanBeTakenBack(t *testing.T) {
	for reason, owner := range map[string]Owner{"by marks": app, "by reference": inShop} {
		t.Run(reason, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				u := newObject("v1", "ConfigMap", "shop", "settings", finalizers("example.com/backup"), policyAnnotation(policyOrphan), owner.Mark)
				d, item := newDisposalTest(t, objects{u}, ""), itemOf(u)
				d.owner = owner
				require.True(t, d.Dispose(t.Context(), []Item{item}, Prune)[0].Orphaned)

				live, err := d.Fetch(t.Context(), item.Resource, item.ID)
				require.NoError(t, err)
				assert.Equal(t, []string{"example.com/backup"}, live.Finalizers)
				assert.Empty(t, live.Controller)
				assert.NotContains(t, live.Labels.Map(), owner.selector())
				assert.False(t, d.Owns(live))
				_, err = d.Claim(live, false)
				assert.NoError(t, err)
			})
		})
	}
}

func TestAnIncompleteSearchWithholdsNamespacesAndTheirContents(t *testing.T) {
	found := map[object.ID]Item{}
	elsewhere := ours("Pod", inNamespace("shop"))
	for _, u := range (objects{ours("Namespace"), ours("Secret"), elsewhere}) {
		found[object.IDOf(u)] = itemOf(u)
	}
	withholdNamespaces(found)
	assert.Equal(t, []Item{itemOf(elsewhere)}, sorted(found))
}

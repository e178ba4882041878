package e2e

import (
	"fmt"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/jsonpath"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

const (
	objectFinalizer  = prefix + "template-instance-resource"
	foreignFinalizer = "example.com/hold"
)

// object names an object that may or may not exist. Every method asks the API server.
type object struct {
	ns   *namespace
	kind string
	name string
}

func (ns *namespace) object(kind, name string) object {
	return object{ns: ns, kind: kind, name: ns.expand(name)}
}

func (ns *namespace) configMap(name string) object {
	return ns.object("ConfigMap", name)
}

func (o object) String() string {
	return fmt.Sprintf("%s %s/%s", o.kind, o.ns.name, o.name)
}

func (o object) stub() *unstructured.Unstructured {
	stub := &unstructured.Unstructured{}
	stub.SetAPIVersion(o.ns.expand(apiVersions[o.kind]))
	stub.SetKind(o.kind)
	stub.SetNamespace(o.ns.name)
	stub.SetName(o.name)
	return stub
}

func (o object) tryGet() (*unstructured.Unstructured, error) {
	live := o.stub()
	return live, cluster.Client.Get(o.ns.t.Context(), client.ObjectKeyFromObject(live), live)
}

func (o object) get() *unstructured.Unstructured {
	o.ns.t.Helper()
	live, err := o.tryGet()
	require.NoError(o.ns.t, err)
	return live
}

func (o object) read(typed any) error {
	live, err := o.tryGet()
	if err != nil {
		return err
	}
	return runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, typed)
}

func (o object) uid() types.UID {
	o.ns.t.Helper()
	return o.get().GetUID()
}

// version changes with every write that has an effect.
func (o object) version() string {
	o.ns.t.Helper()
	return o.get().GetResourceVersion()
}

// field evaluates a JSONPath such as ".data.key" as kubectl does. A missing field is "".
func (o object) field(path string) string {
	o.ns.t.Helper()
	value, err := o.tryField(path)
	require.NoError(o.ns.t, err)
	return value
}

func (o object) tryField(path string) (string, error) {
	live, err := o.tryGet()
	if err != nil {
		return "", err
	}
	query := jsonpath.New(path).AllowMissingKeys(true)
	if err := query.Parse("{" + path + "}"); err != nil {
		return "", err
	}
	var value strings.Builder
	err = query.Execute(&value, live.Object)
	return value.String(), err
}

// nameLabel is the JSONPath of the label that names an object's instance.
const nameLabel = `.metadata.labels.templates\.v2\.stakater\.com/instance-name`

// annotation returns the JSONPath of one of the operator's annotations.
func annotation(name string) string {
	return ".metadata.annotations." + strings.ReplaceAll(prefix+name, ".", `\.`)
}

// await waits until the object exists and the field has the value.
func (o object) await(path, want string) {
	o.ns.t.Helper()
	want = o.ns.expand(want)
	eventually(o.ns.t, func() error {
		got, err := o.tryField(path)
		if err == nil && got != want {
			return fmt.Errorf("%s: %s is %q, not %q", o, path, got, want)
		}
		return err
	})
}

// awaitGone waits until the object is absent.
func (o object) awaitGone() {
	o.ns.t.Helper()
	eventually(o.ns.t, func() error {
		live, err := o.tryGet()
		if err != nil {
			return client.IgnoreNotFound(err)
		}
		return fmt.Errorf("%s still exists:\n%s", o, describe(live))
	})
}

// awaitReplaced waits until another object has taken the name.
func (o object) awaitReplaced(old types.UID) {
	o.ns.t.Helper()
	eventually(o.ns.t, func() error {
		live, err := o.tryGet()
		if err == nil && live.GetUID() == old {
			return fmt.Errorf("%s is still the same object:\n%s", o, describe(live))
		}
		return err
	})
}

func describe(live *unstructured.Unstructured) string {
	status, _ := yaml.Marshal(live.Object["status"]) // It came from JSON.
	return fmt.Sprintf("generation %d, deleted at %v, finalizers %v, status:\n%.3000s",
		live.GetGeneration(), live.GetDeletionTimestamp(), live.GetFinalizers(), status)
}

// assertAlive checks that the object exists and that nobody has asked to delete it.
func (o object) assertAlive() {
	o.ns.t.Helper()
	if live, err := o.tryGet(); assert.NoError(o.ns.t, err) {
		assert.Nil(o.ns.t, live.GetDeletionTimestamp(), "%s is being deleted", o)
	}
}

func (o object) assertAbsent() {
	o.ns.t.Helper()
	_, err := o.tryGet()
	assert.True(o.ns.t, apierrors.IsNotFound(err), "%s should not exist (error: %v)", o, err)
}

// assertReleased checks that the object lives on with no mark but the name of its last instance.
func (o object) assertReleased(owner instance) {
	o.ns.t.Helper()
	o.assertAlive()
	live := o.get()
	assert.NotContains(o.ns.t, live.GetFinalizers(), objectFinalizer, o)
	for key := range live.GetLabels() {
		if key != prefix+"deletion-policy" {
			assert.NotContains(o.ns.t, key, prefix, o)
		}
	}
	assert.NotContains(o.ns.t, live.GetAnnotations(), prefix+"object", o)
	assert.Equal(o.ns.t, owner.ref(), live.GetAnnotations()[prefix+"instance-ref"], o)
}

// patch sends a merge patch, written in YAML.
func (o object) patch(patch string) {
	o.ns.t.Helper()
	require.NoError(o.ns.t, cluster.Client.Patch(o.ns.t.Context(), o.stub(), o.rawPatch(types.MergePatchType, patch)))
}

// jsonPatch sends a list of JSON Patch operations, written in YAML.
func (o object) jsonPatch(operations string) {
	o.ns.t.Helper()
	require.NoError(o.ns.t, cluster.Client.Patch(o.ns.t.Context(), o.stub(), o.rawPatch(types.JSONPatchType, operations)))
}

// patchStatus sends a merge patch to the status subresource, as a controller would.
func (o object) patchStatus(patch string) {
	o.ns.t.Helper()
	require.NoError(o.ns.t, cluster.Client.Status().Patch(o.ns.t.Context(), o.stub(), o.rawPatch(types.MergePatchType, patch)))
}

func (o object) rawPatch(patchType types.PatchType, patch string) client.Patch {
	o.ns.t.Helper()
	data, err := yaml.YAMLToJSON([]byte(o.ns.expand(patch)))
	require.NoError(o.ns.t, err)
	return client.RawPatch(patchType, data)
}

// touch causes a watch event that changes nothing of substance.
func (o object) touch() {
	o.ns.t.Helper()
	o.patch(fmt.Sprintf("metadata: {annotations: {example.com/touched: '%d'}}", sequence.Add(1)))
}

// hold adds another controller's finalizer, until the returned function runs.
func (o object) hold() (letGo func()) {
	o.ns.t.Helper()
	o.ns.apply(manifest(o.kind, "name: "+o.name+", finalizers: ["+foreignFinalizer+"]", ""))
	return func() { o.ns.apply(manifest(o.kind, "name: "+o.name, "")) }
}

// delete asks for deletion, and does not wait for it.
func (o object) delete() {
	o.ns.t.Helper()
	require.NoError(o.ns.t, cluster.Client.Delete(o.ns.t.Context(), o.stub(), client.PropagationPolicy("Background")))
}

// remove deletes the object and waits until it is gone.
func (o object) remove() {
	o.ns.t.Helper()
	o.delete()
	o.awaitGone()
}

// destroy removes the object over the heads of its finalizers.
func (o object) destroy() {
	o.ns.t.Helper()
	o.delete()
	err := cluster.Client.Patch(o.ns.t.Context(), o.stub(), o.rawPatch(types.MergePatchType, "metadata: {finalizers: null}"))
	require.NoError(o.ns.t, client.IgnoreNotFound(err))
	o.awaitGone()
}

// restore creates a copy of a saved object as a backup tool would: with its labels, annotations,
// finalizers and managed fields, and with no UID or status.
func (ns *namespace) restore(saved *unstructured.Unstructured, name string) object {
	ns.t.Helper()
	restored := saved.DeepCopy()
	restored.SetNamespace(ns.name)
	restored.SetName(name)
	restored.SetUID("")
	restored.SetResourceVersion("")
	delete(restored.Object, "status")
	require.NoError(ns.t, cluster.Client.Create(ns.t.Context(), restored))
	return ns.object(saved.GetKind(), name)
}

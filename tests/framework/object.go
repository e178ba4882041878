package framework

import (
	"fmt"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/jsonpath"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

// The finalizer that the operator puts on a rendered object, and the one that Hold adds.
const (
	ObjectFinalizer  = Prefix + "template-instance-resource"
	ForeignFinalizer = "example.com/hold"
)

// Object names an object that may or may not exist. Every method asks the API server.
type Object struct {
	NS         *Namespace
	APIVersion string
	Kind       string
	Name       string
}

// Object names an object of a kind that is listed in APIVersions.
func (ns *Namespace) Object(kind, name string) Object {
	return ns.ObjectOf(APIVersions[kind], kind, name)
}

// ObjectOf names an object of any kind in this namespace, or a cluster-scoped one.
func (ns *Namespace) ObjectOf(apiVersion, kind, name string) Object {
	return Object{NS: ns, APIVersion: ns.Expand(apiVersion), Kind: kind, Name: ns.Expand(name)}
}

// Self names the Namespace object itself.
func (ns *Namespace) Self() Object {
	return ns.Object("Namespace", ns.Name)
}

// ConfigMap names a ConfigMap in this namespace.
func (ns *Namespace) ConfigMap(name string) Object {
	return ns.Object("ConfigMap", name)
}

func (o Object) String() string {
	return fmt.Sprintf("%s %s/%s", o.Kind, o.NS.Name, o.Name)
}

// Stub returns an object that has only the kind, the namespace and the name.
func (o Object) Stub() *unstructured.Unstructured {
	stub := &unstructured.Unstructured{}
	stub.SetAPIVersion(o.APIVersion)
	stub.SetKind(o.Kind)
	stub.SetNamespace(o.NS.Name)
	stub.SetName(o.Name)
	return stub
}

// TryGet is Get, but returns the error.
func (o Object) TryGet() (*unstructured.Unstructured, error) {
	live := o.Stub()
	return live, Cluster.Client.Get(o.NS.T.Context(), client.ObjectKeyFromObject(live), live)
}

// Get returns the live object, which must exist.
func (o Object) Get() *unstructured.Unstructured {
	o.NS.T.Helper()
	live, err := o.TryGet()
	require.NoError(o.NS.T, err)
	return live
}

// Read decodes the live object into a typed one.
func (o Object) Read(typed any) error {
	live, err := o.TryGet()
	if err != nil {
		return err
	}
	return runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, typed)
}

// UID returns the UID of the live object.
func (o Object) UID() types.UID {
	o.NS.T.Helper()
	return o.Get().GetUID()
}

// Version returns the resourceVersion, which changes with every write that has an effect.
func (o Object) Version() string {
	o.NS.T.Helper()
	return o.Get().GetResourceVersion()
}

// Field evaluates a JSONPath such as ".data.key" as kubectl does. A missing field is "".
func (o Object) Field(path string) string {
	o.NS.T.Helper()
	value, err := o.TryField(path)
	require.NoError(o.NS.T, err)
	return value
}

// TryField is Field, but returns the error.
func (o Object) TryField(path string) (string, error) {
	live, err := o.TryGet()
	if err != nil {
		return "", err
	}
	query := jsonpath.New(path).AllowMissingKeys(true)
	if err := query.Parse("{" + o.NS.Expand(path) + "}"); err != nil {
		return "", err
	}
	var value strings.Builder
	err = query.Execute(&value, live.Object)
	return value.String(), err
}

// NameLabel is the JSONPath of the label that names an object's instance.
const NameLabel = `.metadata.labels.templates\.v2\.stakater\.com/instance-name`

// Annotation returns the JSONPath of one of the operator's annotations.
func Annotation(name string) string {
	return ".metadata.annotations." + strings.ReplaceAll(Prefix+name, ".", `\.`)
}

// Await waits until the object exists and the field has the value.
func (o Object) Await(path, want string) {
	o.NS.T.Helper()
	want = o.NS.Expand(want)
	Eventually(o.NS.T, func() error {
		got, err := o.TryField(path)
		if err == nil && got != want {
			return o.explain(fmt.Errorf("%s is %q, not %q", path, got, want))
		}
		return err
	})
}

// AwaitChange waits until the object exists and the field no longer has the value.
func (o Object) AwaitChange(path, old string) {
	o.NS.T.Helper()
	Eventually(o.NS.T, func() error {
		got, err := o.TryField(path)
		if err == nil && got == old {
			return fmt.Errorf("%s: %s is still %q", o, path, old)
		}
		return err
	})
}

// AssertField checks that the object exists and that the field has the value.
func (o Object) AssertField(path, want string) {
	o.NS.T.Helper()
	assert.Equal(o.NS.T, o.NS.Expand(want), o.Field(path), "%s of %s", path, o)
}

// AwaitGone waits until the object is absent.
func (o Object) AwaitGone() {
	o.NS.T.Helper()
	Eventually(o.NS.T, func() error {
		live, err := o.TryGet()
		if err != nil {
			return client.IgnoreNotFound(err)
		}
		return fmt.Errorf("%s still exists:\n%s", o, describe(live))
	})
}

// AwaitReplaced waits until another object has taken the name.
func (o Object) AwaitReplaced(old types.UID) {
	o.NS.T.Helper()
	Eventually(o.NS.T, func() error {
		live, err := o.TryGet()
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

// AssertAlive checks that the object exists and that nobody has asked to delete it.
func (o Object) AssertAlive() {
	o.NS.T.Helper()
	if live, err := o.TryGet(); assert.NoError(o.NS.T, err) {
		assert.Nil(o.NS.T, live.GetDeletionTimestamp(), "%s is being deleted", o)
	}
}

// AssertAbsent checks that the object does not exist.
func (o Object) AssertAbsent() {
	o.NS.T.Helper()
	_, err := o.TryGet()
	assert.True(o.NS.T, apierrors.IsNotFound(err), "%s should not exist (error: %v)", o, err)
}

// AssertOrphaned checks that the object lives on with no mark but the name of its last instance.
func (o Object) AssertOrphaned(owner Instance) {
	o.NS.T.Helper()
	o.AssertAlive()
	live := o.Get()
	assert.NotContains(o.NS.T, live.GetFinalizers(), ObjectFinalizer, o)
	for key := range live.GetLabels() {
		if key != Prefix+"deletion-policy" {
			assert.NotContains(o.NS.T, key, Prefix, o)
		}
	}
	assert.NotContains(o.NS.T, live.GetAnnotations(), Prefix+"object", o)
	assert.Equal(o.NS.T, owner.Ref(), live.GetAnnotations()[Prefix+"instance-ref"], o)
}

// Patch sends a merge patch, written in YAML.
func (o Object) Patch(patch string) {
	o.NS.T.Helper()
	require.NoError(o.NS.T, o.TryPatch(patch))
}

// TryPatch is Patch, but returns the error.
func (o Object) TryPatch(patch string) error {
	return Cluster.Client.Patch(o.NS.T.Context(), o.Stub(), o.RawPatch(types.MergePatchType, patch))
}

// JSONPatch sends a list of JSON Patch operations, written in YAML.
func (o Object) JSONPatch(operations string) {
	o.NS.T.Helper()
	require.NoError(o.NS.T, Cluster.Client.Patch(o.NS.T.Context(), o.Stub(), o.RawPatch(types.JSONPatchType, operations)))
}

// PatchStatus sends a merge patch to the status subresource, as a controller would.
func (o Object) PatchStatus(patch string) {
	o.NS.T.Helper()
	require.NoError(o.NS.T, Cluster.Client.Status().Patch(o.NS.T.Context(), o.Stub(), o.RawPatch(types.MergePatchType, patch)))
}

// RawPatch turns YAML into a patch.
func (o Object) RawPatch(patchType types.PatchType, patch string) client.Patch {
	o.NS.T.Helper()
	data, err := yaml.YAMLToJSON([]byte(o.NS.Expand(patch)))
	require.NoError(o.NS.T, err)
	return client.RawPatch(patchType, data)
}

// Touch causes a watch event that changes nothing of substance.
func (o Object) Touch() {
	o.NS.T.Helper()
	o.Patch(fmt.Sprintf("metadata: {annotations: {example.com/touched: '%d'}}", NextID()))
}

// Hold adds another controller's finalizer, until the returned function runs.
func (o Object) Hold() (remove func()) {
	o.NS.T.Helper()
	o.NS.Apply(Manifest(o.Kind, "name: "+o.Name+", finalizers: ["+ForeignFinalizer+"]", ""))
	return func() { o.NS.Apply(Manifest(o.Kind, "name: "+o.Name, "")) }
}

// Delete asks for deletion, and does not wait for it.
func (o Object) Delete() {
	o.NS.T.Helper()
	o.DeleteWith(metav1.DeletePropagationBackground)
}

// DeleteWith is Delete with a propagation policy.
func (o Object) DeleteWith(policy metav1.DeletionPropagation) {
	o.NS.T.Helper()
	require.NoError(o.NS.T, Cluster.Client.Delete(o.NS.T.Context(), o.Stub(), client.PropagationPolicy(policy)))
}

// Remove deletes the object and waits until it is gone.
func (o Object) Remove() {
	o.NS.T.Helper()
	o.Delete()
	o.AwaitGone()
}

// Destroy deletes the object and removes its finalizers.
func (o Object) Destroy() {
	o.NS.T.Helper()
	o.Delete()
	err := Cluster.Client.Patch(o.NS.T.Context(), o.Stub(), o.RawPatch(types.MergePatchType, "metadata: {finalizers: null}"))
	require.NoError(o.NS.T, client.IgnoreNotFound(err))
	o.AwaitGone()
}

// Restore creates a copy of a saved object as a backup tool would: with its labels, annotations,
// finalizers and managed fields, and with no UID or status.
func (ns *Namespace) Restore(saved *unstructured.Unstructured, name string) Object {
	ns.T.Helper()
	restored := saved.DeepCopy()
	restored.SetNamespace(ns.Name)
	restored.SetName(name)
	restored.SetUID("")
	restored.SetResourceVersion("")
	delete(restored.Object, "status")
	require.NoError(ns.T, Cluster.Client.Create(ns.T.Context(), restored))
	return ns.Object(saved.GetKind(), name)
}

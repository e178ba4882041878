package diff

import (
	"context"
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/cli/internal/follow"
	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// Proposals holds what the files would apply.
type Proposals struct {
	Templates []*Proposal
	Instances []*InstanceProposal
	Sets      []*SetProposal
	// refused holds the typed objects whose instance's name is taken. The others are among Instances.
	refused []*Instance
	// Namespaces stand in for those that do not exist yet.
	Namespaces []*corev1.Namespace
}

// Proposal is a Template as it would be once applied.
type Proposal struct {
	Template *v2alpha1.Template
	edit

	// failure says why it would not be Valid.
	failure *Failure
	// live is nil for a new Template, and publication for one without spec.api.
	live        *v2alpha1.Template
	publication *publication
}

// edit is how a proposed object differs from the live one.
type edit struct {
	Edit
	// warnings says where the result may surprise the file's author.
	warnings []string
}

// Propose has the API server check a Template by dry run, with the rights of whoever would apply it.
func Propose(ctx context.Context, client dynamic.Interface, written *unstructured.Unstructured) (*Proposal, error) {
	templates, dryRun := client.Resource(follow.Templates).Namespace(written.GetNamespace()), []string{metav1.DryRunAll}
	p, next := &Proposal{Template: &v2alpha1.Template{}}, written.DeepCopy()
	live, err := templates.Get(ctx, written.GetName(), metav1.GetOptions{})
	p.New = apierrors.IsNotFound(err)
	if p.New {
		next.SetResourceVersion("")
		// Its namespace may be just as new.
		if _, err = templates.Create(ctx, next, metav1.CreateOptions{DryRun: dryRun}); apierrors.IsNotFound(err) {
			err = nil
		}
	} else if err == nil {
		keepPause(live, next)
		patch := object.Encode([]map[string]any{{"op": "add", "path": "/spec", "value": next.Object["spec"]}})
		if next, err = templates.Patch(ctx, live.GetName(), types.JSONPatchType, patch, metav1.PatchOptions{DryRun: dryRun}); err == nil {
			p.Fields, p.live = editedFields(live, next), &v2alpha1.Template{}
			err = runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, p.live)
		}
	}
	if err != nil {
		return nil, err
	}
	return p, runtime.DefaultUnstructuredConverter.FromUnstructured(next.Object, p.Template)
}

// keepPause follows kubectl apply, which leaves a field that the file never had, and removes the whole of
// a spec.rollout that the file has lost.
func keepPause(live, next *unstructured.Unstructured) {
	path := []string{"spec", "rollout", "paused"}
	paused, set, _ := unstructured.NestedBool(live.Object, path...)
	_, stated, _ := unstructured.NestedBool(next.Object, path...)
	_, staged, _ := unstructured.NestedMap(next.Object, path[:2]...)
	if set && !stated && (byCommand(live, ".") || (staged && byCommand(live, "f:paused"))) {
		_ = unstructured.SetNestedField(next.Object, paused, path...) // The CRD has found these to be maps.
	}
}

// byCommand reports whether rollout pause or resume wrote a field of spec.rollout or, for ".", added it.
func byCommand(live *unstructured.Unstructured, field string) bool {
	return slices.ContainsFunc(live.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == follow.FieldManager && manages(entry, "f:spec", "f:rollout", field)
	})
}

func manages(entry metav1.ManagedFieldsEntry, path ...string) bool {
	_, found, _ := unstructured.NestedFieldNoCopy(fieldsOf(entry), path...)
	return found
}

func fieldsOf(entry metav1.ManagedFieldsEntry) (fields map[string]any) {
	_ = json.Unmarshal(object.Encode(entry.FieldsV1), &fields) // An entry of another form names nothing.
	return fields
}

func editedFields(live, next *unstructured.Unstructured) (edited []string) {
	before, _ := live.Object["spec"].(map[string]any)
	after, _ := next.Object["spec"].(map[string]any)
	all := map[string]any{}
	maps.Copy(all, before)
	maps.Copy(all, after)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if !reflect.DeepEqual(before[name], after[name]) {
			edited = append(edited, "spec."+name)
		}
	}
	return edited
}

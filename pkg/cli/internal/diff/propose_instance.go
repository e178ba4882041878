package diff

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/typedkind"
)

// InstanceProposal is a TemplateInstance as it would be once applied.
type InstanceProposal struct {
	Instance *v2alpha1.TemplateInstance
	edit

	// live is nil for a new instance.
	live *v2alpha1.TemplateInstance
	// bySet says that Instance is as a set in the files would write it. edit tells only of the instance's own
	// file, or that of its typed object.
	bySet bool
	// typed is the kind of the typed object that the file holds in place of the instance, if it does.
	typed *typedkind.Kind
}

// rewrites reports whether a live instance would be changed.
func (p *InstanceProposal) rewrites() bool { return p.live != nil && (len(p.Fields) > 0 || p.bySet) }

// ProposeInstance has the API server merge and check an instance by dry run, with the rights of whoever would apply it.
// written is as the file has it, with its nulls.
func ProposeInstance(ctx context.Context, cluster dynamic.Interface, written *unstructured.Unstructured) (*InstanceProposal, error) {
	instances := cluster.Resource(v2alpha1.GroupVersion.WithResource("templateinstances")).Namespace(written.GetNamespace())
	p := &InstanceProposal{Instance: &v2alpha1.TemplateInstance{}}
	live, next, err := p.dryRun(ctx, instances, written)
	if err == nil && live != nil {
		p.live = &v2alpha1.TemplateInstance{}
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, p.live)
	}
	if err != nil {
		return nil, err
	}
	return p, runtime.DefaultUnstructuredConverter.FromUnstructured(next.Object, p.Instance)
}

// dryRun returns an instance or a set before and after kubectl apply, and notes the difference. live is nil for a new one.
func (e *edit) dryRun(ctx context.Context, objects dynamic.ResourceInterface, written *unstructured.Unstructured) (live, next *unstructured.Unstructured, err error) {
	live, err = objects.Get(ctx, written.GetName(), metav1.GetOptions{})
	if e.New = apierrors.IsNotFound(err); e.New {
		next, err = dryRunCreate(ctx, objects, authored(written))
		return nil, next, err
	}
	if err == nil {
		next, err = dryRunApply(ctx, objects, live, written)
	}
	if err == nil {
		e.compare(live, next, written)
	}
	return live, next, err
}

// authored leaves out what the server and the controllers have added to a saved object.
func authored(u *unstructured.Unstructured) *unstructured.Unstructured {
	clean := &unstructured.Unstructured{Object: map[string]any{}}
	for _, path := range [][]string{
		{"apiVersion"}, {"kind"}, {"spec"}, {"metadata", "name"}, {"metadata", "namespace"}, {"metadata", "labels"}, {"metadata", "annotations"},
	} {
		if value, found, _ := unstructured.NestedFieldNoCopy(u.Object, path...); found {
			_ = unstructured.SetNestedField(clean.Object, value, path...) // Only maps are on the way.
		}
	}
	unstructured.RemoveNestedField(clean.Object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	return clean
}

func dryRunCreate(ctx context.Context, objects dynamic.ResourceInterface, written *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	next, err := objects.Create(ctx, written, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	if object.IsNamespaceMissing(err, written.GetNamespace()) {
		next, err = written, nil
		next.SetGeneration(1)
	}
	if err != nil {
		return nil, err
	}
	next.SetUID(standInUID(next))
	return next, nil
}

// standInUID is for a new object. An adopted object shows its instance's UID, and the server's would differ in each run.
func standInUID(o client.Object) types.UID {
	sum := sha256.Sum256([]byte(client.ObjectKeyFromObject(o).String()))
	return types.UID(fmt.Sprintf("not-yet-known-%x", sum[:6]))
}

// dryRunApply sends what kubectl apply would: a three-way merge or, for an object that was applied on the server, another such apply.
func dryRunApply(ctx context.Context, objects dynamic.ResourceInterface, live, written *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	options := metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}}
	if applied := serverSideApply(live); applied != nil {
		options.FieldManager, options.Force = applied.Manager, new(true)
		body := withoutOperatorAnnotations(written)
		dropNulls(body)
		return objects.Patch(ctx, live.GetName(), types.ApplyPatchType, object.Encode(body), options)
	}
	patch, err := applyPatch(live, written)
	if err != nil {
		return nil, err
	}
	return objects.Patch(ctx, live.GetName(), types.MergePatchType, patch, options)
}

// applyPatch returns the merge patch that removes what the last apply had and the file has lost, and sets the rest.
func applyPatch(live, written *unstructured.Unstructured) ([]byte, error) {
	last := &unstructured.Unstructured{}
	if applied := serverSideApply(live); applied != nil {
		last.Object = managed(live.Object, fieldsOf(*applied))
	} else if err := json.Unmarshal([]byte(cmp.Or(live.GetAnnotations()[corev1.LastAppliedConfigAnnotation], "{}")), &last.Object); err != nil {
		return nil, fmt.Errorf("the live object's annotation %s is not a JSON object; remove it: %w", corev1.LastAppliedConfigAnnotation, err)
	}
	return jsonmergepatch.CreateThreeWayJSONMergePatch(
		object.Encode(withoutOperatorAnnotations(last)), object.Encode(withoutOperatorAnnotations(written)), object.Encode(live.Object))
}

// managed returns the part of an object that an entry of its managedFields names. Like a merge patch, it takes lists whole.
func managed(values, fields map[string]any) map[string]any {
	part := map[string]any{}
	for key, value := range values {
		below, named := fields["f:"+key].(map[string]any)
		if nested, ok := value.(map[string]any); ok && len(below) > 0 {
			part[key] = managed(nested, below)
		} else if named {
			part[key] = value
		}
	}
	return part
}

// withoutOperatorAnnotations returns what is authored, less the annotations that a saved file has old values of.
func withoutOperatorAnnotations(u *unstructured.Unstructured) map[string]any {
	fields := authored(u).Object
	metadata, _ := fields["metadata"].(map[string]any)
	annotations, _ := metadata["annotations"].(map[string]any)
	delete(annotations, v2alpha1.TrackedGVKsAnnotation)
	delete(annotations, v2alpha1.FrozenAnnotation)
	// As with kubectl, a file that has lost its last annotation removes no other writer's.
	if metadata != nil && annotations == nil {
		metadata["annotations"] = map[string]any{}
	}
	return fields
}

// dropNulls is for a server-side apply, which removes a field by leaving it out. Like a merge patch, it takes lists whole.
func dropNulls(fields map[string]any) {
	for key, value := range fields {
		if nested, ok := value.(map[string]any); ok {
			dropNulls(nested)
		} else if value == nil {
			delete(fields, key)
		}
	}
}

// serverSideApply returns the entry of whoever has applied an object on the server. It returns nil if kubectl has applied it
// on the client, or the operator for a parent instance. Whoever has only suspended the object does not count.
func serverSideApply(live *unstructured.Unstructured) *metav1.ManagedFieldsEntry {
	if live.GetAnnotations()[corev1.LastAppliedConfigAnnotation] != "" || parentOf(live) != "" {
		return nil
	}
	isTyped := live.GroupVersionKind().Group != v2alpha1.GroupVersion.Group
	for _, entry := range live.GetManagedFields() {
		spec, _ := fieldsOf(entry)["f:spec"].(map[string]any)
		delete(spec, "f:"+typedkind.InstanceKey)
		if entry.Operation == metav1.ManagedFieldsOperationApply && (spec["f:templateRef"] != nil || (isTyped && len(spec) > 0)) {
			return &entry
		}
	}
	return nil
}

func parentOf(live *unstructured.Unstructured) string {
	if live.GetLabels()[inventory.LabelUID] == "" {
		return ""
	}
	return live.GetAnnotations()[inventory.AnnotationRef]
}

func (e *edit) compare(live, next, written *unstructured.Unstructured) {
	e.Fields = editedFields(live, next)
	if !maps.Equal(live.GetLabels(), next.GetLabels()) {
		e.Fields = append(e.Fields, "metadata.labels")
	}
	before, after := live.GetAnnotations(), next.GetAnnotations()
	delete(before, corev1.LastAppliedConfigAnnotation)
	delete(after, corev1.LastAppliedConfigAnnotation)
	if !maps.Equal(before, after) {
		e.Fields = append(e.Fields, "metadata.annotations")
	}
	for _, field := range editedFields(written, next) {
		if _, stated, _ := unstructured.NestedFieldNoCopy(written.Object, "spec", field[len("spec."):]); !stated {
			e.warnings = append(e.warnings, field+" is not in the file, and stays as another writer has set it; state it in the file to change it")
		}
	}
	if parent := parentOf(live); parent != "" && len(e.Fields) > 0 {
		e.warnings = append(e.warnings, fmt.Sprintf("TemplateInstance %s renders it, and may undo this edit; change that one or its Template", parent))
	}
}

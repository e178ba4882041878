package apply

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/templateoperator/template-operator/pkg/apply/drift"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/rbac"
)

// managers is an object's managedFields, in a form that can be edited. An apply removes exactly the fields that we
// alone own and no longer send, so this is what decides which fields it removes. Its methods return copies.
type managers struct {
	ours   manager
	others []manager
}

type manager struct {
	metav1.ManagedFieldsEntry
	fields *fieldpath.Set
}

func managersOf(u *unstructured.Unstructured) (managers, error) {
	m := managers{ours: manager{fields: fieldpath.NewSet(), ManagedFieldsEntry: metav1.ManagedFieldsEntry{
		Manager: object.FieldManager, Operation: metav1.ManagedFieldsOperationApply, APIVersion: u.GetAPIVersion(), FieldsType: "FieldsV1",
	}}}
	for _, entry := range u.GetManagedFields() {
		next := manager{ManagedFieldsEntry: entry, fields: fieldpath.NewSet()}
		if entry.FieldsV1 != nil {
			if err := next.fields.FromJSON(entry.FieldsV1.GetRawReader()); err != nil {
				return m, fmt.Errorf("reading the managedFields of %s: %w", entry.Manager, err)
			}
		}
		if entry.Manager == m.ours.Manager && entry.Operation == m.ours.Operation && entry.Subresource == "" {
			m.ours = next
		} else {
			m.others = append(m.others, next)
		}
	}
	return m, nil
}

// take makes fields ours alone, with all that is inside them.
func (m managers) take(fields ...drift.Field) managers {
	taken := fieldpath.NewSet()
	for _, field := range fields {
		taken = taken.Union(setOf(field.Record()))
	}
	m.ours.fields, m.others = m.ours.fields.Union(taken), slices.Clone(m.others)
	for i := range m.others {
		m.others[i].fields = m.others[i].fields.RecursiveDifference(taken)
	}
	return m
}

// unshare makes us the only owner of what we render, and gives up our share of others' ignored fields. A writer that
// applies a field as well has said that it wants it, and keeps its share, unless we may have taken the object from it.
func (m managers) unshare(ignore drift.Ignore, takingOver bool) managers {
	rendered := setOf(ignore.StripRecord(recordOf(m.ours.fields)))
	takenOver := takingOver || slices.ContainsFunc(m.others, manager.showsTakeover)
	m.ours.fields = m.ours.fields.Difference(m.othersFields()).Union(rendered)
	m.others = slices.Clone(m.others)
	for i, other := range m.others {
		if other.Subresource == "" && (takenOver || other.Operation == metav1.ManagedFieldsOperationUpdate) {
			m.others[i].fields = other.fields.Difference(rendered)
		}
	}
	return m
}

// showsTakeover reports whether this is the trace of a hand-over by annotation, or of an adoption.
func (m manager) showsTakeover() bool {
	return m.annotated(inventory.AnnotationRef) || (m.Manager == object.FieldManager && m.annotated(inventory.AnnotationDeletionPolicy))
}

func (m manager) annotated(key string) bool {
	return m.fields.Has(fieldpath.MakePathOrDie("metadata", "annotations", key))
}

func (m managers) othersFields() *fieldpath.Set {
	all := fieldpath.NewSet()
	for _, other := range m.others {
		all = all.Union(other.fields)
	}
	return all
}

// allRecords returns every manager's fields in one record.
func (m managers) allRecords() map[string]any { return recordOf(m.othersFields().Union(m.ours.fields)) }

// merge returns what an apply of body would make of live.
func (m managers) merge(body, live *unstructured.Unstructured) map[string]any {
	// A finalizer that admission has added has no manager, and the list would then be taken for one that is replaced whole.
	finalizers := fieldpath.NewSet()
	for _, name := range live.GetFinalizers() {
		finalizers.Insert(fieldpath.MakePathOrDie("metadata", "finalizers", value.NewValueInterface(name)))
	}
	others := m.othersFields().Union(finalizers.Difference(m.ours.fields))
	return drift.Merge(body.Object, live.Object, recordOf(m.ours.fields), recordOf(others))
}

// setOf and recordOf convert between the two forms of a set of fields. Neither can fail on the other's output, or on a
// record that has been parsed once.
func setOf(record map[string]any) *fieldpath.Set {
	set := fieldpath.NewSet()
	_ = set.FromJSON(bytes.NewReader(object.Encode(record)))
	return set
}

func recordOf(set *fieldpath.Set) (record map[string]any) {
	data, _ := set.ToJSON()
	_ = json.Unmarshal(data, &record)
	return record
}

// storeManagers replaces the managedFields of live, if it is still at that version, and returns the next version.
func (a *Applier) storeManagers(ctx context.Context, o *Object, live *unstructured.Unstructured, m managers) (string, error) {
	var patch struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
	}
	patch.Metadata.UID, patch.Metadata.ResourceVersion = live.GetUID(), live.GetResourceVersion()
	for _, entry := range append([]manager{m.ours}, m.others...) {
		if !entry.fields.Empty() {
			entry.FieldsV1 = metav1.NewFieldsV1(string(object.Encode(recordOf(entry.fields))))
			patch.Metadata.ManagedFields = append(patch.Metadata.ManagedFields, entry.ManagedFieldsEntry)
		}
	}
	answer, err := a.mergePatch(ctx, o, object.Encode(patch), nil)
	if err != nil {
		return "", err
	}
	return answer.GetResourceVersion(), nil
}

func (a *Applier) mergePatch(ctx context.Context, o *Object, patch []byte, dryRun []string) (*unstructured.Unstructured, error) {
	answer, err := a.Client.Resource(o.Kind.Resource).Namespace(o.ID.Namespace).
		Patch(ctx, o.ID.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: object.FieldManager, DryRun: dryRun})
	return answer, rbac.Explain(err, o.Kind.Resource.GroupResource())
}

// endSharing follows a write that left others owning our fields too, which would keep each when it leaves the render.
func (a *Applier) endSharing(ctx context.Context, o *Object) error {
	ignore := a.Ignore.And(o.filledIn(o.live.Decode()))
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		live, err := a.Inventory.FetchWhole(ctx, o.Kind.Resource, o.ID)
		if live == nil || live.GetUID() != o.live.UID {
			return err
		}
		stored, err := managersOf(live)
		if err != nil {
			return err
		}
		next := stored.unshare(ignore, o.takenOver)
		if !next.ours.fields.Equals(stored.ours.fields) || !next.othersFields().Equals(stored.othersFields()) {
			_, err = a.storeManagers(ctx, o, live, next)
		}
		return err
	})
}

package inventory

import (
	"cmp"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// AnnotationDeletionPolicy says what pruning and teardown do with an object.
const AnnotationDeletionPolicy = Prefix + "deletion-policy"

// AnnotationHelmPolicy is Helm's way to say Orphan, with the value keep.
const AnnotationHelmPolicy = "helm.sh/resource-policy"

type policy string

const (
	policyDelete policy = "Delete"
	policyOrphan policy = "Orphan"
)

// PolicyError reports a deletion policy that is neither Delete nor Orphan.
type PolicyError struct{ value string }

func (e *PolicyError) Error() string {
	return fmt.Sprintf("%s is %q; set it to Delete or Orphan", AnnotationDeletionPolicy, e.value)
}

// AsksToOrphan reports whether the metadata holds the deletion policy Orphan. It returns a PolicyError for an invalid one.
func AsksToOrphan(labels, annotations map[string]string) (bool, error) {
	stated, err := statedPolicy(labels, annotations)
	return stated == policyOrphan, err
}

// statedPolicy returns "" if the object states none. The key is honoured as a label too, and any way
// of saying "keep" wins, because a mistake in the other direction cannot be undone.
func statedPolicy(labels, annotations map[string]string) (policy, error) {
	var stated policy
	for _, metadata := range []map[string]string{annotations, labels} {
		value, ok := metadata[AnnotationDeletionPolicy]
		switch {
		case !ok:
		case policy(value) != policyDelete && policy(value) != policyOrphan:
			return "", &PolicyError{value: value}
		case stated != policyOrphan:
			stated = policy(value)
		}
	}
	if isHelmKept(annotations) {
		return policyOrphan, nil
	}
	return stated, nil
}

func isHelmKept(annotations map[string]string) bool {
	return strings.EqualFold(strings.TrimSpace(annotations[AnnotationHelmPolicy]), "keep")
}

// PreviewAdoption takes an object before and after a dry run. If a real apply would adopt the object and call
// DefaultToOrphan, it adds that policy to the second.
func (inv *Inventory) PreviewAdoption(before, after *unstructured.Unstructured, mayAdopt bool) {
	live := object.Snapshot(before.DeepCopy())
	adopting, _ := inv.Claim(live, mayAdopt) // The dry run has reported a refusal.
	stated, err := statedPolicy(live.Labels.Map(), live.Annotations.Map())
	if adopting && stated == "" && err == nil && after.GetAnnotations()[AnnotationDeletionPolicy] == "" {
		after.SetAnnotations(labels.Merge(after.GetAnnotations(), labels.Set{AnnotationDeletionPolicy: string(policyOrphan)}))
	}
}

// DeletionCause is the reason why objects are disposed of.
type DeletionCause int

const (
	// Prune disposes of objects that left the render.
	Prune DeletionCause = iota
	// Teardown disposes of a deleted instance's objects.
	Teardown
	// Uninstall is a teardown that only happens because the instance's own CRD is being deleted.
	Uninstall
)

// policyOf decides whether live is deleted or orphaned. Deleting a CRD or a Namespace deletes other people's
// objects too, so by default a CRD is orphaned, and a Namespace is deleted only by a teardown that keeps nothing
// in it.
func policyOf(live *object.Live, cause DeletionCause, holdsKept bool) (policy, error) {
	if cause == Uninstall {
		return policyOrphan, nil
	}
	fallback := policyDelete
	if kind := live.ID.GroupKind(); kind == object.CRD || (kind == object.Namespace && (cause == Prune || holdsKept)) {
		fallback = policyOrphan
	}
	stated, err := statedPolicy(live.Labels.Map(), live.Annotations.Map())
	return cmp.Or(stated, fallback), err
}

// PruneDeletes reports whether pruning would delete the object. It is false for one that would be orphaned, or
// that is already terminating.
func (item Item) PruneDeletes() bool {
	decided, err := policyOf(item.Live, Prune, false)
	return err == nil && decided == policyDelete && !item.Terminating
}

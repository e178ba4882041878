package inventory

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// ConflictError reports an existing object that the owner may not take.
type ConflictError struct{ message string }

func (e *ConflictError) Error() string { return e.message }

// Owns reports whether live is the owner's. Labels alone never decide that, since they get copied.
func (inv *Inventory) Owns(live *object.Live) bool {
	if keeperOf(live) != "" {
		return false
	}
	if inv.owner.References != nil {
		return inv.owner.controls(live)
	}
	if inv.owner.stamped(live) {
		return !inv.hasForgedMarks(live)
	}
	if ref, ok := live.Annotations.Lookup(AnnotationRef); ok && ref != inv.owner.ref() {
		return false
	}
	// Stakater's operator leaves no stamp, so its objects are recognised by the stored list and the finalizer. A
	// failed entry may also be an object that we were not allowed to take, so for those the labels must name the
	// owner too.
	failed, listed := inv.stored.Listed[live.ID]
	if !listed || !hasFinalizer(live) {
		return false
	}
	return !failed || (live.Labels.Get(LabelNamespace) == inv.owner.Namespace && live.Labels.Get(LabelName) == labelValue(inv.owner.Name))
}

// HasWritten reports whether live is the owner's, or was until somebody took its marks off.
func (inv *Inventory) HasWritten(live *object.Live) bool {
	failed, listed := inv.stored.Listed[live.ID]
	return inv.Owns(live) || inv.isKnownUID(live) || (listed && !failed)
}

// hasForgedMarks reports whether an object outside the owner's namespace names the owner, but has neither its UID
// nor an entry in its stored list. Anybody can write such marks, and could otherwise fail the instance or add to
// its outputs.
func (inv *Inventory) hasForgedMarks(live *object.Live) bool {
	_, listed := inv.stored.Listed[live.ID]
	return inv.stored.Complete && !listed && IsUnverified(live, inv.owner.Namespace, inv.owner.UID)
}

// IsUnverified reports whether an object is outside an instance's namespace and lacks that instance's UID.
func IsUnverified(live *object.Live, namespace string, uid types.UID) bool {
	return live.ID.Namespace != namespace && live.Labels.Get(LabelUID) != string(uid)
}

// Claim decides whether the owner may apply over an existing object. It returns a ConflictError if not,
// and true if that amounts to adopting it.
func (inv *Inventory) Claim(live *object.Live, mayAdopt bool) (bool, error) {
	if keeper := keeperOf(live); keeper != "" {
		return false, belongsTo(keeper)
	}
	if inv.owner.References != nil {
		return false, inv.claimByReference(live)
	}
	if inv.Inherits(live) {
		return true, nil
	}
	ref, referenced := live.Annotations.Lookup(AnnotationRef)
	if inv.Owns(live) || ref == inv.owner.ref() || inv.owner.restoredCopy(live) || (!referenced && inv.isKnownUID(live)) {
		return false, nil
	}
	if name, labelled := live.Labels.Lookup(LabelName); labelled && !referenced && hasFinalizer(live) {
		ref, referenced = live.Labels.Get(LabelNamespace)+"/"+name, true
	}
	var owner string
	switch controller := metav1.GetControllerOf(live.Decode()); {
	case controller != nil:
		owner = controller.Kind + " " + controller.Name
	case referenced:
		owner = "TemplateInstance " + ref
	case live.Annotations.Get(AnnotationHelmRelease) != "":
		return false, belongsToHelm(live)
	case mayAdopt && live.ID.Namespace == inv.owner.Namespace:
		return true, nil
	default:
		advice := fmt.Sprintf("annotate it with %s=%s to hand it over", AnnotationRef, inv.owner.ref())
		if live.ID.Namespace == inv.owner.Namespace {
			advice += ", or set adopt: true on the Template"
		}
		if live.Annotations.Get(AnnotationHelmHook) != "" {
			advice += "; if it is a hook of a Helm release that this instance is to replace, set helm.takeOver: true"
		}
		return false, &ConflictError{"it already exists and no instance owns it; delete it, or " + advice}
	}
	return false, belongsTo(owner)
}

func belongsTo(owner string) error {
	return &ConflictError{fmt.Sprintf("it belongs to %s; render another name, or remove it there first", owner)}
}

// DefaultToOrphan sets the deletion policy of an adopted object to Orphan, unless it has one. The annotation is
// not part of what we apply, so it survives later applies and orphaning.
func (inv *Inventory) DefaultToOrphan(ctx context.Context, item Item) (*object.Live, error) {
	if stated, err := statedPolicy(item.Labels.Map(), item.Annotations.Map()); stated != "" || err != nil {
		return item.Live, err
	}
	return inv.patch(ctx, item, metadataPatch{
		Finalizers:  item.Finalizers,
		Annotations: map[string]*string{AnnotationDeletionPolicy: ptr.To(string(policyOrphan))},
	})
}

// Restored reports whether live belonged to the instance with this UID, of which the owner is a
// restored copy, in place or in another namespace.
func (inv *Inventory) Restored(live *object.Live, original types.UID) bool {
	return (inv.owner.stamped(live) || inv.owner.restoredCopy(live)) && live.Labels.Get(LabelUID) == string(original)
}

// Origin returns the instance of the same name in another namespace that live was restored from, if it was.
func (inv *Inventory) Origin(live *object.Live) (types.NamespacedName, bool) {
	origin, _ := OwnerOf(live)
	return origin, inv.owner.restoredCopy(live)
}

// Outdated reports whether an object's marks date from before a restore, from Stakater's operator, or from when
// the owner was strict. Marks that a user removed do not count.
func (inv *Inventory) Outdated(live *object.Live) bool {
	strict := live.Labels.Has(LabelStrict)
	return live.Labels.Get(LabelUID) != string(inv.owner.UID) || !inv.owner.stamped(live) || (strict && !inv.owner.Strict)
}

// UpdateMarks corrects the marks on an object without touching the rest of it.
func (inv *Inventory) UpdateMarks(ctx context.Context, item Item) error {
	return inv.retryOnConflict(ctx, item, func(item Item) error {
		if item.Terminating || inv.owner.marked(item.Live) {
			return nil
		}
		patch := metadataPatch{
			Finalizers:  append(withoutFinalizer(item.Live), Finalizer),
			Labels:      map[string]*string{LabelStrict: nil},
			Annotations: map[string]*string{},
		}
		for key, value := range inv.owner.labels() {
			patch.Labels[key] = &value
		}
		for key, value := range inv.owner.annotations(item.ID) {
			patch.Annotations[key] = &value
		}
		answer, err := inv.patch(ctx, item, patch)
		if err == nil {
			inv.NoteWrite(Item{Live: answer, Resource: item.Resource})
		}
		return err
	})
}

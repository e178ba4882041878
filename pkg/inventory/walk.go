package inventory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// Candidates returns, in order, the objects of the tracked kinds whose marks point to the owner. Use Owns to tell
// which of them are really its own. If there is an error, the list lacks the kinds that the error names.
func (inv *Inventory) Candidates() ([]Item, error) {
	found, _, err := inv.findCandidates()
	return sorted(found), err
}

func (inv *Inventory) findCandidates() (map[object.ID]Item, map[schema.GroupKind]discovery.Kind, error) {
	found := map[object.ID]Item{}
	searched := map[schema.GroupKind]discovery.Kind{}
	var errs []error
	for _, gvk := range inv.onePerKind() {
		kind, err := inv.kinds.Nearest(gvk)
		if err == nil {
			err = inv.Watch(kind)
		}
		switch unserved := errors.Is(err, discovery.ErrNotServed) || apierrors.IsNotFound(err); {
		case err == nil:
			searched[gvk.GroupKind()] = kind
			for _, live := range inv.informerOf(kind.Resource).ByKey(inv.owner.Key()) {
				found[live.ID] = Item{Live: live, Resource: kind.Resource}
			}
		case (unserved || apierrors.IsForbidden(err)) && inv.stored.Complete && !inv.lists(gvk.GroupKind()):
			// The kind was retired, or the permission revoked, after the last object of the kind had gone.
			continue
		case unserved:
			err = inv.checkKindIsGone(gvk.GroupKind())
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("searching for objects of kind %s: %w", gvk.GroupKind(), err))
		}
	}
	return found, searched, errors.Join(errs...)
}

// onePerKind picks one version of each tracked kind, by preference one that is being watched.
func (inv *Inventory) onePerKind() []schema.GroupVersionKind {
	var picked []schema.GroupVersionKind
	for _, gvk := range inv.stored.Tracked {
		if inv.emptyKinds.Has(gvk.GroupKind()) {
			continue
		}
		i := slices.IndexFunc(picked, func(p schema.GroupVersionKind) bool { return p.GroupKind() == gvk.GroupKind() })
		if i < 0 {
			picked = append(picked, gvk)
		} else if kind, err := inv.kinds.Nearest(gvk); err == nil && inv.informerOf(kind.Resource) != nil {
			picked[i] = gvk
		}
	}
	return picked
}

func (inv *Inventory) lists(kind schema.GroupKind) bool {
	for id := range inv.stored.Listed {
		if id.GroupKind() == kind {
			return true
		}
	}
	return false
}

// Walk returns, in order, the owner's objects apart from those to keep. It also asks the server for each
// listed object that the watches do not show, since that may only have lost its label.
func (inv *Inventory) Walk(ctx context.Context, keep sets.Set[object.ID]) ([]Item, error) {
	found, searched, err := inv.findCandidates()
	if await.Pending(err) {
		return nil, err
	}
	err = errors.Join(err, inv.fetchUncached(ctx, found, searched, keep))
	maps.DeleteFunc(found, func(id object.ID, item Item) bool { return keep.Has(id) || !inv.Owns(item.Live) })
	if err != nil {
		withholdNamespaces(found)
	}
	return sorted(found), err
}

// withholdNamespaces leaves the Namespaces out of an incomplete search, since what it missed may be a
// reason to keep one. Their contents stay too, so that the next search still finds the other reasons.
func withholdNamespaces(found map[object.ID]Item) {
	withheld := sets.Set[string]{}
	for id := range found {
		if id.GroupKind() == object.Namespace {
			withheld.Insert(id.Name)
			delete(found, id)
		}
	}
	maps.DeleteFunc(found, func(id object.ID, _ Item) bool { return withheld.Has(id.Namespace) })
}

// CheckCandidates is Candidates for an instance that is not applying. It also asks the server once for each listed
// object that the watches do not show, in case it lost its label while the operator was down.
func (inv *Inventory) CheckCandidates(ctx context.Context) ([]Item, error) {
	found, searched, err := inv.findCandidates()
	items := sorted(found)
	if err != nil {
		return items, err
	}
	if err := inv.fetchUncached(ctx, found, searched, inv.checked); err != nil {
		return items, err
	}
	inv.checked = sets.KeySet(inv.stored.Listed)
	return items, nil
}

func (inv *Inventory) fetchUncached(ctx context.Context, found map[object.ID]Item, searched map[schema.GroupKind]discovery.Kind, skip sets.Set[object.ID]) error {
	var errs []error
	for id := range sets.KeySet(inv.stored.Listed).Union(sets.KeySet(inv.written)) {
		kind, ok := searched[id.GroupKind()]
		if _, seen := found[id]; !ok || seen || skip.Has(id) {
			continue
		}
		var live *object.Live
		u, err := inv.get(ctx, kind.Resource, id)
		if u != nil {
			live = object.Snapshot(u)
		}
		switch err = inv.unlessUnserved(id.GroupKind(), err); {
		case err != nil && !apierrors.IsNotFound(err):
			errs = append(errs, fmt.Errorf("%s: %w", id, err))
		case live == nil || !inv.Owns(live):
			inv.dropWritten(id)
		default:
			found[id] = Item{Live: live, Resource: kind.Resource}
			if !live.Labels.Has(LabelUID) && hasFinalizer(live) {
				inv.enqueueUnlabelled(found[id])
			}
		}
	}
	slices.SortFunc(errs, func(a, b error) int { return cmp.Compare(a.Error(), b.Error()) })
	return errors.Join(errs...)
}

func sorted(found map[object.ID]Item) []Item {
	return slices.SortedFunc(maps.Values(found), func(a, b Item) int { return a.ID.Compare(b.ID) })
}

// isPermanentReadError reports whether a read failed in a way that a retry would not fix.
func isPermanentReadError(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsNotFound(err) || apierrors.IsMethodNotSupported(err)
}

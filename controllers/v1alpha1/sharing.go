package v1alpha1

import (
	"context"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v1alpha1"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	v1spec "github.com/templateoperator/template-operator/pkg/spec/v1alpha1"
)

// leaveAlone returns the test for the existing objects that a reconcile does not write.
func (r *Reconciler) leaveAlone(ctx context.Context, s *scope, digests map[object.ID]string) func(*object.Live) bool {
	at := s.state.at
	// A deletion with --cascade=orphan takes our references off, perhaps before the cache shows it. To
	// put one back would have the object collected after all.
	beingDeleted := sync.OnceValue(func() bool {
		current := metadataOf(at.Kind, s.instance)
		err := r.APIReader.Get(ctx, client.ObjectKeyFromObject(current), current)
		if err != nil {
			s.retryIn(time.Second)
		}
		return err != nil || current.UID != s.state.uid || current.DeletionTimestamp != nil
	})
	return func(live *object.Live) bool {
		if live.Controller == "" && beingDeleted() {
			return true
		}
		rendered, annotated := live.Annotations.Lookup(annotationRendered)
		upToDate := rendered == digests[live.ID]
		named := inventory.ReferenceOwnerOf(live)
		if writer := (v1spec.Placement{Kind: at.Kind, Namespace: named.Namespace, Name: named.Name}); writer != at && writer.Name != "" {
			s.shares(live.ID)
			willSync := func() bool { return s.willSync(ctx, writer) }
			if (upToDate && !s.sync) || r.claims.leaveTo(writer, live.ID, s.state, willSync) {
				return true
			}
		} else if writer.Name == "" && !s.sync && live.ID.Namespace != at.Namespace {
			// Stakater's operator made it, for namespaces that will never be rendered again.
			s.shares(live.ID)
		}
		return live.Labels.Has(v1alpha1.IgnoreUpdatesLabel) && (upToDate || !annotated)
	}
}

// spare returns the test for the objects that a placement does not remove. Those outside its namespace,
// and those that other namespaces render too, go with their Template or in their fleet's sweep.
func (r *Reconciler) spare(at v1spec.Placement) func(object.ID) bool {
	return func(id object.ID) bool {
		if id.Namespace != at.Namespace {
			return true
		}
		f := r.fleet(at.Name)
		if at.Kind != v1alpha1.KindClusterInstance || f == nil {
			return false
		}
		f.mu.Lock()
		defer f.mu.Unlock()
		return f.shared.Has(sharedName(id))
	}
}

// sharedName spells an object as status.sharedObjects does.
func sharedName(id object.ID) string {
	return id.GroupKind().String() + "/" + id.Namespace + "/" + id.Name
}

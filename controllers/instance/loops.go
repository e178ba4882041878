package instance

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/parameters/feedback"
	"github.com/templateoperator/template-operator/pkg/parameters/sources"
	v2spec "github.com/templateoperator/template-operator/pkg/spec/v2alpha1"
)

// This file slows down an instance whose own changes keep coming back through its sources.

// noticing returns a callback for the watches of sources that also notes when the first change was reported.
func (st *instanceState) noticing(enqueue func()) func() {
	return func() {
		st.noticedAt.CompareAndSwap(nil, new(time.Now()))
		enqueue()
	}
}

// awaitLoop follows the resolving of parameters, and returns a wait if nothing but a loop has changed them too soon.
func (r *Reconciler) awaitLoop(s *scope, reads []sources.Read) error {
	state := s.state
	s.readSources = true
	if r.mayLoop(s, reads) {
		now := time.Now()
		state.noticedAt.CompareAndSwap(nil, &now)
		if wait := r.loops.Observe(state.key, r.loopInputs(s, reads), *state.noticedAt.Load(), now); wait > 0 {
			// The wait's own delay would not count in a resync.
			s.retryIn(wait)
			return &await.Error{Cause: await.Feedback, What: "the delay of its feedback loop to pass", RetryAfter: wait}
		}
	}
	state.noticedAt.Store(nil)
	return nil
}

// mayLoop spares all the work for an instance whose inputs no instance writes.
func (r *Reconciler) mayLoop(s *scope, reads []sources.Read) bool {
	var nobody types.NamespacedName
	return r.loops.Knows(s.state.key) || markedParent(s.instance) != nobody || inventory.MarkedOwner(s.template) != nobody ||
		(inventory.MarkedOwner(s.namespace) != nobody && s.loopNamespace() != nil) ||
		slices.ContainsFunc(reads, func(read sources.Read) bool {
			return slices.ContainsFunc(read.Objects, func(live *object.Live) bool { return r.writerOf(live) != nobody })
		})
}

func (r *Reconciler) loopInputs(s *scope, reads []sources.Read) feedback.Inputs {
	version := func(obj client.Object) string {
		return string(obj.GetUID()) + strconv.FormatInt(obj.GetGeneration(), 10)
	}
	inputs := feedback.Inputs{Specs: feedback.NewReading([]byte(version(s.instance) + version(s.template)))}
	inputs.Specs.Add(markedParent(s.instance), version(s.instance))
	inputs.Specs.Add(inventory.MarkedOwner(s.template), version(s.template))
	if metadata := s.loopNamespace(); metadata != nil {
		reading := feedback.NewReading(metadata)
		reading.Add(inventory.MarkedOwner(s.namespace), s.namespace.ResourceVersion)
		inputs.Sources = append(inputs.Sources, reading)
	}
	for _, read := range reads {
		reading := feedback.NewReading(object.Encode(read.Value))
		for _, live := range read.Objects {
			reading.Add(r.writerOf(live), string(live.UID)+live.ResourceVersion)
		}
		inputs.Sources = append(inputs.Sources, reading)
	}
	return inputs
}

// loopNamespace encodes the labels and annotations that the Template reads, or returns nil. They are a source like any
// other, since an instance may have rendered the namespace.
func (s *scope) loopNamespace() []byte {
	if metadata := v2spec.NamespaceInputs(s.namespaceReads(nil), s.namespace); metadata != nil {
		return object.Encode(metadata)
	}
	return nil
}

// writerOf returns the instance whose reconciles change an object, or the zero name.
func (r *Reconciler) writerOf(live *object.Live) types.NamespacedName {
	if key, ok := instanceOf(live.ID, r.Inputs.Published); ok {
		return key
	}
	if owner, owned := inventory.OwnerOf(live); owned {
		return owner
	}
	return types.NamespacedName{}
}

// relayChildren covers a loop that leads from a rendered instance to its parent's status, and so through no source.
func (r *Reconciler) relayChildren(s *scope) {
	if s.state.view == nil || (s.cause != triggerStatus && s.cause != triggerObject) {
		return
	}
	var children []types.NamespacedName
	for _, live := range s.state.view.objects {
		if key, ok := instanceOf(live.ID, r.Inputs.Published); ok {
			children = append(children, key)
		}
	}
	if len(children) > 0 {
		r.loops.Relay(s.state.key, children, time.Now())
	}
}

// withoutOwners leaves out of an instance's objects the instance itself and those that own it, which it can have only by
// adopting them. Their statuses follow its own, so its outputs would follow themselves.
func (r *Reconciler) withoutOwners(ctx context.Context, instance *v2alpha1.TemplateInstance, objects []*object.Live) []*object.Live {
	if !slices.ContainsFunc(objects, func(live *object.Live) bool {
		return isInstance(live.ID) || r.Inputs.Published.Has(live.ID.GroupKind())
	}) {
		return objects
	}
	owners := sets.New(client.ObjectKeyFromObject(instance))
	for key := markedParent(instance); !owners.Has(key); {
		owners.Insert(key)
		owner := &v2alpha1.TemplateInstance{}
		if r.Client.Get(ctx, key, owner, client.UnsafeDisableDeepCopy) == nil {
			key = markedParent(owner)
		}
	}
	return slices.DeleteFunc(objects, func(live *object.Live) bool {
		key, ok := instanceOf(live.ID, r.Inputs.Published)
		return ok && owners.Has(key)
	})
}

// describeLoop says in Synced that the instance is slowed down, unless that already says why it is stopped.
func (r *Reconciler) describeLoop(s *scope) {
	loop := r.loops.Conclude(s.state.key, time.Now())
	if loop == nil || !s.readSources || s.isFrozen() || s.held || s.result.BlockedPrune != nil {
		return
	}
	cause := "its own status or objects, which change with every reconcile"
	if loop.Through != s.state.key {
		cause = fmt.Sprintf("the status or objects of TemplateInstance %s, which change in turn whenever it does", loop.Through)
	}
	s.setNotSynced(v2alpha1.ReasonFeedbackLoop, fmt.Sprintf("the instance reads %s, so it never comes to rest and is slowed down, "+
		"by up to %s for each change; in spec.parameters, have valueFrom read something that does not depend on this instance", cause, feedback.MaxDelay))
	s.retryIn(time.Until(loop.RestsAt))
}

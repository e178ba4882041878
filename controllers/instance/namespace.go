package instance

import (
	"context"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/parameters"
	"github.com/templateoperator/template-operator/pkg/render/reads"
	"github.com/templateoperator/template-operator/pkg/spec"
	v2spec "github.com/templateoperator/template-operator/pkg/spec/v2alpha1"
)

// This file follows what instances read of their namespace, so that a change of it concerns only those that it must.

// readsKey is what the reads of one instance depend on. A reconcile may move on to another revision, and its stored
// digests go by the written parameters, while its render goes by the resolved ones.
type readsKey struct {
	template *v2alpha1.Template
	resolved *parameters.Resolved
}

// namespaceReads is v2spec.NamespaceReads, which hashes the Template's text, with each answer kept for the reconcile.
func (s *scope) namespaceReads(resolved *parameters.Resolved) reads.Set {
	key := readsKey{s.template, resolved}
	read, known := s.knownReads[key]
	if !known {
		read = v2spec.NamespaceReads(s.template, s.instance, resolved)
		s.knownReads[key] = read
	}
	return read
}

// followNamespace notes what the reconcile of an admitted instance has read of its namespace. Until then any change
// enqueues the instance, so that none is lost while the reconcile runs.
func (s *scope) followNamespace() {
	if s.namespace != nil && s.template != nil {
		s.state.namespaceReads.Store(new(s.namespaceReads(s.parameters)))
	}
}

// namespaceForStatus returns the namespace as it is now, and has its changes refresh the status.
func (r *Reconciler) namespaceForStatus(ctx context.Context, state *instanceState) *reads.Namespace {
	state.statusReadsNamespace.Store(true)
	namespace := &corev1.Namespace{}
	if r.Client.Get(ctx, client.ObjectKey{Name: state.key.Namespace}, namespace, client.UnsafeDisableDeepCopy) != nil {
		// The cache had it when the instance was admitted, so both are gone.
		return &reads.Namespace{Name: state.key.Namespace}
	}
	return reads.Whole(namespace)
}

// namespaceChanged gets a nil old for a namespace that is new to the cache.
func (r *Reconciler) namespaceChanged(ctx context.Context, old, changed client.Object, initialList bool) {
	before, _ := old.(*corev1.Namespace)
	after, ok := changed.(*corev1.Namespace)
	if !ok {
		return
	}
	if after.DeletionTimestamp != nil {
		r.Engine.Objects.RemoveStuckFinalizers(after)
	}
	samePhase := before != nil && before.DeletionTimestamp.Equal(after.DeletionTimestamp)
	if initialList || (samePhase && maps.Equal(before.Labels, after.Labels) && maps.Equal(before.Annotations, after.Annotations)) {
		return
	}
	if !samePhase {
		r.states.enqueueBlocked(after.Name, triggerNamespace)
	}
	list := &v2alpha1.TemplateInstanceList{}
	if err := r.Client.List(ctx, list, client.InNamespace(after.Name), client.UnsafeDisableDeepCopy); err != nil {
		log.FromContext(ctx).Error(err, "Could not list a namespace's instances")
	}
	for i := range list.Items {
		instance := &list.Items[i]
		state := r.states.get(client.ObjectKeyFromObject(instance))
		switch {
		case state == nil:
			// Its first reconcile is still to come.
		case !samePhase || state.readsChange(before, after) || !r.isServed(ctx, instance, after):
			state.enqueue(triggerNamespace, await.PriorityNormal)
		case state.statusReadsNamespace.Load():
			state.enqueueStatusRefresh()
		}
	}
}

func (st *instanceState) readsChange(before, after *corev1.Namespace) bool {
	read := st.namespaceReads.Load()
	return read == nil || read.Differs(reads.Whole(before), reads.Whole(after))
}

func (r *Reconciler) isServed(ctx context.Context, instance *v2alpha1.TemplateInstance, namespace *corev1.Namespace) bool {
	template := &v2alpha1.Template{}
	return r.Client.Get(ctx, instance.TemplateKey(), template, client.UnsafeDisableDeepCopy) == nil && spec.Admits(template, namespace)
}

// inputsDigest is the one that status has once the instance is applied as it is now.
func (r *Reconciler) inputsDigest(s *scope) string {
	return v2spec.InputsDigest(r.Engine.Key, s.template, s.instance, s.namespace, s.namespaceReads(nil))
}

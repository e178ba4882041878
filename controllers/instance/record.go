package instance

import (
	"context"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/apply"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// maxListed is the CRD's limit on renderedResources.
const maxListed = 500

// trackedKinds gathers the kinds that an instance may have applied from every place that records them.
func trackedKinds(instance *v2alpha1.TemplateInstance) []schema.GroupVersionKind {
	found := discovery.ParseGVKs(slices.Concat(instance.Status.TrackedGVKs, strings.Split(instance.Annotations[v2alpha1.TrackedGVKsAnnotation], ",")))
	for _, resource := range instance.Status.RenderedResources {
		gvk := schema.FromAPIVersionAndKind(resource.APIVersion, resource.Kind)
		if resource.Status != v2alpha1.ResourceFailed && !slices.Contains(found, gvk) {
			found = append(found, gvk)
		}
	}
	return found
}

func formatKinds(gvks []schema.GroupVersionKind) []string {
	var texts []string
	for _, gvk := range gvks {
		texts = append(texts, discovery.FormatGVK(gvk))
	}
	slices.Sort(texts)
	return slices.Compact(texts)
}

func idOf(resource v2alpha1.ResourceReference) object.ID {
	gvk := schema.FromAPIVersionAndKind(resource.APIVersion, resource.Kind)
	return object.ID{Group: gvk.Group, Kind: gvk.Kind, Namespace: resource.Namespace, Name: resource.Name}
}

// reference cuts names to fit the schema, since a failed object's may be of any length.
func reference(id object.ID, apiVersion string, generation int64, failed bool) v2alpha1.ResourceReference {
	resource := v2alpha1.ResourceReference{
		APIVersion:         apiVersion,
		Kind:               id.Kind,
		Name:               messages.Cut(id.Name, validation.DNS1123SubdomainMaxLength),
		Namespace:          messages.Cut(id.Namespace, validation.DNS1123LabelMaxLength),
		ObservedGeneration: generation,
	}
	if failed {
		resource.Status = v2alpha1.ResourceFailed
	}
	return resource
}

// list stores the instance's objects in status, failures first.
func (p *pass) list(resources []v2alpha1.ResourceReference) {
	slices.SortStableFunc(resources, func(a, b v2alpha1.ResourceReference) int {
		return strings.Compare(string(b.Status), string(a.Status))
	})
	p.status.RenderedCount = int32(len(resources))
	p.status.RenderedResources = resources[:min(len(resources), maxListed)]
}

func (p *pass) recallRecord() {
	stored := &p.instance.Status
	record := inventory.Stored{
		Tracked:  discovery.ParseGVKs(p.status.TrackedGVKs),
		Listed:   map[object.ID]bool{},
		Complete: stored.ObservedGeneration > 0 && int(stored.RenderedCount) <= len(stored.RenderedResources),
	}
	for _, resource := range stored.RenderedResources {
		record.Listed[idOf(resource)] = resource.Status == v2alpha1.ResourceFailed
	}
	p.inventory.SetStored(record)
}

func (p *pass) stored() apply.Stored {
	stored := apply.Stored{
		Digest: p.status.AppliedDigest, FinishedJobs: p.status.FinishedJobs,
		Failed: sets.Set[object.ID]{}, Generations: map[object.ID]int64{},
	}
	for _, resource := range p.status.RenderedResources {
		stored.Generations[idOf(resource)] = resource.ObservedGeneration
		if resource.Status == v2alpha1.ResourceFailed {
			stored.Failed.Insert(idOf(resource))
		}
	}
	return stored
}

// writeMetadata gives the instance its finalizer, and the annotations that outlive its status, in one
// patch and only if they differ.
func (r *Reconciler) writeMetadata(ctx context.Context, p *pass) error {
	next := p.metadata()
	if len(p.status.TrackedGVKs) > 0 {
		controllerutil.AddFinalizer(next, v2alpha1.InstanceFinalizer)
	}
	for key, value := range map[string]string{
		v2alpha1.TrackedGVKsAnnotation: strings.Join(p.status.TrackedGVKs, ","),
		v2alpha1.FrozenAnnotation:      p.frozen,
	} {
		if value == "" {
			delete(next.Annotations, key)
		} else {
			metav1.SetMetaDataAnnotation(&next.ObjectMeta, key, value)
		}
	}
	return r.patchMetadata(ctx, p, next)
}

// metadata returns a copy of that part of the instance. Writing through it spares both ends the encoding
// of the rest in the answer.
func (p *pass) metadata() *metav1.PartialObjectMetadata {
	part := &metav1.PartialObjectMetadata{ObjectMeta: *p.instance.ObjectMeta.DeepCopy()}
	part.SetGroupVersionKind(v2alpha1.GroupVersion.WithKind("TemplateInstance"))
	return part
}

func (r *Reconciler) patchMetadata(ctx context.Context, p *pass, next *metav1.PartialObjectMetadata) error {
	if maps.Equal(next.Annotations, p.instance.Annotations) && slices.Equal(next.Finalizers, p.instance.Finalizers) {
		return nil
	}
	if err := r.Client.Patch(ctx, next, client.MergeFromWithOptions(p.metadata(), client.MergeFromWithOptimisticLock{})); err != nil {
		return err
	}
	p.takeMetadata(next)
	return nil
}

func (p *pass) takeMetadata(answer *metav1.PartialObjectMetadata) {
	p.instance.ResourceVersion, p.instance.Annotations, p.instance.Finalizers = answer.ResourceVersion, answer.Annotations, answer.Finalizers
}

package diff

import (
	"context"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

// setReader shows an instanceset.Registry the cluster with the proposals applied, and sends no request for each namespace.
type setReader struct {
	client.Reader
	cluster *Cluster
	// namesakes holds the live instances that have the name of a proposed set.
	namesakes map[client.ObjectKey]*v2alpha1.TemplateInstance

	mu sync.Mutex
	// sets holds those that are proposed, and the live ones that were asked for. One that is missing is nil.
	sets map[client.ObjectKey]*v2alpha1.TemplateInstanceSet
}

func newSetReader(live client.Reader, cluster *Cluster) *setReader {
	r := &setReader{
		Reader: live, cluster: cluster,
		namesakes: map[client.ObjectKey]*v2alpha1.TemplateInstance{}, sets: map[client.ObjectKey]*v2alpha1.TemplateInstanceSet{},
	}
	for _, p := range cluster.proposals.Sets {
		r.sets[client.ObjectKeyFromObject(p.Set)] = p.Set
	}
	return r
}

func (r *setReader) readNamesakes(ctx context.Context, name string) error {
	keep := func(instance *v2alpha1.TemplateInstance) {
		r.namesakes[client.ObjectKeyFromObject(instance)] = instance
	}
	if err := each(ctx, r.Reader, &v2alpha1.TemplateInstanceList{}, keep, client.MatchingFields{metav1.ObjectNameField: name}); err != nil {
		return fmt.Errorf("listing the instances of its name in all namespaces: %w", err)
	}
	return nil
}

// Get finds an instance only among the proposals and the namesakes.
func (r *setReader) Get(ctx context.Context, key client.ObjectKey, into client.Object, options ...client.GetOption) error {
	switch into := into.(type) {
	case *v2alpha1.TemplateInstance:
		if p := r.cluster.proposedInstances[key]; p != nil {
			*into = *p.Instance
			return nil
		}
		if live := r.namesakes[key]; live != nil && !r.cluster.deleted.Has(key) {
			*into = *live
			return nil
		}
	case *v2alpha1.TemplateInstanceSet:
		set, err := r.set(ctx, key)
		if err != nil {
			return err
		}
		if set != nil {
			*into = *set
			return nil
		}
	default:
		return r.Reader.Get(ctx, key, into, options...)
	}
	return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
}

func (r *setReader) set(ctx context.Context, key client.ObjectKey) (*v2alpha1.TemplateInstanceSet, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if set, known := r.sets[key]; known {
		return set, nil
	}
	set := &v2alpha1.TemplateInstanceSet{}
	switch err := r.Reader.Get(ctx, key, set); {
	case apierrors.IsNotFound(err) || meta.IsNoMatchError(err):
		set = nil
	case apierrors.IsForbidden(err):
		// Only a mark with a valid signature leads here, and a set takes its marks off when it goes.
		set.Namespace, set.Name = key.Namespace, key.Name
	case err != nil:
		return nil, fmt.Errorf("reading TemplateInstanceSet %s: %w", key, err)
	}
	r.sets[key] = set
	return set, nil
}

// List includes the Namespaces that do not exist yet.
func (r *setReader) List(ctx context.Context, into client.ObjectList, options ...client.ListOption) error {
	namespaces, ok := into.(*corev1.NamespaceList)
	if !ok {
		return r.Reader.List(ctx, into, options...)
	}
	for _, namespace := range r.cluster.namespaces {
		namespaces.Items = append(namespaces.Items, *namespace)
	}
	return nil
}

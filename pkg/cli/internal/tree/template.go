package tree

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/pager"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// addFleet gives a Template's node its instances, each below its typed object if it has one.
func (r Reader) addFleet(ctx context.Context, node *Node) error {
	err := r.eachInstance(ctx, metav1.ListOptions{}, func(u *unstructured.Unstructured) error {
		instance := &v2alpha1.TemplateInstance{}
		err := runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, instance)
		if err == nil && instance.TemplateKey() == (types.NamespacedName{Namespace: node.id.Namespace, Name: node.id.Name}) {
			node.children = append(node.children, assess(object.Snapshot(u), builtIn))
		}
		return err
	})
	if apierrors.IsForbidden(err) {
		return fmt.Errorf("you may not list its instances in all namespaces; name one of them instead: %w", err)
	}
	instances := node.children
	node.children = make([]*Node, len(instances))
	inParallel(instances, func(i int, instance *Node) { node.children[i] = r.withTypedObject(ctx, instance) })
	return err
}

func (r Reader) eachInstance(ctx context.Context, options metav1.ListOptions, do func(*unstructured.Unstructured) error) error {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return r.Client.Resource(v2alpha1.GroupVersion.WithResource("templateinstances")).List(ctx, options)
	})
	return pages.EachListItemWithAlloc(ctx, options, func(item runtime.Object) error {
		u, _ := item.(*unstructured.Unstructured)
		return do(u)
	})
}

package manager

import (
	"context"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

// This file lets the manager start without the CRD of sets, and find it later. Otherwise a deleted CRD, or an upgrade
// of the image alone, would stop every instance and have the webhooks refuse every request.

var setKind = v2alpha1.GroupVersion.WithKind(v2alpha1.KindSet)

// setMapper knows the resource of sets without asking the server.
type setMapper struct{ meta.RESTMapper }

func newMapper(config *rest.Config, httpClient *http.Client) (meta.RESTMapper, error) {
	mapper, err := apiutil.NewDynamicRESTMapper(config, httpClient)
	return setMapper{mapper}, err
}

func (m setMapper) RESTMapping(kind schema.GroupKind, versions ...string) (*meta.RESTMapping, error) {
	if kind != setKind.GroupKind() {
		return m.RESTMapper.RESTMapping(kind, versions...)
	}
	resource := v2alpha1.GroupVersion.WithResource(v2alpha1.ResourceSets)
	return &meta.RESTMapping{Resource: resource, GroupVersionKind: setKind, Scope: meta.RESTScopeNamespace}, nil
}

// emptyWithoutCRD lists no sets while they are not served. The watch then fails, and the informer logs that and tries again.
func emptyWithoutCRD(source toolscache.ListerWatcherWithContext) toolscache.ListerWatcher {
	return &toolscache.ListWatch{
		WatchFuncWithContext: source.WatchWithContext,
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			list, err := source.ListWithContext(ctx, options)
			if apierrors.IsNotFound(err) {
				return &v2alpha1.TemplateInstanceSetList{}, nil
			}
			return list, err
		},
	}
}

package typed

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/rbac"
	"github.com/templateoperator/template-operator/pkg/typedkind"
	"github.com/templateoperator/template-operator/pkg/typedkind/definition"
)

// RefusalError is why a kind is not published. Its Reason is one of the APIPublished condition's.
type RefusalError struct {
	Reason string
	Err    error
}

func (r *RefusalError) Error() string { return r.Err.Error() }

func refuse(reason, format string, args ...any) error {
	return &RefusalError{Reason: reason, Err: fmt.Errorf(format, args...)}
}

// Publish brings the CRD of a valid Template up to date, and returns nil once its objects are served. It fills in the
// input's Served and Stored. The error is a *RefusalError, an *await.Error, or a fault that a retry may remove.
func (r *Reconciler) Publish(ctx context.Context, in definition.Input) (err error) {
	kind, _ := typedkind.Of(in.Template)
	if in.Served, err = r.crds.get(ctx, kind.CRDName()); err != nil {
		return err
	}
	if err := r.checkClaim(kind, in); err != nil {
		return err
	}
	crd, err := r.writeCRD(ctx, kind, in)
	switch {
	case errors.Is(err, definition.ErrTypeChanged):
		return &RefusalError{Reason: v2alpha1.ReasonTypeChanged, Err: err}
	case apierrors.IsInvalid(err):
		return refuse(v2alpha1.ReasonPublishFailed, "the API server refuses CustomResourceDefinition %s: %w", kind.CRDName(), err)
	case err != nil:
		return explainDenial(kind, err)
	case apihelpers.IsCRDConditionFalse(crd, apiextensionsv1.NamesAccepted):
		return refuse(v2alpha1.ReasonCRDConflict, "another CRD of %s has one of the names of %s: %s; choose another kind", kind.GVK.Group, crd.Name,
			apihelpers.FindCRDCondition(crd, apiextensionsv1.NamesAccepted).Message)
	case !apihelpers.IsCRDConditionTrue(crd, apiextensionsv1.Established):
		return refuse(v2alpha1.ReasonWaiting, "the API server has not established CustomResourceDefinition %s yet", crd.Name)
	}
	served, err := r.watchOf(crd)
	if err == nil {
		err = served.objects.Polling()
	}
	if denied := r.kinds.deniedFor(crd.Name); err == nil && len(denied) > 0 {
		return lacksRights(kind, fmt.Errorf("the operator is forbidden to %s", strings.Join(denied, ", ")))
	}
	return explainDenial(kind, err)
}

// checkClaim returns a *RefusalError unless the Template may write the CRD now.
func (r *Reconciler) checkClaim(kind typedkind.Kind, in definition.Input) error {
	if in.Served != nil {
		if err := kind.CheckCRD(in.Served); err != nil {
			return &RefusalError{Reason: v2alpha1.ReasonCRDConflict, Err: err}
		}
		if in.Served.DeletionTimestamp != nil {
			return refuse(v2alpha1.ReasonWaiting, "CustomResourceDefinition %s is being deleted; the instances of its objects stay", kind.CRDName())
		}
		return nil
	}
	if in.Template.DeletionTimestamp != nil {
		return refuse(v2alpha1.ReasonWaiting, "the Template is being deleted, so CustomResourceDefinition %s is not made again", kind.CRDName())
	}
	// The server would store the CRD and never serve it, and we delete none.
	if other, err := r.Catalog.Nearest(kind.GVK); err == nil && other.Resource.GroupResource() != kind.Resource().GroupResource() {
		return refuse(v2alpha1.ReasonCRDConflict, "the cluster already has the kind %s, as %s; choose another kind or group", kind.GVK.Kind, other.Resource.GroupResource())
	}
	return nil
}

// writeCRD returns the CRD as it is afterwards. It goes by the watch to find that nothing has to change, but by a list of
// its own for what it writes, since a field that is dropped too soon is lost.
func (r *Reconciler) writeCRD(ctx context.Context, kind typedkind.Kind, in definition.Input) (*apiextensionsv1.CustomResourceDefinition, error) {
	var wanted *apiextensionsv1.CustomResourceDefinition
	for _, stored := range []func() ([]map[string]any, error){
		func() ([]map[string]any, error) { return r.watchedSpecs(in.Served) },
		func() ([]map[string]any, error) { return r.listSpecs(ctx, kind) },
	} {
		var err error
		in.Stored = stored
		if wanted, err = definition.Build(in); err != nil || (in.Served != nil && definition.IsServed(wanted, in.Served)) {
			return in.Served, err
		}
	}
	crd, err := r.crds.apply(ctx, wanted, in.Served)
	if err == nil {
		log.FromContext(ctx).Info("Wrote the CustomResourceDefinition", "crd", crd.Name)
	}
	return crd, err
}

// watchOf returns the watch on a CRD's objects, or why that has no data.
func (r *Reconciler) watchOf(crd *apiextensionsv1.CustomResourceDefinition) (*servedKind, error) {
	served := r.kinds.get(crd.Name)
	if served == nil || served.crd.UID != crd.UID || served.crd.Generation < crd.Generation {
		return nil, await.For(await.Watch, "the first list of %s", crd.Name)
	}
	return served, served.objects.Err()
}

func (r *Reconciler) watchedSpecs(crd *apiextensionsv1.CustomResourceDefinition) (specs []map[string]any, err error) {
	served, err := r.watchOf(crd)
	if err != nil {
		return nil, err
	}
	for _, live := range served.objects.List() {
		specs = append(specs, specOf(live.Decode()))
	}
	return specs, nil
}

func (r *Reconciler) listSpecs(ctx context.Context, kind typedkind.Kind) (specs []map[string]any, err error) {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return r.Dynamic.Resource(kind.Resource()).List(ctx, options)
	})
	pages.PageBufferSize = 0
	err = pages.EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		typed, _ := item.(*unstructured.Unstructured)
		specs = append(specs, specOf(typed))
		return nil
	})
	return specs, err
}

func specOf(typed *unstructured.Unstructured) map[string]any {
	spec, _ := typed.Object["spec"].(map[string]any)
	return spec
}

// Objects returns the objects of a Template's kind. After an *await.Error the Template is enqueued.
func (r *Reconciler) Objects(ctx context.Context, template *v2alpha1.Template) ([]*object.Live, error) {
	kind, ok := typedkind.Of(template)
	if !ok {
		return nil, nil
	}
	crd, err := r.crds.get(ctx, kind.CRDName())
	if crd == nil || kind.CheckCRD(crd) != nil || !apihelpers.IsCRDConditionTrue(crd, apiextensionsv1.Established) {
		return nil, err
	}
	served, err := r.watchOf(crd)
	if await.Pending(err) {
		return nil, err
	}
	// A kind that cannot be listed shows no objects. Their instances still count.
	return served.objects.List(), nil
}

// explainDenial turns a 403 into a *RefusalError.
func explainDenial(kind typedkind.Kind, err error) error {
	if apierrors.IsForbidden(err) {
		return lacksRights(kind, err)
	}
	return err
}

func lacksRights(kind typedkind.Kind, err error) error {
	var rules []string
	for _, rule := range kind.OperatorRules() {
		rules = append(rules, rbac.Spell(rule))
	}
	return refuse(v2alpha1.ReasonAccessDenied, "%w; grant the operator's account a ClusterRole with these rules, which template-operator render --rbac prints: %s",
		err, strings.Join(rules, ", "))
}

package v2alpha1

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/rbac"
	"github.com/templateoperator/template-operator/pkg/kube/watch"
	"github.com/templateoperator/template-operator/pkg/parameters"
	"github.com/templateoperator/template-operator/pkg/parameters/sources"
	"github.com/templateoperator/template-operator/pkg/render/helm"
	"github.com/templateoperator/template-operator/pkg/spec"
	"github.com/templateoperator/template-operator/pkg/typedkind"
)

// CheckNamespace returns a *Failure unless the Template serves the instance's namespace.
func CheckNamespace(template *v2alpha1.Template, namespace *corev1.Namespace) error {
	if spec.Admits(template, namespace) {
		return nil
	}
	return &Failure{Condition: v2alpha1.ConditionTargetNamespaceAllowed, Reason: v2alpha1.ReasonNamespaceNotPermitted,
		Err: fmt.Errorf("Template %s does not serve namespace %s; its publisher can admit it in spec.targetNamespaces", //nolint:staticcheck // It starts with a kind.
			client.ObjectKeyFromObject(template), namespace.Name)}
}

// Cluster holds what the Resolvers of all instances share.
type Cluster struct {
	Watches *watch.Hub
	Kinds   *discovery.Catalog
	Rights  *rbac.Operator
	Trust   spec.Trust
	// Published may be nil where nothing waits for an object's health.
	Published typedkind.Published
}

// Resolver reads what one instance depends on and does not own: its ServiceAccount, its parameters'
// sources, its chart's Secret and a Helm release. It keeps them watched between reconciles.
type Resolver struct {
	// Sources reads the parameters.
	Sources *sources.Reader

	cluster Cluster
	inputs  *watch.Set
	// needed and readSource say what has been used since Begin.
	needed     sets.Set[watch.Target]
	readSource bool
}

// NewResolver returns the Resolver for an instance. enqueue is called when something that it has read
// changes, or enqueueBulk if many instances read that.
func (c Cluster) NewResolver(key types.NamespacedName, enqueue, enqueueBulk func()) *Resolver {
	watches := func(purpose string) *watch.Set {
		return c.Watches.NewSet(watch.Subscriber{Key: purpose + "/" + key.String(), Enqueue: enqueue, EnqueueBulk: enqueueBulk})
	}
	return &Resolver{cluster: c, inputs: watches("inputs"), Sources: sources.NewReader(watches("sources"), c.Kinds)}
}

// Begin starts a reconcile.
func (r *Resolver) Begin() { r.needed, r.readSource = nil, false }

// Finish ends the watches that have not been used since Begin, and reports whether any source has been.
func (r *Resolver) Finish() (readSource bool) {
	r.inputs.Retain(r.needed.Has)
	if r.readSource {
		r.Sources.Finish()
	} else {
		r.Sources.Close()
	}
	return r.readSource
}

// Close ends every watch. The Resolver can be used again.
func (r *Resolver) Close() {
	r.Begin()
	r.Finish()
}

// Follow has changes to one more object enqueue the instance.
func (r *Resolver) Follow(target watch.Target) {
	if r.needed == nil {
		r.needed = sets.Set[watch.Target]{}
	}
	r.needed.Insert(target)
	r.inputs.Follow(target)
}

// read returns one named object, or nil, and follows it.
func (r *Resolver) read(target watch.Target) (*object.Live, error) {
	r.Follow(target)
	informer, err := r.inputs.Open(target)
	return informer.Get(target.Namespace, target.Name), err
}

// HelmRelease describes the release that an instance of a Helm Template may take over, and follows its Secrets.
func (r *Resolver) HelmRelease(template *v2alpha1.Template, instance *v2alpha1.TemplateInstance) (inventory.HelmRelease, error) {
	name := cmp.Or(template.Spec.Helm.ReleaseName, helm.ReleaseName(typedkind.Subject(instance).Name))
	if len(validation.IsValidLabelValue(name)) > 0 {
		// Helm could not have stored such a release.
		return inventory.ReadHelmRelease(instance.Namespace, name, nil), nil
	}
	target := watch.Target{
		Resource: corev1.SchemeGroupVersion.WithResource("secrets"), Namespace: instance.Namespace,
		LabelSelector: inventory.HelmSelector(name), MetadataOnly: true,
	}
	r.Follow(target)
	informer, err := r.inputs.Open(target)
	return inventory.ReadHelmRelease(instance.Namespace, name, informer.List()), rbac.Explain(err, target.Resource.GroupResource())
}

// Resolve checks the Template, finds the instance's account and gives the parameters their values. It fails
// with a *Failure or an *await.Error, unless the API server does.
func (r *Resolver) Resolve(ctx context.Context, template *v2alpha1.Template, instance *v2alpha1.TemplateInstance, namespace *corev1.Namespace) (Request, error) {
	request := Request{Template: template, Instance: instance, Namespace: namespace, Read: r.read, Published: r.cluster.Published}
	request.Release = func() (inventory.HelmRelease, error) { return r.HelmRelease(template, instance) }
	var err error
	if request.Checked, err = spec.CheckRender(template, r.cluster.Trust); err != nil {
		return request, &Failure{Condition: v2alpha1.ConditionRendered, Reason: spec.Reason(err, v2alpha1.ReasonTemplateInvalid),
			Err: fmt.Errorf("Template %s needs fixing: %w", instance.TemplateKey(), err)} //nolint:staticcheck // It starts with a kind.
	}
	if request.User, err = r.user(ctx, template, instance); err != nil {
		return request, err
	}
	r.Sources.Begin(sources.Scope{
		Namespace: instance.Namespace, TemplateNamespace: template.Namespace, Generation: instance.Generation,
		User: request.User, Confined: request.User == "" && r.cluster.Trust.Confines(instance.Namespace),
	})
	request.Parameters, err = request.Checked.Parameters.Resolve(instance.Spec.Parameters, func(source parameters.Request) (any, error) {
		r.readSource = true
		return r.Sources.Read(ctx, source)
	})
	if invalid, ok := errors.AsType[*parameters.Error](err); ok {
		return request, parameterFailure(invalid.Reason, invalid.Transient, typedkind.InSpec(instance, invalid))
	}
	return request, err
}

func parameterFailure(reason string, retry bool, err error) error {
	return &Failure{Condition: v2alpha1.ConditionParametersValid, Reason: reason, Retry: retry, Err: err}
}

// user returns the user that the instance reads as and, if its Template says so, applies as. It is empty
// for the operator's own.
func (r *Resolver) user(ctx context.Context, template *v2alpha1.Template, instance *v2alpha1.TemplateInstance) (string, error) {
	ref, namespace := instance.Spec.ServiceAccountRef, instance.Namespace
	if ref == nil && template.Spec.AppliesAsAccount() {
		return "", parameterFailure(v2alpha1.ReasonServiceAccountRequired, false, fmt.Errorf( //nolint:staticcheck // It starts with a kind.
			"Template %s applies its objects as the instance's ServiceAccount; name one in spec.serviceAccountRef", instance.TemplateKey()))
	}
	if ref == nil {
		return "", nil
	}
	account, err := r.read(watch.Target{Resource: corev1.SchemeGroupVersion.WithResource("serviceaccounts"), Namespace: namespace, Name: ref.Name})
	switch {
	case await.Pending(err):
		return "", err
	case err != nil:
		return "", parameterFailure(v2alpha1.ReasonParameterResolutionFailed, true, fmt.Errorf("reading ServiceAccount %s/%s: %w", namespace, ref.Name, err))
	case account == nil:
		return "", parameterFailure(v2alpha1.ReasonServiceAccountNotFound, false,
			fmt.Errorf("ServiceAccount %s/%s does not exist; create it, or correct spec.serviceAccountRef", namespace, ref.Name))
	}
	allowed, err := r.cluster.Rights.CanImpersonate(ctx, namespace, ref.Name)
	if err == nil && !allowed {
		return "", parameterFailure(v2alpha1.ReasonImpersonationNotPermitted, true, rbac.Denied(
			"the operator may not impersonate ServiceAccount %s/%s; in namespace %[1]s, grant its account the rule %[3]s",
			namespace, ref.Name, rbac.ImpersonationRule(ref.Name)))
	}
	return rbac.AccountUser(namespace, ref.Name), err
}

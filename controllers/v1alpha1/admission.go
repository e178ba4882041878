package v1alpha1

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	configure "k8s.io/client-go/applyconfigurations/admissionregistration/v1"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/templateoperator/template-operator/apis/v1alpha1"
	checks "github.com/templateoperator/template-operator/controllers/admission"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

const (
	instancesPath = "/validate-v1alpha1-instances"
	templatesPath = "/validate-v1alpha1-templates"
)

// ServeWebhooks registers the two refusals, and returns their configurations by path. They read from
// the API server, since a Template and its instance are often applied, or deleted, together.
func ServeWebhooks(server webhook.Server, reader client.Reader) map[string]*configure.ValidatingWebhookApplyConfiguration {
	r := refusals{reader}
	server.Register(instancesPath, checks.Counted("v1alpha1-instances", r.instance))
	server.Register(templatesPath, checks.Counted("v1alpha1-templates", r.template))

	hook := func(name string, resources []string, operations ...admissionv1.OperationType) *configure.ValidatingWebhookApplyConfiguration {
		return configure.ValidatingWebhook().WithName(name + "." + v1alpha1.GroupVersion.Group).
			WithAdmissionReviewVersions("v1").WithSideEffects(admissionv1.SideEffectClassNone).WithFailurePolicy(admissionv1.Fail).
			WithRules(configure.RuleWithOperations().WithOperations(operations...).WithResources(resources...).
				WithAPIGroups(v1alpha1.GroupVersion.Group).WithAPIVersions(v1alpha1.GroupVersion.Version))
	}
	return map[string]*configure.ValidatingWebhookApplyConfiguration{
		templatesPath: hook("templates", []string{"templates"}, admissionv1.Delete),
		// The garbage collector must be able to take its finalizers off, whatever else is gone or down.
		instancesPath: hook("instances", []string{"templateinstances", "clustertemplateinstances"}, admissionv1.Create, admissionv1.Update).
			WithMatchConditions(configure.MatchCondition().WithName("not-being-deleted").WithExpression("!has(object.metadata.deletionTimestamp)")),
	}
}

type refusals struct{ reader client.Reader }

// instance refuses an instance of either kind whose Template does not exist.
func (r refusals) instance(ctx context.Context, request admission.Request) admission.Response {
	var instance struct{ Spec struct{ Template string } }
	if err := json.Unmarshal(request.Object.Raw, &instance); err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	name := instance.Spec.Template
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return admission.Denied(missingTemplate(name))
	}
	template := metadataOf(v1alpha1.KindTemplate, &v1alpha1.Template{})
	switch err := r.reader.Get(ctx, client.ObjectKey{Name: name}, template); {
	case apierrors.IsNotFound(err) || template.DeletionTimestamp != nil:
		return admission.Denied(missingTemplate(name))
	case err != nil:
		return admission.Errored(http.StatusInternalServerError, fmt.Errorf("looking for Template %s: %w", name, err))
	}
	return admission.Allowed("")
}

// template refuses to delete a Template that instances name.
func (r refusals) template(ctx context.Context, request admission.Request) admission.Response {
	// The request itself has no name when a whole collection is deleted.
	var template metav1.PartialObjectMetadata
	if err := json.Unmarshal(request.OldObject.Raw, &template); err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	users, err := r.users(ctx, template.Name)
	if err != nil {
		return admission.Errored(http.StatusInternalServerError, fmt.Errorf("looking for the instances of Template %s: %w", template.Name, err))
	}
	if len(users) > 0 {
		return admission.Denied(fmt.Sprintf("Template %q is still used by %s: %s; delete them first",
			template.Name, messages.Count(len(users), "instance"), messages.List(users, ", ")))
	}
	return admission.Allowed("")
}

func (r refusals) users(ctx context.Context, template string) ([]string, error) {
	var users []string
	for _, kind := range []string{v1alpha1.KindClusterInstance, v1alpha1.KindInstance} {
		pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			page := &unstructured.UnstructuredList{}
			page.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(kind + "List"))
			return page, r.reader.List(ctx, page, client.Limit(options.Limit), client.Continue(options.Continue))
		})
		err := pages.EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
			u, _ := item.(*unstructured.Unstructured)
			if name, _, _ := unstructured.NestedString(u.Object, "spec", "template"); name == template && u.GetDeletionTimestamp() == nil {
				users = append(users, object.IDOf(u).String())
			}
			return nil
		})
		if err != nil && !apierrors.IsNotFound(err) {
			return nil, err
		}
	}
	return users, nil
}

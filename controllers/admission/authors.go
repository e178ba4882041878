// Package admission serves the webhooks: one checks the RBAC of whoever writes a spec, and the others refuse
// edits of the objects of strict instances, and of the instances of sets and typed objects.
package admission

import (
	"context"
	"fmt"
	"net/http"
	"reflect"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/instanceset"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/rollout"
	"github.com/templateoperator/template-operator/pkg/spec"
)

// maxRefusals ends the checks of a request that is refused anyway.
const maxRefusals = 10

// Authors admits a spec only if its author has the rights that the operator would use for it.
type Authors struct {
	Cache     client.Reader
	Dynamic   dynamic.Interface
	Sets      instanceset.Registry
	Reviews   authorizationclient.SubjectAccessReviewInterface
	Kinds     *discovery.Catalog
	Renderers *render.Pool
	Revisions *rollout.Store
	Trust     spec.Trust
	// Check is false when --check-authors is.
	Check bool
	// Operator is the operator's own user name. Whatever it writes was rendered by a Template that was already admitted.
	Operator string
}

// permission is a right that an author must have, with the cause that requires it and the remedy for its lack.
type permission struct {
	attributes    authorizationv1.ResourceAttributes
	cause, remedy string
	// waivedForPublishers says that the right to publish is enough too.
	waivedForPublishers bool
}

// findings are what a spec asks of its author, and what is wrong with it.
type findings struct {
	permissions []permission
	faults      []string
	// preview returns what status is going to report as invalid. Only an admitted author is told.
	preview func(context.Context) error
}

// Handle checks a new or changed spec.
func (a *Authors) Handle(ctx context.Context, request admission.Request) admission.Response {
	if sameSpec(request.OldObject.Raw, request.Object.Raw) {
		return admission.Allowed("")
	}
	found, err := a.inspect(ctx, request)
	if err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	rendered := request.UserInfo.Username == a.Operator
	if len(found.faults) == 0 && a.Check && !rendered {
		if found.faults, err = a.missingPermissions(ctx, request.UserInfo, found.permissions); err != nil {
			return admission.Errored(http.StatusInternalServerError, fmt.Errorf("checking your rights: %w", err))
		}
	}
	switch {
	case len(found.faults) > 0:
		return admission.Denied(strings.Join(found.faults, "; "))
	case rendered:
		return admission.Allowed("")
	}
	return admission.Allowed("").WithWarnings(warnings(found.preview(ctx))...)
}

func (a *Authors) inspect(ctx context.Context, request admission.Request) (findings, error) {
	switch request.Kind.Kind {
	case "Template":
		template := &v2alpha1.Template{}
		if err := json.Unmarshal(request.Object.Raw, template); err != nil {
			return findings{}, err
		}
		// A request to create has no old object.
		before := &v2alpha1.Template{}
		if err := json.Unmarshal(request.OldObject.Raw, before); err != nil && len(request.OldObject.Raw) > 0 {
			return findings{}, err
		}
		if refusal, err := a.refusalForKind(ctx, template, before); refusal != "" || err != nil {
			return findings{faults: []string{refusal}}, err
		}
		return a.inspectTemplate(ctx, template, before), nil
	case v2alpha1.KindSet:
		set := &v2alpha1.TemplateInstanceSet{}
		if err := json.Unmarshal(request.Object.Raw, set); err != nil {
			return findings{}, err
		}
		return a.inspectSet(set), nil
	}
	instance := &v2alpha1.TemplateInstance{}
	if err := json.Unmarshal(request.Object.Raw, instance); err != nil {
		return findings{}, err
	}
	instantiable, err := a.inspectInstantiable(ctx, request, instance)
	if len(instantiable.faults) > 0 || err != nil {
		return instantiable, err
	}
	found := a.inspectInstance(ctx, request, instance)
	found.permissions = append(found.permissions, instantiable.permissions...)
	return found, nil
}

func sameSpec(before, after []byte) bool {
	var old, next struct {
		Spec map[string]any `json:"spec"`
	}
	return json.Unmarshal(before, &old) == nil && json.Unmarshal(after, &next) == nil && reflect.DeepEqual(old, next)
}

func (a *Authors) missingPermissions(ctx context.Context, user authenticationv1.UserInfo, permissions []permission) ([]string, error) {
	var refusals []string
	asked := sets.Set[authorizationv1.ResourceAttributes]{}
	for _, p := range permissions {
		if len(refusals) == maxRefusals || asked.Has(p.attributes) {
			continue
		}
		asked.Insert(p.attributes)
		met, err := isAllowed(ctx, a.Reviews, user, p.attributes)
		if err == nil && !met && p.waivedForPublishers {
			met, err = isAllowed(ctx, a.Reviews, user, publishPermission)
		}
		if err != nil {
			return nil, err
		}
		if !met {
			refusals = append(refusals, fmt.Sprintf("%s, but user %q may not %s: %s", p.cause, user.Username, describe(p.attributes), p.remedy))
		}
	}
	return refusals, nil
}

func isAllowed(ctx context.Context, reviews authorizationclient.SubjectAccessReviewInterface, user authenticationv1.UserInfo, right authorizationv1.ResourceAttributes) (bool, error) {
	// OpenShift keeps a token's scopes here.
	extra := map[string]authorizationv1.ExtraValue{}
	for key, values := range user.Extra {
		extra[key] = authorizationv1.ExtraValue(values)
	}
	review, err := reviews.Create(ctx, &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: user.Username, UID: user.UID, Groups: user.Groups, Extra: extra, ResourceAttributes: &right,
	}}, metav1.CreateOptions{})
	if err != nil {
		return false, err
	}
	return review.Status.Allowed, nil
}

func describe(right authorizationv1.ResourceAttributes) string {
	text := right.Verb + " " + strings.TrimSuffix(right.Resource+"."+right.Group, ".")
	if right.Name != "" {
		text += fmt.Sprintf(" %q", right.Name)
	}
	if right.Namespace == "" {
		return text + " cluster-wide"
	}
	return text + " in namespace " + right.Namespace
}

// warnings returns one for each line of an error, since a warning cannot hold a line break.
func warnings(err error) []string {
	if err == nil {
		return nil
	}
	var lines []string
	for line := range strings.Lines(err.Error()) {
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	return lines
}

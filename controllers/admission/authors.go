// Package admission serves the webhooks: the checks on authors, and the strict guard.
package admission

import (
	"context"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kinds"
	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/templates"
)

// maxRefusals ends the checks of a request that is refused anyway.
const maxRefusals = 10

// Authors admits a spec only if its author holds the rights that the operator would use for it.
type Authors struct {
	Cache     client.Reader
	Reviews   authorizationclient.SubjectAccessReviewInterface
	Kinds     *kinds.Catalog
	Renderers *render.Pool
	Trust     templates.Trust
	// Check is false when --check-authors is.
	Check bool
	// Operator is the operator's own user name. What it writes, an admitted Template has rendered.
	Operator string
}

// need is a right that an author must hold, with what asks for it and what to do without it.
type need struct {
	right         authorizationv1.ResourceAttributes
	cause, remedy string
}

// findings are what a spec asks of its author, and what is wrong with it.
type findings struct {
	needs    []need
	faults   []string
	warnings []string
}

// Handle checks a new or changed spec.
func (a *Authors) Handle(ctx context.Context, request admission.Request) admission.Response {
	if sameSpec(request.OldObject.Raw, request.Object.Raw) {
		return admission.Allowed("")
	}
	var found findings
	var err error
	if request.Kind.Kind == "Template" {
		template := &v2alpha1.Template{}
		if err = json.Unmarshal(request.Object.Raw, template); err == nil {
			found = a.inspectTemplate(ctx, template, request.UserInfo.Username != a.Operator)
		}
	} else {
		instance := &v2alpha1.TemplateInstance{}
		if err = json.Unmarshal(request.Object.Raw, instance); err == nil {
			found = a.inspectInstance(ctx, instance)
		}
	}
	if err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	if len(found.faults) == 0 && a.Check && request.UserInfo.Username != a.Operator {
		if found.faults, err = a.unmet(ctx, request.UserInfo, found.needs); err != nil {
			return admission.Errored(http.StatusInternalServerError, fmt.Errorf("checking your rights: %w", err))
		}
	}
	if len(found.faults) > 0 {
		return admission.Denied(strings.Join(found.faults, "; "))
	}
	return admission.Allowed("").WithWarnings(found.warnings...)
}

func sameSpec(before, after []byte) bool {
	var old, next struct {
		Spec map[string]any `json:"spec"`
	}
	return json.Unmarshal(before, &old) == nil && json.Unmarshal(after, &next) == nil && reflect.DeepEqual(old, next)
}

func (a *Authors) unmet(ctx context.Context, user authenticationv1.UserInfo, needs []need) ([]string, error) {
	extra := map[string]authorizationv1.ExtraValue{}
	for key, values := range user.Extra {
		extra[key] = authorizationv1.ExtraValue(values)
	}
	var refusals []string
	for i, n := range needs {
		if len(refusals) == maxRefusals || slices.ContainsFunc(needs[:i], func(other need) bool { return other.right == n.right }) {
			continue
		}
		review, err := a.Reviews.Create(ctx, &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: user.Username, UID: user.UID, Groups: user.Groups, Extra: extra, ResourceAttributes: &n.right,
		}}, metav1.CreateOptions{})
		if err != nil {
			return nil, err
		}
		if !review.Status.Allowed {
			refusals = append(refusals, fmt.Sprintf("%s, but user %q may not %s: %s", n.cause, user.Username, describe(n.right), n.remedy))
		}
	}
	return refusals, nil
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

// warn adds one warning for each line of an error, since a warning cannot hold a line break.
func (f *findings) warn(err error) {
	if err == nil {
		return
	}
	for line := range strings.Lines(err.Error()) {
		f.warnings = append(f.warnings, strings.Join(strings.Fields(line), " "))
	}
}

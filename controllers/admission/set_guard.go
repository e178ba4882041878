package admission

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	admissionv1 "k8s.io/api/admission/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/apply/drift"
	"github.com/templateoperator/template-operator/pkg/instanceset"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// SetGuard refuses edits and deletions of the instances that sets keep. The webhook configuration has already let the
// exempt users through.
type SetGuard struct {
	Sets    instanceset.Registry
	Reviews authorizationclient.SubjectAccessReviewInterface
}

// editableBySetAuthors adds the annotations that ask something of one instance, which a set has no field for.
var editableBySetAuthors = alwaysEditable.
	And(drift.Path("metadata", "annotations", v2alpha1.ApprovePruneAnnotation)).
	And(drift.Path("metadata", "annotations", v2alpha1.RegenerateAnnotation)).
	And(drift.Path("metadata", "annotations", v2alpha1.RetryHooksAnnotation))

// Handle reviews an update or a deletion.
func (g *SetGuard) Handle(ctx context.Context, request admission.Request) admission.Response {
	instance := &v2alpha1.TemplateInstance{}
	if err := json.Unmarshal(request.OldObject.Raw, instance); err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	set, _, err := g.Sets.OwnerOf(ctx, instance)
	if err != nil {
		return admission.Errored(http.StatusInternalServerError, err)
	}
	if set == nil || instance.DeletionTimestamp != nil || object.IsNamespaceTerminating(ctx, g.Sets.Reader, instance.Namespace) {
		return admission.Allowed("")
	}
	refusal := "it cannot be deleted; it goes when the set no longer selects this namespace"
	if request.Operation == admissionv1.Update {
		refusal, err = g.reviewUpdate(ctx, request, set)
	}
	switch {
	case err != nil:
		return admission.Errored(http.StatusInternalServerError, err)
	case refusal == "":
		return admission.Allowed("")
	}
	return admission.Denied(fmt.Sprintf("TemplateInstance %s belongs to TemplateInstanceSet %s, so %s",
		client.ObjectKeyFromObject(instance), client.ObjectKeyFromObject(set), refusal))
}

// reviewUpdate returns why an update is refused, or "".
func (g *SetGuard) reviewUpdate(ctx context.Context, request admission.Request, set *v2alpha1.TemplateInstanceSet) (string, error) {
	before, after := &unstructured.Unstructured{}, &unstructured.Unstructured{}
	if err := errors.Join(before.UnmarshalJSON(request.OldObject.Raw), after.UnmarshalJSON(request.Object.Raw)); err != nil {
		return "", err
	}
	changed := drift.Changed(before.Object, after.Object, alwaysEditable)
	// Somebody else's finalizer could keep a deleted instance, and so its name, from ever being made again.
	if !sets.New(before.GetFinalizers()...).HasAll(after.GetFinalizers()...) || removesOurFinalizer(before, after) {
		changed = append(changed, "metadata.finalizers")
	}
	switch {
	case len(changed) == 0:
		return "", nil
	case !removesOurFinalizer(before, after) && len(drift.Changed(before.Object, after.Object, editableBySetAuthors)) == 0:
		editSet := authorizationv1.ResourceAttributes{
			Verb: "update", Group: v2alpha1.GroupVersion.Group, Resource: v2alpha1.ResourceSets, Namespace: set.Namespace, Name: set.Name,
		}
		if allowed, err := isAllowed(ctx, g.Reviews, request.UserInfo, editSet); allowed || err != nil {
			return "", err
		}
		return "these fields can be changed only by whoever may edit the set: " + messages.List(changed, ", "), nil
	}
	return fmt.Sprintf("these fields cannot be changed: %s; the set's publisher can give this namespace other values in spec.overrides",
		messages.List(changed, ", ")), nil
}

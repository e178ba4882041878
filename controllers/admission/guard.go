package admission

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	admissionv1 "k8s.io/api/admission/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/apply/drift"
	"github.com/templateoperator/template-operator/pkg/instanceset"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/status/messages"
	"github.com/templateoperator/template-operator/pkg/typedkind"
)

// Guard refuses edits and deletions of the instances that sets and typed objects keep. The webhook configuration has
// already let the exempt users through.
type Guard struct {
	Sets    instanceset.Registry
	Dynamic dynamic.Interface
	Reviews authorizationclient.SubjectAccessReviewInterface
}

// keeper is the set or the typed object that an instance belongs to.
type keeper struct {
	name string
	// toDelete and toEdit say what to do instead.
	toDelete, toEdit string
	// editSet is the right with which a user may still change what is editableBySetAuthors. A typed object has none.
	editSet *authorizationv1.ResourceAttributes
}

// editableBySetAuthors adds the annotations that ask something of one instance, which a set has no field for.
var editableBySetAuthors = alwaysEditable.
	And(drift.Path("metadata", "annotations", v2alpha1.ApprovePruneAnnotation)).
	And(drift.Path("metadata", "annotations", v2alpha1.RegenerateAnnotation)).
	And(drift.Path("metadata", "annotations", v2alpha1.RetryHooksAnnotation))

// HandleSets reviews an update or a deletion of an instance that may be a set's.
func (g *Guard) HandleSets(ctx context.Context, request admission.Request) admission.Response {
	return g.handle(ctx, request, g.setOf)
}

// HandleKinds reviews an update or a deletion of an instance that may be a typed object's.
func (g *Guard) HandleKinds(ctx context.Context, request admission.Request) admission.Response {
	return g.handle(ctx, request, g.typedObjectOf)
}

func (g *Guard) setOf(ctx context.Context, instance *v2alpha1.TemplateInstance) (*keeper, error) {
	set, _, err := g.Sets.OwnerOf(ctx, instance)
	if set == nil {
		return nil, err
	}
	return &keeper{
		name:     "TemplateInstanceSet " + client.ObjectKeyFromObject(set).String(),
		toDelete: "it goes when the set no longer selects this namespace",
		toEdit:   "the set's publisher can give this namespace other values in spec.overrides",
		editSet: &authorizationv1.ResourceAttributes{
			Verb: "update", Group: v2alpha1.GroupVersion.Group, Resource: v2alpha1.ResourceSets, Namespace: set.Namespace, Name: set.Name,
		},
	}, nil
}

// typedObjectOf returns nil once the object is going or gone, so that an admin can delete what a deleted CRD has left
// behind. It asks the server, since only the leader watches typed objects.
func (g *Guard) typedObjectOf(ctx context.Context, instance *v2alpha1.TemplateInstance) (*keeper, error) {
	mark := typedkind.MarkOf(instance)
	if !mark.Signed(g.Sets.Key) {
		return nil, nil
	}
	typed, err := g.Dynamic.Resource(mark.Resource()).Namespace(instance.Namespace).Get(ctx, mark.Name, metav1.GetOptions{})
	switch {
	case isOutOfReach(err):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("reading %s: %w", mark, err)
	case typed.GetDeletionTimestamp() != nil:
		return nil, nil
	}
	return &keeper{
		name:     mark.String(),
		toDelete: fmt.Sprintf("delete the %s instead", mark.Kind),
		toEdit:   fmt.Sprintf("edit or annotate the %s instead, whose spec.instance has suspend, version and dependsOn", mark.Kind),
	}, nil
}

// isOutOfReach reports whether a read of typed objects has failed because there are none, or none that the operator serves.
func isOutOfReach(err error) bool { return apierrors.IsNotFound(err) || apierrors.IsForbidden(err) }

func (g *Guard) handle(ctx context.Context, request admission.Request, keeperOf func(context.Context, *v2alpha1.TemplateInstance) (*keeper, error)) admission.Response {
	instance := &v2alpha1.TemplateInstance{}
	if err := json.Unmarshal(request.OldObject.Raw, instance); err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	if instance.DeletionTimestamp != nil || object.IsNamespaceTerminating(ctx, g.Sets.Reader, instance.Namespace) {
		return admission.Allowed("")
	}
	keeper, err := keeperOf(ctx, instance)
	if err != nil {
		return admission.Errored(http.StatusInternalServerError, err)
	}
	if keeper == nil {
		return admission.Allowed("")
	}
	refusal := "it cannot be deleted; " + keeper.toDelete
	if request.Operation == admissionv1.Update {
		refusal, err = g.reviewUpdate(ctx, request, keeper)
	}
	switch {
	case err != nil:
		return admission.Errored(http.StatusInternalServerError, err)
	case refusal == "":
		return admission.Allowed("")
	}
	return admission.Denied(fmt.Sprintf("TemplateInstance %s belongs to %s, so %s", client.ObjectKeyFromObject(instance), keeper.name, refusal))
}

// reviewUpdate returns why an update is refused, or "".
func (g *Guard) reviewUpdate(ctx context.Context, request admission.Request, keeper *keeper) (string, error) {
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
	case keeper.editSet != nil && !removesOurFinalizer(before, after) && len(drift.Changed(before.Object, after.Object, editableBySetAuthors)) == 0:
		if allowed, err := isAllowed(ctx, g.Reviews, request.UserInfo, *keeper.editSet); allowed || err != nil {
			return "", err
		}
		return "these fields can be changed only by whoever may edit the set: " + messages.List(changed, ", "), nil
	}
	return fmt.Sprintf("these fields cannot be changed: %s; %s", messages.List(changed, ", "), keeper.toEdit), nil
}

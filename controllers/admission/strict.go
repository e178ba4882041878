package admission

import (
	"context"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/apply/drift"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/rbac"
	"github.com/templateoperator/template-operator/pkg/rollout"
	"github.com/templateoperator/template-operator/pkg/status/messages"
	"github.com/templateoperator/template-operator/pkg/typedkind"
)

// Strict refuses edits and deletions of the objects that strict instances own. The webhook
// configuration has already let the exempt users through.
type Strict struct {
	Cache     client.Reader
	Dynamic   dynamic.Interface
	Revisions *rollout.Store
}

// protection is what strict mode enforces for one object.
type protection struct {
	id       object.ID
	instance *v2alpha1.TemplateInstance
	ignore   drift.Ignore
}

// Handle reviews an update or a deletion.
func (s *Strict) Handle(ctx context.Context, request admission.Request) admission.Response {
	before, after := &unstructured.Unstructured{}, &unstructured.Unstructured{}
	if err := before.UnmarshalJSON(request.OldObject.Raw); err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	protected, err := s.protectionOf(ctx, before, request.UserInfo.Username)
	switch {
	case err != nil:
		return admission.Errored(http.StatusInternalServerError, err)
	case protected == nil:
		return admission.Allowed("")
	case request.Operation == admissionv1.Delete:
		return protected.deny("it cannot be deleted", fmt.Sprintf("delete %s, or take the object out of its Template", protected.editable()))
	}
	if err := after.UnmarshalJSON(request.Object.Raw); err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	changed := slices.Concat(drift.Changed(before.Object, after.Object, protected.ignore.And(alwaysEditable)), strippedMarks(before, after))
	slices.Sort(changed)
	return protected.reviewChange(slices.Compact(changed))
}

// alwaysEditable holds the fields that anybody may change, except for the operator's marks in them.
var alwaysEditable = drift.Bookkeeping.And(drift.Path("metadata", "finalizers"))

// strippedMarks returns the operator's own fields that an update changes, which ignoreFields never covers.
func strippedMarks(before, after *unstructured.Unstructured) []string {
	var stripped []string
	compare := func(field string, was, is map[string]string, keys ...string) {
		for _, key := range keys {
			if was[key] != is[key] {
				stripped = append(stripped, drift.Path("metadata", field, key).String())
			}
		}
	}
	compare("labels", before.GetLabels(), after.GetLabels(),
		inventory.LabelInstance, inventory.LabelName, inventory.LabelNamespace, inventory.LabelUID, inventory.LabelStrict)
	compare("annotations", before.GetAnnotations(), after.GetAnnotations(), inventory.AnnotationRef, inventory.AnnotationStamp)
	if removesOurFinalizer(before, after) {
		stripped = append(stripped, "metadata.finalizers")
	}
	// Our field set rightly shrinks when somebody else changes an ignored field, and at no other time.
	was, is := object.AppliedFields(before), object.AppliedFields(after)
	if was != nil && !reflect.DeepEqual(was, is) && (is == nil || len(drift.Changed(before.Object, after.Object, alwaysEditable)) == 0) {
		stripped = append(stripped, "metadata.managedFields")
	}
	return stripped
}

// removesOurFinalizer looks at all of them, since an instance has one of its own.
func removesOurFinalizer(before, after *unstructured.Unstructured) bool {
	return slices.ContainsFunc(before.GetFinalizers(), func(finalizer string) bool {
		return strings.HasPrefix(finalizer, inventory.Prefix) && !slices.Contains(after.GetFinalizers(), finalizer)
	})
}

// protectionOf returns nil if the user may do as they like with the object.
func (s *Strict) protectionOf(ctx context.Context, u *unstructured.Unstructured, user string) (*protection, error) {
	live := object.Snapshot(u.DeepCopy())
	owner, owned := inventory.OwnerOf(live)
	if !owned || live.Terminating || live.Labels.Get(inventory.LabelStrict) == "" {
		return nil, nil
	}
	instance := &v2alpha1.TemplateInstance{}
	if err := s.Cache.Get(ctx, owner, instance, client.UnsafeDisableDeepCopy); err != nil || !manages(instance, live) {
		return nil, client.IgnoreNotFound(err)
	}
	spec, err := s.effectiveSpec(ctx, instance)
	if err != nil || spec.SyncMode() != v2alpha1.SyncModeStrict {
		return nil, client.IgnoreNotFound(err)
	}
	account := instance.Spec.ServiceAccountRef
	if spec.AppliesAsAccount() && account != nil && user == rbac.AccountUser(instance.Namespace, account.Name) {
		return nil, nil
	}
	if object.IsNamespaceTerminating(ctx, s.Cache, live.ID.Namespace) {
		return nil, nil
	}
	// The Template's status reports a bad path. The good ones still count.
	ignore, _ := drift.ParseIgnore(spec.Sync.IgnoreFields)
	return &protection{id: live.ID, instance: instance, ignore: ignore}, nil
}

// manages reports whether the instance watches the object. Marks can be written by hand, and an
// object that only names an instance would be locked for good, since no reconcile would ever prune it.
func manages(instance *v2alpha1.TemplateInstance, live *object.Live) bool {
	return instance.DeletionTimestamp == nil && live.Labels.Get(inventory.LabelUID) == string(instance.UID) &&
		slices.ContainsFunc(discovery.ParseGVKs(instance.Status.TrackedGVKs), func(gvk schema.GroupVersionKind) bool {
			return gvk.GroupKind() == live.ID.GroupKind()
		})
}

// effectiveSpec returns the Template's spec as it applies to one instance, which a rollout may be keeping
// on an earlier revision. It is the cache's own: do not change it.
func (s *Strict) effectiveSpec(ctx context.Context, instance *v2alpha1.TemplateInstance) (*v2alpha1.TemplateSpec, error) {
	template := &v2alpha1.Template{}
	if err := s.Cache.Get(ctx, instance.TemplateKey(), template, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	return &s.Revisions.Effective(template, instance).Spec, nil
}

func (p *protection) reviewChange(changed []string) admission.Response {
	if len(changed) == 0 {
		return admission.Allowed("")
	}
	return p.deny("these fields cannot be changed: "+messages.List(changed, ", "),
		fmt.Sprintf("change %s's parameters, or its Template %s, whose sync.ignoreFields can also free them", p.editable(), p.instance.TemplateKey()))
}

// editable names what users edit or delete for the instance.
func (p *protection) editable() string {
	if mark := typedkind.MarkOf(p.instance); mark != nil {
		return mark.String()
	}
	return "the instance"
}

func (p *protection) deny(why, advice string) admission.Response {
	if set := p.instance.Annotations[inventory.AnnotationSetRef]; set != "" {
		advice = fmt.Sprintf("ask whoever publishes TemplateInstanceSet %s to change it, or its Template %s", set, p.instance.TemplateKey())
	}
	return admission.Denied(fmt.Sprintf("%s belongs to TemplateInstance %s, which is in strict mode, so %s; %s",
		p.id, client.ObjectKeyFromObject(p.instance), why, advice))
}

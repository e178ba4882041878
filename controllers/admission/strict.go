package admission

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/access"
	"github.com/templateoperator/template-operator/pkg/fields"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/object"
	"github.com/templateoperator/template-operator/pkg/report"
)

// Strict refuses edits and deletions of the objects that strict instances own. The webhook
// configuration has already let the exempt users through.
type Strict struct {
	Cache   client.Reader
	Dynamic dynamic.Interface
}

// protection is the guard over one object.
type protection struct {
	id       object.ID
	instance *v2alpha1.TemplateInstance
	ignore   fields.Ignore
}

// Handle judges an update or a deletion.
func (s *Strict) Handle(ctx context.Context, request admission.Request) admission.Response {
	before, after := &unstructured.Unstructured{}, &unstructured.Unstructured{}
	if err := before.UnmarshalJSON(request.OldObject.Raw); err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	guard, err := s.protectionOf(ctx, before, request.UserInfo.Username)
	switch {
	case err != nil:
		return admission.Errored(http.StatusInternalServerError, err)
	case guard == nil:
		return admission.Allowed("")
	case request.Operation == admissionv1.Delete:
		return guard.deny("it cannot be deleted; delete the instance, or take the object out of its Template")
	}
	if err := after.UnmarshalJSON(request.Object.Raw); err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	changed := slices.Concat(fields.Changed(before.Object, after.Object, guard.ignore.And(unguarded)), strippedMarks(before, after))
	slices.Sort(changed)
	return guard.judge(slices.Compact(changed))
}

// unguarded is free to change, but for the marks in it.
var unguarded = fields.Bookkeeping.And(fields.Path("metadata", "finalizers"))

// strippedMarks returns the operator's own fields that an update changes, which ignoreFields never covers.
func strippedMarks(before, after *unstructured.Unstructured) []string {
	var stripped []string
	for field, pair := range map[string][2]map[string]string{
		"labels": {before.GetLabels(), after.GetLabels()}, "annotations": {before.GetAnnotations(), after.GetAnnotations()},
	} {
		for key, value := range pair[0] {
			if strings.HasPrefix(key, inventory.Prefix) && pair[1][key] != value {
				stripped = append(stripped, fields.Path("metadata", field, key).String())
			}
		}
	}
	if slices.Contains(before.GetFinalizers(), inventory.Finalizer) && !slices.Contains(after.GetFinalizers(), inventory.Finalizer) {
		stripped = append(stripped, "metadata.finalizers")
	}
	if object.AppliedFields(before) != nil && object.AppliedFields(after) == nil {
		stripped = append(stripped, "metadata.managedFields")
	}
	return stripped
}

// protectionOf returns nil if the user may do as they like with the object.
func (s *Strict) protectionOf(ctx context.Context, u *unstructured.Unstructured, user string) (*protection, error) {
	live := object.Snapshot(u.DeepCopy())
	owner, owned := inventory.OwnerOf(live)
	if !owned || live.Terminating || live.Labels[inventory.LabelStrict] == "" {
		return nil, nil
	}
	instance, template, namespace := &v2alpha1.TemplateInstance{}, &v2alpha1.Template{}, &corev1.Namespace{}
	if err := s.Cache.Get(ctx, owner, instance, client.UnsafeDisableDeepCopy); err != nil || instance.DeletionTimestamp != nil {
		return nil, client.IgnoreNotFound(err)
	}
	err := s.Cache.Get(ctx, instance.TemplateKey(), template, client.UnsafeDisableDeepCopy)
	if err != nil || template.Spec.SyncMode() != v2alpha1.SyncModeStrict {
		return nil, client.IgnoreNotFound(err)
	}
	account := instance.Spec.ServiceAccountRef
	if template.Spec.AppliesAsAccount() && account != nil && user == access.AccountUser(instance.Namespace, account.Name) {
		return nil, nil
	}
	if s.Cache.Get(ctx, client.ObjectKey{Name: live.ID.Namespace}, namespace, client.UnsafeDisableDeepCopy) == nil && namespace.DeletionTimestamp != nil {
		return nil, nil
	}
	// The Template's status reports a bad path. The good ones still count.
	ignore, _ := fields.ParseIgnore(template.Spec.Sync.IgnoreFields)
	return &protection{id: live.ID, instance: instance, ignore: ignore}, nil
}

func (p *protection) judge(changed []string) admission.Response {
	if len(changed) == 0 {
		return admission.Allowed("")
	}
	return p.deny(fmt.Sprintf("these fields cannot be changed: %s; change the instance's parameters, or its Template %s, "+
		"whose sync.ignoreFields can also free them", report.List(changed, ", "), p.instance.TemplateKey()))
}

func (p *protection) deny(why string) admission.Response {
	return admission.Denied(fmt.Sprintf("%s belongs to TemplateInstance %s, which is in strict mode, so %s",
		p.id, client.ObjectKeyFromObject(p.instance), why))
}

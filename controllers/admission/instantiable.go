package admission

import (
	"context"

	admissionv1 "k8s.io/api/admission/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/instanceset"
	v2spec "github.com/templateoperator/template-operator/pkg/spec/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/typedkind"
)

// inspectInstantiable finds what stands against an instance that only a set or a typed object may write. Its faults hold
// for every author.
func (a *Authors) inspectInstantiable(ctx context.Context, request admission.Request, instance *v2alpha1.TemplateInstance) (findings, error) {
	byOperator := request.UserInfo.Username == a.Operator
	// This replica's cache may not show the set yet.
	if byOperator && instanceset.MarkOf(instance, a.Sets.Key).Covers(instance) {
		return findings{}, nil
	}
	if request.Operation == admissionv1.Create {
		if refusal, err := a.refusalOfName(ctx, instance); refusal != "" || err != nil {
			return findings{faults: []string{refusal}}, err
		}
	} else {
		before := &v2alpha1.TemplateInstance{}
		if err := json.Unmarshal(request.OldObject.Raw, before); err != nil {
			return findings{}, err
		}
		// Guard judges an edit of a set's instance, and has its exemptions.
		if owner, _, err := a.Sets.OwnerOf(ctx, before); owner != nil || err != nil {
			return findings{}, err
		}
	}
	template := &v2alpha1.Template{}
	if err := a.Cache.Get(ctx, instance.TemplateKey(), template, client.UnsafeDisableDeepCopy); err != nil {
		return findings{}, client.IgnoreNotFound(err)
	}
	mark := typedkind.MarkOf(instance)
	kind, _ := typedkind.Of(template)
	switch by := template.Spec.InstantiableBy; {
	case byOperator && mark.Signed(a.Sets.Key) && mark.Covers(instance):
		// If the Template is for sets only, the instance's status tells the typed object so.
		return findings{}, nil
	case by == v2alpha1.InstantiableByKind && mark.Covers(instance) && mark.GroupVersionKind() == kind.GVK:
		// A backup's signature need not hold here. The instance then renders nothing until its typed object has rewritten it.
		return findings{permissions: []permission{{
			attributes: authorizationv1.ResourceAttributes{Verb: "create", Group: kind.GVK.Group, Resource: kind.Plural, Namespace: instance.Namespace},
			cause:      "this would restore the instance of " + mark.String(),
			remedy:     "leave the restore to somebody who may",
		}}}, nil
	case by == v2alpha1.InstantiableByKind || by == v2alpha1.InstantiableBySets:
		return findings{faults: []string{v2alpha1.ReasonNotInstantiable + ": " + v2spec.NotInstantiable(template).Error()}}, nil
	}
	return findings{}, nil
}

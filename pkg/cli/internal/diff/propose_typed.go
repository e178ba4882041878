package diff

import (
	"context"
	"fmt"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	v2spec "github.com/templateoperator/template-operator/pkg/spec/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/typedkind"
	"github.com/templateoperator/template-operator/pkg/typedkind/definition"
)

// Propose adds to proposals the instance that a typed object asks for. Find must have found its kind. written is as the
// file has it, with its nulls.
func (p *Publisher) Propose(ctx context.Context, written *unstructured.Unstructured, proposals *Proposals) error {
	kind, proposal := p.publicationOf(written.GroupVersionKind().GroupKind()), &InstanceProposal{}
	if kind.next == nil {
		return fmt.Errorf("Template %s would not publish its kind: %s", kind.Template, kind.failure.text())
	}
	typed, err := p.apply(ctx, kind, written, &proposal.edit)
	if err != nil {
		return err
	}
	key := client.ObjectKey{Namespace: typed.GetNamespace(), Name: typedkind.InstanceName(typed.GetKind(), typed.GetName())}
	if slices.ContainsFunc(proposals.Instances, func(other *InstanceProposal) bool { return client.ObjectKeyFromObject(other.Instance) == key }) {
		return fmt.Errorf("its instance would be TemplateInstance %s, which another object in the files is or asks for; give only one", key)
	}
	if proposal.live, err = v2spec.InstancesIn(ctx, p.Live, key.Namespace)(key.Name); err != nil {
		return needs("get templateinstances in "+key.Namespace, "reading its instance", err)
	}
	if proposal.live != nil {
		if conflict := kind.CheckOwner(proposal.live, p.Key); conflict != nil {
			proposals.refused = append(proposals.refused, &Instance{
				Name: Name(key), Template: Name(kind.Template), Edit: &proposal.Edit, Warnings: proposal.warnings,
				TypedObject: &TypedObject{APIVersion: typed.GetAPIVersion(), Kind: typed.GetKind(), Name: nameOf(typed)},
				Outcome:     Failed, Failure: newFailure(v2alpha1.ReasonInstanceConflict, conflict.Error()),
			})
			return nil
		}
	}
	next, err := kind.Instance(typed, proposal.live, p.Key)
	if err != nil {
		return err
	}
	if proposal.live == nil {
		next.UID, next.Generation = standInUID(next), 1
	} else if next.Status = proposal.live.Status; !typedkind.MarkOf(next).Covers(proposal.live) {
		next.Generation++
	}
	proposal.Instance, proposal.typed = next, &kind.Kind
	proposals.Instances = append(proposals.Instances, proposal)
	return nil
}

// checkPublisher returns the failure of a new or edited typed object whose Template would not publish its kind.
func (p *InstanceProposal) checkPublisher(template *v2alpha1.Template) error {
	if published, _ := typedkind.Of(template); p.typed == nil || !p.differs() || published == *p.typed {
		return nil
	}
	return &v2spec.Failure{Condition: v2alpha1.ConditionTemplateResolved, Reason: v2alpha1.ReasonTemplateNotFound,
		Err: fmt.Errorf("the kind %s belongs to Template %s, which no longer publishes it; ask its publisher to bring it back", p.typed.GVK.Kind, p.typed.Template)}
}

// apply returns a typed object as kubectl apply would leave it, and notes the difference. The server has the last word
// only if it already serves the CRD that it would then.
func (p *Publisher) apply(ctx context.Context, kind *publication, written *unstructured.Unstructured, e *edit) (next *unstructured.Unstructured, err error) {
	objects := p.User.Resource(kind.Resource()).Namespace(written.GetNamespace())
	var live *unstructured.Unstructured
	if kind.served != nil && written.GetName() != "" {
		if live, err = objects.Get(ctx, written.GetName(), metav1.GetOptions{}); apierrors.IsNotFound(err) {
			live = nil
		} else if err != nil {
			return nil, err
		}
	}
	e.New = live == nil
	if next, err = merge(live, written); err != nil {
		return nil, err
	}
	// The server does not judge again a spec that it has stored.
	if e.New || next.GetGeneration() != live.GetGeneration() {
		err = definition.Validate(ctx, kind.next, withSpecOf(written, next))
	}
	switch {
	case err != nil || kind.changes():
	case e.New:
		next, err = dryRunCreate(ctx, objects, authored(written))
	default:
		next, err = dryRunApply(ctx, objects, live, written)
	}
	if err == nil && !e.New {
		e.compare(live, next, written)
	}
	return next, err
}

// withSpecOf returns a file's object with the merged spec, so that a stray key beside that is found too.
func withSpecOf(written, merged *unstructured.Unstructured) *unstructured.Unstructured {
	whole := written.DeepCopy()
	delete(whole.Object, "status")
	delete(whole.Object, "spec")
	if spec, found := merged.Object["spec"]; found {
		whole.Object["spec"] = spec
	}
	return whole
}

// merge does without the server what dryRunApply does, or dryRunCreate if live is nil.
func merge(live, written *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	if live == nil {
		next := authored(written)
		dropNulls(next.Object)
		next.SetUID(standInUID(next))
		next.SetGeneration(1)
		return next, nil
	}
	patch, err := applyPatch(live, written)
	if err != nil {
		return nil, err
	}
	merged, err := jsonpatch.MergePatch(object.Encode(live.Object), patch)
	if err != nil {
		return nil, err
	}
	next := &unstructured.Unstructured{}
	if err := next.UnmarshalJSON(merged); err != nil {
		return nil, err
	}
	if string(object.Encode(live.Object["spec"])) != string(object.Encode(next.Object["spec"])) {
		next.SetGeneration(live.GetGeneration() + 1)
	}
	return next, nil
}

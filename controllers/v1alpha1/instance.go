package v1alpha1

import (
	"context"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v1alpha1"
	"github.com/templateoperator/template-operator/pkg/apply"
	"github.com/templateoperator/template-operator/pkg/engine"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/yamltext"
	v1spec "github.com/templateoperator/template-operator/pkg/spec/v1alpha1"
	"github.com/templateoperator/template-operator/pkg/status"
	"github.com/templateoperator/template-operator/pkg/status/mask"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// maxManifests is the longest status.templateManifests.
const maxManifests = 128 << 10

// reconcileInstance deploys a TemplateInstance. The garbage collector removes what it has made.
func (r *Reconciler) reconcileInstance(ctx context.Context, w work) (next, error) {
	at, instance := v1spec.Placement{Kind: v1alpha1.KindInstance, Namespace: w.key.Namespace, Name: w.key.Name}, &v1alpha1.TemplateInstance{}
	err := r.Client.Get(ctx, w.key, instance)
	if apierrors.IsNotFound(err) || instance.DeletionTimestamp != nil {
		return next{}, r.forgetPlacement(ctx, at)
	}
	if err != nil {
		return next{}, err
	}
	state, err := r.stateFor(ctx, at, instance.UID)
	if err != nil {
		return next{}, err
	}
	if state.status == nil {
		state.status = &instance.Status
	}
	done := func() bool {
		return !instance.Spec.Sync && state.status.Status == v1alpha1.Deployed && !state.statusInDoubt
	}
	n := next{resyncAfter: await.Jitter(r.ResyncInterval)}
	if !done() {
		n.retryAfter, err = r.deployInstance(ctx, state, instance, w.resume)
	} else {
		err = r.writeInstanceStatus(ctx, state, instance, observed(instance, *state.status))
	}
	if done() {
		r.makeIdle(state)
	}
	n.retry = state.status.Status != v1alpha1.Deployed
	n.failed = state.status.Status == v1alpha1.Failed
	return n, err
}

func (r *Reconciler) deployInstance(ctx context.Context, state *placementState, instance *v1alpha1.TemplateInstance, resume func()) (time.Duration, error) {
	namespace, err := r.namespace(ctx, instance.Namespace)
	if err != nil {
		return 0, err
	}
	if namespace == nil || namespace.DeletionTimestamp != nil {
		r.makeIdle(state)
		return 0, await.For(await.Cache, "namespace %s to be active, or gone", instance.Namespace)
	}
	updated := *state.status
	s, err := r.deploy(ctx, state, request{
		instance: instance, templateName: instance.Spec.Template, parameters: instance.Spec.Parameters, sync: instance.Spec.Sync,
		namespace: namespace, kinds: updated.TrackedGVKs, resume: resume, willSync: r.instanceSyncs, shares: func(object.ID) {},
		blank: len(updated.TrackedGVKs) == 0,
		saveKinds: func(ctx context.Context, kinds []string) error {
			ahead := *state.status
			ahead.TrackedGVKs, updated.TrackedGVKs = kinds, kinds
			return r.writeInstanceStatus(ctx, state, instance, &ahead)
		},
		saveReceipt: func(ctx context.Context, receipt string) error {
			ahead := *state.status
			ahead.Receipt = receipt
			return r.writeInstanceStatus(ctx, state, instance, &ahead)
		},
		rendered: func(desired *engine.Desired) { r.describeRender(&updated, desired) },
		claimed:  func(sets.Set[object.ID]) error { return nil },
	}, outcome{status: updated.Status, reason: updated.Reason, secrets: updated.MappedSecrets, configMaps: updated.MappedConfigMaps, receipt: updated.Receipt})
	if err != nil {
		return 0, err
	}
	o := s.outcome
	updated.Status, updated.Reason, updated.Message = o.status, o.reason, o.message
	updated.MappedSecrets, updated.MappedConfigMaps, updated.Receipt = o.secrets, o.configMaps, o.receipt
	if o.status == v1alpha1.Deployed {
		updated.TrackedGVKs = s.result.KindsInUse
	}
	final := observed(instance, updated)
	if s.result.Writes.Applied+s.result.Writes.Pruned > 0 || !equality.Semantic.DeepEqual(final, state.status) {
		final.ObservedAt = new(metav1.Now().Rfc3339Copy())
	}
	return s.retryAfter, r.writeInstanceStatus(ctx, state, instance, final)
}

// observed returns the status to store for an outcome: it names the instance's generation, has the Ready condition
// that kstatus reads, and fits beside the spec.
func observed(instance *v1alpha1.TemplateInstance, outcome v1alpha1.TemplateInstanceStatus) *v1alpha1.TemplateInstanceStatus {
	outcome.ObservedGeneration, outcome.Conditions = instance.Generation, slices.Clone(outcome.Conditions)
	conditions := status.Conditions{List: &outcome.Conditions, Generation: instance.Generation}
	switch outcome.Status {
	case v1alpha1.Deployed:
		conditions.Set(v1alpha1.ConditionReady, metav1.ConditionTrue, v1alpha1.ReasonDeployed, "the Template is deployed")
	case v1alpha1.Failed:
		conditions.Set(v1alpha1.ConditionReady, metav1.ConditionFalse, outcome.Reason, outcome.Message)
	default:
		conditions.Set(v1alpha1.ConditionReady, metav1.ConditionUnknown, v1alpha1.ReasonDeploying, outcome.Message)
	}
	fitInstance(instance, &outcome)
	return &outcome
}

func (r *Reconciler) writeInstanceStatus(ctx context.Context, state *placementState, instance client.Object, updated *v1alpha1.TemplateInstanceStatus) error {
	if !state.statusInDoubt && equality.Semantic.DeepEqual(updated, state.status) {
		return nil
	}
	err := r.writeStatus(ctx, v1alpha1.KindInstance, instance, object.Encode(updated))
	state.statusInDoubt = err != nil
	if err == nil {
		state.status = updated
	}
	return err
}

func (r *Reconciler) instanceSyncs(ctx context.Context, at v1spec.Placement) bool {
	instance := &v1alpha1.TemplateInstance{}
	err := r.Client.Get(ctx, at.Key(), instance, client.UnsafeDisableDeepCopy)
	return err == nil && instance.Spec.Sync && instance.DeletionTimestamp == nil
}

// describeRender puts a render in status, unless it is the one that is there. Copies are no part of it.
func (r *Reconciler) describeRender(into *v1alpha1.TemplateInstanceStatus, desired *engine.Desired) {
	objects := slices.DeleteFunc(slices.Clone(desired.Objects), func(o *apply.Object) bool { return o.Copy })
	var all []byte
	for _, o := range objects {
		all = append(all, object.Encode(o.Body().Object)...)
	}
	hash := r.Engine.Key.Digest(all)
	if hash == into.TemplateHash {
		return
	}
	// An ordinary Secret's values are not masked elsewhere, since it may well repeat a name or a port.
	secrets := desired.GeneratedValues()
	if desired.Chart != nil {
		for _, hook := range desired.Chart.Hooks.Objects {
			secrets = append(secrets, engine.SecretData(hook.Rendered)...)
		}
	}
	var text strings.Builder
	for _, o := range objects {
		if text.Len() > maxManifests {
			break
		}
		shown := o.Body().DeepCopy()
		if o.ID.GroupKind() == object.Secret {
			delete(shown.Object, "data")
		}
		maskStrings(shown.Object, secrets)
		encoded, _ := yamltext.Marshal(shown.Object) // It is made of JSON's types.
		text.WriteString("---\n" + string(encoded))
	}
	into.TemplateHash, into.TemplateManifests = hash, messages.Cut(text.String(), maxManifests)
}

// maskStrings hides secrets before the YAML encoder can fold them over several lines.
func maskStrings(tree any, secrets []string) any {
	switch tree := tree.(type) {
	case string:
		return mask.Apply(tree, secrets)
	case []any:
		for i, item := range tree {
			tree[i] = maskStrings(item, secrets)
		}
	case map[string]any:
		for key, item := range tree {
			tree[key] = maskStrings(item, secrets)
		}
	}
	return tree
}

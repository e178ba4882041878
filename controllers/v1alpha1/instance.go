package v1alpha1

import (
	"context"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/templateoperator/template-operator/apis/v1alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/render/manifest"
	"github.com/templateoperator/template-operator/pkg/status/mask"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

const maxManifests = 128 << 10

// reconcileInstance deploys a TemplateInstance. The garbage collector removes what it has made.
func (e *Engine) reconcileInstance(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	at, instance := place{v1alpha1.KindInstance, request.NamespacedName}, &v1alpha1.TemplateInstance{}
	err := e.Client.Get(ctx, at.NamespacedName, instance)
	if apierrors.IsNotFound(err) || instance.DeletionTimestamp != nil {
		return e.next(ctx, at, e.discard(ctx, at), false, 0), nil
	}
	var d *deployment
	if err == nil {
		d, err = e.recall(ctx, at, instance.UID)
	}
	if err != nil {
		return e.next(ctx, at, err, false, 0), nil
	}
	if d.status == nil {
		d.status = &instance.Status
	}
	done := func() bool { return !instance.Spec.Sync && d.status.Status == v1alpha1.Deployed }
	var again time.Duration
	if !done() {
		again, err = e.deployInstance(ctx, d, instance)
	}
	if done() {
		e.rest(d)
	}
	return e.next(ctx, at, err, d.status.Status != v1alpha1.Deployed, again), nil
}

func (e *Engine) deployInstance(ctx context.Context, d *deployment, instance *v1alpha1.TemplateInstance) (time.Duration, error) {
	namespace, err := e.namespace(ctx, instance.Namespace)
	if err != nil {
		return 0, err
	}
	if namespace == nil || namespace.DeletionTimestamp != nil {
		e.rest(d)
		return 0, await.For(await.Watch, "a watch")
	}
	status := *d.status
	p, err := e.deploy(ctx, d, order{
		instance: instance, templateName: instance.Spec.Template, parameters: instance.Spec.Parameters, sync: instance.Spec.Sync,
		namespace: namespace, tracked: status.TrackedGVKs, willSync: e.instanceSyncs, shares: func(object.ID) {},
		track: func(ctx context.Context, used sets.Set[string]) error {
			early := *d.status
			early.TrackedGVKs = sets.List(used.Union(sets.New(early.TrackedGVKs...)))
			status.TrackedGVKs = early.TrackedGVKs
			return e.reportInstance(ctx, d, instance, &early)
		},
		save: func(ctx context.Context, receipt string) error {
			early := *d.status
			early.Receipt = receipt
			return e.reportInstance(ctx, d, instance, &early)
		},
		describe: func(documents []manifest.Document, secrets []string) { e.describeRender(&status, documents, secrets) },
	}, outcome{status: status.Status, secrets: status.MappedSecrets, configMaps: status.MappedConfigMaps, receipt: status.Receipt})
	if err != nil {
		return 0, err
	}
	o := p.outcome
	status.Status, status.Reason, status.Message = o.status, o.reason, o.message
	status.MappedSecrets, status.MappedConfigMaps, status.Receipt = o.secrets, o.configMaps, o.receipt
	if o.status == v1alpha1.Deployed {
		status.TrackedGVKs = sets.List(p.usedKinds)
	}
	if p.wrote || !equality.Semantic.DeepEqual(&status, d.status) {
		status.ObservedAt = new(metav1.Now().Rfc3339Copy())
	}
	return p.again, e.reportInstance(ctx, d, instance, &status)
}

func (e *Engine) reportInstance(ctx context.Context, d *deployment, instance client.Object, status *v1alpha1.TemplateInstanceStatus) error {
	if equality.Semantic.DeepEqual(status, d.status) {
		return nil
	}
	err := e.writeStatus(ctx, d.kind, instance, object.Encode(status))
	if err == nil {
		d.status = status
	}
	return err
}

func (e *Engine) instanceSyncs(ctx context.Context, at place) bool {
	instance := &v1alpha1.TemplateInstance{}
	err := e.Client.Get(ctx, at.NamespacedName, instance, client.UnsafeDisableDeepCopy)
	return err == nil && instance.Spec.Sync && instance.DeletionTimestamp == nil
}

// describeRender records a render in status, unless it is the one that is there.
func (e *Engine) describeRender(status *v1alpha1.TemplateInstanceStatus, documents []manifest.Document, secrets []string) {
	var all []byte
	for _, document := range documents {
		all = append(all, object.Encode(document.Object.Object)...)
	}
	hash := e.Key.Digest(all)
	if hash == status.TemplateHash {
		return
	}
	var text strings.Builder
	for _, document := range documents {
		if text.Len() > maxManifests {
			break
		}
		shown := document.Object.DeepCopy()
		if shown.GroupVersionKind().GroupKind() == object.Secret {
			delete(shown.Object, "data")
		}
		maskStrings(shown.Object, secrets)
		encoded, _ := yaml.Marshal(shown.Object) // It is made of JSON's types.
		text.WriteString("---\n" + string(encoded))
	}
	status.TemplateHash, status.TemplateManifests = hash, messages.Cut(text.String(), maxManifests)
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

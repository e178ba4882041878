package webhook

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	apply "k8s.io/client-go/applyconfigurations/admissionregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// digestAnnotation sums up what was last applied, so that a new leader can tell that there is nothing to do.
const digestAnnotation = inventory.Prefix + "digest"

var errNoFirst = errors.New("no ValidatingWebhookConfiguration has the webhook " + authorsWebhook +
	", so authors go unchecked; install config/webhook, or outside a cluster pass --webhook-url")

// syncFirst returns the first configurations, newest first. There are two while OLM upgrades the operator.
func (k *Configurations) syncFirst(ctx context.Context) ([]admissionv1.ValidatingWebhookConfiguration, error) {
	if k.URL != "" {
		first, err := k.apply(ctx, authors(k.URL, k.CABundle()))
		if err != nil {
			return nil, err
		}
		return []admissionv1.ValidatingWebhookConfiguration{*first}, nil
	}
	all := &admissionv1.ValidatingWebhookConfigurationList{}
	if err := k.Cache.List(ctx, all); err != nil {
		return nil, err
	}
	firsts := slices.DeleteFunc(all.Items, func(c admissionv1.ValidatingWebhookConfiguration) bool {
		return reachOf(&c) == nil || c.DeletionTimestamp != nil
	})
	if len(firsts) == 0 {
		return nil, errNoFirst
	}
	slices.SortFunc(firsts, func(a, b admissionv1.ValidatingWebhookConfiguration) int {
		return cmp.Or(b.CreationTimestamp.Compare(a.CreationTimestamp.Time), cmp.Compare(b.Name, a.Name))
	})
	return firsts, k.publishRoots(ctx, &firsts[0])
}

// publishRoots sets caBundle in an installer's configuration, on the server and in first.
func (k *Configurations) publishRoots(ctx context.Context, first *admissionv1.ValidatingWebhookConfiguration) error {
	roots, reach := k.CABundle(), reachOf(first)
	if len(roots) == 0 || bytes.Equal(reach.CABundle, roots) || othersPublishRoots(first) {
		return nil
	}
	// Unlike an apply, a patch cannot bring the configuration back after an uninstall.
	patch := apply.ValidatingWebhookConfiguration(first.Name).WithUID(first.UID).WithWebhooks(
		apply.ValidatingWebhook().WithName(authorsWebhook).WithClientConfig(apply.WebhookClientConfig().WithCABundle(roots...)))
	_, err := k.Writer.Patch(ctx, first.Name, types.StrategicMergePatchType, object.Encode(patch), metav1.PatchOptions{FieldManager: object.FieldManager})
	if err != nil {
		return fmt.Errorf("setting caBundle in ValidatingWebhookConfiguration %s: %w", first.Name, err)
	}
	reach.CABundle = roots
	return nil
}

// othersPublishRoots recognises OLM's labels, and the annotations of cert-manager's and OpenShift's CA injectors.
func othersPublishRoots(first *admissionv1.ValidatingWebhookConfiguration) bool {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(first.Labels)), maps.Keys(first.Annotations))
	return slices.ContainsFunc(keys, func(key string) bool { return strings.HasPrefix(key, "olm.") || strings.Contains(key, "/inject-ca") })
}

// apply sends desired, unless the live configuration was made from the same and still holds all of it.
func (k *Configurations) apply(ctx context.Context, desired *apply.ValidatingWebhookConfigurationApplyConfiguration) (*admissionv1.ValidatingWebhookConfiguration, error) {
	name := *desired.Name
	desired.WithAnnotations(map[string]string{digestAnnotation: fmt.Sprintf("%x", sha256.Sum256(object.Encode(desired)))})
	wanted, live := &admissionv1.ValidatingWebhookConfiguration{}, &admissionv1.ValidatingWebhookConfiguration{}
	if err := json.Unmarshal(object.Encode(desired), wanted); err != nil {
		return nil, err
	}
	stated := func(c *admissionv1.ValidatingWebhookConfiguration) []any {
		return []any{c.Annotations, c.OwnerReferences, c.Webhooks}
	}
	if k.Cache.Get(ctx, client.ObjectKey{Name: name}, live) == nil && equality.Semantic.DeepDerivative(stated(wanted), stated(live)) {
		return live, nil
	}
	answer, err := k.Writer.Apply(ctx, desired, metav1.ApplyOptions{FieldManager: object.FieldManager, Force: true})
	if err != nil {
		return nil, fmt.Errorf("writing ValidatingWebhookConfiguration %s: %w", name, err)
	}
	return answer, nil
}

// Withdraw removes the configurations that an earlier run made, which would otherwise refuse requests
// that nobody is there to answer. It reports whether an installer's remains.
func (k *Configurations) Withdraw(ctx context.Context) (installed bool, err error) {
	all, err := k.Writer.List(ctx, metav1.ListOptions{})
	if err != nil {
		return false, err
	}
	for _, c := range all.Items {
		switch reach := reachOf(&c); {
		case c.Name == strictConfiguration || (c.Name == authorsConfiguration && reach != nil && reach.URL != nil):
			err = errors.Join(err, client.IgnoreNotFound(k.Writer.Delete(ctx, c.Name, metav1.DeleteOptions{})))
		case reach != nil:
			installed = true
		}
	}
	return installed, err
}

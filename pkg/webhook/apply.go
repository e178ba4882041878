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
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	apply "k8s.io/client-go/applyconfigurations/admissionregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// digestAnnotation is a hash of what was last applied, so that a new leader can tell that there is nothing to do.
const digestAnnotation = inventory.Prefix + "digest"

var errNotInstalled = errors.New("no ValidatingWebhookConfiguration has the webhook " + authorsWebhook +
	", so authors go unchecked; install config/webhook, or outside a cluster pass --webhook-url")

// syncAuthors returns the configurations that have the authors webhook, newest first.
// There are two while OLM upgrades the operator.
func (c *Configurations) syncAuthors(ctx context.Context) ([]admissionv1.ValidatingWebhookConfiguration, error) {
	if c.URL != "" {
		applied, err := c.apply(ctx, authors(c.URL, c.CABundle()))
		if err != nil {
			return nil, err
		}
		return []admissionv1.ValidatingWebhookConfiguration{*applied}, nil
	}
	all := &admissionv1.ValidatingWebhookConfigurationList{}
	if err := c.Cache.List(ctx, all); err != nil {
		return nil, err
	}
	authorsConfigs := slices.DeleteFunc(all.Items, func(config admissionv1.ValidatingWebhookConfiguration) bool {
		return clientConfigOf(&config) == nil || config.DeletionTimestamp != nil
	})
	if len(authorsConfigs) == 0 {
		return nil, errNotInstalled
	}
	slices.SortFunc(authorsConfigs, func(a, b admissionv1.ValidatingWebhookConfiguration) int {
		return cmp.Or(b.CreationTimestamp.Compare(a.CreationTimestamp.Time), cmp.Compare(b.Name, a.Name))
	})
	return authorsConfigs, c.setCABundle(ctx, &authorsConfigs[0])
}

// setCABundle sets caBundle in an installer's configuration, on the server and in config.
func (c *Configurations) setCABundle(ctx context.Context, config *admissionv1.ValidatingWebhookConfiguration) error {
	roots, target := c.CABundle(), clientConfigOf(config)
	if len(roots) == 0 || bytes.Equal(target.CABundle, roots) || othersInjectCABundle(config) {
		return nil
	}
	// Unlike an apply, a patch cannot bring the configuration back after an uninstall. A conflict means that the cache is
	// behind, and may hide an injector. The event that is still to come brings another try.
	patch := apply.ValidatingWebhookConfiguration(config.Name).WithResourceVersion(config.ResourceVersion).WithWebhooks(
		apply.ValidatingWebhook().WithName(authorsWebhook).WithClientConfig(apply.WebhookClientConfig().WithCABundle(roots...)))
	_, err := c.Writer.Patch(ctx, config.Name, types.StrategicMergePatchType, object.Encode(patch), metav1.PatchOptions{FieldManager: object.FieldManager})
	if err != nil && !apierrors.IsConflict(err) {
		return fmt.Errorf("setting caBundle in ValidatingWebhookConfiguration %s: %w", config.Name, err)
	}
	target.CABundle = roots
	return nil
}

// othersInjectCABundle recognises OLM's labels, and the annotations of cert-manager's and OpenShift's CA injectors.
func othersInjectCABundle(config *admissionv1.ValidatingWebhookConfiguration) bool {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(config.Labels)), maps.Keys(config.Annotations))
	return slices.ContainsFunc(keys, func(key string) bool { return strings.HasPrefix(key, "olm.") || strings.Contains(key, "/inject-ca") })
}

// apply sends desired, unless the live configuration was made from the same and still holds all of it.
func (c *Configurations) apply(ctx context.Context, desired *apply.ValidatingWebhookConfigurationApplyConfiguration) (*admissionv1.ValidatingWebhookConfiguration, error) {
	name := *desired.Name
	desired.WithAnnotations(map[string]string{digestAnnotation: fmt.Sprintf("%x", sha256.Sum256(object.Encode(desired)))})
	wanted, live := &admissionv1.ValidatingWebhookConfiguration{}, &admissionv1.ValidatingWebhookConfiguration{}
	if err := json.Unmarshal(object.Encode(desired), wanted); err != nil {
		return nil, err
	}
	compared := func(config *admissionv1.ValidatingWebhookConfiguration) []any {
		return []any{config.Annotations, config.OwnerReferences, config.Webhooks}
	}
	if c.Cache.Get(ctx, client.ObjectKey{Name: name}, live) == nil && equality.Semantic.DeepDerivative(compared(wanted), compared(live)) {
		return live, nil
	}
	answer, err := c.Writer.Apply(ctx, desired, metav1.ApplyOptions{FieldManager: object.FieldManager, Force: true})
	if err != nil {
		return nil, fmt.Errorf("writing ValidatingWebhookConfiguration %s: %w", name, err)
	}
	return answer, nil
}

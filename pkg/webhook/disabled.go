package webhook

import (
	"context"
	"errors"
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// MadeByInstaller reports whether this is an authors configuration that the operator did not make.
func MadeByInstaller(config *admissionv1.ValidatingWebhookConfiguration) bool {
	return clientConfigOf(config) != nil && !madeByOperator(config)
}

func madeByOperator(config *admissionv1.ValidatingWebhookConfiguration) bool {
	if config.Name == strictConfiguration {
		return true
	}
	// An installer may give a URL too, and one that takes the configuration over leaves our annotation on it.
	target := clientConfigOf(config)
	return config.Name == authorsConfiguration && target != nil && target.URL != nil && config.Annotations[digestAnnotation] != ""
}

// syncDisabled removes the operator's own configurations, which would refuse requests that nobody is there to
// answer. An installer's stays, so its caBundle must go on following the certificate.
func (c *Configurations) syncDisabled(ctx context.Context) error {
	all := &admissionv1.ValidatingWebhookConfigurationList{}
	if err := c.Cache.List(ctx, all); err != nil {
		return err
	}
	var errs []error
	for i := range all.Items {
		switch config := &all.Items[i]; {
		case config.DeletionTimestamp != nil:
		case madeByOperator(config):
			err := c.Writer.Delete(ctx, config.Name, *metav1.NewPreconditionDeleteOptions(string(config.UID)))
			if client.IgnoreNotFound(err) != nil {
				errs = append(errs, fmt.Errorf("deleting ValidatingWebhookConfiguration %s: %w", config.Name, err))
			}
		case MadeByInstaller(config):
			errs = append(errs, c.setCABundle(ctx, config))
		}
	}
	return errors.Join(errs...)
}

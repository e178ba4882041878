package certs

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"maps"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/templateoperator/template-operator/pkg/kube/watch"
)

const (
	secretName    = "template-operator-webhook-cert" //nolint:gosec // The Secret's name, not its content.
	checkInterval = 12 * time.Hour
	retryInterval = 5 * time.Second
)

// Rotator serves the certificate in the Secret, and renews it there. Every replica runs one.
type Rotator struct {
	Secrets   corev1client.SecretsGetter
	Watches   *watch.Hub
	Namespace string
	// Names are the host names and addresses by which the API server reaches this replica.
	Names []string
	// OnChange is called after CABundle may have changed.
	OnChange func()

	current atomic.Pointer[serving]
}

type serving struct {
	certificate tls.Certificate
	bundle      []byte
}

// GetCertificate is for tls.Config. Load must have succeeded once.
func (r *Rotator) GetCertificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	return &r.current.Load().certificate, nil
}

// CABundle returns the roots that the certificate verifies against.
func (r *Rotator) CABundle() []byte { return r.current.Load().bundle }

// NeedLeaderElection is false, since every replica serves webhooks.
func (r *Rotator) NeedLeaderElection() bool { return false }

// Start follows the Secret and the clock until ctx ends.
func (r *Rotator) Start(ctx context.Context) error {
	changed := make(chan struct{}, 1)
	target := watch.Target{Resource: corev1.SchemeGroupVersion.WithResource("secrets"), Namespace: r.Namespace, Name: secretName}
	// A watch that fails keeps trying, and signals a change when it succeeds.
	_, _ = r.Watches.Hold(ctx, target, func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	})
	for delay := checkInterval; ; {
		select {
		case <-ctx.Done():
			return nil
		case <-changed:
		case <-time.After(delay):
		}
		delay = checkInterval
		if err := r.Load(ctx); err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Could not renew the webhook certificate; will retry")
			delay = retryInterval
		}
		r.OnChange()
	}
}

// Load reads the certificate, and first makes or renews it if that is due.
func (r *Rotator) Load(ctx context.Context) error {
	raced := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	if err := retry.OnError(retry.DefaultRetry, raced, func() error { return r.load(ctx) }); err != nil {
		return fmt.Errorf("keeping the webhook certificate in Secret %s/%s: %w", r.Namespace, secretName, err)
	}
	return nil
}

func (r *Rotator) load(ctx context.Context) error {
	secrets := r.Secrets.Secrets(r.Namespace)
	secret, err := secrets.Get(ctx, secretName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		secret = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: secretName}}
	} else if err != nil {
		return err
	}
	data, err := renew(secret.Data, r.Names, time.Now())
	if err == nil && !maps.EqualFunc(data, secret.Data, bytes.Equal) {
		secret.Data = data
		if secret.ResourceVersion == "" {
			_, err = secrets.Create(ctx, secret, metav1.CreateOptions{})
		} else {
			_, err = secrets.Update(ctx, secret, metav1.UpdateOptions{})
		}
	}
	if err != nil {
		return err
	}
	certificate, err := tls.X509KeyPair(data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey])
	if err == nil {
		r.current.Store(&serving{certificate: certificate, bundle: data[caField]})
	}
	return err
}

// Package secretstore keeps the operator's own data in Secrets in its namespace, where no tenant can write.
package secretstore

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

const (
	keySecret = "template-operator-key" //nolint:gosec // The Secret's name, not its content.
	keyField  = "key"
	keyBytes  = 32
)

// Key makes digests that are safe to publish. Without the key, nobody can test guesses against the digest of a
// password.
type Key []byte

// Digest returns a short keyed hash of data.
func (k Key) Digest(data []byte) string {
	mac := hmac.New(sha256.New, k)
	mac.Write(data)
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

// LoadKey returns the installation's key, and makes one the first time.
func LoadKey(ctx context.Context, secrets corev1client.SecretInterface) (Key, error) {
	secret, err := secrets.Get(ctx, keySecret, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		key := make([]byte, keyBytes)
		_, _ = rand.Read(key) // It never fails.
		secret, err = secrets.Create(ctx, &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Name: keySecret},
			Data:       map[string][]byte{keyField: key},
		}, metav1.CreateOptions{})
	}
	if apierrors.IsAlreadyExists(err) {
		secret, err = secrets.Get(ctx, keySecret, metav1.GetOptions{})
	}
	if err != nil {
		return nil, fmt.Errorf("keeping Secret %s in the operator's namespace (see --namespace): %w", keySecret, err)
	}
	if len(secret.Data[keyField]) < keyBytes {
		return nil, fmt.Errorf("the Secret %s/%s holds no usable key; delete it to have a new one made", secret.Namespace, keySecret)
	}
	return secret.Data[keyField], nil
}

// ReadKey returns the installation's key. Unlike LoadKey, it never creates one.
func ReadKey(ctx context.Context, secrets corev1client.SecretInterface) (Key, error) {
	secret, err := secrets.Get(ctx, keySecret, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return secret.Data[keyField], nil
}

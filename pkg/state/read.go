package state

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

// ReadKey is LoadKey for a process that must not make one.
func ReadKey(ctx context.Context, secrets corev1client.SecretInterface) (Key, error) {
	secret, err := secrets.Get(ctx, keySecret, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return secret.Data[keyField], nil
}

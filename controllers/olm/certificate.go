package olm

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// OLM names the webhook's Service and its certificate's Secret after the Deployment.
const (
	webhookService    = "template-operator-service"
	certificateSecret = webhookService + "-cert"
)

// KeepCertificate gives the webhook's certificate the owners of its Service. In an upgrade, OLM hands the Service to
// the new ClusterServiceVersion and forgets the Secret, which would go with the old one. OLM would then publish a new
// CA before any pod serves its certificate, and every webhook call would fail for some seconds.
//
// The old version stays until the new pods are ready, so a pod calls this before it is.
func KeepCertificate(ctx context.Context, core coreclient.CoreV1Interface, namespace string) error {
	service, err := core.Services(namespace).Get(ctx, webhookService, metav1.GetOptions{})
	if err != nil {
		return fmt.Errorf("reading the webhook's Service: %w", err)
	}
	secret, err := core.Secrets(namespace).Get(ctx, certificateSecret, metav1.GetOptions{})
	if err != nil {
		return fmt.Errorf("reading the webhook's certificate: %w", err)
	}
	missing := slices.DeleteFunc(service.OwnerReferences, func(owner metav1.OwnerReference) bool {
		return slices.ContainsFunc(secret.OwnerReferences, func(other metav1.OwnerReference) bool { return other.UID == owner.UID })
	})
	if len(missing) == 0 {
		return nil
	}
	// A strategic merge adds to the owners.
	patch := metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{UID: secret.UID, OwnerReferences: missing}}
	_, err = core.Secrets(namespace).Patch(ctx, secret.Name, types.StrategicMergePatchType, object.Encode(patch), metav1.PatchOptions{FieldManager: object.FieldManager})
	if err != nil {
		return fmt.Errorf("adding an owner to Secret %s/%s: %w", namespace, secret.Name, err)
	}
	return nil
}

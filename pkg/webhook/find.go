package webhook

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	admissionclient "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"

	"github.com/templateoperator/template-operator/pkg/inventory"
)

// operatorAnnotation names the operator's user on the strict configuration, for commands that act as it.
const operatorAnnotation = inventory.Prefix + "operator"

// Installed is what the webhook configurations tell of an installation.
type Installed struct {
	// Configurations names ours, whoever made them.
	Configurations []string
	// Namespace is the operator's, if a Service leads to it.
	Namespace string
	// Operator is its user name, and Strict says that the strict configuration exists.
	Operator string
	Strict   bool
}

// Find looks for the operator's webhook configurations.
func Find(ctx context.Context, client admissionclient.ValidatingWebhookConfigurationInterface) (found Installed, err error) {
	all, err := client.List(ctx, metav1.ListOptions{})
	if err != nil {
		return found, fmt.Errorf("looking for the operator's webhook configurations: %w", err)
	}
	for _, c := range all.Items {
		switch target := clientConfigOf(&c); {
		case c.Name == strictConfiguration:
			found.Operator, found.Strict = c.Annotations[operatorAnnotation], true
		case target == nil:
			continue
		case target.Service != nil:
			found.Namespace = target.Service.Namespace
		}
		found.Configurations = append(found.Configurations, c.Name)
	}
	return found, nil
}

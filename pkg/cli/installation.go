package cli

import (
	"cmp"
	"context"

	"github.com/spf13/pflag"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	admissionclient "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"

	"github.com/templateoperator/template-operator/pkg/kube/rbac"
	"github.com/templateoperator/template-operator/pkg/webhook"
)

// The namespace and ServiceAccount of install.yaml.
const (
	usualNamespace = "template-operator-system"
	usualAccount   = "template-operator"
)

func bindOperatorNamespace(flags *pflag.FlagSet, namespace *string) {
	flags.StringVar(namespace, "operator-namespace", "", "the operator's own `namespace`; by default that of its webhook's Service, or "+usualNamespace)
}

// findInstallation asks the webhook configurations where the operator runs, unless its namespace is given, and as whom.
// For what they do not tell, or without the right to look, it assumes the defaults of install.yaml.
func findInstallation(ctx context.Context, admission admissionclient.AdmissionregistrationV1Interface, namespace string) (webhook.Installed, error) {
	installed, err := webhook.Find(ctx, admission.ValidatingWebhookConfigurations())
	if apierrors.IsForbidden(err) {
		installed.Strict, err = true, nil
	}
	installed.Namespace = cmp.Or(namespace, installed.Namespace, usualNamespace)
	installed.Operator = cmp.Or(installed.Operator, rbac.AccountUser(installed.Namespace, usualAccount))
	return installed, err
}

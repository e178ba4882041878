package manager

import (
	"context"
	"fmt"
	"os"

	operatorsv2 "github.com/operator-framework/api/pkg/operators/v2"
	"github.com/operator-framework/operator-lib/conditions"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/controllers/olm"
)

// conditionVariable is set by OLM v0 alone. OLM v1 has no OperatorConditions.
const conditionVariable = "OPERATOR_CONDITION_NAME"

// wireOLM keeps the webhook's certificate and the Upgradeable condition, if OLM runs the operator.
func (w *wiring) wireOLM(ctx context.Context) error {
	if os.Getenv(conditionVariable) == "" {
		return nil
	}
	if err := olm.KeepCertificate(ctx, w.typed.Core, w.options.namespace); err != nil {
		ctrl.Log.Error(err, "If this is an upgrade, OLM will issue a new certificate, and webhook calls will fail for some seconds")
	}
	scheme := runtime.NewScheme()
	if err := operatorsv2.AddToScheme(scheme); err != nil {
		return err
	}
	// OLM grants access to one object by name, so no cache could list or watch it.
	direct, err := client.New(w.mgr.GetConfig(), client.Options{Scheme: scheme, HTTPClient: w.mgr.GetHTTPClient(), Mapper: w.mgr.GetRESTMapper()})
	if err != nil {
		return err
	}
	upgradeable, err := conditions.InClusterFactory{Client: direct}.NewCondition(operatorsv2.ConditionType(operatorsv2.Upgradeable))
	if err != nil {
		return fmt.Errorf("%w; outside a pod, unset %s", err, conditionVariable)
	}
	return (&olm.Reconciler{Cache: w.mgr.GetClient(), Instances: w.index, Upgradeable: upgradeable, ResyncInterval: w.options.resyncInterval}).Setup(w.mgr)
}

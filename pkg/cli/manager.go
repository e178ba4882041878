package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/spf13/cobra"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/controller-runtime/pkg/metrics/filters"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/object"
)

const leaseName = "template-operator"

func managerCommand() *cobra.Command {
	options := &managerOptions{}
	command := &cobra.Command{
		Use:   "manager",
		Short: "Run the operator",
		Long:  "Run the operator. Each flag can also be set as " + envPrefix + "<FLAG>, such as " + envPrefix + "MAX_OBJECTS.",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := errors.Join(fromEnvironment(command.Flags()), options.check()); err != nil {
				return err
			}
			logger := zap.New(zap.UseFlagOptions(&options.zap))
			ctrl.SetLogger(logger)
			klog.SetLogger(logger)
			tuneRuntime(options)
			return runManager(ctrl.SetupSignalHandler(), options)
		},
	}
	options.bind(command.Flags())
	return command
}

func runManager(ctx context.Context, options *managerOptions) error {
	config, err := connect(options)
	if err != nil {
		return err
	}
	mgr, err := newManager(config, options)
	if err != nil {
		return err
	}
	renderers, err := newRenderers(options)
	if err != nil {
		return err
	}
	defer renderers.Close()
	if err := wire(ctx, mgr, renderers, options); meta.IsNoMatchError(err) {
		return fmt.Errorf("%w; install the CRDs first: kubectl apply --server-side -f config/crd/bases", err)
	} else if err != nil {
		return err
	}
	if err := errors.Join(mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("caches", synced(mgr.GetCache()))); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

// connect also settles the operator's namespace.
func connect(options *managerOptions) (*rest.Config, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = options.kubeconfig
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{})
	config, err := loader.ClientConfig()
	if err == nil && options.namespace == "" {
		options.namespace, _, err = loader.Namespace()
	}
	if err != nil {
		return nil, fmt.Errorf("finding a cluster (see --kubeconfig): %w", err)
	}
	// The server's priority and fairness does the throttling.
	config.QPS = -1
	config.UserAgent = object.FieldManager
	// The server's warnings quote rendered values, which may come from Secrets.
	config.WarningHandler = rest.NoWarnings{}
	return config, nil
}

func newManager(config *rest.Config, options *managerOptions) (ctrl.Manager, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), admissionv1.AddToScheme(scheme), v2alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	cached, err := cacheOptions(config, scheme)
	if err != nil {
		return nil, err
	}
	metrics := metricsserver.Options{BindAddress: options.metricsAddress, SecureServing: options.metricsSecure}
	if options.metricsSecure {
		metrics.FilterProvider = filters.WithAuthenticationAndAuthorization
	}
	return ctrl.NewManager(config, ctrl.Options{
		Scheme:                        scheme,
		Cache:                         cached,
		Client:                        client.Options{FieldOwner: object.FieldManager},
		Metrics:                       metrics,
		HealthProbeBindAddress:        options.probeAddress,
		PprofBindAddress:              options.pprofAddress,
		LeaderElection:                options.leaderElect,
		LeaderElectionID:              leaseName,
		LeaderElectionNamespace:       options.namespace,
		LeaderElectionReleaseOnCancel: true,
	})
}

func synced(informers cache.Informers) healthz.Checker {
	return func(request *http.Request) error {
		ctx, cancel := context.WithTimeout(request.Context(), 100*time.Millisecond)
		defer cancel()
		if !informers.WaitForCacheSync(ctx) {
			return errors.New("the caches have not synced yet")
		}
		return nil
	}
}

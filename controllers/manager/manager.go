// Package manager is the command that runs the operator: its flags, and the wiring of the controllers.
package manager

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	"github.com/go-logr/zapr"
	"github.com/spf13/cobra"
	uberzap "go.uber.org/zap"
	"go.uber.org/zap/zapcore"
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

// Command returns the manager command.
func Command() *cobra.Command {
	opts := &options{}
	command := &cobra.Command{
		Use:   "manager",
		Short: "Run the operator",
		Long:  "Run the operator. Each flag can also be set as " + envPrefix + "<FLAG>, such as " + envPrefix + "MAX_OBJECTS.",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := errors.Join(fromEnvironment(command.Flags()), opts.check()); err != nil {
				return err
			}
			logger := newLogger(&opts.zap)
			ctrl.SetLogger(logger)
			klog.SetLogger(logger)
			setGCPercent()
			stopUnusedProfile(opts.pprofAddress)
			return runManager(ctrl.SetupSignalHandler(), opts)
		},
	}
	opts.bind(command.Flags())
	return command
}

// newLogger leaves out the sampling that controller-runtime adds, which would drop the lines of most of a
// fleet's prunes and repairs.
func newLogger(options *zap.Options) logr.Logger {
	var unsampled zapcore.Core
	remember := uberzap.WrapCore(func(core zapcore.Core) zapcore.Core {
		unsampled = core
		return core
	})
	logger := zap.NewRaw(zap.UseFlagOptions(options), zap.RawZapOpts(remember))
	return zapr.NewLogger(logger.WithOptions(uberzap.WrapCore(func(zapcore.Core) zapcore.Core { return unsampled })))
}

func runManager(ctx context.Context, opts *options) error {
	stopping := ctx.Done()
	// Outside a cluster there is no other replica for the calls to go to.
	if opts.webhooks.url == "" {
		var cancel context.CancelFunc
		ctx, cancel = outlast(ctx, drainTime)
		defer cancel()
	}
	config, err := connect(opts)
	if err != nil {
		return err
	}
	mgr, err := newManager(config, opts)
	if err != nil {
		return err
	}
	renderers, err := opts.NewRenderers()
	if err != nil {
		return err
	}
	defer renderers.Close()
	if err := wire(ctx, stopping, mgr, renderers, opts); meta.IsNoMatchError(err) {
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
func connect(opts *options) (*rest.Config, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = opts.kubeconfig
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{})
	config, err := loader.ClientConfig()
	if err == nil && opts.namespace == "" {
		opts.namespace, _, err = loader.Namespace()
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

func newManager(config *rest.Config, opts *options) (ctrl.Manager, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), admissionv1.AddToScheme(scheme), v2alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	cached, err := cacheOptions(config, scheme)
	if err != nil {
		return nil, err
	}
	metrics := metricsserver.Options{BindAddress: opts.metricsAddress, SecureServing: opts.metricsSecure}
	if opts.metricsSecure {
		metrics.FilterProvider = filters.WithAuthenticationAndAuthorization
	}
	common := ctrl.Options{
		Scheme:                 scheme,
		MapperProvider:         newMapper,
		Cache:                  cached,
		Client:                 client.Options{FieldOwner: object.FieldManager},
		Metrics:                metrics,
		HealthProbeBindAddress: opts.probeAddress,
		PprofBindAddress:       opts.pprofAddress,
	}
	if opts.leaderElect {
		return newElectedManager(config, common, opts.namespace)
	}
	return ctrl.NewManager(config, common)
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

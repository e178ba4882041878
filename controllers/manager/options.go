package manager

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"

	"github.com/templateoperator/template-operator/pkg/apply/hooks"
	"github.com/templateoperator/template-operator/pkg/cli/settings"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/secretstore"
	"github.com/templateoperator/template-operator/pkg/kube/watch"
)

// envPrefix starts the environment variable of each flag.
const envPrefix = "TEMPLATE_OPERATOR_"

// options holds the manager's flags.
type options struct {
	settings.Shared
	resyncInterval time.Duration
	kubeconfig     string
	namespace      string
	leaderElect    bool
	metricsAddress string
	metricsSecure  bool
	probeAddress   string
	pprofAddress   string
	zap            zap.Options
	pollInterval   time.Duration
	webhooks       webhookOptions
	hookTimeout    time.Duration
	status         statusOptions
	v1alpha1       bool
	storedBytes    int64
}

func (o *options) bind(flags *pflag.FlagSet) {
	flags.StringVar(&o.kubeconfig, "kubeconfig", "", "kubeconfig `file`; by default $KUBECONFIG, ~/.kube/config or the pod's account")
	flags.StringVar(&o.namespace, "namespace", "", "the operator's own namespace; by default the pod's or the kubeconfig's")
	flags.BoolVar(&o.leaderElect, "leader-elect", false, "reconcile only while holding a Lease, so that several replicas can run")
	flags.StringVar(&o.metricsAddress, "metrics-bind-address", "0", "`address` for /metrics, or 0 for none")
	flags.BoolVar(&o.metricsSecure, "metrics-secure", true, "serve /metrics over TLS, to authorised users only")
	flags.StringVar(&o.probeAddress, "health-probe-bind-address", ":8081", "`address` for /healthz and /readyz, or 0 for none")
	flags.StringVar(&o.pprofAddress, "pprof-bind-address", "0", "`address` for /debug/pprof, which asks for no login, or 0 for none")
	flags.DurationVar(&o.pollInterval, "source-poll-interval", watch.DefaultPollInterval, "how often to read a source that cannot be watched")
	flags.BoolVar(&o.v1alpha1, "enable-v1alpha1", false, "also serve templates.stakater.com/v1alpha1, whose CRDs must be installed")
	flags.DurationVar(&o.resyncInterval, "resync-interval", await.DefaultResyncInterval, "how often to reconcile an instance or a Template in which nothing was seen to change")
	o.Bind(flags)
	o.webhooks.bind(flags)
	o.status.bind(flags)

	o.storedBytes = secretstore.DefaultQuota
	flags.Var(settings.Size(&o.storedBytes), "max-stored-per-namespace", "most revisions, generated values and chart renders that are stored for one namespace")
	flags.DurationVar(&o.hookTimeout, "hook-timeout", hooks.DefaultHookTimeout, "longest time that a chart's hook Job or Pod may take")

	logging := flag.NewFlagSet("zap", flag.ContinueOnError)
	o.zap.BindFlags(logging)
	flags.AddGoFlagSet(logging)
}

func (o *options) check() error {
	return errors.Join(o.webhooks.check(), o.status.check(), o.Check(),
		settings.Positive("source-poll-interval", o.pollInterval),
		settings.Positive("resync-interval", o.resyncInterval),
		settings.Positive("hook-timeout", o.hookTimeout))
}

// fromEnvironment sets each flag that was not given from its variable, since an OLM Subscription can
// set only those.
func fromEnvironment(flags *pflag.FlagSet) error {
	var errs []error
	flags.VisitAll(func(flag *pflag.Flag) {
		name := envPrefix + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if value, ok := os.LookupEnv(name); ok && !flag.Changed {
			if err := flags.Set(flag.Name, value); err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", name, err))
			}
		}
	})
	return errors.Join(errs...)
}

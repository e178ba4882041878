package cli

import (
	"errors"
	"flag"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"

	"github.com/templateoperator/template-operator/pkg/apply/hooks"
	"github.com/templateoperator/template-operator/pkg/charts"
	"github.com/templateoperator/template-operator/pkg/kube/watch"
	"github.com/templateoperator/template-operator/pkg/render"
)

type managerOptions struct {
	kubeconfig     string
	namespace      string
	leaderElect    bool
	metricsAddress string
	metricsSecure  bool
	probeAddress   string
	pprofAddress   string
	workers        int
	renderWorkers  int
	limits         render.Limits
	zap            zap.Options
	trusted        []string
	pollInterval   time.Duration
	webhooks       webhookOptions
	charts         charts.Options
	hookTimeout    time.Duration
	status         statusOptions
	v1alpha1       bool
}

func (o *managerOptions) bind(flags *pflag.FlagSet) {
	flags.StringVar(&o.kubeconfig, "kubeconfig", "", "kubeconfig `file`; by default $KUBECONFIG, ~/.kube/config or the pod's account")
	flags.StringVar(&o.namespace, "namespace", "", "the operator's own namespace; by default the pod's or the kubeconfig's")
	flags.BoolVar(&o.leaderElect, "leader-elect", false, "reconcile only while holding a Lease, so that several replicas can run")
	flags.StringVar(&o.metricsAddress, "metrics-bind-address", "0", "`address` for /metrics, or 0 for none")
	flags.BoolVar(&o.metricsSecure, "metrics-secure", true, "serve /metrics over TLS, to authorised users only")
	flags.StringVar(&o.probeAddress, "health-probe-bind-address", ":8081", "`address` for /healthz and /readyz, or 0 for none")
	flags.StringVar(&o.pprofAddress, "pprof-bind-address", "0", "`address` for /debug/pprof, which asks for no login, or 0 for none")
	flags.IntVar(&o.workers, "workers", 10, "instances reconciled at once")
	flags.IntVar(&o.renderWorkers, "render-workers", 4, "most processes that render templates at once")
	flags.StringSliceVar(&o.trusted, "trusted-namespaces", nil, "the only namespaces whose Templates and instances may use the operator's rights")
	flags.DurationVar(&o.pollInterval, "source-poll-interval", watch.DefaultPollInterval, "how often to read a source that cannot be watched")
	flags.BoolVar(&o.v1alpha1, "enable-v1alpha1", false, "also serve templates.stakater.com/v1alpha1, whose CRDs must be installed")
	o.webhooks.bind(flags)
	o.status.bind(flags)

	o.limits = render.DefaultLimits()
	flags.IntVar(&o.limits.Objects, "max-objects", o.limits.Objects, "most objects that one instance may render")
	flags.Var((*size)(&o.limits.TextBytes), "max-rendered-size", "most text that one render may produce")
	flags.DurationVar(&o.limits.Timeout, "render-timeout", o.limits.Timeout, "longest time that one render may take")
	flags.Var((*size)(&o.limits.MemoryBytes), "render-memory", "most memory that one render may use")
	flags.Var((*size)(&o.limits.ChartBytes), "max-chart-unpacked-size", "largest chart, once unpacked")

	o.charts = charts.DefaultOptions()
	flags.Var((*size)(&o.charts.ArchiveBytes), "max-chart-size", "largest chart archive")
	flags.Var((*size)(&o.charts.IndexBytes), "max-index-size", "largest index.yaml of a chart repository")
	flags.Var((*size)(&o.charts.CacheBytes), "chart-cache-size", "most memory for downloaded chart archives")
	flags.DurationVar(&o.charts.Timeout, "chart-timeout", o.charts.Timeout, "longest time that one chart download may take")
	flags.DurationVar(&o.hookTimeout, "hook-timeout", hooks.DefaultHookTimeout, "longest time that a chart's hook Job or Pod may take")

	logging := flag.NewFlagSet("zap", flag.ContinueOnError)
	o.zap.BindFlags(logging)
	flags.AddGoFlagSet(logging)
}

func (o *managerOptions) check() error {
	for i, name := range o.trusted {
		o.trusted[i] = strings.TrimSpace(name)
	}
	errs := []error{o.webhooks.check(), o.status.check()}
	positive := func(name string, value int64) {
		if value <= 0 {
			errs = append(errs, fmt.Errorf("--%s must be greater than 0", name))
		}
	}
	positive("workers", int64(o.workers))
	positive("render-workers", int64(o.renderWorkers))
	positive("source-poll-interval", int64(o.pollInterval))
	positive("max-objects", int64(o.limits.Objects))
	positive("render-timeout", int64(o.limits.Timeout))
	positive("chart-timeout", int64(o.charts.Timeout))
	positive("hook-timeout", int64(o.hookTimeout))
	return errors.Join(errs...)
}

// size is a flag for a number of bytes, written as a Kubernetes quantity.
type size int64

func (s *size) Type() string   { return "size" }
func (s *size) String() string { return resource.NewQuantity(int64(*s), resource.BinarySI).String() }

func (s *size) Set(text string) error {
	quantity, err := resource.ParseQuantity(text)
	if err != nil || quantity.CmpInt64(1) < 0 {
		return errors.New("expected a size such as 32Mi")
	}
	*s = size(quantity.Value())
	return nil
}

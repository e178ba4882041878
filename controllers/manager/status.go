package manager

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/pflag"

	"github.com/templateoperator/template-operator/controllers/instance"
	"github.com/templateoperator/template-operator/controllers/template"
	"github.com/templateoperator/template-operator/pkg/metrics/fleet"
	"github.com/templateoperator/template-operator/pkg/status/outputs"
	"github.com/templateoperator/template-operator/pkg/status/probe"
)

type statusOptions struct {
	hostEntries []string
	// checks is complete once check has run.
	checks probe.Options
}

func (o *statusOptions) bind(flags *pflag.FlagSet) {
	flags.StringSliceVar(&o.hostEntries, "external-hosts", nil,
		"hosts that any Template's external checks may reach, such as status.example.com, *.example.com or 10.0.0.5:8080")
	flags.IntVar(&o.checks.Concurrency, "external-requests", 32, "most requests of external checks in flight at once")
}

func (o *statusOptions) check() error {
	var err error
	if o.checks.Hosts, err = probe.ParseHosts(o.hostEntries); err != nil {
		return fmt.Errorf("--external-hosts: %w", err)
	}
	if o.checks.Concurrency <= 0 {
		return errors.New("--external-requests must be greater than 0")
	}
	return nil
}

// wireStatus gives the controllers what declared fields need, and starts the metrics that read status.
func (w *wiring) wireStatus(ctx context.Context, instances *instance.Reconciler, published *template.Reconciler) error {
	checks := w.options.status.checks
	checks.Watches = w.watches
	plans := outputs.NewPlans(w.watches)
	instances.Checks, instances.Plans, published.Plans = probe.New(ctx, checks), plans, plans
	return w.mgr.Add(fleet.Collector{Cache: w.mgr.GetCache()})
}

// Package diff shows what applying a Template would do to each of its live instances.
package diff

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/cli/internal/terminal"
	"github.com/templateoperator/template-operator/pkg/engine"
	"github.com/templateoperator/template-operator/pkg/kube/rbac"
	"github.com/templateoperator/template-operator/pkg/render"
	v2spec "github.com/templateoperator/template-operator/pkg/spec/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/status/mask"
	"github.com/templateoperator/template-operator/pkg/status/messages"
	"github.com/templateoperator/template-operator/pkg/webhook"
)

// Differ compares instances with what they would become.
type Differ struct {
	Cluster *Cluster
	Engine  *engine.Engine
	Inputs  v2spec.Cluster
	// StrictEnforced says that the manager serves the strict webhook.
	StrictEnforced bool
	// AsOperator says that Engine has the operator's rights, so that a refusal is one that it would meet.
	AsOperator bool
	Workers    int
	// SummaryOnly leaves out what happens to each instance.
	SummaryOnly bool
	Out, Notes  *terminal.Screen
}

// result is what is kept of an outcome: only text that is fit to be shown.
type result struct {
	key  client.ObjectKey
	idle string
	// failure is empty unless the instance would fail, and failing says that it does so already.
	failure string
	failing bool
	// recovers says that it fails now, and would no longer.
	recovers bool
	effects  []effect
	// chartDigest is what the repository serves now, which the manager may not have seen yet.
	chartDigest string
	// err says why there is no outcome.
	err error
}

// Run shows every proposal's effects, and reports whether applying them would change anything.
func (d *Differ) Run(ctx context.Context) (different bool, err error) {
	var errs []error
	for i, proposal := range d.Cluster.proposals {
		if i > 0 {
			d.Out.Linef("")
		}
		results := d.compare(ctx, d.Cluster.instances[client.ObjectKeyFromObject(proposal.Template)])
		different = different || proposal.isNew || len(proposal.edited) > 0
		var unseen []string
		for _, r := range results {
			different = different || len(r.effects) > 0 || (r.failure != "" && !r.failing)
			if r.err != nil {
				unseen = append(unseen, fmt.Sprintf("%s: %v", r.key, r.err))
			} else if !d.SummaryOnly {
				d.printInstance(r)
			}
		}
		errs = append(errs, d.printSummary(proposal, results))
		if len(unseen) > 0 {
			errs = append(errs, fmt.Errorf("%s could not be compared:\n%s", messages.Count(len(unseen), "instance"), messages.List(unseen, "\n")))
		}
	}
	return different, errors.Join(errs...)
}

func (d *Differ) compare(ctx context.Context, instances []v2alpha1.TemplateInstance) []result {
	results := make([]result, len(instances))
	var done atomic.Int64
	var previews errgroup.Group
	previews.SetLimit(d.Workers)
	for i := range instances {
		previews.Go(func() error {
			results[i] = d.compareOne(ctx, &instances[i])
			d.Notes.Count("Comparing instances", int(done.Add(1)), len(instances))
			return nil
		})
	}
	_ = previews.Wait() // Each reports through its result.
	d.Notes.EndProgress()
	return results
}

func (d *Differ) compareOne(ctx context.Context, instance *v2alpha1.TemplateInstance) result {
	r := result{key: client.ObjectKeyFromObject(instance)}
	outcome, err := d.preview(ctx, instance)
	if err != nil {
		r.err = err
		return r
	}
	r.chartDigest = outcome.ChartDigest
	secrets := withDerived(outcome.Secrets)
	reason := ""
	if failure := outcome.Failure; failure != nil {
		message := terminal.OneLine(mask.Apply(failure.Error(), secrets))
		r.err = d.ownFault(failure, message)
		if r.err != nil {
			return r
		}
		reason, r.failure = failure.Reason, failure.Reason+": "+message
	}
	if ready := meta.FindStatusCondition(instance.Status.Conditions, v2alpha1.ConditionReady); ready != nil && ready.Status == metav1.ConditionFalse {
		r.failing = ready.Reason == reason
		// No deletion and no hook is tried, so one that is still due may fail again.
		untried := len(outcome.Hooks) > 0 || (ready.Reason == v2alpha1.ReasonDisposalFailed && len(outcome.Deleted)+len(outcome.Orphaned) > 0)
		r.recovers = reason == "" && !untried
	}
	current := meta.IsStatusConditionTrue(instance.Status.Conditions, v2alpha1.ConditionReady) &&
		meta.IsStatusConditionTrue(instance.Status.Conditions, v2alpha1.ConditionSynced)
	r.idle, r.effects = outcome.Idle, view{instance: r.key, secrets: secrets, outdated: !current}.effects(outcome)
	return r
}

// ownFault returns an error for a failure that says more about this command's rights than about the Template.
func (d *Differ) ownFault(failure error, message string) error {
	switch {
	case errors.Is(failure, rbac.ErrImpersonationRefused):
		return errors.New("you may not impersonate its ServiceAccount")
	case d.AsOperator:
		return nil
	case webhook.DeniedByStrict(failure):
		return errors.New("the strict guard refuses your dry run; you need the right to impersonate the operator")
	case errors.As(failure, new(*rbac.DeniedError)) || render.IsForbidden(failure):
		return fmt.Errorf("with your rights in place of the operator's: %s", message)
	}
	return nil
}

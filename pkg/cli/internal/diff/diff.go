// Package diff shows what applying a Template would do to each of its live instances, what applying an
// instance would do to its objects, and what applying a set would do to its namespaces.
package diff

import (
	"context"
	"errors"
	"fmt"
	"slices"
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
	"github.com/templateoperator/template-operator/pkg/rollout"
	v2spec "github.com/templateoperator/template-operator/pkg/spec/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/status/mask"
	"github.com/templateoperator/template-operator/pkg/webhook"
)

// Differ compares instances with what they would become.
type Differ struct {
	Cluster *Cluster
	Engine  *engine.Engine
	Inputs  v2spec.Cluster
	// Revisions is set if the Cluster needs it.
	Revisions *rollout.Store
	// StrictEnforced says that the manager serves the strict webhook.
	StrictEnforced bool
	// AsOperator says that Engine has the operator's rights, so that a refusal is one that it would meet.
	AsOperator bool
	Workers    int
	// SummaryOnly leaves out what happens to each instance.
	SummaryOnly bool
	Out, Notes  *terminal.Screen

	gate rollout.Gate
}

// result is what is kept of an outcome: only text that is fit to be shown.
type result struct {
	key client.ObjectKey
	// idle, held, tornDown and warnings are as in outcome.
	idle, held string
	tornDown   bool
	warnings   []string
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
	d.planRollouts()
	var errs []error
	var all []result
	for i, proposal := range d.Cluster.proposals.Templates {
		if i > 0 {
			d.Out.Linef("")
		}
		results := d.compare(ctx, d.Cluster.instances[client.ObjectKeyFromObject(proposal.Template)])
		unseen := d.printInstances(d.withoutMembers(results))
		errs = append(errs, d.printSummary(proposal, results), unseen)
		different, all = different || proposal.differs(), append(all, results...)
	}
	// An instance that comes with its Template has been compared as one of that Template's fleet.
	var rest []v2alpha1.TemplateInstance
	for _, proposal := range d.Cluster.proposals.Instances {
		different = different || proposal.differs()
		if _, compared := resultFor(all, proposal); !compared {
			rest = append(rest, *proposal.Instance)
		}
	}
	if len(d.Cluster.proposals.Templates) > 0 && len(d.Cluster.proposals.Instances) > 0 {
		d.Out.Linef("")
	}
	results := d.compare(ctx, rest)
	errs, all = append(errs, d.printInstances(results)), append(all, results...)
	all = append(all, d.compareMembers(ctx, all)...)
	d.printProposedInstances(results, all)
	for i, proposal := range d.Cluster.proposals.Sets {
		if i+len(d.Cluster.proposals.Templates)+len(d.Cluster.proposals.Instances) > 0 {
			d.Out.Linef("")
		}
		different, errs = different || proposal.differs(), append(errs, d.printSet(proposal, all))
	}
	return different || slices.ContainsFunc(all, result.differs), errors.Join(errs...)
}

func (r result) differs() bool { return len(r.effects) > 0 || (r.failure != "" && !r.failing) }

func resultFor(results []result, p *InstanceProposal) (result, bool) {
	i := slices.IndexFunc(results, func(r result) bool { return r.key == client.ObjectKeyFromObject(p.Instance) })
	if i < 0 {
		return result{}, false
	}
	return results[i], true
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
	v := view{instance: r.key, secrets: secrets, outdated: (!current && len(secrets) > 0) || outcome.SecretsMissed}
	r.idle, r.held, r.tornDown, r.effects = outcome.Idle, outcome.Held, outcome.TornDown, v.effects(outcome)
	for _, warning := range outcome.Warnings {
		r.warnings = append(r.warnings, v.show(warning))
	}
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

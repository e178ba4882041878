// Package diff shows what applying a Template would do to each of its live instances, what applying an
// instance or a typed object would do to its objects, and what applying a set would do to its namespaces.
package diff

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/cli/internal/terminal"
	"github.com/templateoperator/template-operator/pkg/engine"
	"github.com/templateoperator/template-operator/pkg/instanceset"
	"github.com/templateoperator/template-operator/pkg/kube/rbac"
	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/rollout"
	v2spec "github.com/templateoperator/template-operator/pkg/spec/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/status"
	"github.com/templateoperator/template-operator/pkg/status/mask"
	"github.com/templateoperator/template-operator/pkg/status/messages"
	"github.com/templateoperator/template-operator/pkg/typedkind"
	"github.com/templateoperator/template-operator/pkg/webhook"
)

// Differ compares instances with what they would become.
type Differ struct {
	Cluster   *Cluster
	Engine    *engine.Engine
	Inputs    v2spec.Cluster
	Revisions *rollout.Store
	// StrictEnforced says that the manager serves the strict webhook.
	StrictEnforced bool
	// AsOperator says that Engine has the operator's rights, so that a refusal is one that it would meet.
	AsOperator bool
	Workers    int
	// Notes gets the progress, and the warnings that belong to no one instance or set.
	Notes *terminal.Screen
	// Report holds the result.
	Report Report

	gate rollout.Gate
}

// Warn shows a warning at once, and keeps it in the report.
func (d *Differ) Warn(text string) {
	d.Notes.Warn(text)
	d.Report.Warnings = append(d.Report.Warnings, terminal.OneLine(text))
}

// Run fills the report with every proposal's effects. It fails, with the rest of the report in place, if some instances
// could not be compared.
func (d *Differ) Run(ctx context.Context) error {
	r, proposals := &d.Report, d.Cluster.proposals
	d.planRollouts()
	r.Instances = append(d.compare(ctx, d.affectedInstances()), proposals.refused...)
	var errs []error
	for _, proposal := range proposals.Sets {
		set, err := d.summariseSet(proposal, r.Instances)
		r.Sets, errs = append(r.Sets, set), append(errs, err)
	}
	for _, proposal := range proposals.Templates {
		d.validateChart(ctx, proposal)
		d.warnOfWithdrawnKind(proposal)
		template, err := d.summariseTemplate(proposal, r.Instances)
		r.Templates, errs = append(r.Templates, template), append(errs, err)
	}
	d.conclude()
	return errors.Join(append(errs, notCompared(r.Instances))...)
}

// affectedInstances returns the fleets of the Templates in the files, the instances in the files, and those that the sets
// would write or delete, each once.
func (d *Differ) affectedInstances() (instances []*v2alpha1.TemplateInstance) {
	seen := sets.Set[Name]{}
	add := func(instance *v2alpha1.TemplateInstance) {
		if !seen.Has(nameOf(instance)) {
			seen.Insert(nameOf(instance))
			instances = append(instances, instance)
		}
	}
	for _, p := range d.Cluster.proposals.Templates {
		for _, instance := range d.Cluster.instances[client.ObjectKeyFromObject(p.Template)] {
			add(&instance)
		}
	}
	for _, p := range slices.Concat(d.Cluster.proposals.Instances, d.Cluster.setInstances) {
		add(p.Instance)
	}
	for _, p := range d.Cluster.proposals.Sets {
		for _, name := range slices.Sorted(maps.Keys(p.actions)) {
			if p.actions[name] == instanceset.Delete {
				add(p.members[name].Instance)
			}
		}
	}
	return instances
}

func notCompared(instances []*Instance) error {
	var lines []string
	for _, instance := range instances {
		if instance.Outcome == NotCompared {
			lines = append(lines, fmt.Sprintf("%s: %s", instance.label(), instance.Error))
		}
	}
	if len(lines) == 0 {
		return nil
	}
	return fmt.Errorf("%s could not be compared:\n%s", messages.Count(len(lines), "instance"), messages.List(lines, "\n"))
}

func (d *Differ) compare(ctx context.Context, instances []*v2alpha1.TemplateInstance) []*Instance {
	results := make([]*Instance, len(instances))
	var done atomic.Int64
	var previews errgroup.Group
	previews.SetLimit(d.Workers)
	for i, instance := range instances {
		previews.Go(func() error {
			results[i] = d.compareOne(ctx, instance)
			d.Notes.Count("Comparing instances", int(done.Add(1)), len(instances))
			return nil
		})
	}
	_ = previews.Wait() // Each reports through its result.
	d.Notes.EndProgress()
	return results
}

func (d *Differ) compareOne(ctx context.Context, instance *v2alpha1.TemplateInstance) *Instance {
	r := &Instance{Name: nameOf(instance), Template: Name(instance.TemplateKey())}
	if mark := typedkind.MarkOf(instance); mark.Signed(d.Engine.Key) {
		r.TypedObject = &TypedObject{APIVersion: mark.APIVersion, Kind: mark.Kind, Name: Name{Namespace: instance.Namespace, Name: mark.Name}}
	}
	r.inFleet = d.Cluster.proposed(instance.TemplateKey()) && instance.DeletionTimestamp == nil && !d.Cluster.deleted.Has(r.key())
	if p := d.Cluster.proposedInstances[r.key()]; p != nil && slices.Contains(d.Cluster.proposals.Instances, p) {
		r.Edit, r.Warnings = &p.Edit, slices.Clone(p.warnings)
	}
	outcome, err := d.preview(ctx, instance)
	if err == nil {
		err = d.describe(r, instance, outcome)
	}
	if err != nil {
		r.Outcome, r.Error = NotCompared, terminal.OneLine(err.Error())
	}
	return r
}

// describe keeps of an outcome what is fit to be shown.
func (d *Differ) describe(r *Instance, instance *v2alpha1.TemplateInstance, outcome *outcome) error {
	r.chartDigest = outcome.ChartDigest
	secrets := withDerived(outcome.Secrets)
	if failure := outcome.Failure; failure != nil {
		shown := newFailure(failure.Reason, mask.Apply(failure.Error(), secrets))
		if err := d.ownFault(failure, shown.Message); err != nil {
			return err
		}
		r.Failure = shown
	}
	current := meta.IsStatusConditionTrue(instance.Status.Conditions, v2alpha1.ConditionReady) &&
		meta.IsStatusConditionTrue(instance.Status.Conditions, v2alpha1.ConditionSynced)
	v := r.view()
	v.secrets, v.outdated = secrets, (!current && len(secrets) > 0) || outcome.SecretsMissed
	r.IdleReason, r.Objects = outcome.Idle, v.effects(outcome)
	r.Outcome = classify(instance, outcome, len(r.Objects) > 0)
	for _, note := range []string{outcome.Held, outcome.Pinned, whyIdle[outcome.Idle]} {
		if note != "" {
			r.Notes = append(r.Notes, terminal.OneLine(note))
		}
	}
	for _, warning := range outcome.Warnings {
		r.Warnings = append(r.Warnings, v.show(warning))
	}
	if r.inFleet && r.Outcome == Idle {
		// Nothing else has checked its values.
		for _, failing := range typedkind.Failing(d.Cluster.templates[r.Template.key()], []*v2alpha1.TemplateInstance{instance}) {
			r.Warnings = append(r.Warnings, v.show("it would fail once it moves: "+strings.TrimPrefix(failing, r.title()+": ")))
		}
	}
	return nil
}

func classify(instance *v2alpha1.TemplateInstance, outcome *outcome, changes bool) Outcome {
	ready := status.Condition(instance.Status.Conditions, v2alpha1.ConditionReady)
	failsNow := ready.Status == metav1.ConditionFalse
	// No deletion and no hook is tried, so one that is still due may fail again.
	untried := len(outcome.Hooks) > 0 || (failsNow && ready.Reason == v2alpha1.ReasonDisposalFailed && len(outcome.Deleted)+len(outcome.Orphaned) > 0)
	switch {
	case outcome.TornDown:
		return Deleted
	case outcome.Idle != "":
		return Idle
	case outcome.Failure != nil && failsNow && ready.Reason == outcome.Failure.Reason:
		return StillFailed
	case outcome.Failure != nil:
		return Failed
	case failsNow && !untried:
		return Recovered
	case changes:
		return Changed
	}
	return Unchanged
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

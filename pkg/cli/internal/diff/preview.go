package diff

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/engine"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/parameters"
	"github.com/templateoperator/template-operator/pkg/rollout"
	v2spec "github.com/templateoperator/template-operator/pkg/spec/v2alpha1"
)

// outcome is what a reconcile of an instance would do. Only its failure is masked yet.
type outcome struct {
	engine.Preview
	// Idle is one of the keys of whyIdle for an instance that would not move.
	Idle string
	// TornDown says that a set would delete the instance, so that Deleted and Orphaned hold all its objects.
	TornDown bool
	// Held describes the earlier revision that a rollout keeps the instance on, and Pinned the earlier version that it asks for.
	Held, Pinned string
	// Warnings are those of the parameters and the build, and what the instance would wait for.
	Warnings []string
	// Failure is what the condition Ready would report.
	Failure *v2spec.Failure
	// ChartDigest is that of the chart that was rendered, if one was.
	ChartDigest string
	// Secrets holds the values that must not be shown.
	Secrets []string
	// SecretsMissed says that the live objects may hold others, from sources that the instance or its Template no longer names.
	SecretsMissed bool
}

// These are the reasons to be idle that no condition has.
const (
	idleHeld     = "Held"
	idleDeleting = "Deleting"
)

var whyIdle = map[string]string{
	v2alpha1.ReasonFrozen:    `nothing would be applied, since the Template's sync.mode is "off" and the instance has had its one apply`,
	v2alpha1.ReasonSuspended: "nothing would be applied, repaired or pruned while spec.suspend is true",
	v2alpha1.ReasonWaiting:   "nothing can be shown yet, since a source of its parameters is missing, which a dependency may be about to make",
	idleHeld:                 "nothing would be applied until its turn in the rollout, since its revision or that revision's chart cannot be had",
	idleDeleting:             "nothing would be applied; once it is gone, the file would create it anew",
}

// previewer takes one instance through the engine.
type previewer struct {
	*Differ
	instance  *v2alpha1.TemplateInstance
	objects   *engine.Instance
	resolver  *v2spec.Resolver
	loop      await.Loop
	firstSeen time.Time
}

// preview may be called concurrently, for different instances.
func (d *Differ) preview(ctx context.Context, instance *v2alpha1.TemplateInstance) (*outcome, error) {
	loop := await.NewLoop()
	p := &previewer{
		Differ: d, instance: instance, loop: loop, firstSeen: time.Now(),
		objects:  v2spec.Open(d.Engine, instance, loop.Enqueue),
		resolver: d.Inputs.NewResolver(client.ObjectKeyFromObject(instance), loop.Enqueue, nil),
	}
	defer p.objects.Close()
	defer p.resolver.Close()

	var out *outcome
	err := loop.Run(ctx, func() error {
		out = &outcome{}
		err := v2spec.Explain(p.try(ctx, out))
		if errors.As(err, &out.Failure) {
			return nil
		}
		return err
	})
	out.Secrets = append(out.Secrets, p.objects.GeneratedValues()...)
	if proposal := d.Cluster.proposedInstances[client.ObjectKeyFromObject(instance)]; proposal != nil && proposal.rewrites() {
		former, complete := d.secretsOf(ctx, proposal.live)
		out.Secrets, out.SecretsMissed = append(out.Secrets, former...), out.SecretsMissed || !complete
	}
	return out, err
}

// secretsOf returns what a live instance reads from Secrets. Its objects hold those values, whatever an edit would read instead.
func (d *Differ) secretsOf(ctx context.Context, live *v2alpha1.TemplateInstance) (secrets []string, complete bool) {
	if !slices.ContainsFunc(live.Spec.Parameters, func(p v2alpha1.TemplateParameter) bool { return p.ValueFrom != nil }) {
		return nil, true
	}
	return d.resolveSecrets(ctx, live)
}

func (d *Differ) resolveSecrets(ctx context.Context, live *v2alpha1.TemplateInstance) (secrets []string, complete bool) {
	template := d.Cluster.templates[live.TemplateKey()]
	if template == nil {
		return nil, false
	}
	template, err := d.Revisions.Pinned(template, live.Spec.TemplateRef)
	if err != nil {
		return nil, false
	}
	loop := await.NewLoop()
	resolver := d.Inputs.NewResolver(client.ObjectKey{Namespace: live.Namespace, Name: live.Name + "/live"}, loop.Enqueue, nil)
	defer resolver.Close()
	err = loop.Run(ctx, func() error {
		request, err := resolver.Resolve(ctx, template, live, d.Cluster.namespaces[live.Namespace])
		if err == nil {
			secrets = request.Parameters.Secrets
		}
		return err
	})
	return secrets, err == nil
}

// dropsTemplateSecret reports whether an instance would stop reading a Secret that its Template has named so far.
func dropsTemplateSecret(request v2spec.Request) bool {
	live := &request.Instance.Status
	sameNamespace := live.ResolvedTemplateRef == nil || live.ResolvedTemplateRef.Namespace == request.Template.Namespace
	return slices.ContainsFunc(live.ResolvedParameters, func(before v2alpha1.ResolvedParameter) bool {
		kept := sameNamespace && slices.ContainsFunc(request.Parameters.Status, func(after v2alpha1.ResolvedParameter) bool {
			return after.FromTemplate && equality.Semantic.DeepEqual(before.ValueFrom, after.ValueFrom)
		})
		return before.FromTemplate && parameters.FromSecret(before.ValueFrom) && !kept
	})
}

// chooseTemplate returns the revision of its Template that the instance is to apply, unless it fails or is idle.
func (p *previewer) chooseTemplate(ctx context.Context, out *outcome) (template *v2alpha1.Template, chartDigest string, err error) {
	if p.instance.DeletionTimestamp != nil {
		out.Idle = idleDeleting
		return nil, "", nil
	}
	if template = p.Cluster.templates[p.instance.TemplateKey()]; template == nil {
		return nil, "", &v2spec.Failure{Condition: v2alpha1.ConditionTemplateResolved, Reason: v2alpha1.ReasonTemplateNotFound,
			Err: fmt.Errorf("Template %s does not exist; add its file with -f, or correct spec.templateRef", p.instance.TemplateKey())}
	}
	if proposal := p.Cluster.proposedInstances[client.ObjectKeyFromObject(p.instance)]; proposal != nil {
		if err := proposal.checkPublisher(template); err != nil {
			return nil, "", err
		}
	}
	p.objects.Inventory.SetStrict(template.Spec.SyncMode() == v2alpha1.SyncModeStrict && p.StrictEnforced)
	if err := v2spec.CheckNamespace(template, p.Cluster.namespaces[p.instance.Namespace]); err != nil {
		return nil, "", err
	}
	if err := p.Cluster.sets.CheckInstantiable(ctx, template, p.instance); err != nil {
		return nil, "", err
	}
	target, err := p.Revisions.Target(template, p.instance.Spec.TemplateRef)
	if err != nil {
		return nil, "", v2spec.VersionNotFound(err)
	}
	if warning := rollout.CheckRetired(template, p.instance.Spec.TemplateRef); warning != nil {
		out.Warnings = append(out.Warnings, warning.Error())
	}
	if out.Idle, err = p.idle(template); err != nil || out.Idle != "" {
		return nil, "", err
	}
	if template, chartDigest, err = p.chooseRevision(template, target, out); template == nil && err == nil {
		out.Idle = idleHeld
	}
	return template, chartDigest, err
}

func (p *previewer) try(ctx context.Context, out *outcome) error {
	stored := v2spec.StateOf(p.instance)
	p.objects.Load(stored)
	if p.Cluster.deleted.Has(client.ObjectKeyFromObject(p.instance)) {
		return p.tearDown(ctx, out)
	}
	template, chartDigest, err := p.chooseTemplate(ctx, out)
	if template == nil {
		return err
	}
	request, err := p.resolve(ctx, template, out)
	if err != nil || out.Idle != "" {
		return err
	}
	request.ChartDigest = chartDigest
	input := request.Input()
	input.Instance, input.Enqueue = p.objects, p.loop.Enqueue
	out.Secrets, out.SecretsMissed = input.Secrets, dropsTemplateSecret(request)

	p.restore(template).Guard(&input)
	desired, err := p.Engine.Build(ctx, input)
	if failure, ok := errors.AsType[*engine.Failure](err); ok && failure.Reason == engine.ChartUnavailable && out.Held != "" &&
		p.instance.Status.InputsDigest == v2spec.InputsDigest(p.Engine.Key, template, p.instance, request.Namespace, v2spec.NamespaceReads(template, p.instance, nil)) {
		// The manager fails such an instance only if it has an edit of its own to apply.
		out.Idle = idleHeld
		return nil
	}
	if err != nil {
		return err
	}
	defer desired.Close()
	defer func() { out.Warnings = append(out.Warnings, desired.Warnings...) }()
	out.Secrets = desired.Secrets
	if desired.Chart != nil {
		out.ChartDigest = desired.Chart.Digest
	}
	if p.restore(template).IsFrozenWith(desired) {
		out.Idle = v2alpha1.ReasonFrozen
		return nil
	}
	plan, err := p.Engine.Plan(ctx, desired, stored)
	if err != nil {
		return err
	}
	out.Preview = p.Engine.DryRun(ctx, plan)
	for _, change := range out.Changes {
		if change.Before != nil {
			p.objects.Inventory.PreviewAdoption(change.Before, change.After, input.Policy.Adopt)
		}
	}
	return out.Err
}

func (p *previewer) tearDown(ctx context.Context, out *outcome) error {
	items, err := p.objects.Inventory.Walk(ctx, nil)
	if err != nil {
		return err
	}
	out.TornDown = true
	out.Deleted, out.Orphaned = inventory.PreviewTeardown(items)
	// An object's name may hold one.
	out.Secrets, _ = p.resolveSecrets(ctx, p.instance)
	return nil
}

// resolve goes on past the dependencies that the instance would wait for, to show what would follow.
func (p *previewer) resolve(ctx context.Context, template *v2alpha1.Template, out *outcome) (v2spec.Request, error) {
	err := v2spec.AwaitDependencies(p.instance, p.objects.Inventory, p.Cluster.instancesIn(ctx, p.instance.Namespace))
	wait, _ := errors.AsType[*v2spec.Failure](err)
	if err != nil && (wait == nil || !wait.Waiting()) {
		return v2spec.Request{}, err
	}
	request, err := p.resolver.Resolve(ctx, template, p.instance, p.Cluster.namespaces[p.instance.Namespace])
	// A set in the files has these warnings itself, with their lines.
	if !slices.ContainsFunc(p.Cluster.proposals.Sets, func(set *SetProposal) bool { return set.covers(client.ObjectKeyFromObject(p.instance)) }) {
		out.Warnings = append(out.Warnings, request.Checked.Parameters.Warnings(p.instance.Spec.Parameters).Texts()...)
	}
	if wait == nil {
		return request, err
	}
	out.Warnings = append(out.Warnings, wait.Error())
	if failure, ok := errors.AsType[*v2spec.Failure](err); ok && failure.Reason == v2alpha1.ReasonParameterResolutionFailed {
		out.Idle = v2alpha1.ReasonWaiting
		return request, nil
	}
	return request, err
}

// idle returns the reason why the instance would apply nothing, or "".
func (p *previewer) idle(template *v2alpha1.Template) (string, error) {
	if template.Spec.SyncMode() == v2alpha1.SyncModeOff {
		frozen, err := p.restore(template).IsFrozen(p.firstSeen)
		if err != nil {
			return "", err
		}
		if frozen {
			return v2alpha1.ReasonFrozen, nil
		}
	}
	if p.instance.Suspended(template) {
		return v2alpha1.ReasonSuspended, nil
	}
	return "", nil
}

// restore has a mark only under sync.mode off, since the operator drops it in any other.
func (p *previewer) restore(template *v2alpha1.Template) v2spec.Restore {
	restore := v2spec.Restore{
		Key: p.Engine.Key, Inventory: p.objects.Inventory, Template: template, Instance: p.instance, Status: p.instance.Status.DeepCopy(),
	}
	if template.Spec.SyncMode() == v2alpha1.SyncModeOff {
		restore.Mark = v2spec.ParseFrozenMark(p.instance.Annotations[v2alpha1.FrozenAnnotation])
	}
	return restore
}

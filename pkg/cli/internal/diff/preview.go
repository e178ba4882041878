package diff

import (
	"context"
	"errors"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/engine"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	v2spec "github.com/templateoperator/template-operator/pkg/spec/v2alpha1"
)

// outcome is what a reconcile of an instance would do. Only its failure is masked yet.
type outcome struct {
	engine.Preview
	// Idle is Frozen or Suspended for an instance that would not move.
	Idle string
	// Failure is what the condition Ready would report.
	Failure *v2spec.Failure
	// ChartDigest is that of the chart that was rendered, if one was.
	ChartDigest string
	// Secrets holds the values that must not be shown.
	Secrets []string
}

// previewer takes one instance through the engine, as if its turn in any rollout had come.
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
	return out, err
}

func (p *previewer) try(ctx context.Context, out *outcome) error {
	template, stored := p.Cluster.proposed(p.instance.TemplateKey()), v2spec.StateOf(p.instance)
	p.objects.Load(stored)
	p.objects.Inventory.SetStrict(template.Spec.SyncMode() == v2alpha1.SyncModeStrict && p.StrictEnforced)
	if err := v2spec.CheckNamespace(template, p.Cluster.namespaces[p.instance.Namespace]); err != nil {
		return err
	}
	var err error
	if out.Idle, err = p.idle(template); err != nil || out.Idle != "" {
		return err
	}
	request, err := p.resolver.Resolve(ctx, template, p.instance)
	if err != nil {
		return err
	}
	input := request.Input()
	input.Instance, input.Enqueue = p.objects, p.loop.Enqueue
	out.Secrets = input.Secrets

	p.restore(template).Guard(&input)
	desired, err := p.Engine.Build(ctx, input)
	if err != nil {
		return err
	}
	defer desired.Close()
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
	return out.Err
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

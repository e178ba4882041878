package instance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/apply/hooks"
	"github.com/templateoperator/template-operator/pkg/charts"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/spec"
	"github.com/templateoperator/template-operator/pkg/status/mask"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// addChart completes the request of a Helm Template with its chart and its view of the cluster.
func (r *Reconciler) addChart(p *pass, request *render.Request) error {
	if request.Helm == nil {
		return nil
	}
	chart, err := spec.Chart(p.template, r.Charts, p.need, p.withItsFleet())
	downloading := await.CauseOf(err) == await.Chart
	switch {
	case downloading && p.status.ObservedGeneration == 0:
		return &failure{condition: v2alpha1.ConditionRendered, reason: v2alpha1.ReasonWaiting, message: spec.DownloadingMessage}
	case downloading || await.Pending(err):
		// A restart must not cost every instance two status writes.
		return await.For(await.Watch, "a watch")
	case err != nil:
		p.comeBackIn(cmp.Or(charts.RetryAfter(err), await.LastRetry))
		return &failure{condition: v2alpha1.ConditionRendered, reason: v2alpha1.ReasonRepositoryUnreachable, message: err.Error()}
	}
	spec.UseChart(request, chart, r.Kinds)
	lookups := hooks.Lookups{Client: r.Clients.As(p.user), Kinds: r.Kinds, MaxBytes: r.Renderers.Limits().TextBytes}
	if request.Helm.Identity = p.user; p.user == "" {
		lookups.Only = p.instance.Namespace
	}
	request.Lookup = lookups.Find
	return nil
}

// createCRDs comes before the objects are given their kinds, which may be those of the chart's CRDs.
func (r *Reconciler) createCRDs(ctx context.Context, p *pass) error {
	if p.template.Spec.Helm == nil {
		return nil
	}
	crds := hooks.CRDs{
		Client: r.Clients.As(p.applyingUser()), Kinds: r.Kinds, Namespace: p.instance.Namespace, Others: !r.chartIsCurrent(p),
	}
	if !crds.Needed(p.rendered) {
		return nil
	}
	documents, err := p.rendered.CRDs()
	if err == nil {
		err = crds.Ensure(ctx, documents)
	}
	if err == nil {
		return nil
	}
	f := &failure{condition: v2alpha1.ConditionApplied, reason: v2alpha1.ReasonApplyFailed, message: err.Error(), retry: true}
	if errors.As(err, new(*hooks.Pending)) {
		f.reason = v2alpha1.ReasonWaiting
	}
	return f
}

// chartInputs is keyed, since the values may hold passwords.
func (r *Reconciler) chartInputs(p *pass) string { return r.Key.Digest([]byte(p.rendered.Inputs)) }

func (r *Reconciler) chartIsCurrent(p *pass) bool {
	return p.status.Hooks != nil && p.status.Hooks.Inputs == r.chartInputs(p)
}

// planHooks begins a new run of the chart's hooks if its inputs have changed, and sorts the hooks for it.
func (r *Reconciler) planHooks(_ context.Context, p *pass) error {
	if p.template.Spec.Helm == nil {
		p.status.Hooks = nil
		return nil
	}
	news := !r.chartIsCurrent(p)
	// With the same inputs, only discovery can have taken an object out of the render.
	p.unsure = !news && p.status.Hooks.Complete && r.Kinds.Incomplete()
	if news {
		last := cmp.Or(p.progress(), &hooks.Progress{})
		next := last.Next(r.chartInputs(p), p.instance.Annotations[v2alpha1.RetryHooksAnnotation])
		if p.status.Hooks == nil && p.status.InputsDigest == "" {
			var err error
			if next.Complete, err = p.installedBefore(); err != nil {
				return err
			}
		}
		p.status.Hooks = (*v2alpha1.HookStatus)(&next)
	}
	rendered, err := p.rendered.Hooks()
	if err == nil {
		p.hooks, err = hooks.Plan(rendered, p.status.Hooks.Upgrade, p.template.Spec.Helm.Hooks == v2alpha1.HooksSkip, p.instance.Namespace, r.Kinds)
	}
	if err != nil {
		return &failure{condition: v2alpha1.ConditionRendered, reason: v2alpha1.ReasonTemplateExecutionFailed, message: err.Error()}
	}
	p.chartNews = news
	return nil
}

// installedBefore reports whether an instance without a record of its own finds its objects in place:
// restored from a backup, or left by the vendor's operator. Neither is a reason to run hooks.
func (p *pass) installedBefore() (bool, error) {
	items, err := p.inventory.Nominated()
	if await.Pending(err) {
		return false, err
	}
	return slices.ContainsFunc(items, func(item inventory.Item) bool {
		_, restored := p.inventory.Origin(item.Live)
		return !hooks.IsHook(item.Live) && (restored || p.inventory.Owns(item.Live))
	}), nil
}

// announceChart tells, once for each change of inputs, where the result differs from Helm's.
func (r *Reconciler) announceChart(ctx context.Context, p *pass) {
	if !p.chartNews {
		return
	}
	if skipped := p.hooks.Skipped; len(skipped) > 0 {
		r.event(ctx, p, corev1.EventTypeNormal, "HooksSkipped",
			mask.Apply(fmt.Sprintf("not running %s: %s", messages.Count(len(skipped), "hook"), messages.List(skipped, ", ")), p.secrets))
	}
	if len(p.rendered.Warnings) > 0 {
		r.event(ctx, p, corev1.EventTypeWarning, "ChartWarning", mask.Apply(messages.List(p.rendered.Warnings, "; "), p.secrets))
	}
}

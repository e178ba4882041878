package v1alpha1

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/templateoperator/template-operator/apis/v1alpha1"
	"github.com/templateoperator/template-operator/pkg/apply"
	"github.com/templateoperator/template-operator/pkg/apply/hooks"
	"github.com/templateoperator/template-operator/pkg/charts"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/spec"
	v1spec "github.com/templateoperator/template-operator/pkg/spec/v1alpha1"
)

// inputsLength is as much of the digest of a chart's inputs as a receipt has room for.
const inputsLength = 12

func chartError(err error) *v1spec.Error {
	return &v1spec.Error{Reason: v1alpha1.ReasonRenderingHelmChart, Err: err}
}

func (e *Engine) renderChart(ctx context.Context, p *pass) error {
	if p.plan.Chart == nil {
		p.receipt.hooks = hooks.Progress{}
		return nil
	}
	chart, err := e.fetch(p)
	if err != nil {
		p.again = sooner(p.again, charts.RetryAfter(err))
		return chartError(err)
	}
	if chart.Version != p.plan.Chart.Source.Version {
		p.again = sooner(p.again, charts.DefaultOptions().Refresh)
	}
	request := p.plan.Chart.Request
	spec.UseChart(&request, chart, e.Kinds)
	// A tenant's parameter may say what to look up.
	request.Lookup = hooks.Lookups{Client: e.Dynamic, Kinds: e.Kinds, Only: p.Namespace, MaxBytes: e.Renderers.Limits().TextBytes}.Find
	result, err := e.render(ctx, p, helmEngine, request, chartError)
	if err != nil {
		return err
	}
	inputs, last := e.Key.Digest([]byte(result.Inputs))[:inputsLength], &p.receipt.hooks
	news := inputs != last.Inputs
	if err := e.createCRDs(ctx, p, result, news); err != nil {
		return err
	}
	// With the same inputs, only discovery can have taken an object out of the render.
	p.unsure = !news && last.Complete && e.Kinds.Incomplete()
	if news {
		*last = last.Next(inputs, e.hookRound())
		// What the vendor's operator deployed has no receipt, and is not installed again.
		last.Complete = p.outcome.status == v1alpha1.Deployed && p.outcome.receipt == ""
	}
	return e.planHooks(p, result)
}

func (e *Engine) fetch(p *pass) (*charts.Chart, error) {
	credentials, err := p.plan.Chart.Login(func(id object.ID) (*object.Live, error) { return e.need(p, id) })
	if err != nil {
		return nil, fmt.Errorf("the chart's credentials: %w", err)
	}
	download := e.Charts.Start(p.plan.Chart.Source, credentials)
	if !await.Already(download.Done(), p.wake) {
		return nil, await.For(await.Watch, "a watch")
	}
	return download.Result()
}

func (e *Engine) createCRDs(ctx context.Context, p *pass, result *render.Result, news bool) error {
	crds := hooks.CRDs{Client: e.Dynamic, Kinds: e.Kinds, Namespace: p.Namespace, Others: news}
	if !crds.Needed(result) {
		return nil
	}
	documents, err := result.CRDs()
	if err != nil {
		return chartError(err)
	}
	for _, document := range documents {
		if id := object.IDOf(document.Object); id.GroupKind() != object.CRD && p.confine(id) != nil {
			return fail(v1alpha1.ReasonApplyingResources, "%s, from the chart's crds/: %w", id, p.confine(id))
		}
	}
	return p.chartStep(crds.Ensure(ctx, documents))
}

func (e *Engine) planHooks(p *pass, result *render.Result) error {
	rendered, err := result.Hooks()
	if err == nil {
		p.hooks, err = hooks.Plan(rendered, p.receipt.hooks.Upgrade, false, p.Namespace, e.Kinds)
	}
	if err != nil {
		return chartError(err)
	}
	for _, hook := range rendered {
		p.secrets = append(p.secrets, secretValues(hook.Object)...)
	}
	for _, o := range p.hooks.Kept {
		o.Err = cmp.Or(p.confine(o.ID), o.Err)
	}
	return nil
}

// hookRound changes once in each hook timeout, which is how often a failed hook is tried again.
func (e *Engine) hookRound() string {
	return strconv.FormatInt(time.Now().UnixNano()/int64(e.HookTimeout), 36)
}

// dueHooks returns the objects that hooks have yet to create.
func (p *pass) dueHooks() []*apply.Object {
	if p.hooks == nil || p.receipt.hooks.Complete {
		return nil
	}
	return p.hooks.Due()
}

// runHooks takes the hooks of one side of the apply as far as they can go.
func (e *Engine) runHooks(ctx context.Context, p *pass, side func(*hooks.Runner, context.Context) error) error {
	if p.hooks == nil {
		return nil
	}
	return p.chartStep(side(&hooks.Runner{
		Hooks: p.hooks, Progress: &p.receipt.hooks, Applier: *e.applier(ctx, p), Timeout: e.HookTimeout, Retry: e.hookRound(),
		Save: func(ctx context.Context) error { return p.save(ctx, p.receipt.String()) },
	}, ctx))
}

func (e *Engine) preHooks(ctx context.Context, p *pass) error {
	return e.runHooks(ctx, p, (*hooks.Runner).Pre)
}

func (e *Engine) postHooks(ctx context.Context, p *pass) error {
	return e.runHooks(ctx, p, (*hooks.Runner).Post)
}

// chartStep puts an error of package helm in a pass's terms.
func (p *pass) chartStep(err error) error {
	var pending *hooks.Pending
	switch {
	case err == nil:
		return nil
	case !errors.As(err, &pending):
		return &v1spec.Error{Reason: v1alpha1.ReasonApplyingResources, Err: err}
	case !pending.Deadline.IsZero():
		p.again = sooner(p.again, max(time.Until(pending.Deadline), time.Millisecond))
	}
	return &waitingError{pending.Message}
}

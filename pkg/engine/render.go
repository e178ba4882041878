package engine

import (
	"bytes"
	"cmp"
	"context"

	"github.com/templateoperator/template-operator/pkg/charts"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/render"
)

// render runs one template in a worker, and adds the result to d.
func (e *Engine) render(ctx context.Context, d *Desired, template Template) error {
	request := template.Request
	if template.Chart != nil {
		if err := e.addChart(d, template.Chart, &request); err != nil {
			return err
		}
	}
	var err error
	if request.Generated, err = e.generatedFor(d, template); err != nil {
		return err
	}
	request.Requester = d.input.Instance.requester(template.Record)
	result, err := e.run(ctx, d, template, request)
	if err != nil {
		return err
	}
	d.requests, d.renders = append(d.requests, request), append(d.renders, result)
	d.Warnings = append(d.Warnings, result.Warnings...)
	return nil
}

// run has a worker answer one request for a template.
func (e *Engine) run(ctx context.Context, d *Desired, template Template, request render.Request) (*render.Result, error) {
	job := e.Renderers.Start(d.input.Tenant, request)
	if !await.Briefly(ctx, job.Done(), d.input.Enqueue) {
		return nil, await.For(await.Render, "a worker to render the template")
	}
	result, err := job.Result()
	if err != nil {
		reason := TemplateFailed
		if template.Chart != nil {
			reason = ChartFailed
		}
		return nil, &Failure{Reason: reason, Err: err, Retry: render.IsTransient(err), RetryAfter: render.RetryAfter}
	}
	if !bytes.Equal(result.Generated, request.Generated) {
		d.Secrets = append(d.Secrets, render.GeneratedValues(result.Generated)...)
	}
	if template.Chart != nil {
		d.Chart.result = result
	}
	return result, nil
}

// addChart completes a request with the chart's archive, its history and its view of the cluster.
func (e *Engine) addChart(d *Desired, settings *Chart, request *render.Request) error {
	chart, err := e.download(settings, request.Helm, d.input.Enqueue)
	if await.Pending(err) {
		return err
	}
	if err != nil {
		return &Failure{Reason: ChartUnavailable, Err: err, RetryAfter: cmp.Or(charts.RetryAfter(err), await.LastRetry)}
	}
	d.Chart = &RenderedChart{Version: chart.Version, Digest: chart.Digest, settings: settings}

	helm := *request.Helm
	helm.Archive, helm.Digest, helm.Identity = chart.Archive, chart.Digest, settings.LookupAs
	helm.KubeVersion, helm.APIVersions = e.Kinds.Capabilities()
	request.Helm = &helm
	if request.History, err = e.releaseHistory(d.input.Instance, settings); err != nil {
		return err
	}
	lookups := lookups{StandIns: e.StandIns, Kinds: e.Kinds, MaxBytes: e.Renderers.Limits().TextBytes}
	if e.Clients != nil {
		lookups.Client = e.Clients.As(settings.LookupAs)
	} else if e.StandIns == nil {
		return nil
	}
	if settings.LookupAs == "" {
		lookups.Only = d.input.Namespace
	}
	request.Lookup = lookups.Find
	return nil
}

// download returns the chart of the settings, unless the request has brought its own.
func (e *Engine) download(settings *Chart, given *render.Helm, enqueue func()) (*charts.Chart, error) {
	if given.Archive != nil {
		return &charts.Chart{Archive: given.Archive, Digest: given.Digest}, nil
	}
	credentials, err := settings.Credentials()
	if err != nil {
		return nil, err
	}
	if settings.Enqueue != nil {
		enqueue = settings.Enqueue
	}
	download := e.Charts.Start(settings.Source, credentials)
	if !await.Already(download.Done(), enqueue) {
		return nil, await.For(await.Chart, "the download of chart %s", settings.Source.Name)
	}
	return download.Result()
}

package render

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/templateoperator/template-operator/pkg/render/generated"
	"github.com/templateoperator/template-operator/pkg/render/gotemplate"
	"github.com/templateoperator/template-operator/pkg/render/helm"
	"github.com/templateoperator/template-operator/pkg/render/manifest"
	"github.com/templateoperator/template-operator/pkg/status/mask"
)

// chartRun is one task's use of a chart.
type chartRun struct {
	*task
	limits  Limits
	store   *generated.Store
	chart   *cachedChart
	cluster helm.Capabilities
	lookups *lookups
	values  map[string]any
	// release is the zero value for a chart that cannot read it, which is rendered as an install.
	release generated.Release
	result  *Result
}

func (t *task) runChart(limits Limits, store *generated.Store, ask asker) (*Result, error) {
	r := &chartRun{task: t, limits: limits, store: store, result: &Result{}, lookups: newLookups(ask, t.Mode == DryRun)}
	r.cluster.KubeVersion = t.Chart.KubeVersion
	var err error
	if r.chart, err = loadChart(t.Chart, limits, ask); err != nil {
		return nil, err
	}
	if r.cluster.APIVersions, err = loadAPIVersions(t.Chart, ask); err != nil {
		return nil, err
	}
	in := t.templateInput(limits, store)
	in.NoActions, in.IsLabelDependent = true, func(err error) bool { return isRunError(err) || failsOnObjects(err) }
	rendered := false
	err = gotemplate.Render(in, func(text []byte) error {
		rendered = true
		return r.withValues(text)
	})
	switch {
	case err == nil:
		return r.result, nil
	case r.lookups.fatal != nil:
		return nil, r.lookups.fatal
	case !rendered && !errors.As(err, new(*InjectionError)):
		return nil, fmt.Errorf("valuesTemplate: %w", err)
	default:
		return nil, err
	}
}

func isRunError(err error) bool { return errors.As(err, new(helm.RunError)) }

func (r *chartRun) withValues(text []byte) (err error) {
	if r.values, err = r.readValues(text); err != nil {
		return err
	}
	encoded, err := compactJSON([]any{r.Chart.Digest, r.Chart.Release, r.store.Rotation, r.values})
	if err != nil {
		return err
	}
	result := &Result{Inputs: fmt.Sprintf("%x", sha256.Sum256(encoded))}
	if result.crds, err = r.chart.packedCRDs(r.values, r.limits); err != nil {
		return err
	}
	r.cluster = r.chart.WithDefinitions(r.cluster, definitionsIn(result.crds))
	var out *chartOutput
	if r.Mode == DryRun {
		out, err = r.renderDry()
	} else {
		out, err = r.renderOrReplay(result.Inputs)
	}
	if err == nil {
		out, err = r.patched(out)
	}
	if err != nil {
		return err
	}
	result.documents, result.hooks, result.Warnings = out.Documents, out.Hooks, out.Warnings
	result.Revision = r.release.Revision
	r.result = result
	return nil
}

func (r *chartRun) readValues(text []byte) (map[string]any, error) {
	literal, err := manifest.Decode([]byte(r.Chart.Values))
	if err != nil {
		return nil, fmt.Errorf("values, %w", err)
	}
	rendered, err := manifest.Decode(text)
	if err != nil {
		return nil, fmt.Errorf("rendered values, %w", err)
	}
	files := []any{literal, rendered}
	if stringBytes(files) > r.limits.TextBytes {
		return nil, r.limits.textExceeded()
	}
	return helm.Values(files, r.Chart.Set)
}

// renderDry turns a failure into a warning if the chart may have failed only because its lookups found nothing.
func (r *chartRun) renderDry() (*chartOutput, error) {
	out, err := r.render(r.cluster)
	if isRunError(err) && len(r.lookups.answers) > 0 && r.lookups.fatal == nil {
		return &chartOutput{Warnings: []string{"lookup finds nothing in a dry run, and the chart stopped after it: " + err.Error()}}, nil
	}
	return out, err
}

func (r *chartRun) render(capabilities helm.Capabilities) (*chartOutput, error) {
	rendered, err := r.chart.Render(helm.Input{
		Release: r.Chart.Release, Namespace: r.Inputs.Namespace, Revision: r.release.Rendered(), Values: r.values, Capabilities: capabilities,
		Lookup: r.lookups.find, MaxBytes: r.limits.TextBytes, MaxObjects: r.limits.Objects,
	})
	switch {
	case errors.Is(err, helm.ErrTooMuchText):
		return nil, r.limits.textExceeded()
	case errors.Is(err, manifest.ErrTooManyObjects):
		return nil, r.limits.objectsExceeded()
	case err != nil:
		return nil, mask.Reworded(shorten(mask.Apply(err.Error(), r.lookups.secrets())), err)
	}
	return r.encode(rendered)
}

func (r *chartRun) encode(rendered *helm.Output) (*chartOutput, error) {
	documents, err := encodeDocuments(rendered.Documents(), r.limits)
	if err != nil {
		return nil, err
	}
	out := &chartOutput{Documents: documents[:len(rendered.Objects)]}
	for i, h := range rendered.Hooks {
		out.Hooks = append(out.Hooks, hook{documents[len(rendered.Objects)+i], h.Events, h.DeletePolicies, h.Weight, h.Dropped})
	}
	for _, warning := range rendered.Warnings {
		out.Warnings = append(out.Warnings, mask.Apply(warning, r.lookups.secrets()))
	}
	return out, nil
}

// shorten leaves out the middle of a long chain of calls, so that the cause at its end fits a
// condition. It cuts only between calls, since half a secret could not be masked.
func shorten(message string) string {
	const kept = 3
	calls := strings.SplitAfter(message, "error calling ")
	if len(calls) <= 3*kept {
		return message
	}
	return strings.Join(slices.Concat(calls[:kept], []string{"... "}, calls[len(calls)-kept:]), "")
}

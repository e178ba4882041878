package offline

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/templateoperator/template-operator/pkg/charts"
	"github.com/templateoperator/template-operator/pkg/engine"
	"github.com/templateoperator/template-operator/pkg/render/helm"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// ErrChartUnused reports a local chart that stands in for none.
var ErrChartUnused = errors.New("no Template that is rendered has a chart; give one that has, or leave the chart out")

// localChart is the chart that stands in for a repository's.
type localChart struct {
	*charts.Chart
	// name is the flag or key that gave it, with its path.
	name string
	// replaced holds the addresses of the charts that it has stood in for, and pins the digests that it has overruled.
	replaced, pins sets.Set[string]
}

// ReadChart reads a chart's folder or archive, to take the place of the chart that the Templates name.
func (r *Renderer) ReadChart(path string, options charts.Options) (err error) {
	local := &localChart{name: r.Words.Chart + " " + path, replaced: sets.Set[string]{}, pins: sets.Set[string]{}}
	if local.Chart, err = charts.ReadLocal(path, options); err != nil {
		return local.explain(err)
	}
	r.localChart = local
	return nil
}

// unused returns the same chart as if it had stood in for none yet.
func (c *localChart) unused() *localChart {
	if c == nil {
		return nil
	}
	return &localChart{Chart: c.Chart, name: c.name, replaced: sets.Set[string]{}, pins: sets.Set[string]{}}
}

func (c *localChart) explain(err error) error { return fmt.Errorf("%s: %w", c.name, err) }

// useLocalChart gives the local chart, if there is one, to the templates that would download theirs.
func (r *Renderer) useLocalChart(templates []engine.Template) error {
	local := r.localChart
	for _, template := range templates {
		if local == nil || template.Chart == nil {
			continue
		}
		source, request := template.Chart.Source, template.Request.Helm
		local.replaced.Insert(source.Address())
		// A worker would find the same faults, but could not say that they are those of the flag.
		if _, err := helm.Load(local.Archive, request.V4, r.Pool.Limits().ChartBytes); err != nil && !errors.Is(err, helm.ErrTooLarge) {
			return &engine.Failure{Reason: engine.ChartUnavailable, Err: local.explain(err)}
		}
		if pin := source.Digest; pin != "" && pin != local.Digest && !local.pins.Has(pin) {
			local.pins.Insert(pin)
			r.Warn(fmt.Sprintf("%s is rendered although the Template pins the digest %s", local.name, pin))
		}
		request.Archive, request.Digest = local.Archive, local.Digest
	}
	return nil
}

// checkUse fails unless the local chart has stood in for exactly one chart. Without allRendered, an error may
// have kept a Template from getting to its chart.
func (c *localChart) checkUse(allRendered bool) error {
	switch {
	case c == nil:
	case len(c.replaced) == 0 && allRendered:
		return c.explain(ErrChartUnused)
	case len(c.replaced) > 1:
		return c.explain(fmt.Errorf("the Templates name different charts, %s; render one at a time", messages.List(sets.List(c.replaced), " and ")))
	}
	return nil
}

package render

import (
	"encoding/json"
	"errors"
	"slices"
	"sync"

	"github.com/templateoperator/template-operator/pkg/render/helm"
)

// chartCacheBytes bounds the unpacked charts that a worker keeps, apart from the one in use.
const chartCacheBytes = 16 * mebibyte

// chartCache keeps charts and API versions in a worker between renders, so that what many instances have in common
// is sent and unpacked only once.
var chartCache struct {
	sync.Mutex
	// charts is in order of use, with the most recently used one last.
	charts []*cachedChart
	apis   apiList
}

type cachedChart struct {
	*helm.Chart
	key chartKey
	// crds holds a crdFile for each name in crds/.
	crds sync.Map
}

type chartKey struct {
	digest string
	v4     bool
	limit  int64
}

func loadChart(c *chartTask, limits Limits, ask asker) (*cachedChart, error) {
	chartCache.Lock()
	defer chartCache.Unlock()
	key := chartKey{c.Digest, c.V4, limits.ChartBytes}
	if i := slices.IndexFunc(chartCache.charts, func(chart *cachedChart) bool { return chart.key == key }); i >= 0 {
		chart := chartCache.charts[i]
		chartCache.charts = append(slices.Delete(chartCache.charts, i, i+1), chart)
		return chart, nil
	}
	archive, err := ask(question{Archive: true})
	if err != nil {
		return nil, err
	}
	loaded, err := helm.Load(archive, c.V4, limits.ChartBytes)
	if errors.Is(err, helm.ErrTooLarge) {
		return nil, limits.chartExceeded()
	} else if err != nil {
		return nil, err
	}
	size := loaded.Size
	for i, chart := range slices.Backward(chartCache.charts) {
		size += chart.Size
		if size > chartCacheBytes {
			chartCache.charts = slices.Delete(chartCache.charts, 0, i+1)
			break
		}
	}
	chart := &cachedChart{Chart: loaded, key: key}
	chartCache.charts = append(chartCache.charts, chart)
	return chart, nil
}

func loadAPIVersions(c *chartTask, ask asker) ([]string, error) {
	chartCache.Lock()
	defer chartCache.Unlock()
	if c.APIDigest == "" {
		return nil, nil
	}
	if chartCache.apis.digest != c.APIDigest {
		list := apiList{digest: c.APIDigest}
		text, err := ask(question{APIVersions: true})
		if err == nil {
			err = json.Unmarshal(text, &list.sorted)
		}
		if err != nil {
			return nil, err
		}
		chartCache.apis = list
	}
	return chartCache.apis.sorted, nil
}

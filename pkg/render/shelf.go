package render

import (
	"encoding/json"
	"errors"
	"slices"
	"sync"

	"github.com/templateoperator/template-operator/pkg/render/helm"
)

// shelfBytes bounds the unpacked charts that a process keeps, beside the one in use.
const shelfBytes = 16 * mebibyte

// shelf keeps between renders what a fleet has in common, so that it is sent and unpacked once.
var shelf struct {
	sync.Mutex
	// charts ends with the one used last.
	charts []*shelvedChart
	apis   apiList
}

type shelvedChart struct {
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

func takeChart(c *chartTask, limits Limits, ask asker) (*shelvedChart, error) {
	shelf.Lock()
	defer shelf.Unlock()
	key := chartKey{c.Digest, c.V4, limits.ChartBytes}
	if i := slices.IndexFunc(shelf.charts, func(chart *shelvedChart) bool { return chart.key == key }); i >= 0 {
		chart := shelf.charts[i]
		shelf.charts = append(slices.Delete(shelf.charts, i, i+1), chart)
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
	for i, chart := range slices.Backward(shelf.charts) {
		if size += chart.Size; size > shelfBytes {
			shelf.charts = slices.Delete(shelf.charts, 0, i+1)
			break
		}
	}
	chart := &shelvedChart{Chart: loaded, key: key}
	shelf.charts = append(shelf.charts, chart)
	return chart, nil
}

func takeAPIVersions(c *chartTask, ask asker) ([]string, error) {
	shelf.Lock()
	defer shelf.Unlock()
	if c.APIDigest == "" {
		return nil, nil
	}
	if shelf.apis.digest != c.APIDigest {
		list := apiList{digest: c.APIDigest}
		text, err := ask(question{APIVersions: true})
		if err == nil {
			err = json.Unmarshal(text, &list.sorted)
		}
		if err != nil {
			return nil, err
		}
		shelf.apis = list
	}
	return shelf.apis.sorted, nil
}

// Package helm renders a chart into the objects that Helm would apply, with the loader and
// the engine of either SDK, and without a cluster, files or a network.
package helm

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
)

// ErrTooMuchText reports output beyond Input.MaxBytes.
var ErrTooMuchText = errors.New("the rendered text is too large")

// RunError is a failure that might not occur with other values or other results of lookup.
type RunError struct{ error }

// sdk is a chart as one release of Helm holds it.
type sdk interface {
	outline() *node
	// enable returns a copy without the subcharts that the values switch off. Helm changes a chart
	// as it goes, so the remaining methods are for such a copy.
	enable(values map[string]any) (sdk, error)
	crds() []File
	// scope returns what the templates see as the dot, with the merged values apart.
	scope(in Input) (dot, values map[string]any, err error)
	execute(dot map[string]any, lookup Lookup) (map[string]string, error)
	// split cuts a rendered file into documents, named manifest-0, manifest-1 and so on.
	split(text string) map[string]string
	installOrder() []string
	// defaultAPIs returns the API versions that a chart sees without a cluster.
	defaultAPIs() []string
}

// node is what the two SDKs' charts have in common.
type node struct {
	name, chartType string
	// declared names the dependencies in Chart.yaml.
	declared []string
	schema   []byte
	// texts holds the templates, and the files and default values that they could give to tpl.
	texts     []File
	subcharts []*node
}

// File is a file of a chart.
type File struct {
	Name string
	Data []byte
}

// Chart is a loaded chart. Renders leave it as it is, and may run at the same time.
type Chart struct {
	// Size is the unpacked size in bytes.
	Size int64

	sdk     sdk
	hasCRDs bool
	source  *source
	// schemas holds the compiled schemas by the address of their text.
	schemas sync.Map
}

// Capabilities describes the cluster. An empty field takes Helm's default.
type Capabilities struct {
	KubeVersion string   `json:"kubeVersion,omitempty"`
	APIVersions []string `json:"apiVersions,omitempty"`
}

// Input is everything that a chart can read.
type Input struct {
	Release, Namespace string
	// Revision is above 1 for an upgrade.
	Revision int
	// Values holds JSON types, and is not changed.
	Values       map[string]any
	Capabilities Capabilities
	Lookup       Lookup
	MaxBytes     int64
	MaxObjects   int
}

// Load reads an archive that unpacks to at most maxBytes.
func Load(archive []byte, v4 bool, maxBytes int64) (*Chart, error) {
	size, err := measure(archive, maxBytes)
	if err != nil {
		return nil, err
	}
	load := loadV3
	if v4 {
		load = loadV4
	}
	loaded, err := load(archive)
	if err != nil {
		return nil, fmt.Errorf("the chart cannot be loaded: %w; check it with helm lint", err)
	}
	root := loaded.outline()
	if err := root.checkInstallable(); err != nil {
		return nil, err
	}
	return &Chart{Size: size, sdk: loaded, hasCRDs: len(loaded.crds()) > 0, source: newSource(root)}, nil
}

func (n *node) checkInstallable() error {
	if n.chartType != "" && n.chartType != "application" {
		return fmt.Errorf("chart %q is a %s chart, which cannot be installed; use a chart that depends on it", n.name, n.chartType)
	}
	missing := slices.DeleteFunc(n.declared, func(name string) bool {
		return slices.ContainsFunc(n.subcharts, func(subchart *node) bool { return subchart.name == name })
	})
	if len(missing) > 0 {
		return fmt.Errorf("chart %q lists dependencies that are missing from its charts/ folder: %s; "+
			"run helm dependency build before packaging it", n.name, strings.Join(missing, ", "))
	}
	return nil
}

// CRDFiles returns the files in crds/ of the chart and of the subcharts that the values enable.
func (c *Chart) CRDFiles(values map[string]any) ([]File, error) {
	if !c.hasCRDs {
		return nil, nil
	}
	enabled, err := c.sdk.enable(runtime.DeepCopyJSON(values))
	if err != nil {
		return nil, RunError{err}
	}
	return enabled.crds(), nil
}

// Render runs the chart's templates.
func (c *Chart) Render(in Input) (*Output, error) {
	in.Values, in.Revision = runtime.DeepCopyJSON(in.Values), max(in.Revision, 1)
	enabled, err := c.sdk.enable(in.Values)
	if err != nil {
		return nil, RunError{err}
	}
	dot, values, err := enabled.scope(in)
	if err != nil {
		return nil, err
	}
	if err := c.validate(enabled.outline(), values); err != nil {
		return nil, err
	}
	files, err := enabled.execute(dot, in.Lookup)
	if err != nil && strings.HasPrefix(err.Error(), "parse error ") {
		return nil, err
	} else if err != nil {
		return nil, RunError{err}
	}
	return read(enabled, files, in)
}

func incompatible(required, actual string) error {
	return fmt.Errorf("the chart requires kubeVersion %s, which is incompatible with Kubernetes %s; use another version of the chart",
		required, actual)
}

package helm

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"
	"helm.sh/helm/v3/pkg/releaseutil"
	"k8s.io/apimachinery/pkg/runtime"
)

type chartV3 struct{ *chart.Chart }

func loadV3(archive []byte) (sdk, error) {
	loaded, err := loader.LoadArchive(bytes.NewReader(archive))
	return chartV3{loaded}, err
}

func (c chartV3) outline() *node {
	n := &node{name: c.Name(), chartType: c.Metadata.Type, schema: c.Schema}
	for _, dependency := range c.Metadata.Dependencies {
		n.declared = append(n.declared, dependency.Name)
	}
	for _, file := range c.Raw {
		n.texts = append(n.texts, File{Name: file.Name, Data: file.Data})
	}
	for _, subchart := range c.Dependencies() {
		n.subcharts = append(n.subcharts, chartV3{subchart}.outline())
	}
	return n
}

func (c chartV3) enable(values map[string]any) (sdk, error) {
	copied := copyV3(c.Chart)
	return chartV3{copied}, chartutil.ProcessDependenciesWithMerge(copied, values)
}

func copyV3(original *chart.Chart) *chart.Chart {
	copied := *original
	copied.Metadata, copied.Values = copyMetadata(original.Metadata), runtime.DeepCopyJSON(original.Values)
	copied.SetDependencies()
	// The loader leaves subcharts in the order of a map.
	for _, subchart := range slices.SortedFunc(slices.Values(original.Dependencies()), func(a, b *chart.Chart) int {
		return strings.Compare(a.Name()+" "+a.Metadata.Version, b.Name()+" "+b.Metadata.Version)
	}) {
		copied.AddDependency(copyV3(subchart))
	}
	return &copied
}

func (c chartV3) crds() (files []File) {
	for _, crd := range c.CRDObjects() {
		files = append(files, File{Name: crd.Filename, Data: crd.File.Data})
	}
	return files
}

func (c chartV3) scope(in Input) (dot, values map[string]any, err error) {
	if err := chartutil.ValidateReleaseName(in.Release); err != nil {
		return nil, nil, fmt.Errorf("release name %q: %w", in.Release, err)
	}
	capabilities := chartutil.DefaultCapabilities.Copy()
	if version := in.Capabilities.KubeVersion; version != "" {
		parsed, err := chartutil.ParseKubeVersion(version)
		if err != nil {
			return nil, nil, fmt.Errorf("the Kubernetes version: %w", err)
		}
		// Parsing drops a suffix such as -eks-1, which Helm keeps when it asks a cluster.
		parsed.Version = "v" + strings.TrimPrefix(version, "v")
		capabilities.KubeVersion = *parsed
	}
	if len(in.Capabilities.APIVersions) > 0 {
		capabilities.APIVersions = in.Capabilities.APIVersions
	}
	if required := c.Metadata.KubeVersion; required != "" && !chartutil.IsCompatibleRange(required, capabilities.KubeVersion.String()) {
		return nil, nil, incompatible(required, capabilities.KubeVersion.Version)
	}
	release := chartutil.ReleaseOptions{Name: in.Release, Namespace: in.Namespace, Revision: in.Revision, IsInstall: in.Revision == 1, IsUpgrade: in.Revision > 1}
	dot, err = chartutil.ToRenderValuesWithSchemaValidation(c.Chart, in.Values, release, capabilities, true)
	values, _ = dot["Values"].(chartutil.Values)
	return dot, values, err
}

func (c chartV3) execute(dot map[string]any, lookup Lookup) (map[string]string, error) {
	return engine.RenderWithClientProvider(c.Chart, dot, lookup)
}

func (chartV3) split(text string) map[string]string { return releaseutil.SplitManifests(text) }

func (chartV3) installOrder() []string { return releaseutil.InstallOrder }

func (chartV3) defaultAPIs() []string { return chartutil.DefaultCapabilities.APIVersions }

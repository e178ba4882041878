package helm

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/common/util"
	"helm.sh/helm/v4/pkg/chart/loader"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	"k8s.io/apimachinery/pkg/runtime"
)

type chartV4 struct{ *chart.Chart }

func loadV4(archive []byte) (sdk, error) {
	loaded, err := loader.LoadArchive(bytes.NewReader(archive))
	if err != nil {
		return nil, err
	}
	installable, ok := loaded.(*chart.Chart)
	if !ok {
		return nil, errors.New("only charts with apiVersion v1 or v2 can be installed")
	}
	return chartV4{installable}, nil
}

func (c chartV4) outline() *node {
	n := &node{name: c.Name(), chartType: c.Metadata.Type, schema: c.Schema}
	for _, dependency := range c.Metadata.Dependencies {
		n.declared = append(n.declared, dependency.Name)
	}
	for _, file := range c.Raw {
		n.texts = append(n.texts, File{Name: file.Name, Data: file.Data})
	}
	for _, subchart := range c.Dependencies() {
		n.subcharts = append(n.subcharts, chartV4{subchart}.outline())
	}
	return n
}

func (c chartV4) enable(values map[string]any) (sdk, error) {
	copied := copyV4(c.Chart)
	return chartV4{copied}, chartutil.ProcessDependencies(copied, values)
}

func copyV4(original *chart.Chart) *chart.Chart {
	copied := *original
	copied.Metadata, copied.Values = copyMetadata(original.Metadata), runtime.DeepCopyJSON(original.Values)
	copied.SetDependencies()
	for _, subchart := range slices.SortedFunc(slices.Values(original.Dependencies()), func(a, b *chart.Chart) int {
		return strings.Compare(a.Name()+" "+a.Metadata.Version, b.Name()+" "+b.Metadata.Version)
	}) {
		copied.AddDependency(copyV4(subchart))
	}
	return &copied
}

func (c chartV4) crds() (files []File) {
	for _, crd := range c.CRDObjects() {
		files = append(files, File{Name: crd.Filename, Data: crd.File.Data})
	}
	return files
}

func (c chartV4) scope(in Input) (dot, values map[string]any, err error) {
	if err := chartutil.ValidateReleaseName(in.Release); err != nil {
		return nil, nil, fmt.Errorf("release name %q: %w", in.Release, err)
	}
	capabilities := common.DefaultCapabilities.Copy()
	if version := in.Capabilities.KubeVersion; version != "" {
		parsed, err := common.ParseKubeVersion(version)
		if err != nil {
			return nil, nil, fmt.Errorf("the Kubernetes version: %w", err)
		}
		capabilities.KubeVersion = *parsed
	}
	if len(in.Capabilities.APIVersions) > 0 {
		capabilities.APIVersions = in.Capabilities.APIVersions
	}
	if required := c.Metadata.KubeVersion; required != "" && !chartutil.IsCompatibleRange(required, capabilities.KubeVersion.String()) {
		return nil, nil, incompatible(required, capabilities.KubeVersion.Version)
	}
	release := common.ReleaseOptions{Name: in.Release, Namespace: in.Namespace, Revision: in.Revision, IsInstall: in.Revision == 1, IsUpgrade: in.Revision > 1}
	dot, err = util.ToRenderValuesWithSchemaValidation(c.Chart, in.Values, release, capabilities, true)
	values, _ = dot["Values"].(common.Values)
	return dot, values, err
}

func (c chartV4) execute(dot map[string]any, lookup Lookup) (map[string]string, error) {
	return engine.RenderWithClientProvider(c.Chart, dot, lookup)
}

func (chartV4) split(text string) map[string]string { return releaseutil.SplitManifests(text) }

func (chartV4) installOrder() []string { return releaseutil.InstallOrder }

func (chartV4) defaultAPIs() []string { return common.DefaultCapabilities.APIVersions }

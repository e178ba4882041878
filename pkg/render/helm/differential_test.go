package helm_test

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	actionv3 "helm.sh/helm/v3/pkg/action"
	loaderv3 "helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	actionv4 "helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/chart/common"
	loaderv4 "helm.sh/helm/v4/pkg/chart/v2/loader"
	releasev4 "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/render/manifest"
	"github.com/templateoperator/template-operator/tests/framework/chartserver"
)

const (
	releaseName, namespace = "web", "team"
	extraAPI               = "example.com/v1/Cart"
)

// installed is what an install would send to the cluster.
type installed struct {
	objects, crds []*unstructured.Unstructured
	hooks         []installedHook
}

type installedHook struct {
	object           *unstructured.Unstructured
	events, policies string
	weight           int
}

type install struct {
	archive             []byte
	values, kubeVersion string
}

func TestAChartGivesWhatHelmInstallWould(t *testing.T) {
	archive := packFolder(t, "shop", map[string]string{"charts/queue-1.0.0.tgz": string(packFolder(t, "queue", nil))})
	for _, c := range []struct {
		reason, values, kubeVersion string
		objects, crds               int
		refusal                     string
	}{
		{reason: "the defaults", objects: 5, crds: 2},
		{reason: "a condition drops a subchart and its CRDs", values: "orders: {enabled: false}", objects: 4, crds: 1},
		{reason: "a tag adds an alias and a packed subchart", values: "tags: {extras: true}", objects: 7, crds: 3},
		{reason: "a condition beats a tag", values: "{tags: {extras: true}, sessions: {enabled: false}}", objects: 6, crds: 3},
		{reason: "a second condition counts", values: "global: {sessions: true}", objects: 6, crds: 2},
		{reason: "globals reach subcharts", values: "global: {region: south, disk: tape}", objects: 5, crds: 2},
		{reason: "null drops a default", values: "{resources: {limits: {cpu: null}}, orders: {class: null}, hosts: null}", objects: 4, crds: 2},
		{reason: "null without a default", values: "{resources: {requests: null}, orders: {other: null}}", objects: 5, crds: 2},
		{reason: "lists replace, maps merge", values: "{hosts: [b, c], resources: {requests: {cpu: 0.5}}}", objects: 6, crds: 2},
		{reason: "numbers are floats", values: "{replicas: 3, maxBytes: 20000000}", objects: 5, crds: 2},
		{reason: "values go through tpl", values: `greeting: "{{ .Chart.Name | upper }}"`, objects: 5, crds: 2},
		{reason: "a URN allows anything", values: "extra: [1]", objects: 5, crds: 2},
		{reason: "a subchart that is off is not validated", values: "sessions: {size: 1}", objects: 5, crds: 2},
		{reason: "another Kubernetes", kubeVersion: "v1.34.1", objects: 5, crds: 2},
		{reason: "the schema", values: "replicas: 0", refusal: "at '/replicas': minimum: got 0, want 1"},
		{reason: "the schema sees a dropped default", values: "replicas: null", refusal: "missing property 'replicas'"},
		{reason: "a subchart's schema", values: "orders: {size: 5}", refusal: "at '/size': got number, want string"},
		{reason: "a subchart's values are no map", values: "orders: 5", refusal: "type mismatch on orders"},
		{reason: "kubeVersion", kubeVersion: "v1.18.3", refusal: "incompatible with Kubernetes v1.18.3"},
	} {
		for sdk, theirs := range map[string]func(*testing.T, install) (installed, error){"v3": installV3, "v4": installV4} {
			t.Run(sdk+"/"+c.reason, func(t *testing.T) {
				in := install{archive: archive, values: c.values, kubeVersion: c.kubeVersion}
				want, helmErr := theirs(t, in)
				got, err := installOurs(t, in, sdk == "v4")
				if c.refusal != "" {
					assert.ErrorContains(t, helmErr, c.refusal)
					assert.ErrorContains(t, err, c.refusal)
					return
				}
				require.NoError(t, errors.Join(helmErr, err))
				assert.Equal(t, want.objects, got.objects)
				assert.Equal(t, want.runOrder(), got.hooks)
				assert.ElementsMatch(t, want.distinctCRDs(), got.crds)
				assert.Equal(t, []int{c.objects, c.crds, 7}, []int{len(got.objects), len(got.crds), len(got.hooks)})
			})
		}
	}
}

func packFolder(t *testing.T, name string, extra map[string]string) []byte {
	folder, files := os.DirFS("../testdata/charts/"+name), map[string]string{}
	maps.Copy(files, extra)
	require.NoError(t, fs.WalkDir(folder, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(folder, path)
		files[path] = string(data)
		return err
	}))
	archive, err := chartserver.Pack(name, "1.0.0", files)
	require.NoError(t, err)
	return archive
}

func installOurs(t *testing.T, in install, v4 bool) (out installed, err error) {
	result, err := render.Run(render.Request{
		Instance: render.Instance{Name: releaseName, Namespace: namespace},
		Helm: &render.Helm{
			Archive: in.archive, V4: v4, Values: in.values, KubeVersion: in.kubeVersion, APIVersions: []string{"apps/v1", extraAPI},
		},
	}, render.Limits{})
	if err != nil {
		return out, err
	}
	objects := func(documents []manifest.Document, err error) (all []*unstructured.Unstructured) {
		require.NoError(t, err)
		for _, d := range documents {
			all = append(all, d.Object)
		}
		return all
	}
	out.objects, out.crds = objects(result.Documents()), objects(result.CRDs())
	hooks, err := result.Hooks()
	for _, h := range hooks {
		out.hooks = append(out.hooks, installedHook{h.Object, fmt.Sprint(h.Events), fmt.Sprint(h.DeletePolicies), h.Weight})
	}
	return out, err
}

func installV3(t *testing.T, in install) (out installed, err error) {
	chart, err := loaderv3.LoadArchive(bytes.NewReader(in.archive))
	require.NoError(t, err)
	values, err := chartutil.ReadValues([]byte(in.values))
	require.NoError(t, err)
	action := actionv3.NewInstall(&actionv3.Configuration{Log: t.Logf})
	action.ReleaseName, action.Namespace, action.APIVersions = releaseName, namespace, []string{extraAPI}
	action.ClientOnly, action.DryRun, action.IncludeCRDs = true, true, true
	if in.kubeVersion != "" {
		action.KubeVersion, err = chartutil.ParseKubeVersion(in.kubeVersion)
		require.NoError(t, err)
	}
	release, err := action.Run(chart, values)
	if err != nil {
		return out, err
	}
	out.add(decode(t, release.Manifest))
	for _, h := range release.Hooks {
		out.hooks = append(out.hooks, installedHook{decode(t, h.Manifest)[0], fmt.Sprint(h.Events), fmt.Sprint(h.DeletePolicies), h.Weight})
	}
	return out, nil
}

func installV4(t *testing.T, in install) (out installed, err error) {
	chart, err := loaderv4.LoadArchive(bytes.NewReader(in.archive))
	require.NoError(t, err)
	values, err := loaderv4.LoadValues(strings.NewReader(in.values))
	require.NoError(t, err)
	action := actionv4.NewInstall(actionv4.NewConfiguration())
	action.ReleaseName, action.Namespace, action.APIVersions = releaseName, namespace, []string{extraAPI}
	action.DryRunStrategy, action.IncludeCRDs = actionv4.DryRunClient, true
	if in.kubeVersion != "" {
		action.KubeVersion, err = common.ParseKubeVersion(in.kubeVersion)
		require.NoError(t, err)
	}
	result, err := action.Run(chart, values)
	if err != nil {
		return out, err
	}
	release := result.(*releasev4.Release)
	out.add(decode(t, release.Manifest))
	for _, hook := range release.Hooks {
		object := decode(t, hook.Manifest)[0]
		out.hooks = append(out.hooks, installedHook{object, fmt.Sprint(hook.Events), fmt.Sprint(hook.DeletePolicies), hook.Weight})
	}
	return out, nil
}

// decode reads a manifest with the decoder that Helm's client uses.
func decode(t *testing.T, text string) (objects []*unstructured.Unstructured) {
	for decoder := utilyaml.NewYAMLToJSONDecoder(strings.NewReader(text)); ; {
		var raw runtime.RawExtension
		if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
			return objects
		} else if require.NoError(t, err); len(raw.Raw) > 0 {
			objects = append(objects, &unstructured.Unstructured{})
			require.NoError(t, objects[len(objects)-1].UnmarshalJSON(raw.Raw))
		}
	}
}

func (i *installed) add(objects []*unstructured.Unstructured) {
	for _, object := range objects {
		if object.GetKind() == "CustomResourceDefinition" {
			i.crds = append(i.crds, object)
		} else {
			i.objects = append(i.objects, object)
		}
	}
}

// runOrder sorts a release's hooks as Helm does just before it runs them, which a dry run leaves out.
func (i *installed) runOrder() []installedHook {
	return slices.SortedStableFunc(slices.Values(i.hooks), func(a, b installedHook) int {
		return cmp.Or(cmp.Compare(a.weight, b.weight), cmp.Compare(a.object.GetName(), b.object.GetName()))
	})
}

// distinctCRDs leaves out those that Helm would skip because they exist by then.
func (i *installed) distinctCRDs() []*unstructured.Unstructured {
	seen := map[string]bool{}
	return slices.DeleteFunc(i.crds, func(crd *unstructured.Unstructured) (repeated bool) {
		repeated, seen[crd.GetName()] = seen[crd.GetName()], true
		return repeated
	})
}

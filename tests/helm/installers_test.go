package helm

import (
	"bytes"

	"github.com/stretchr/testify/require"
	actionv3 "helm.sh/helm/v3/pkg/action"
	loaderv3 "helm.sh/helm/v3/pkg/chart/loader"
	actionv4 "helm.sh/helm/v4/pkg/action"
	loaderv4 "helm.sh/helm/v4/pkg/chart/v2/loader"
	kubev4 "helm.sh/helm/v4/pkg/kube"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/chartserver"
)

// releaseName is also the name of the instance.
const releaseName = "app"

// skipValidation spares Helm the parsing of the cluster's OpenAPI for each object. That would check only the tests' charts.
const skipValidation = true

// installer manages one release in its namespace. Each call returns when the hooks have run.
type installer interface {
	deploy(first bool, version string, archive []byte, stage string)
	uninstall()
}

// clusterFlags gives each command of Helm a discovery cache of its own, as a new process would find it.
func clusterFlags(ns *framework.Namespace) *genericclioptions.ConfigFlags {
	flags := genericclioptions.NewConfigFlags(false).WithDiscoveryBurst(1000)
	flags.KubeConfig, flags.Namespace, flags.CacheDir = &framework.Cluster.Kubeconfig, &ns.Name, new(ns.T.TempDir())
	return flags
}

// awaitListedWidgets waits until the discovery that Helm reads has the kind Widget.
func awaitListedWidgets(ns *framework.Namespace) {
	ns.T.Helper()
	kind := ns.Object("Widget", "any").Stub().GroupVersionKind()
	framework.Eventually(ns.T, func() error {
		mapper, err := clusterFlags(ns).ToRESTMapper()
		if err == nil {
			_, err = mapper.RESTMapping(kind.GroupKind(), kind.Version)
		}
		return err
	})
}

type helm3 struct{ *framework.Namespace }

func (h helm3) config() *actionv3.Configuration {
	config := &actionv3.Configuration{}
	require.NoError(h.T, config.Init(clusterFlags(h.Namespace), h.Name, "secret", func(string, ...any) {}))
	return config
}

func (h helm3) deploy(first bool, _ string, archive []byte, stage string) {
	chart, err := loaderv3.LoadArchive(bytes.NewReader(archive))
	require.NoError(h.T, err)
	if first {
		install := actionv3.NewInstall(h.config())
		install.DisableOpenAPIValidation = skipValidation
		install.ReleaseName, install.Namespace, install.Timeout = releaseName, h.Name, framework.Timeout
		_, err = install.Run(chart, map[string]any{"stage": stage})
	} else {
		upgrade := actionv3.NewUpgrade(h.config())
		upgrade.DisableOpenAPIValidation = skipValidation
		upgrade.Namespace, upgrade.Timeout = h.Name, framework.Timeout
		_, err = upgrade.Run(releaseName, chart, map[string]any{"stage": stage})
	}
	require.NoError(h.T, err)
}

func (h helm3) uninstall() {
	_, err := actionv3.NewUninstall(h.config()).Run(releaseName)
	require.NoError(h.T, err)
}

type helm4 struct{ *framework.Namespace }

func (h helm4) config() *actionv4.Configuration {
	config := actionv4.NewConfiguration()
	require.NoError(h.T, config.Init(clusterFlags(h.Namespace), h.Name, "secret"))
	return config
}

func (h helm4) deploy(first bool, _ string, archive []byte, stage string) {
	chart, err := loaderv4.LoadArchive(bytes.NewReader(archive))
	require.NoError(h.T, err)
	if first {
		install := actionv4.NewInstall(h.config())
		install.DisableOpenAPIValidation = skipValidation
		install.ReleaseName, install.Namespace, install.Timeout, install.WaitStrategy = releaseName, h.Name, framework.Timeout, kubev4.HookOnlyStrategy
		_, err = install.Run(chart, map[string]any{"stage": stage})
	} else {
		upgrade := actionv4.NewUpgrade(h.config())
		upgrade.DisableOpenAPIValidation = skipValidation
		upgrade.Namespace, upgrade.Timeout, upgrade.WaitStrategy = h.Name, framework.Timeout, kubev4.HookOnlyStrategy
		_, err = upgrade.Run(releaseName, chart, map[string]any{"stage": stage})
	}
	require.NoError(h.T, err)
}

func (h helm4) uninstall() {
	uninstall := actionv4.NewUninstall(h.config())
	uninstall.Timeout, uninstall.WaitStrategy, uninstall.DeletionPropagation = framework.Timeout, kubev4.HookOnlyStrategy, "background"
	_, err := uninstall.Run(releaseName)
	require.NoError(h.T, err)
}

// operator is the installer that is compared with the other two.
type operator struct {
	*framework.Namespace
	sdk        string
	repository *chartserver.Repository
}

func newOperator(ns *framework.Namespace, sdk string) operator {
	repository, err := chartserver.NewRepository(chartserver.Options{})
	require.NoError(ns.T, err)
	ns.T.Cleanup(repository.Stop)
	return operator{Namespace: ns, sdk: sdk, repository: repository}
}

// deploy has the version and the values in the Template, so that one edit is one upgrade.
func (o operator) deploy(_ bool, version string, archive []byte, stage string) {
	o.repository.Add("web", version, archive)
	template := o.PublishChart(framework.Revert, "version: "+o.sdk+"\n"+framework.ChartAt(o.repository.URL(), version, "")+framework.ValuesTemplate("stage: "+stage))
	app := o.Instantiate(releaseName, "")
	app.Await(".status.resolvedTemplateRef.generation", template.Field(".metadata.generation"))
	app.Ready()
	// A later reconcile must undo nothing.
	app.Touch()
	o.Settle()
}

func (o operator) uninstall() { o.Instance(releaseName).Remove() }

package e2e

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/chartserver"
)

// mutableChart is version 1.0.0 of a chart that is pushed again and again. It gives each instance a ConfigMap of its own name.
type mutableChart struct {
	ns    *framework.Namespace
	url   string
	store func(archive []byte)
	stop  func()
}

func mutableChartInRepository(ns *framework.Namespace) mutableChart {
	repository := ns.ChartRepository(chartserver.Options{}, nil)
	return mutableChart{ns, repository.URL(), func(archive []byte) { repository.Add("web", "1.0.0", archive) }, repository.Stop}
}

func mutableChartInRegistry(ns *framework.Namespace) mutableChart {
	registry, err := chartserver.NewRegistry(chartserver.Options{})
	require.NoError(ns.T, err)
	ns.T.Cleanup(registry.Close)
	return mutableChart{ns, registry.URL(), func(archive []byte) {
		require.NoError(ns.T, registry.Push(ns.T.Context(), "web", "1.0.0", archive))
	}, registry.Stop}
}

// push returns the digest of a chart whose ConfigMaps hold value.
func (c mutableChart) push(value string) string {
	archive := c.ns.Pack("1.0.0", framework.ChartFiles{"templates/web.yaml": framework.ConfigMap("'{{ .Release.Name }}'", value)})
	c.store(archive)
	return fmt.Sprintf("sha256:%x", sha256.Sum256(archive))
}

func (c mutableChart) helm(more string) string {
	return framework.ChartAt(c.url, "1.0.0", "plainHTTP: true, "+more)
}

// deploy starts two instances on the chart with the value "first", and returns its digest.
func (c mutableChart) deploy(spec string) (framework.Template, string) {
	digest := c.push("first")
	template := c.ns.PublishChart(spec, c.helm(""))
	c.ns.InstantiateFleet(2)
	template.AwaitCounts(framework.AllHealthy(2))
	return template, digest
}

// pinFirstInstance is deploy with one instance on each of two versions.
func (c mutableChart) pinFirstInstance() string {
	template, digest := c.deploy(framework.Revert + framework.Version("1"))
	c.ns.Pin("app-000", "1", "").Ready()
	c.ns.PublishChart(framework.Revert+framework.Version("2"), c.helm(""))
	template.AwaitHistory("1 1 1", "2 2 1")
	return digest
}

func (c mutableChart) awaitFleet(first, second string) {
	c.ns.T.Helper()
	c.ns.ConfigMap("app-000").Await(".data.key", first)
	c.ns.ConfigMap("app-001").Await(".data.key", second)
}

func awaitChartEvent(o framework.Object) {
	const event = "Warning/ChartChanged"
	o.NS.T.Helper()
	framework.Eventually(o.NS.T, func() error {
		if got := slices.DeleteFunc(o.Events(), func(e string) bool { return e != event }); len(got) != 1 {
			return fmt.Errorf("%s has %d of the Event %s, not 1", o, len(got), event)
		}
		return nil
	})
}

// The cases share one restart.
func TestChartThatIsPushedAgainBeforeARestart(t *testing.T) {
	control := framework.Serial(t)
	paused, slowly := framework.Staged("paused: true"), framework.Staged("maxUnavailable: 1, minReadySeconds: 3600")
	listed, tagged := mutableChartInRepository(framework.NewNamespace(t)), mutableChartInRegistry(framework.NewNamespace(t))
	unstaged, frozen := mutableChartInRepository(framework.NewNamespace(t)), mutableChartInRepository(framework.NewNamespace(t))
	_, firstDigest := listed.deploy(paused)
	tagged.deploy(paused)
	unstaged.deploy(framework.Revert)
	frozen.deploy(framework.Frozen)
	lost := mutableChartInRepository(framework.NewNamespace(t))
	lost.deploy(paused)
	edited := lost.ns.PublishChart(paused, lost.helm("")+framework.ValuesTemplate("edited: true"))
	edited.Reaches(rolloutPaused)
	revisions := edited.AwaitStoredRevisions(2)
	pinned, lostPin := mutableChartInRegistry(framework.NewNamespace(t)), mutableChartInRepository(framework.NewNamespace(t))
	pinnedDigest := pinned.pinFirstInstance()
	lostPin.pinFirstInstance()
	revisions = append(revisions, lostPin.ns.Template("app").AwaitStoredRevisions(2)...)

	control.CrashManager()
	for _, secret := range revisions {
		require.NoError(t, framework.Cluster.Client.Delete(t.Context(), &secret))
	}
	for _, chart := range []mutableChart{listed, tagged, unstaged, frozen, pinned} {
		chart.push("second")
	}
	control.StartManager()
	within := func(name string, chart mutableChart, check func(mutableChart, *framework.Namespace)) {
		t.Run(name, func(t *testing.T) {
			ns := *chart.ns
			ns.T, chart.ns = t, &ns
			check(chart, &ns)
		})
	}

	within("a pinned instance keeps its bytes, and undo names them", pinned, func(chart mutableChart, ns *framework.Namespace) {
		ns.ConfigMap("app-000").Patch("data: {key: drifted}")
		chart.awaitFleet("first", "second")
		ns.Template("app").AwaitHistory("1 1 1", "2 2 0", "3 2 1")
		ns.Template("app").AssertField(".status.history[0].chartDigest", pinnedDigest)
		ns.CLI("", "rollout undo app -n $NS").Exits(0)
		chart.awaitFleet("first", "first")
		ns.Template("app").AssertField(".spec.helm.chart.repository.digest", pinnedDigest)
	})
	within("a pinned instance whose revision is lost keeps its objects until it is published again", lostPin, func(chart mutableChart, ns *framework.Namespace) {
		ns.Instance("app-000").Reaches(versionNotFound, "is lost")
		ns.ConfigMap("app-000").AssertAlive()
		ns.CLI("", "rollout undo app -n $NS").Exits(1, "not among the operator's Secrets")
		ns.PublishChart(framework.Revert+framework.Version("1"), chart.helm("")).AwaitHistory("2 2 0", "3 1 2")
		ns.PublishChart(framework.Revert+framework.Version("2"), chart.helm("")).AwaitHistory("3 1 1", "4 2 1")
		ns.Settle()
		ns.Instance("app-000").Ready()
	})
	within("a held instance whose bytes are gone applies nothing, and keeps its place in the budget", listed, func(chart mutableChart, ns *framework.Namespace) {
		ns.Template("app").Reaches(rolloutPaused, "0 of 2")
		for _, name := range []string{"app-000", "app-001"} {
			assert.EqualValues(ns.T, "Ready", ns.Instance(name).Reaches(framework.RolloutPending, "nothing is applied", firstDigest).Phase)
		}
		ns.ConfigMap("app-001").Patch("data: {key: drifted}")
		ns.Instantiate("newcomer", "").Reaches("Rendered=False/ChartDigestMismatch", firstDigest)
		ns.Settle()
		chart.awaitFleet("first", "drifted")
		ns.ConfigMap("newcomer").AssertAbsent()
		ns.Instance("newcomer").Remove()

		ns.PublishChart(slowly, chart.helm("")).Reaches(rolloutProgressing, "1 of 2")
		chart.awaitFleet("second", "drifted")
		ns.Settle()
		ns.ConfigMap("app-001").AssertField(".data.key", "drifted")
		ns.PublishChart(framework.Staged(""), chart.helm("")).Reaches(rolloutComplete)
		chart.awaitFleet("second", "second")
		ns.Template("app").AwaitStoredRevisions(1)
	})
	within("a registry still has the bytes of a held instance", tagged, func(chart mutableChart, ns *framework.Namespace) {
		ns.Template("app").Reaches(rolloutPaused, "0 of 2")
		ns.ConfigMap("app-001").Patch("data: {key: drifted}")
		chart.awaitFleet("first", "first")
		ns.Instantiate("newcomer", "").Reaches(framework.RolloutPending)
		ns.ConfigMap("newcomer").AssertField(".data.key", "first")
	})
	within("an instance that is made again waits although its revision is lost", lost, func(chart mutableChart, ns *framework.Namespace) {
		ns.Instance("app-000").Remove()
		ns.Instantiate("app-000", "").Reaches(framework.RolloutPending, "was not kept")
		ns.ConfigMap("app-000").AssertAbsent()
		ns.PublishChart(framework.Staged(""), chart.helm("")+framework.ValuesTemplate("edited: true")).Reaches(rolloutComplete)
		chart.awaitFleet("first", "first")
	})
	within("without a rollout the new bytes are applied, with an Event", unstaged, func(chart mutableChart, ns *framework.Namespace) {
		chart.awaitFleet("second", "second")
		ns.Template("app").AwaitCounts(framework.AllHealthy(2))
		awaitChartEvent(ns.Template("app").Object)
	})
	within("a frozen instance is behind, and a paused rollout holds it", frozen, func(chart mutableChart, ns *framework.Namespace) {
		ns.Template("app").AwaitCounts(v2alpha1.InstanceCounts{Total: 2, Ready: 2, Healthy: 2, FrozenBehind: 2})
		ns.PublishChart(paused, chart.helm("")).Reaches(rolloutPaused, "0 of 2")
		ns.Instance("app-001").Reaches(framework.RolloutPending)
		chart.awaitFleet("first", "first")
	})
}

func TestRefreshStagesAChartThatWasPushedAgain(t *testing.T) {
	ns := framework.Parallel(t)
	chart, slowly := mutableChartInRepository(ns), framework.Staged("maxUnavailable: 1, minReadySeconds: 3600")
	tpl, _ := chart.deploy(slowly)
	before := tpl.Reaches(rolloutComplete).Rollout
	tpl.Patch("metadata: {annotations: {$P/refresh: same}}")
	tpl.Await(".status.chart.refresh", "same")
	assert.Equal(t, before, tpl.Reaches(rolloutComplete).Rollout, "the same bytes start no rollout")

	second := chart.push("second")
	ns.CLI(framework.Manifest("Template", "name: app", "spec:\n"+framework.Indent(slowly+"helm:\n"+framework.Indent(chart.helm("")))), "diff -n $NS -f -").
		Exits(1, "second", "Rollout, 1 at a time", "2 instances")
	tpl.Patch("metadata: {annotations: {$P/refresh: other}}")
	assert.Equal(t, second, tpl.Reaches(rolloutProgressing, "1 of 2").Chart.Digest)
	awaitChartEvent(tpl.Object)
	ns.Instance("app-001").Reaches(framework.RolloutPending)
	ns.ConfigMap("app-001").Patch("data: {key: drifted}")
	chart.awaitFleet("second", "first")

	// The first bytes are the first revision again, and a value that the annotation once had counts as new.
	chart.push("first")
	tpl.Patch("metadata: {annotations: {$P/refresh: same}}")
	chart.awaitFleet("first", "first")
	tpl.Await(".status.rollout.revision", before.Revision)

	chart.stop()
	tpl.Patch("metadata: {annotations: {$P/refresh: unanswered}}")
	ns.CLI("", "rollout status app -n $NS --watch=false").Exits(0, "fetch the chart again")
}

func TestRefreshWithoutARolloutReachesEveryInstance(t *testing.T) {
	ns := framework.Parallel(t)
	chart := mutableChartInRegistry(ns)
	tpl, _ := chart.deploy(framework.Revert)
	second := chart.push("second")
	tpl.Patch("metadata: {annotations: {$P/refresh: '1'}}")
	chart.awaitFleet("second", "second")
	awaitChartEvent(tpl.Object)

	// A refresh that fails is reported, and takes the cached chart from nobody.
	chart.stop()
	tpl.Patch("metadata: {annotations: {$P/refresh: '2'}}")
	assert.Equal(t, second, tpl.Reaches(unreachable, "refused").Chart.Digest)
	ns.ConfigMap("app-001").Patch("data: {key: drifted}")
	chart.awaitFleet("second", "second")
	tpl.Patch("metadata: {annotations: {$P/refresh: null}}")
	tpl.Reaches("SourceAccessible=True/RepositoryReachable")

	// Another chart of the same version is an ordinary edit.
	other := mutableChartInRepository(ns)
	third := other.push("third")
	ns.PublishChart(framework.Revert, other.helm("")).Await(".status.chart.digest", third)
	ns.Settle()
	awaitChartEvent(tpl.Object)
}

func TestDigestPinsAChart(t *testing.T) {
	t.Parallel()
	for name, serve := range map[string]func(*framework.Namespace) mutableChart{"repository": mutableChartInRepository, "registry": mutableChartInRegistry} {
		t.Run(name, func(t *testing.T) {
			ns := framework.Parallel(t)
			chart, unknown := serve(ns), fmt.Sprintf("sha256:%064d", 0)
			digest := chart.push("first")
			tpl := ns.PublishChart(framework.Revert, chart.helm("digest: '"+unknown+"'"))
			app := ns.Instantiate("app", "")
			tpl.Reaches("SourceAccessible=False/ChartDigestMismatch", unknown, digest)
			app.Reaches("Rendered=False/ChartDigestMismatch", unknown, digest)
			ns.ConfigMap("app").AssertAbsent()

			ns.PublishChart(framework.Revert, chart.helm("digest: '"+digest+"'"))
			ns.ConfigMap("app").Await(".data.key", "first")
			chart.push("second")
			tpl.Patch("metadata: {annotations: {$P/refresh: now}}")
			if name == "registry" {
				tpl.Await(".status.chart.refresh", "now")
			} else {
				tpl.Reaches("SourceAccessible=False/ChartDigestMismatch", digest)
			}
			ns.ConfigMap("app").Patch("data: {key: drifted}")
			ns.ConfigMap("app").Await(".data.key", "first")
			assert.ErrorContains(t, tpl.TryPatch("spec: {helm: {chart: {repository: {digest: latest}}}}"), "digest")
		})
	}
}

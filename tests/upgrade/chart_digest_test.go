//go:build upgrade

package upgrade

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/chartserver"
)

// pausedChartRollout has one instance on version 2.0.0 of a chart and one that is held on 1.0.0. The release stored
// both revisions without a digest.
func pausedChartRollout(ns *framework.Namespace) scenario {
	const paused = "RolledOut=False/Paused"
	chart := func(value string) framework.ChartFiles {
		return framework.ChartFiles{"templates/web.yaml": framework.ConfigMap("'{{ .Release.Name }}'", value)}
	}
	repository := ns.ChartRepository(chartserver.Options{}, chart("first"))
	repository.Add("web", "2.0.0", ns.Pack("2.0.0", chart("second")))
	publish := func(ns *framework.Namespace, rollout, version string) framework.Template {
		return ns.PublishChart(framework.Staged(rollout), framework.ChartAt(repository.URL(), version, ""))
	}
	template := publish(ns, "", "1.0.0")
	instances := ns.InstantiateFleet(2)
	template.AwaitCounts(framework.AllHealthy(2))
	publish(ns, "maxUnavailable: 1, minReadySeconds: 3600", "2.0.0")
	ns.ConfigMap("app-000").Await(".data.key", "second")
	publish(ns, "paused: true", "2.0.0").Reaches(paused, "1 of 2")
	template.AwaitCounts(v2alpha1.InstanceCounts{Total: 2, Updated: 1, Ready: 2, Healthy: 2})
	instances[0].Ready()
	instances[1].Reaches(framework.RolloutPending)

	return scenario{
		repaired: []framework.Object{ns.ConfigMap("app-000"), ns.ConfigMap("app-001")},
		owners:   []framework.Object{instances[0].Object, instances[1].Object, template.Object},
		edit: func(ns *framework.Namespace) {
			template := ns.Template("app")
			before := template.Reaches(paused, "1 of 2").Rollout
			repository.Add("web", "2.0.0", ns.Pack("2.0.0", chart("pushed again")))
			template.Patch("metadata: {annotations: {$P/refresh: now}}")
			assert.Equal(ns.T, before.Number+1, template.Reaches(paused, "0 of 2").Rollout.Number)
			ns.Instance("app-000").Reaches(framework.RolloutPending)
			ns.ConfigMap("app-000").AssertField(".data.key", "second")

			publish(ns, "", "2.0.0").Reaches("RolledOut=True/Complete")
			ns.ConfigMap("app-000").AssertField(".data.key", "pushed again")
			ns.ConfigMap("app-001").AssertField(".data.key", "pushed again")
		},
	}
}

// isChartRevision reports whether an object is the stored revision of a Template with a chart.
func isChartRevision(live unstructured.Unstructured) bool {
	encoded, _, _ := unstructured.NestedString(live.Object, "data", "revision.json.gz")
	packed, _ := base64.StdEncoding.DecodeString(encoded) // The server accepts nothing but base64.
	unpacked, err := gzip.NewReader(bytes.NewReader(packed))
	var revision struct{ Spec v2alpha1.TemplateSpec }
	return err == nil && json.NewDecoder(unpacked).Decode(&revision) == nil && revision.Spec.Helm != nil
}

func chartRevisions(t *testing.T) []unstructured.Unstructured {
	t.Helper()
	secrets := list(t, []schema.GroupVersionKind{{Version: "v1", Kind: "Secret"}})
	return slices.DeleteFunc(secrets, func(live unstructured.Unstructured) bool { return !isChartRevision(live) })
}

// awaitChartDigests waits until both revisions of pausedChartRollout have a digest, each of its own chart.
func awaitChartDigests(t *testing.T) {
	t.Helper()
	framework.Eventually(t, func() error {
		var digests []string
		for _, live := range chartRevisions(t) {
			digests = append(digests, live.GetAnnotations()[framework.Prefix+"chart-digest"])
		}
		if len(digests) != 2 || slices.Contains(digests, "") || digests[0] == digests[1] {
			return fmt.Errorf("the stored revisions have the chart digests %q", digests)
		}
		return nil
	})
}

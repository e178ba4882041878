package v1alpha1

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/chartserver"
)

func TestTextArrivesAsWrittenInManifestsValuesAndCopies(t *testing.T) {
	const text = "a\u0085b\u007f\u009f\ufeff\uffff\u2028\U0001F600"
	ns := framework.Parallel(t)
	sources := ns.Sibling("sources")
	require.NoError(t, framework.Cluster.Client.Create(t.Context(), &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: sources.Name, Name: "copy"}, Data: map[string]string{"key": text},
	}))
	repository := serve(ns, chartserver.Options{}, map[string]string{"templates/a.yaml": framework.ConfigMap("chart", "{{ quote .Values.text }}")})
	publish(ns, "parameters: [{name: TEXT}]\n"+manifests(configMap("manifest", "${TEXT}"))+`  resourceMappings: {configMaps: [{name: copy, namespace: $NS-sources}]}
  helm:
    chart: {repository: {name: web, repoUrl: "`+repository.URL()+`"}}
    values: "text: ${TEXT}"`)
	app := instantiate(ns, "sync: true")
	// A merge patch is JSON throughout, so it stores the text as it is.
	patch := `{"spec": {"parameters": [{"name": "TEXT", "value": "` + text + `"}]}}`
	require.NoError(t, framework.Cluster.Client.Patch(t.Context(), app.Stub(), client.RawPatch(types.MergePatchType, []byte(patch))))

	for _, name := range []string{"manifest", "chart", "copy"} {
		ns.ConfigMap(name).Await(".data.key", text)
	}
	awaitDeployed(app)
}

func TestOnlyTheChartMayHaveAnUnknownField(t *testing.T) {
	ns := framework.Parallel(t)
	repository := serve(ns, chartserver.Options{}, map[string]string{
		"templates/a.yaml": framework.Manifest("ConfigMap", "name: chart", "type: Opaque\ndata: {key: x, empty: }"),
	})
	publish(ns, manifests("{apiVersion: v1, kind: ConfigMap, metadata: {name: manifest}, type: Opaque}")+
		`  helm: {chart: {repository: {name: web, repoUrl: "`+repository.URL()+`"}}}`)
	instantiate(ns, "")

	ns.ConfigMap("chart").Await(".data", `{"key":"x"}`)
	ns.ConfigMap("chart").AssertField(framework.Annotation("dropped"), "dropped the unknown field .type")
	ns.Settle()
	ns.ConfigMap("manifest").AssertAbsent()
}

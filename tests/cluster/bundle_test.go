//go:build cluster

package cluster

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/operator-framework/api/pkg/apis/scorecard/v1alpha3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestClusterScorecard(t *testing.T) {
	term, ns := openTerminal(t), newNamespace(t)
	var report v1alpha3.TestList
	output := term.run("cd -P bundle\noperator-sdk scorecard ../bundle --output json --wait-time 5m --untar-image $BUSYBOX_IMAGE --namespace " + ns.Name)
	require.NoError(t, json.Unmarshal([]byte(output), &report))
	var passed []string
	for _, test := range report.Items {
		for _, result := range test.Status.Results {
			if assert.Equal(t, v1alpha3.PassState, result.State, "%+v", result) {
				passed = append(passed, result.Name)
			}
		}
	}
	assert.Len(t, passed, 6)
}

func TestClusterCatalogIsValid(t *testing.T) {
	term := openTerminal(t)
	term.run("REGISTRY=registry.example.com hack/catalog.sh dist/olm\nopm validate dist/olm/catalog")
	assert.Contains(t, term.read("dist/olm/catalog/bundle.yaml"), "\nimage: registry.example.com/template-operator-bundle:"+os.Getenv("VERSION")+"\n")
	assert.Contains(t, term.read("dist/olm/catalog/package.yaml"), "name: template-operator.v"+os.Getenv("VERSION")+"\n")
}

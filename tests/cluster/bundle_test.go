//go:build cluster

package cluster

import (
	"encoding/json"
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

// Without a registry, the bundle's folder takes the place of its image. TestPublish validates the catalog that is pushed.
func TestClusterCatalogIsValid(t *testing.T) {
	term := openTerminal(t)
	term.run(`mkdir catalog-only
sed '/schema: olm.bundle/,$d' config/catalog/catalog-template.yaml | opm alpha render-template basic --output yaml - >catalog-only/package.yaml`)
	assert.NotZero(t, term.try("opm validate catalog-only", "").Code, "the channel names a bundle that is not there yet")
	term.run("opm render ./bundle/ --output yaml >catalog-only/bundle.yaml\nopm validate catalog-only")
}

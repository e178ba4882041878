package packaging

import (
	"encoding/base64"
	"encoding/xml"
	"os"
	"path/filepath"
	"strings"
	"testing"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/webhook"
)

func TestCSVRunsTheSamePodsInAllNamespaces(t *testing.T) {
	csv := bundledCSV(t)
	for _, mode := range csv.Spec.InstallModes {
		assert.Equal(t, mode.Type == operatorsv1alpha1.InstallModeTypeAllNamespaces, mode.Supported, mode.Type)
	}

	bundled := csv.Spec.InstallStrategy.StrategySpec.DeploymentSpecs[0].Spec
	container := &bundled.Template.Spec.Containers[0]
	assert.Equal(t, []operatorsv1alpha1.RelatedImage{{Name: "manager", Image: container.Image}}, csv.Spec.RelatedImages)
	assert.Equal(t, container.Image, csv.Annotations["containerImage"])

	plain := only[appsv1.Deployment](t, read(t, "config/manager/deployment.yaml"), "Deployment").Spec
	container.Image, container.Env = plain.Template.Spec.Containers[0].Image, nil
	assert.Equal(t, toYAML(t, plain), toYAML(t, bundled))
}

func TestCSVOwnsOnlyTheV2Kinds(t *testing.T) {
	csv := bundledCSV(t)
	var owned, groups []string
	for _, crd := range csv.Spec.CustomResourceDefinitions.Owned {
		owned = append(owned, crd.Name)
	}
	suffix := "." + v2alpha1.GroupVersion.Group
	assert.ElementsMatch(t, []string{"templates" + suffix, "templateinstances" + suffix, "templateinstancesets" + suffix}, owned)
	assert.Empty(t, csv.Spec.CustomResourceDefinitions.Required)

	for _, rule := range csv.Spec.InstallStrategy.StrategySpec.ClusterPermissions[0].Rules {
		groups = append(groups, rule.APIGroups...)
		assert.NotRegexp(t, `\*|impersonate|\bbind\b|escalate`, rule.String())
	}
	assert.Contains(t, groups, "templates.stakater.com")
}

// OLM refuses some rules that `bundle validate` lets pass.
func TestCSVHasOnlyTheWebhookOnOurOwnKinds(t *testing.T) {
	csv := bundledCSV(t)
	require.Len(t, csv.Spec.WebhookDefinitions, 1)
	definition := csv.Spec.WebhookDefinitions[0]
	assert.Equal(t, "authors.templates.v2.stakater.com", definition.GenerateName)
	assert.Equal(t, webhook.AuthorsPath, *definition.WebhookPath)
	assert.Equal(t, csv.Spec.InstallStrategy.StrategySpec.DeploymentSpecs[0].Name, definition.DeploymentName)
	for _, rule := range definition.Rules {
		assert.Equal(t, []string{v2alpha1.GroupVersion.Group}, rule.APIGroups)
		assert.ElementsMatch(t, []string{"templates", "templateinstances", "templateinstancesets"}, rule.Resources)
	}
}

func TestCSVSaysWhatItNeedsAndClaimsOnlyWhatIsTested(t *testing.T) {
	csv := bundledCSV(t)
	assert.NotEmpty(t, csv.Spec.Description)
	assert.Contains(t, read(t, "docs/install.md"), "Kubernetes "+strings.TrimSuffix(csv.Spec.MinKubeVersion, ".0")+" or later")
	requests := csv.Spec.InstallStrategy.StrategySpec.DeploymentSpecs[0].Spec.Template.Spec.Containers[0].Resources.Requests
	assert.Positive(t, requests.Cpu().MilliValue())
	assert.Positive(t, requests.Memory().Value())

	assert.Equal(t, "Basic Install", csv.Annotations["capabilities"])
	const prefix = "features.operators.openshift.io/"
	assert.Equal(t, "true", csv.Annotations[prefix+"proxy-aware"], "pkg/charts tests the proxy variables")
	for _, feature := range strings.Fields("cnf cni csi disconnected fips-compliant tls-profiles token-auth-aws token-auth-azure token-auth-gcp") {
		assert.Equal(t, "false", csv.Annotations[prefix+feature], feature)
	}
}

// These are what the community-operators repository checks beyond `bundle validate`.
func TestCSVNamesTheProject(t *testing.T) {
	csv := bundledCSV(t)
	require.Len(t, csv.Spec.Maintainers, 1)
	assert.Equal(t, csv.Spec.Provider.Name, csv.Spec.Maintainers[0].Name)
	assert.NotEmpty(t, csv.Spec.Maintainers[0].Email)
	assert.Equal(t, csv.Spec.Provider.Name, csv.Annotations["support"])
	repository := csv.Annotations["repository"]
	assert.Contains(t, read(t, "go.mod"), "module "+strings.TrimPrefix(repository, "https://")+"\n")
	require.NotEmpty(t, csv.Spec.Links)
	for _, link := range csv.Spec.Links {
		assert.Contains(t, link.URL, repository)
	}
}

func TestCSVHasAnIcon(t *testing.T) {
	svg, err := base64.StdEncoding.DecodeString(bundledCSV(t).Spec.Icon[0].Data)
	require.NoError(t, err)
	var image struct{ XMLName xml.Name }
	require.NoError(t, xml.Unmarshal(svg, &image))
	assert.Equal(t, "svg", image.XMLName.Local)
}

func TestBundleNeedsNoOptionalAPI(t *testing.T) {
	files, err := os.ReadDir(filepath.Join(root, "bundle/manifests"))
	require.NoError(t, err)
	for _, file := range files {
		assert.Contains(t, []string{"ClusterServiceVersion", "CustomResourceDefinition", "ClusterRole", "PodDisruptionBudget", "Service"},
			objectsIn(t, read(t, "bundle/manifests/"+file.Name()))[0].GetKind())
	}
}

func TestCatalogExampleOffersThisBundle(t *testing.T) {
	var metadata struct{ Annotations map[string]string }
	decode(t, "bundle/metadata/annotations.yaml", &metadata)
	const prefix = "operators.operatorframework.io.bundle."
	subscription := only[operatorsv1alpha1.Subscription](t, read(t, "config/catalog/subscription.yaml"), "Subscription").Spec
	assert.Equal(t, "stable", metadata.Annotations[prefix+"channels.v1"])
	assert.Equal(t, "stable", subscription.Channel)
	assert.Equal(t, metadata.Annotations[prefix+"package.v1"], subscription.Package)
	assert.Contains(t, strings.Fields(read(t, "config/catalog/catalog-template.yaml")), bundledCSV(t).Name)
	assert.Contains(t, read(t, "config/catalog/catalog-template.yaml"), "skipRange: <"+bundledCSV(t).Spec.Version.String()+"\n")
}

// OLM runs a catalog's pod as the ServiceAccount that has the CatalogSource's name.
func TestCatalogDoesNotRunAsTheOperator(t *testing.T) {
	manifests := read(t, "config/catalog/subscription.yaml")
	source := only[operatorsv1alpha1.CatalogSource](t, manifests, "CatalogSource").Name
	assert.Equal(t, source, only[operatorsv1alpha1.Subscription](t, manifests, "Subscription").Spec.CatalogSource)
	assert.NotEqual(t, bundledCSV(t).Spec.InstallStrategy.StrategySpec.ClusterPermissions[0].ServiceAccountName, source)
}

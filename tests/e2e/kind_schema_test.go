package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/typedkind/definition"
	"github.com/templateoperator/template-operator/tests/framework"
)

// tryWebApp returns a WebApp with this spec, and what the API server would make of it, as kubectl apply asks.
func tryWebApp(ns *framework.Namespace, spec string) (sent, stored *unstructured.Unstructured, err error) {
	sent = &unstructured.Unstructured{}
	require.NoError(ns.T, yaml.Unmarshal([]byte(ns.Expand(framework.TypedManifest("WebApp", "probe", spec))), sent))
	sent.SetNamespace(ns.Name)
	stored = sent.DeepCopy()
	return sent, stored, framework.Cluster.Client.Create(ns.T.Context(), stored, client.DryRunAll, client.FieldValidation("Strict"))
}

func awaitWebAppAccepted(ns *framework.Namespace, spec string) {
	ns.T.Helper()
	framework.Eventually(ns.T, func() error {
		_, _, err := tryWebApp(ns, spec)
		return err
	})
}

func awaitWebAppRefused(ns *framework.Namespace, spec, fragment string) {
	ns.T.Helper()
	ns.AwaitError(fragment, func() error {
		_, _, err := tryWebApp(ns, spec)
		return err
	})
}

func TestKindSchemaTakesWhatAnInstanceTakes(t *testing.T) {
	ns := framework.Parallel(t)
	var examples []struct {
		Parameter v2alpha1.TemplateParameterDefinition `json:"parameter"`
		Good      []apiextensionsv1.JSON               `json:"good"`
		Bad       []apiextensionsv1.JSON               `json:"bad"`
	}
	text, err := os.ReadFile(filepath.Join(framework.Cluster.Root, "pkg/typedkind/definition/testdata/parameters.yaml"))
	require.NoError(t, err)
	require.NoError(t, yaml.Unmarshal(text, &examples))
	parameters := "parameters:\n- {name: image, aliases: [picture], required: true}\n"
	for _, e := range examples {
		parameters += fmt.Sprintf("- %s\n", object.Encode(e.Parameter))
	}
	var template v2alpha1.Template
	require.NoError(t, ns.PublishKind(parameters, framework.ConfigMaps("a")).Read(&template))

	var served apiextensionsv1.CustomResourceDefinition
	require.NoError(t, ns.Object("CustomResourceDefinition", framework.WebAppCRD).Read(&served))
	wanted, err := definition.Build(definition.Input{Template: &template})
	require.NoError(t, err)
	assert.True(t, definition.IsServed(wanted, &served), "the operator would write the CRD for ever")

	awaitWebAppAccepted(ns, "picture: a")
	check := func(spec string, good bool) {
		sent, stored, err := tryWebApp(ns, spec)
		assert.Equal(t, good, definition.Validate(t.Context(), &served, sent) == nil, "Validate and %s", spec)
		if !good {
			assert.True(t, apierrors.IsInvalid(err) || apierrors.IsBadRequest(err), "%s: %v", spec, err)
		} else if assert.NoError(t, err, spec) {
			assert.Equal(t, sent.Object["spec"], stored.Object["spec"])
			assert.NoError(t, framework.Cluster.Client.Apply(t.Context(), client.ApplyConfigurationFromUnstructured(sent), client.DryRunAll, client.FieldOwner("user")), spec)
		}
	}
	check("", false)
	check("image: a, instance: {version: 1}", false)
	check("image: a, instance: {suspend: true, version: '1', dependsOn: [{kind: Database, name: a}]}", true)
	for _, e := range examples {
		for good, values := range map[bool][]apiextensionsv1.JSON{true: e.Good, false: e.Bad} {
			for _, value := range values {
				check(fmt.Sprintf("image: a, %q: %s", e.Parameter.Name, value.Raw), good)
			}
		}
	}
}

func TestKindSchemaFollowsRevisionsAndStoredObjects(t *testing.T) {
	ns := framework.Parallel(t)
	const size = "{name: size, description: How many Pods., value: 1, aliases: [%s], schema: {type: integer, maximum: %d}}"
	body := framework.SettingsFleet("a")
	spec := func(version string, limit int, parameters string) string {
		return fmt.Sprintf("%s%srevisionHistoryLimit: %d\nparameters: [%s]\n", framework.Revert, framework.Version(version), limit, parameters)
	}
	template := ns.PublishKind(spec("1", 2, fmt.Sprintf(size, "count, number", 9)+", {name: note}, {name: unused}"), body)
	framework.Eventually(t, func() error {
		output, _ := framework.Cluster.TryKubectl("", "explain", "webapps.spec.size", "--api-version", ns.Expand(framework.KindGroup+"/v1"))
		if !strings.Contains(output, "How many Pods.") || !strings.Contains(output, "The default is 1.") {
			return fmt.Errorf("kubectl explain prints %s", output)
		}
		return nil
	})

	// The first revision is kept, and its fields, aliases and bounds with it.
	second := fmt.Sprintf(size, "count", 5) + ", {name: note}, {name: added}"
	ns.Publish(framework.WebAppAPI+spec("2", 2, second), body)
	awaitWebAppAccepted(ns, "added: a, unused: a, number: 9, size: 9")
	ns.Publish(framework.WebAppAPI+spec("2", 1, second), body)
	awaitWebAppRefused(ns, "unused: a, number: 1", `unknown field "spec.number", unknown field "spec.unused"`)
	awaitWebAppRefused(ns, "size: 9", "should be less than or equal to 5")

	old, large := ns.ApplyWebApp("old", "note: a, count: 1"), ns.ApplyWebApp("large", "size: 5")
	ns.Apply(strings.TrimSuffix(framework.TypedManifest("WebApp", "bare", ""), "spec: {}\n"))
	bare := ns.Typed("WebApp", "bare")
	for _, typed := range []framework.Typed{old, large, bare} {
		typed.Ready()
	}
	assert.NotContains(t, old.Get().Object["spec"], "size", "a default has been stored")

	// No revision has note or count any more, and every object breaks a new rule.
	ns.Publish(framework.WebAppAPI+spec("2", 1, fmt.Sprintf(size, "", 3)+", {name: image, required: true}"), body)
	template.Reaches("APIPublished=True/ObjectsWouldFail", ns.Expand(`WebApp $NS/bare: parameter "image": is required`),
		ns.Expand(`WebApp $NS/large: parameter "size": the value does not fit`))
	awaitWebAppRefused(ns, "image: a, size: 5", "should be less than or equal to 3")
	awaitWebAppRefused(ns, "image: a, added: a", `unknown field "spec.added"`)
	assert.Equal(t, map[string]any{"note": "a", "count": int64(1)}, old.Get().Object["spec"])
	large.Patch("{metadata: {labels: {team: a}}, spec: {instance: {suspend: true}}}")

	for _, typed := range []framework.Typed{large, bare, old} {
		typed.Delete()
		typed.AwaitGone()
	}
	awaitWebAppRefused(ns, "image: a, note: a, count: 1", `unknown field "spec.count", unknown field "spec.note"`)
	awaitWebAppRefused(ns, "size: 1", "spec.image: Required value")
	template.Reaches("APIPublished=True/Published")
}

// The OpenShift console draws from OpenAPI v2, from which the server drops the type of a nullable field, and all that is
// below a node that preserves unknown fields.
func TestKindSchemaKeepsItsTypesInOpenAPIV2(t *testing.T) {
	ns := framework.Parallel(t)
	ns.PublishKind(`parameters:
  - {name: image, type: string, required: true}
  - {name: debug, type: bool, value: false}
  - {name: size, type: string, enum: [small, large]}
  - {name: replicas, type: number, schema: {type: integer, nullable: true}}
  - {name: hosts, type: array, schema: {type: array, items: {type: string}}}
  - {name: limits, type: object, schema: {type: object, properties: {cpu: {type: string}}}}
  - {name: anything, type: object}
`, framework.ConfigMaps("a"))

	var spec apiextensionsv1.JSONSchemaProps
	framework.Eventually(t, func() error {
		var document struct {
			Definitions map[string]apiextensionsv1.JSONSchemaProps `json:"definitions"`
		}
		require.NoError(t, json.Unmarshal([]byte(ns.Kubectl("get", "--raw", "/openapi/v2")), &document))
		root, found := document.Definitions["com.example."+ns.Name+".v1.WebApp"]
		if !found {
			return errors.New("OpenAPI v2 has no WebApp")
		}
		spec = root.Properties["spec"]
		return nil
	})
	types := map[string]string{}
	for name, field := range spec.Properties {
		types[name] = field.Type
	}
	assert.Equal(t, map[string]string{
		"image": "string", "debug": "boolean", "size": "string", "replicas": "integer",
		"hosts": "array", "limits": "object", "instance": "object",
		"anything": "", // It preserves unknown fields, so the server drops its type.
	}, types)
	assert.Equal(t, []string{"image"}, spec.Required)
	assert.Len(t, spec.Properties["size"].Enum, 2)
	assert.Equal(t, "string", spec.Properties["hosts"].Items.Schema.Type)
	assert.Equal(t, "string", spec.Properties["limits"].Properties["cpu"].Type)
	assert.Equal(t, "boolean", spec.Properties["instance"].Properties["suspend"].Type)
}

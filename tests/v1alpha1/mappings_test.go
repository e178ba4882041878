package v1alpha1

import (
	"encoding/base64"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

func pullSecret(password string) (manifest, config string) {
	config = `{"auths":{"registry.example.com":{"password":"` + password + `"}}}`
	return "{apiVersion: v1, kind: Secret, metadata: {name: pull, labels: {of: source}}, type: kubernetes.io/dockerconfigjson, " +
		"stringData: {.dockerconfigjson: '" + config + "'}}", config
}

func TestMappingsCopyTypeAndDataAndFailOneByOne(t *testing.T) {
	ns := framework.Parallel(t)
	sources := ns.Sibling("sources")
	pull, config := pullSecret("hunter2-hunter2")
	sources.Apply(pull)
	sources.Apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: source}, data: {key: text}, binaryData: {blob: AAEC}}")
	sources.Apply(configMap("taken", "source"))
	ns.Apply(configMap("taken", "foreign"))
	publish(ns, manifests(configMap("web", "x"))+`  resourceMappings:
    secrets: [{name: late, namespace: $NS-sources}, {name: pull, namespace: $NS-sources}]
    configMaps: [{name: taken, namespace: $NS-sources}, {name: source, namespace: $NS-sources}]`)
	app := instantiate(ns, "")
	awaitFailure(app, "ErrorMappingResources", "Secret $NS-sources/late does not exist")

	app.AssertField(".status.mappedSecrets", `{"$NS-sources/late":{"reason":"Secret $NS-sources/late does not exist; create it, or correct the Template",`+
		`"status":"Failed"},"$NS-sources/pull":{"status":"Deployed"}}`)
	app.AssertField(".status.mappedConfigmaps.$NS-sources/taken.status} {.status.mappedConfigmaps.$NS-sources/source.status", "Failed Deployed")
	encoded := base64.StdEncoding.EncodeToString([]byte(config))
	ns.Object("Secret", "pull").AssertField(`.type} {.data.\.dockerconfigjson}{.metadata.labels.of`, "kubernetes.io/dockerconfigjson "+encoded)
	assertOwnedBy(ns.Object("Secret", "pull"), app)
	ns.ConfigMap("source").AssertField(".data.key} {.binaryData.blob", "text AAEC")
	ns.ConfigMap("taken").AssertField(".data.key", "foreign")
	ns.ConfigMap("web").AssertField(".data.key", "x")
	assert.NotContains(t, app.Field(".status"), encoded)

	ns.ConfigMap("taken").Delete()
	sources.Apply(secret("late", "x"))
	awaitDeployed(app)
	app.AssertField(".status.mappedSecrets.$NS-sources/late", `{"status":"Deployed"}`)
}

func TestACopyOutlivesItsSourceAndFollowsANewType(t *testing.T) {
	ns := framework.Parallel(t)
	sources := ns.Sibling("sources")
	sources.Apply(secret("pull", "x"))
	publish(ns, "resources: {resourceMappings: {secrets: [{name: pull, namespace: $NS-sources}]}}")
	app := instantiate(ns, "sync: true")
	awaitDeployed(app)

	sources.Object("Secret", "pull").Delete()
	awaitFailure(app, "ErrorMappingResources", "does not exist")
	ns.Object("Secret", "pull").AssertField(".type", "Opaque")
	pull, _ := pullSecret("x")
	sources.Apply(pull)
	ns.Object("Secret", "pull").Await(".type}{.data.key", "kubernetes.io/dockerconfigjson")

	publish(ns, "")
	ns.Object("Secret", "pull").AwaitGone()
	app.Await(".status.mappedSecrets", "")
}

func TestAPullSecretIsCopiedTo200NamespacesAndRotated(t *testing.T) {
	const count = 200
	ns := framework.Serial(t)
	var creations errgroup.Group
	creations.SetLimit(8)
	for i := range count {
		creations.Go(func() error {
			return ns.TryApply(fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: $NS-%03d, labels: {fleet: $NS}}}", i))
		})
	}
	require.NoError(t, creations.Wait())
	ns.Self().Patch("metadata: {labels: {fleet: $NS}}")
	rotate := func(password string) (everywhere func()) {
		pull, config := pullSecret(password)
		ns.Apply(pull)
		return func() {
			framework.Eventually(t, func() error {
				secrets, current := &corev1.SecretList{}, 0
				require.NoError(t, framework.Cluster.Client.List(t.Context(), secrets, client.MatchingFields{"metadata.name": "pull"}))
				for _, copied := range secrets.Items {
					if string(copied.Data[corev1.DockerConfigJsonKey]) == config && copied.Type == corev1.SecretTypeDockerConfigJson {
						current++
					}
				}
				if current != count+1 {
					return fmt.Errorf("%d of %d Secrets are current", current, count+1)
				}
				return nil
			})
		}
	}
	everywhere := rotate("first-of-" + ns.Name)
	publish(ns, "resources: {resourceMappings: {secrets: [{name: pull, namespace: $NS}]}}")
	clusterApp := instantiateInCluster(ns, "sync: true")
	awaitFleet(clusterApp, 201)
	everywhere()
	ns.Object("Secret", "pull").AssertField(".metadata.ownerReferences}{.metadata.labels", `{"of":"source"}`)
	clusterApp.AssertField(".status.mappedSecrets.$NS-199", `{"$NS/pull":{"status":"Deployed"}}`)
	assert.Less(t, len(clusterApp.Field(".status}{.metadata")), 150*count)

	copies := recordRequests(ns, func(r controlplane.Request) bool { return r.Resource == "secrets" })
	rotate("second-of-" + ns.Name)()
	ns.Settle()
	assert.Len(t, copies(), count, "one request for each namespace")

	requests := recordRequests(ns, func(controlplane.Request) bool { return true })
	member(ns, "new")
	awaitFleet(clusterApp, 202)
	ns.Settle()
	assert.Equal(t, []string{"patch secrets $NS-new/pull", "patch clustertemplateinstances/status /$NS"}, requests())
	clusterApp.Patch("spec: {sync: false}")
}

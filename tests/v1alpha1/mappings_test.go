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

	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

func pullSecret(password string) (manifest, config string) {
	config = `{"auths":{"registry.example.com":{"password":"` + password + `"}}}`
	return "{apiVersion: v1, kind: Secret, metadata: {name: pull, labels: {of: source}}, type: kubernetes.io/dockerconfigjson, " +
		"stringData: {.dockerconfigjson: '" + config + "'}}", config
}

func TestMappingsCopyTypeAndDataAndFailOneByOne(t *testing.T) {
	s := parallel(t)
	sources := s.sibling("sources")
	pull, config := pullSecret("hunter2-hunter2")
	sources.apply(pull)
	sources.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: source}, data: {key: text}, binaryData: {blob: AAEC}}")
	sources.apply(configMap("taken", "source"))
	s.apply(configMap("taken", "foreign"))
	s.publish(manifests(configMap("web", "x")) + `  resourceMappings:
    secrets: [{name: late, namespace: $NS-sources}, {name: pull, namespace: $NS-sources}]
    configMaps: [{name: taken, namespace: $NS-sources}, {name: source, namespace: $NS-sources}]`)
	app := s.instantiate("")
	app.failed("ErrorMappingResources", "Secret $NS-sources/late does not exist")

	app.is(".status.mappedSecrets", `{"$NS-sources/late":{"reason":"Secret $NS-sources/late does not exist; create it, or correct the Template",`+
		`"status":"Failed"},"$NS-sources/pull":{"status":"Deployed"}}`)
	app.is(".status.mappedConfigmaps.$NS-sources/taken.status} {.status.mappedConfigmaps.$NS-sources/source.status", "Failed Deployed")
	encoded := base64.StdEncoding.EncodeToString([]byte(config))
	s.secret("pull").is(`.type} {.data.\.dockerconfigjson}{.metadata.labels.of`, "kubernetes.io/dockerconfigjson "+encoded)
	s.secret("pull").isOwnedBy(app)
	s.configMap("source").is(".data.key} {.binaryData.blob", "text AAEC")
	s.configMap("taken").is(".data.key", "foreign")
	s.configMap("web").is(".data.key", "x")
	assert.NotContains(t, app.field(".status"), encoded)

	s.configMap("taken").delete()
	sources.apply(secret("late", "x"))
	app.deployed()
	app.is(".status.mappedSecrets.$NS-sources/late", `{"status":"Deployed"}`)
}

func TestACopyOutlivesItsSourceAndFollowsANewType(t *testing.T) {
	s := parallel(t)
	sources := s.sibling("sources")
	sources.apply(secret("pull", "x"))
	s.publish("resources: {resourceMappings: {secrets: [{name: pull, namespace: $NS-sources}]}}")
	app := s.instantiate("sync: true")
	app.deployed()

	sources.secret("pull").delete()
	app.failed("ErrorMappingResources", "does not exist")
	s.secret("pull").is(".type", "Opaque")
	pull, _ := pullSecret("x")
	sources.apply(pull)
	s.secret("pull").await(".type}{.data.key", "kubernetes.io/dockerconfigjson")

	s.publish("")
	s.secret("pull").gone()
	app.await(".status.mappedSecrets", "")
}

func TestAPullSecretIsSpreadTo200NamespacesAndRotated(t *testing.T) {
	const count = 200
	s := alone(t)
	var creations errgroup.Group
	creations.SetLimit(8)
	for i := range count {
		creations.Go(func() error {
			return s.tryApply(fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: $NS-%03d, labels: {fleet: $NS}}}", i))
		})
	}
	require.NoError(t, creations.Wait())
	s.namespace().patch("metadata: {labels: {fleet: $NS}}")
	rotate := func(password string) (everywhere func()) {
		pull, config := pullSecret(password)
		s.apply(pull)
		return func() {
			s.eventually(func(c *assert.CollectT) {
				secrets, current := &corev1.SecretList{}, 0
				require.NoError(c, cluster.Client.List(t.Context(), secrets, client.MatchingFields{"metadata.name": "pull"}))
				for _, copied := range secrets.Items {
					if string(copied.Data[corev1.DockerConfigJsonKey]) == config && copied.Type == corev1.SecretTypeDockerConfigJson {
						current++
					}
				}
				assert.Equal(c, count+1, current)
			})
		}
	}
	everywhere := rotate("first-of-" + s.name)
	s.publish("resources: {resourceMappings: {secrets: [{name: pull, namespace: $NS}]}}")
	fleet := s.spread("sync: true")
	fleet.await(ready+".status} {.status.namespaceCount", "True 201")
	everywhere()
	s.secret("pull").is(".metadata.ownerReferences}{.metadata.labels", `{"of":"source"}`)
	fleet.is(".status.mappedSecrets.$NS-199", `{"$NS/pull":{"status":"Deployed"}}`)
	assert.Less(t, len(fleet.field(".status}{.metadata")), 150*count)

	copies := s.record(func(r controlplane.Request) bool { return r.Resource == "secrets" })
	rotate("second-of-" + s.name)()
	assert.Len(t, copies(), count, "one request for each namespace")

	s.settle()
	requests := s.record(func(controlplane.Request) bool { return true })
	s.member("new")
	fleet.await(ready+".status} {.status.namespaceCount", "True 202")
	assert.Equal(t, []string{"patch secrets $NS-new/pull", "patch clustertemplateinstances/status /$NS"}, requests())
	fleet.patch("spec: {sync: false}")
}

//go:build olm

package packaging

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/operator-framework/api/crds"
	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/yaml"

	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

// pod starts the manager with what a pod has and a host lacks: the file that operator-lib reads its
// namespace from, and a read-only root. The mounts are private to the process.
const pod = `#!/bin/sh
exec unshare --map-root-user --mount sh -ec '
	mount -t tmpfs pod /var/run
	mkdir -p /var/run/secrets/kubernetes.io/serviceaccount
	printf %[1]s >/var/run/secrets/kubernetes.io/serviceaccount/namespace
	mount -o remount,bind,ro /
	exec "$@"' sh env OPERATOR_CONDITION_NAME=%[2]s %[3]q "$@"
`

// subscribed is a cluster with the objects that OLM would make from the bundle. OLM itself does not run.
type subscribed struct {
	*cluster
	csv   *operatorsv1alpha1.ClusterServiceVersion
	flags []string
}

func subscribe(t *testing.T) *subscribed {
	s := &subscribed{cluster: startCluster(t, ""), csv: bundledCSV(t)}
	s.removeOperator(t)
	_, err := envtest.InstallCRDs(s.Admin, envtest.CRDInstallOptions{CRDs: []*apiextensionsv1.CustomResourceDefinition{
		crds.CatalogSource(), crds.ClusterServiceVersion(), crds.OperatorCondition(), crds.OperatorGroup(), crds.Subscription(),
	}, MaxTime: framework.Timeout})
	require.NoError(t, err)
	s.Kubectl(t, "apply --server-side --validate=strict -f config/catalog/subscription.yaml")
	s.Kubectl(t, "apply --server-side --validate=strict -f bundle/manifests -n "+system)
	s.AwaitEstablished(t, "crds --all")

	strategy := s.csv.Spec.InstallStrategy.StrategySpec
	spec := strategy.DeploymentSpecs[0].Spec.Template.Spec
	require.Equal(t, controlplane.OperatorAccount, spec.ServiceAccountName)
	s.Kubectl(t, "create serviceaccount "+spec.ServiceAccountName+" -n "+system)
	s.grant(t, "ClusterRole", "cluster-permissions", toYAML(t, strategy.ClusterPermissions[0].Rules))
	s.grant(t, "Role", "permissions", toYAML(t, strategy.Permissions[0].Rules))
	s.grant(t, "Role", "condition",
		"[{apiGroups: [operators.coreos.com], resources: [operatorconditions], verbs: [get, update, patch], resourceNames: ["+s.csv.Name+"]}]")
	s.MustApply(t, system, "{apiVersion: operators.coreos.com/v2, kind: OperatorCondition, metadata: {name: "+s.csv.Name+"}, spec: {}}")
	s.flags = slices.Concat(spec.Containers[0].Args[1:], []string{"--metrics-bind-address=0", "--render-timeout=5m"})
	return s
}

func (s *subscribed) grant(t *testing.T, kind, name, rules string) {
	list, err := yaml.YAMLToJSON([]byte(rules))
	require.NoError(t, err)
	s.MustApply(t, system, fmt.Sprintf("{apiVersion: rbac.authorization.k8s.io/v1, kind: %s, metadata: {name: %s}, rules: %s}", kind, name, list))
	s.Kubectl(t, fmt.Sprintf("create %[1]sbinding %[2]s --%[1]s=%[2]s --serviceaccount=%[3]s:%[4]s -n %[3]s",
		strings.ToLower(kind), name, system, controlplane.OperatorAccount))
}

func (s *subscribed) enterPod(t *testing.T) {
	script := filepath.Join(t.TempDir(), "pod")
	require.NoError(t, os.WriteFile(script, fmt.Appendf(nil, pod, system, s.csv.Name, s.Binary), 0o700))
	s.Binary = script
}

func (s *subscribed) condition(fields string) string {
	return "get operatorcondition " + s.csv.Name + " -n " + system + " -o jsonpath=" + strings.ReplaceAll(fields, "{", "{.spec.conditions[*].")
}

func (s *subscribed) awaitUpgradeable(t *testing.T, want string) {
	t.Helper()
	s.AwaitKubectl(t, "Upgradeable="+want, s.condition("{type}={status}/{reason}"))
}

// publish changes the Template. While stalling, it renders without end for the instance called slow.
func (s *subscribed) publish(t *testing.T, edition string, stalling bool) {
	s.MustApply(t, "default", fmt.Sprintf(`
apiVersion: templates.v2.stakater.com/v2alpha1
kind: Template
metadata: {name: app}
spec:
  sync: {mode: revert}
  gotemplate: |
    {{ if and %t (eq .instance.name "slow") }}{{ range 1000000000000 }}{{ end }}{{ end }}
    {{ if and (eq .instance.name "failing") (ne %[2]q "first") }}{{ fail "broken" }}{{ end }}
    {apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .instance.name }}}, data: {edition: %[2]s}}
`, stalling, edition))
}

func TestOLM(t *testing.T) {
	s := subscribe(t)

	outside := s.RunManager(t, s.flags...)
	s.tryExamples(t, "outside")
	require.NoError(t, outside.Stop())
	assert.Empty(t, s.Kubectl(t, s.condition("{type}")), "without OLM's variable, the condition is left alone")

	// As in an upgrade, the Service has passed to this version and the certificate has not.
	s.MustApply(t, system, framework.ConfigMaps("earlier", "this"))
	ownedBy := func(name string) string {
		uid := s.Kubectl(t, "get configmap "+name+" -o jsonpath={.metadata.uid} -n "+system)
		return ", ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: " + name + ", uid: " + uid + "}]"
	}
	service := "name: " + s.csv.Spec.WebhookDefinitions[0].DeploymentName + "-service"
	s.MustApply(t, system, framework.Manifest("Service", service+ownedBy("this"), "spec: {ports: [{port: 443}]}")+
		framework.Manifest("Secret", service+"-cert"+ownedBy("earlier"), ""))

	s.enterPod(t)
	manager := s.RunManager(t, s.flags...)
	assert.ElementsMatch(t, []string{"earlier", "this"},
		strings.Fields(s.Kubectl(t, "get secret template-operator-service-cert -o jsonpath={..ownerReferences[*].name} -n "+system)))
	s.awaitUpgradeable(t, "True/Settled")
	s.tryExamples(t, "inside")

	s.publish(t, "first", false)
	for _, name := range []string{"slow", "failing", "suspended"} {
		s.MustApply(t, "default", "{apiVersion: templates.v2.stakater.com/v2alpha1, kind: TemplateInstance, metadata: {name: "+name+"}, spec: {templateRef: {name: app}}}")
		s.ready(t, "default", name)
	}
	s.Kubectl(t, `patch ti suspended -n default --type=merge -p {"spec":{"suspend":true}}`)
	// Instances and Templates come through different watches, so the edit could otherwise overtake the suspension.
	s.AwaitKubectl(t, "Suspended", `get ti suspended -n default -o jsonpath={.status.conditions[?(@.type=="Synced")].reason}`)

	s.publish(t, "second", true)
	s.awaitUpgradeable(t, "False/TemplateChanging")
	assert.Contains(t, s.Kubectl(t, s.condition("{message}")), "default/app")
	s.publish(t, "third", false)
	s.awaitUpgradeable(t, "True/Settled")
	assert.Equal(t, "first third first", s.Kubectl(t, "get configmaps failing slow suspended -n default -o jsonpath={.items[*].data.edition}"),
		"the two that stay behind do not hold up an upgrade")

	// The ten minutes run out under another manager than the one that began them.
	s.publish(t, "fourth", true)
	s.awaitUpgradeable(t, "False/TemplateChanging")
	require.NoError(t, manager.Stop())
	s.Kubectl(t, fmt.Sprintf(`patch operatorcondition %s -n %s --type=json -p [{"op":"replace","path":"/spec/conditions/0/lastTransitionTime","value":%q}]`,
		s.csv.Name, system, time.Now().Add(-10*time.Minute+10*time.Second).UTC().Format(time.RFC3339)))
	s.RunManager(t, s.flags...)
	s.awaitUpgradeable(t, "True/WaitedLongEnough")

	// The bundle has the aggregated role, so one binding makes the overlays work.
	impersonate := right{Verb: "impersonate", Resource: "serviceaccounts"}
	s.Kubectl(t, "create clusterrolebinding template-operator-extensions --clusterrole=template-operator-extensions "+
		"--serviceaccount="+system+":template-operator")
	s.awaitRights(t, false, impersonate)
	s.Kubectl(t, "apply -k config/overlays/impersonation")
	s.awaitRights(t, true, impersonate)
}

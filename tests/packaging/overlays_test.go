package packaging

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

type right = authorizationv1.ResourceAttributes

// awaitRights waits until the operator has all of the rights, or none of them.
func (c *cluster) awaitRights(t *testing.T, allowed bool, rights ...right) {
	t.Helper()
	for _, wanted := range rights {
		c.AwaitAccess(t, controlplane.OperatorUser, wanted, allowed)
	}
}

func (in *installation) overlaysGrant(t *testing.T) {
	const rbac = "rbac.authorization.k8s.io"
	bind := func(role string) right { return right{Verb: "bind", Group: rbac, Resource: "clusterroles", Name: role} }
	for overlay, c := range map[string]struct{ granted, withheld []right }{
		"impersonation": {
			granted:  []right{{Verb: "impersonate", Resource: "serviceaccounts"}},
			withheld: []right{{Verb: "impersonate", Resource: "users"}, {Verb: "impersonate", Resource: "groups"}},
		},
		"onboarding": {
			granted:  []right{{Verb: "create", Resource: "namespaces"}, bind("view"), bind("edit"), bind("admin")},
			withheld: []right{bind("cluster-admin")},
		},
		"routes": {granted: []right{
			{Verb: "patch", Group: "route.openshift.io", Resource: "routes"},
			{Verb: "create", Group: "route.openshift.io", Resource: "routes", Subresource: "custom-host"},
		}},
		"cluster-addons": {granted: []right{
			{Verb: "create", Group: "apiextensions.k8s.io", Resource: "customresourcedefinitions"},
			{Verb: "create", Group: "admissionregistration.k8s.io", Resource: "mutatingwebhookconfigurations"},
			{Verb: "create", Group: rbac, Resource: "clusterrolebindings"},
			{Verb: "escalate", Group: rbac, Resource: "clusterroles"},
		}},
	} {
		in.awaitRights(t, false, c.granted...)
		assert.Equal(t, "clusterrole."+rbac+"/template-operator-"+overlay, in.Kubectl(t, "apply -o name -k config/overlays/"+overlay),
			"a role and no binding, so that the operator's namespace does not matter")
		in.awaitRights(t, true, c.granted...)
		in.awaitRights(t, false, c.withheld...)
		in.revokeExtras(t)
		in.awaitRights(t, false, c.granted...)
	}
}

func (c *cluster) revokeExtras(t *testing.T) {
	t.Helper()
	c.Kubectl(t, "delete clusterroles -l templates.v2.stakater.com/aggregate-to-operator")
	c.AwaitKubectl(t, "", "get clusterrole template-operator-extensions -o jsonpath={.rules[*]}")
}

func (in *installation) consoleSamples(t *testing.T) {
	in.Kubectl(t, "create namespace console")
	for _, sample := range objectsIn(t, in.Kubectl(t, "kustomize config/overlays/console")) {
		manifest, _, err := unstructured.NestedString(sample.Object, "spec", "yaml")
		require.NoError(t, err)
		target, _, err := unstructured.NestedStringMap(sample.Object, "spec", "targetResource")
		require.NoError(t, err)
		shown := objectsIn(t, manifest)[0]
		assert.Equal(t, map[string]string{"apiVersion": shown.GetAPIVersion(), "kind": shown.GetKind()}, target)
		in.KubectlWithInput(t, manifest, "create -n console -f -")
	}
	in.ready(t, "console", "orders-login")
	assert.Equal(t, "orders", in.Kubectl(t, "get secret orders-login -n console -o go-template={{.data.user|base64decode}}"))
	in.Kubectl(t, `patch tpl database-login -n console --type=merge -p {"spec":{"targetNamespaces":{"selector":{}}}}`)
	in.MustApply(t, "", `{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {example.com/database: "true"}}}`)
	in.AwaitKubectl(t, "shop", "get secret database-login -n shop -o go-template={{.data.user|base64decode}}")
}

// serviceMonitor has only fields that name no file, since OpenShift's user-workload monitoring rejects the others.
type serviceMonitor struct {
	Selector  struct{ MatchLabels map[string]string }
	Endpoints []struct {
		Port, Scheme  string
		Authorization struct{ Credentials corev1.SecretKeySelector }
		TLSConfig     struct{ InsecureSkipVerify bool }
	}
}

func serviceMonitorIn(t *testing.T, objects objectSet) (monitor serviceMonitor) {
	require.NoError(t, yaml.UnmarshalStrict([]byte(toYAML(t, objects["ServiceMonitor/template-operator"].Object["spec"])), &monitor))
	require.Len(t, monitor.Endpoints, 1)
	return monitor
}

// scraper applies the monitoring overlay, and returns a client that scrapes as its ServiceMonitor says.
func (in *installation) scraper(t *testing.T) *http.Client {
	overlay := objectSetOf(t, in.Kubectl(t, "kustomize config/overlays/monitoring"))
	for _, object := range overlay {
		if object.GroupVersionKind().Group != "monitoring.coreos.com" {
			in.KubectlWithInput(t, toYAML(t, object), "create -f -")
		}
	}
	endpoint := serviceMonitorIn(t, overlay).Endpoints[0]
	require.Equal(t, "https", endpoint.Scheme)
	credentials, secret := endpoint.Authorization.Credentials, &corev1.Secret{}
	require.NoError(t, in.Client.Get(t.Context(), client.ObjectKey{Namespace: system, Name: credentials.Name}, secret))

	// This control plane has no token controller, so ask for the token that one would put in the Secret.
	require.Equal(t, corev1.SecretTypeServiceAccountToken, secret.Type)
	require.Equal(t, corev1.ServiceAccountTokenKey, credentials.Key)
	account := secret.Annotations[corev1.ServiceAccountNameKey]
	token := in.Kubectl(t, "create token "+account+" -n "+system)
	in.AwaitAccess(t, "system:serviceaccount:"+system+":"+account, right{Verb: "get", Resource: "secrets", Namespace: system}, false)

	scraper, err := rest.HTTPClientFor(&rest.Config{BearerToken: token, TLSClientConfig: rest.TLSClientConfig{Insecure: endpoint.TLSConfig.InsecureSkipVerify}})
	require.NoError(t, err)
	return scraper
}

func TestServiceMonitorFindsTheMetricsService(t *testing.T) {
	monitor := serviceMonitorIn(t, objectSetOf(t, read(t, "config/overlays/monitoring/service_monitor.yaml")))
	service := only[corev1.Service](t, read(t, "config/manager/metrics_service.yaml"), "Service")
	assert.Equal(t, service.Labels, monitor.Selector.MatchLabels)
	assert.Equal(t, service.Spec.Ports[0].Name, monitor.Endpoints[0].Port)
}

func TestMonitoringFollowsTheKustomizationsNamespace(t *testing.T) {
	config := t.TempDir()
	for _, folder := range []string{"overlays/monitoring", "prometheus"} {
		require.NoError(t, os.CopyFS(filepath.Join(config, folder), os.DirFS(filepath.Join(root, "config", folder))))
	}
	overlay := filepath.Join(config, "overlays/monitoring")
	edited := strings.ReplaceAll(read(t, "config/overlays/monitoring/kustomization.yaml"), system, "elsewhere")
	require.NoError(t, os.WriteFile(filepath.Join(overlay, "kustomization.yaml"), []byte(edited), 0o600))

	shipped := run(t, root, "bin/kustomize", "build", "config/overlays/monitoring")
	assert.Equal(t, strings.ReplaceAll(shipped, system, "elsewhere"), run(t, root, "bin/kustomize", "build", overlay))
}

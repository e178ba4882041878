package e2e

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	olmv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/controlplane"
	"github.com/templateoperator/template-operator/tests/framework/ports"
)

const (
	authorsWebhook    = "authors.templates.v2.stakater.com"
	shippedService    = "template-operator-webhook." + controlplane.OperatorNamespace + ".svc"
	certificateSecret = "template-operator-webhook-cert"
	firstCABundle     = ".webhooks[0].clientConfig.caBundle"
	// toLoopback is a Service's spec that leads the API server to this machine, where there are no pods.
	toLoopback = "spec: {type: ExternalName, externalName: 127.0.0.1, selector: null}"
)

// replica is a manager that is reached through a Service, as in a cluster.
type replica struct {
	*framework.Manager
	port string
}

func freePort(ns *framework.Namespace) string {
	ns.T.Helper()
	free, err := ports.Claim(1)
	require.NoError(ns.T, err)
	return free[0]
}

// startReplica follows StopManager.
func startReplica(ns *framework.Namespace, port string, flags ...string) replica {
	ns.T.Helper()
	manager, err := framework.Cluster.StartManager(ns.T.Context(),
		append([]string{"--webhook-url=", "--webhook-host=127.0.0.1", "--webhook-port=" + port}, flags...)...)
	require.NoError(ns.T, err)
	ns.T.Cleanup(func() { assert.NoError(ns.T, manager.Stop()) })
	return replica{Manager: manager, port: port}
}

// served returns the certificate that a new connection gets, if roots vouch for it under the name of the shipped Service.
func (r replica) served(roots []byte) (*x509.Certificate, error) {
	pool, err := cert.NewPoolFromBytes(roots)
	if err != nil {
		return nil, err
	}
	connection, err := tls.Dial("tcp", net.JoinHostPort("127.0.0.1", r.port), &tls.Config{ServerName: shippedService, RootCAs: pool})
	if err != nil {
		return nil, err
	}
	defer connection.Close()
	return connection.ConnectionState().PeerCertificates[0], nil
}

func operatorNamespace(ns *framework.Namespace) *framework.Namespace {
	own := *ns
	own.Name = controlplane.OperatorNamespace
	return &own
}

func removeAtEnd(o framework.Object) {
	o.NS.T.Cleanup(func() {
		assert.NoError(o.NS.T, client.IgnoreNotFound(framework.Cluster.Client.Delete(context.WithoutCancel(o.NS.T.Context()), o.Stub())))
	})
}

// installWebhook applies config/webhook, and leads it to a port.
func installWebhook(ns *framework.Namespace, port string) framework.Object {
	ns.T.Helper()
	shipped, err := os.ReadFile(filepath.Join(framework.Cluster.Root, "config", "webhook", "webhook.yaml"))
	require.NoError(ns.T, err)
	ns.Apply(string(shipped))
	first, service := webhookConfiguration(ns, "template-operator"), operatorNamespace(ns).Object("Service", "template-operator-webhook")
	removeAtEnd(first)
	removeAtEnd(service)
	removeAtEnd(strictConfiguration(ns))
	service.Patch(toLoopback)
	routeTo(first, port)
	return first
}

func routeTo(o framework.Object, port string) {
	o.NS.T.Helper()
	o.JSONPatch("[{op: replace, path: /webhooks/0/clientConfig/service/port, value: " + port + "}]")
}

func caBundle(o framework.Object) []byte {
	o.NS.T.Helper()
	data, err := base64.StdEncoding.DecodeString(o.Field(firstCABundle))
	require.NoError(o.NS.T, err)
	return data
}

// awaitBothWebhooks waits until the author checks and the strict webhook both answer.
func awaitBothWebhooks(a framework.Actor, protected framework.Object) {
	a.NS.T.Helper()
	probe := a.NS.Object("Template", "app")
	a.NS.AwaitError("escalate", func() error { return a.TryPatch(probe, "spec: {adopt: true}") })
	a.AwaitProtected(protected)
}

// mountCertificate issues a certificate from a new CA, as a kubelet would deliver it, and returns the CA.
func mountCertificate(t *testing.T, dir, name string, withCA bool) []byte {
	t.Helper()
	chain, key, err := cert.GenerateSelfSignedCertKey(name, nil, nil)
	require.NoError(t, err)
	parsed, err := cert.ParseCertsPEM(chain)
	require.NoError(t, err)
	leaf, leafErr := cert.EncodeCertificates(parsed[0])
	ca, caErr := cert.EncodeCertificates(parsed[1])
	require.NoError(t, errors.Join(leafErr, caErr))
	if withCA {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "ca.crt"), ca, 0o600))
	}
	require.NoError(t, errors.Join(os.WriteFile(filepath.Join(dir, "tls.key"), key, 0o600), os.WriteFile(filepath.Join(dir, "tls.crt"), leaf, 0o600)))
	return ca
}

func TestOwnCertificateBehindAServiceUntilUninstall(t *testing.T) {
	ns := framework.Serial(t)
	web, tenant := protectedConfigMap(ns, framework.StrictMode)
	published, secret := ns.Template("app"), operatorNamespace(ns).Object("Secret", certificateSecret)
	ns.StopManager()
	secret.Remove()
	running := startReplica(ns, freePort(ns))
	published.Reaches("EnforcementActive=False/WebhookUnavailable", "install config/webhook")

	first := installWebhook(ns, running.port)
	published.Reaches("EnforcementActive=True/WebhookActive")
	ns.Instance("app").Reaches("Synced=True/SyncActive")
	awaitBothWebhooks(tenant, web)
	assert.Equal(t, secret.Field(`.data.ca\.crt`), first.Field(firstCABundle))

	for _, spoil := range []func(){func() { secret.Patch("data: {tls.crt: null}") }, secret.Delete} {
		old, err := running.served(caBundle(first))
		require.NoError(t, err)
		spoil()
		framework.Eventually(t, func() error {
			next, err := running.served(caBundle(first))
			if err == nil && next.Equal(old) {
				return errors.New("the old certificate is still served")
			}
			return err
		})
		strictConfiguration(ns).Await(firstCABundle, first.Field(firstCABundle))
		awaitBothWebhooks(tenant, web)
	}

	require.NoError(t, running.Stop())
	first.Remove()
	strictConfiguration(ns).AwaitGone()
	framework.Eventually(t, func() error { return tenant.TryDelete(web) })
}

// countsDenials returns an error unless the replica has refused a request at both webhooks.
func (r replica) countsDenials() error {
	metrics, err := r.Metrics()
	for _, webhook := range []string{"authors", "strict"} {
		if metrics.Sum("template_operator_admission_denials_total", `webhook="`+webhook+`"`) == 0 {
			err = errors.Join(err, errors.New("no denial is counted for "+webhook))
		}
	}
	return err
}

func TestEveryReplicaServesWebhooksAndAStandbyRewritesNothing(t *testing.T) {
	ns := framework.Serial(t)
	// Only the pinned version guards the field, so each replica must read that from the history.
	web, tenant := protectedConfigMap(ns, framework.StrictMode+framework.Version("1"))
	ns.Pin("app", "1", "").Ready()
	ns.Publish("sync: {mode: strict, ignoreFields: [data.key]}\n"+framework.Version("2"), framework.ConfigMap("web", "new")).AwaitHistory("1 1 1", "2 2 0")
	deleted := ns.PublishAs("deleted", framework.Version("1"), framework.ConfigMaps("unused"))
	deleted.AwaitStoredRevisions(1)
	ns.StopManager()
	deleted.Destroy()
	port := freePort(ns)
	first := installWebhook(ns, port)
	leader := startReplica(ns, port, "--leader-elect")
	awaitBothWebhooks(tenant, web)
	assert.NoError(t, leader.countsDenials())
	// The history of a Template that went while no manager ran, as after a release, goes too.
	deleted.AwaitStoredRevisions(0)

	standby := startReplica(ns, freePort(ns), "--leader-elect")
	routeTo(first, standby.port)
	framework.Eventually(t, func() error {
		awaitBothWebhooks(tenant, web)
		return standby.countsDenials()
	})
	ns.AssertRefused(tenant.TryPatch(web, editsKey), "data.key")
	ns.Instance("app").Reaches("Synced=True/SyncActive")
	ns.Settle()

	start := len(framework.AllRequests(t))
	require.NoError(t, leader.Stop())
	awaitBothWebhooks(tenant, web)
	ns.Settle()
	assert.Empty(t, framework.AllRequests(t)[start:].Writes().Where(func(r controlplane.Request) bool {
		return r.Namespace == ns.Name || r.Resource == "validatingwebhookconfigurations" || r.Name == certificateSecret
	}).Lines())
}

func TestMountedCertificateAndInstalledConfiguration(t *testing.T) {
	ns := framework.Serial(t)
	web, tenant := protectedConfigMap(ns, framework.StrictMode)
	ns.StopManager()
	dir, port := t.TempDir(), freePort(ns)
	first, ca := installWebhook(ns, port), mountCertificate(t, dir, shippedService, true)
	start := len(framework.AllRequests(t))
	running := startReplica(ns, port, "--webhook-cert-dir="+dir)
	assert.Equal(t, ca, caBundle(first))
	awaitBothWebhooks(tenant, web)
	assert.Empty(t, framework.AllRequests(t)[start:].Where(func(r controlplane.Request) bool { return r.Name == certificateSecret }).Lines())

	ca = mountCertificate(t, dir, shippedService, true)
	strictConfiguration(ns).Await(firstCABundle, base64.StdEncoding.EncodeToString(ca))
	awaitBothWebhooks(tenant, web)

	// A CA injector's bundle is left alone.
	first.Patch("metadata: {annotations: {cert-manager.io/inject-ca-from: any/any}}")
	injected := base64.StdEncoding.EncodeToString(slices.Concat(ca, ca))
	first.JSONPatch("[{op: replace, path: /webhooks/0/clientConfig/caBundle, value: '" + injected + "'}]")
	strictConfiguration(ns).Await(firstCABundle, injected)
	assert.Equal(t, injected, first.Field(firstCABundle))

	// With webhooks off, nothing listens until an installer's configuration is there, which may come after the pod.
	require.NoError(t, running.Stop())
	first.Remove()
	running = startReplica(ns, port, "--webhook-cert-dir="+dir, "--enable-webhooks=false")
	strictConfiguration(ns).AssertAbsent()
	_, err := running.served(ca)
	assert.ErrorContains(t, err, "connection refused")
	installWebhook(ns, port).Await(firstCABundle, base64.StdEncoding.EncodeToString(ca))
	framework.Eventually(t, func() error {
		_, err := running.served(ca)
		return errors.Join(err, tenant.Apply(framework.TemplateManifest("unchecked", "", "# none")))
	})
}

// In a rolling update, the new replica is ready while the old one still leads.
func TestRollingUpdatesSwitchWebhooksOnAndOff(t *testing.T) {
	ns := framework.Serial(t)
	web, tenant := protectedConfigMap(ns, framework.StrictMode)
	ns.StopManager()
	port, strict := freePort(ns), strictConfiguration(ns)
	first := installWebhook(ns, port)
	off := startReplica(ns, port, "--leader-elect", "--enable-webhooks=false")
	ns.Instance("app").Reaches("Synced=False/WebhooksDisabled")

	on := startReplica(ns, freePort(ns), "--leader-elect")
	routeTo(first, on.port)
	require.NoError(t, off.Stop())
	ns.Instance("app").Reaches("Synced=True/SyncActive")
	awaitBothWebhooks(tenant, web)

	uid := strict.UID()
	off = startReplica(ns, freePort(ns), "--leader-elect", "--enable-webhooks=false")
	routeTo(first, off.port)
	strict.Await(".webhooks[0].clientConfig.service.port", off.port)
	assert.Equal(t, uid, strict.UID(), "a standby deletes nothing")
	assert.NoError(t, framework.Poll(func() error { return tenant.TryPatch(web, editsKey) }), "and answers the old leader's webhooks with a yes")

	require.NoError(t, on.Stop())
	sent := framework.RecordAllRequests(t)
	strict.AwaitGone()
	ns.Settle()
	assert.Subset(t, []string{"delete validatingwebhookconfigurations/" + strict.Name}, sent().Writes().To("validatingwebhookconfigurations").Lines())
	assert.NoError(t, tenant.Apply(framework.TemplateManifest("unchecked", "", "# none")), "the installer's configuration gets a yes")
}

// generateAsOLM creates the configuration that OLM makes of one CSV's webhook definition.
func generateAsOLM(ns *framework.Namespace, csv, port string, ca []byte) framework.Object {
	ns.T.Helper()
	number, err := strconv.ParseInt(port, 10, 32)
	require.NoError(ns.T, err)
	definition := olmv1alpha1.WebhookDescription{
		GenerateName: authorsWebhook, DeploymentName: "template-operator", ContainerPort: int32(number), WebhookPath: new("/validate-authors"),
		AdmissionReviewVersions: []string{"v1"}, SideEffects: new(admissionv1.SideEffectClassNone), FailurePolicy: new(admissionv1.Fail),
		Rules: []admissionv1.RuleWithOperations{{
			Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Update},
			Rule:       admissionv1.Rule{APIGroups: []string{"templates.v2.stakater.com"}, APIVersions: []string{"v2alpha1"}, Resources: []string{"templates", "templateinstances"}},
		}},
	}
	generated := &admissionv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{GenerateName: authorsWebhook + "-", Labels: map[string]string{
			"olm.owner": csv, "olm.owner.kind": "ClusterServiceVersion", "olm.owner.namespace": ns.Name, "olm.managed": "true",
			"olm.webhook-description-generate-name": authorsWebhook, "olm.webhook-description-hash": "7c9d",
		}},
		Webhooks: []admissionv1.ValidatingWebhook{definition.GetValidatingWebhook(ns.Name, &metav1.LabelSelector{}, ca)},
	}
	require.NoError(ns.T, framework.Cluster.Client.Create(ns.T.Context(), generated))
	configuration := webhookConfiguration(ns, generated.Name)
	removeAtEnd(configuration)
	return configuration
}

func TestStrictWebhookFollowsTheConfigurationsOfOLM(t *testing.T) {
	ns := framework.Serial(t)
	web, tenant := protectedConfigMap(ns, framework.StrictMode)
	ns.StopManager()
	ns.Apply(framework.Manifest("Service", "name: template-operator-service", toLoopback))
	dir, port, name, strict := t.TempDir(), freePort(ns), "template-operator-service."+ns.Name+".svc", strictConfiguration(ns)
	removeAtEnd(strict)
	start := len(framework.AllRequests(t))
	old := generateAsOLM(ns, "template-operator.v1.0.0", port, mountCertificate(t, dir, name, false))
	running := startReplica(ns, port, "--webhook-cert-dir="+dir)

	awaitBothWebhooks(tenant, web)
	assert.JSONEq(t, strings.Replace(old.Field(".webhooks[0].clientConfig"), "validate-authors", "validate-strict", 1), strict.Field(".webhooks[0].clientConfig"))
	assert.Empty(t, strict.Get().GetLabels())
	assert.NoError(t, tenant.TryPatch(ns.Object("Template", "app"), "metadata: {labels: {a: b}}"), "OLM drops matchConditions, so the handler sees this")

	rotated := base64.StdEncoding.EncodeToString(mountCertificate(t, dir, name, false))
	old.JSONPatch("[{op: replace, path: /webhooks/0/clientConfig/caBundle, value: '" + rotated + "'}]")
	strict.Await(firstCABundle, rotated)
	awaitBothWebhooks(tenant, web)

	// An upgrade brings a second configuration, whose certificate the replica does not serve yet.
	uid, nextCA := strict.UID(), mountCertificate(t, t.TempDir(), name, false)
	next := generateAsOLM(ns, "template-operator.v1.1.0", port, nextCA)
	strict.Await(`.metadata.ownerReferences[?(@.name=="`+next.Name+`")].uid`, string(next.UID()))
	assert.Contains(t, string(caBundle(strict)), string(nextCA))
	tenant.AwaitProtected(web)

	old.Remove()
	strict.Await(firstCABundle, next.Field(firstCABundle))
	strict.Await(".metadata.ownerReferences[*].name", next.Name)
	assert.Equal(t, uid, strict.UID(), "the strict webhook was never away")
	for _, request := range framework.AllRequests(t)[start:].Writes().To("validatingwebhookconfigurations") {
		assert.Equal(t, strict.Name, request.Name, "OLM's own are never written")
	}

	require.NoError(t, running.Stop())
	next.Remove()
	strict.AwaitGone()
}

package e2e

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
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

	"github.com/templateoperator/template-operator/tests/controlplane"
	"github.com/templateoperator/template-operator/tests/ports"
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
	*controlplane.Process
	port, metrics string
}

func (ns *namespace) freePort() string {
	ns.t.Helper()
	free, err := ports.Claim(1)
	require.NoError(ns.t, err)
	return free[0]
}

// startReplica follows stopManager.
func (ns *namespace) startReplica(port string, flags ...string) replica {
	ns.t.Helper()
	metrics := "127.0.0.1:" + ns.freePort()
	process, err := cluster.StartManager(ns.t.Context(), binary, slices.Concat(managerFlags, []string{
		"--webhook-url=", "--webhook-host=127.0.0.1", "--webhook-port=" + port, "--metrics-secure=false", "--metrics-bind-address=" + metrics,
	}, flags)...)
	require.NoError(ns.t, err)
	ns.t.Cleanup(func() { assert.NoError(ns.t, process.Stop()) })
	return replica{Process: process, port: port, metrics: metrics}
}

// served returns the certificate that a new connection gets, if roots vouch for it under this name.
func (r replica) served(name string, roots []byte) (*x509.Certificate, error) {
	pool, err := cert.NewPoolFromBytes(roots)
	if err != nil {
		return nil, err
	}
	connection, err := tls.Dial("tcp", net.JoinHostPort("127.0.0.1", r.port), &tls.Config{ServerName: name, RootCAs: pool})
	if err != nil {
		return nil, err
	}
	defer connection.Close()
	return connection.ConnectionState().PeerCertificates[0], nil
}

func (ns *namespace) operatorNamespace() *namespace {
	own := *ns
	own.name = controlplane.OperatorNamespace
	return &own
}

func (o object) removeAtEnd() {
	o.ns.t.Cleanup(func() {
		assert.NoError(o.ns.t, client.IgnoreNotFound(cluster.Client.Delete(context.WithoutCancel(o.ns.t.Context()), o.stub())))
	})
}

// installWebhook applies config/webhook, and leads it to a port.
func (ns *namespace) installWebhook(port string) object {
	ns.t.Helper()
	shipped, err := os.ReadFile(filepath.Join(cluster.Root, "config", "webhook", "webhook.yaml"))
	require.NoError(ns.t, err)
	ns.apply(string(shipped))
	first, service := ns.webhookConfiguration("template-operator"), ns.operatorNamespace().object("Service", "template-operator-webhook")
	first.removeAtEnd()
	service.removeAtEnd()
	ns.guardConfiguration().removeAtEnd()
	service.patch(toLoopback)
	first.routeTo(port)
	return first
}

func (o object) routeTo(port string) {
	o.ns.t.Helper()
	o.jsonPatch("[{op: replace, path: /webhooks/0/clientConfig/service/port, value: " + port + "}]")
}

func (o object) caBundle() []byte {
	o.ns.t.Helper()
	data, err := base64.StdEncoding.DecodeString(o.field(firstCABundle))
	require.NoError(o.ns.t, err)
	return data
}

// awaitBothWebhooks waits until the author checks and the guard both answer.
func (a actor) awaitBothWebhooks(guarded object) {
	a.ns.t.Helper()
	probe := a.ns.object("Template", "app")
	a.ns.awaitError("escalate", func() error { return a.tryPatch(probe, "spec: {adopt: true}") })
	a.awaitGuarded(guarded)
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
	ns := serial(t)
	web, tenant := ns.guardedConfigMap(strictMode)
	published, secret := template{ns.object("Template", "app")}, ns.operatorNamespace().object("Secret", certificateSecret)
	ns.stopManager()
	secret.remove()
	running := ns.startReplica(ns.freePort())
	published.reaches("EnforcementActive=False/WebhookUnavailable", "install config/webhook")

	first := ns.installWebhook(running.port)
	published.reaches("EnforcementActive=True/WebhookActive")
	ns.instance("app").reaches("Synced=True/SyncActive")
	tenant.awaitBothWebhooks(web)
	assert.Equal(t, secret.field(`.data.ca\.crt`), first.field(firstCABundle))

	for _, spoil := range []func(){func() { secret.patch("data: {tls.crt: null}") }, secret.delete} {
		old, err := running.served(shippedService, first.caBundle())
		require.NoError(t, err)
		spoil()
		eventually(t, func() error {
			next, err := running.served(shippedService, first.caBundle())
			if err == nil && next.Equal(old) {
				return errors.New("the old certificate is still served")
			}
			return err
		})
		ns.guardConfiguration().await(firstCABundle, first.field(firstCABundle))
		tenant.awaitBothWebhooks(web)
	}

	require.NoError(t, running.Stop())
	first.remove()
	ns.guardConfiguration().awaitGone()
	eventually(t, func() error { return tenant.tryDelete(web) })
}

// countsDenials returns an error unless the replica has refused a request at both webhooks.
func (r replica) countsDenials() error {
	response, err := http.Get("http://" + r.metrics + "/metrics")
	if err != nil {
		return err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	for _, webhook := range []string{"authors", "strict"} {
		if !regexp.MustCompile(`admission_denials_total\{webhook="` + webhook + `"\} [1-9]`).Match(text) {
			err = errors.Join(err, errors.New("no denial is counted for "+webhook))
		}
	}
	return err
}

func TestEveryReplicaServesWebhooksAndAStandbyRewritesNothing(t *testing.T) {
	ns := serial(t)
	web, tenant := ns.guardedConfigMap(strictMode)
	ns.stopManager()
	port := ns.freePort()
	first := ns.installWebhook(port)
	leader := ns.startReplica(port, "--leader-elect")
	tenant.awaitBothWebhooks(web)
	assert.NoError(t, leader.countsDenials())

	standby := ns.startReplica(ns.freePort(), "--leader-elect")
	first.routeTo(standby.port)
	eventually(t, func() error {
		tenant.awaitBothWebhooks(web)
		return standby.countsDenials()
	})
	ns.instance("app").reaches("Synced=True/SyncActive")
	ns.settle()

	start := len(allRequests(t))
	require.NoError(t, leader.Stop())
	tenant.awaitBothWebhooks(web)
	ns.settle()
	assert.Empty(t, allRequests(t)[start:].writes().where(func(r controlplane.Request) bool {
		return r.Namespace == ns.name || r.Resource == "validatingwebhookconfigurations" || r.Name == certificateSecret
	}).lines())
}

func TestMountedCertificateAndInstalledConfiguration(t *testing.T) {
	ns := serial(t)
	web, tenant := ns.guardedConfigMap(strictMode)
	ns.stopManager()
	dir, port := t.TempDir(), ns.freePort()
	first, ca := ns.installWebhook(port), mountCertificate(t, dir, shippedService, true)
	start := len(allRequests(t))
	running := ns.startReplica(port, "--webhook-cert-dir="+dir)
	assert.Equal(t, ca, first.caBundle())
	tenant.awaitBothWebhooks(web)
	assert.Empty(t, allRequests(t)[start:].where(func(r controlplane.Request) bool { return r.Name == certificateSecret }).lines())

	ca = mountCertificate(t, dir, shippedService, true)
	ns.guardConfiguration().await(firstCABundle, base64.StdEncoding.EncodeToString(ca))
	tenant.awaitBothWebhooks(web)

	// A CA injector's bundle is left alone.
	first.patch("metadata: {annotations: {cert-manager.io/inject-ca-from: any/any}}")
	injected := base64.StdEncoding.EncodeToString(slices.Concat(ca, ca))
	first.jsonPatch("[{op: replace, path: /webhooks/0/clientConfig/caBundle, value: '" + injected + "'}]")
	ns.guardConfiguration().await(firstCABundle, injected)
	assert.Equal(t, injected, first.field(firstCABundle))

	// With webhooks off, the installer's configuration stays and must not refuse every spec.
	require.NoError(t, running.Stop())
	ns.startReplica(port, "--webhook-cert-dir="+dir, "--enable-webhooks=false")
	first.assertAlive()
	ns.guardConfiguration().assertAbsent()
	eventually(t, func() error { return tenant.apply(templateManifest("unchecked", "", "# none")) })
}

// generateAsOLM creates the configuration that OLM makes of one CSV's webhook definition.
func (ns *namespace) generateAsOLM(csv, port string, ca []byte) object {
	ns.t.Helper()
	number, err := strconv.ParseInt(port, 10, 32)
	require.NoError(ns.t, err)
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
			"olm.owner": csv, "olm.owner.kind": "ClusterServiceVersion", "olm.owner.namespace": ns.name, "olm.managed": "true",
			"olm.webhook-description-generate-name": authorsWebhook, "olm.webhook-description-hash": "7c9d",
		}},
		Webhooks: []admissionv1.ValidatingWebhook{definition.GetValidatingWebhook(ns.name, &metav1.LabelSelector{}, ca)},
	}
	require.NoError(ns.t, cluster.Client.Create(ns.t.Context(), generated))
	configuration := ns.webhookConfiguration(generated.Name)
	configuration.removeAtEnd()
	return configuration
}

func TestGuardFollowsTheConfigurationsOfOLM(t *testing.T) {
	ns := serial(t)
	web, tenant := ns.guardedConfigMap(strictMode)
	ns.stopManager()
	ns.apply(manifest("Service", "name: template-operator-service", toLoopback))
	dir, port, name, guard := t.TempDir(), ns.freePort(), "template-operator-service."+ns.name+".svc", ns.guardConfiguration()
	guard.removeAtEnd()
	start := len(allRequests(t))
	old := ns.generateAsOLM("template-operator.v1.0.0", port, mountCertificate(t, dir, name, false))
	running := ns.startReplica(port, "--webhook-cert-dir="+dir)

	tenant.awaitBothWebhooks(web)
	assert.JSONEq(t, strings.Replace(old.field(".webhooks[0].clientConfig"), "validate-authors", "validate-strict", 1), guard.field(".webhooks[0].clientConfig"))
	assert.Empty(t, guard.get().GetLabels())
	assert.NoError(t, tenant.tryPatch(ns.object("Template", "app"), "metadata: {labels: {a: b}}"), "OLM drops matchConditions, so the handler sees this")

	rotated := base64.StdEncoding.EncodeToString(mountCertificate(t, dir, name, false))
	old.jsonPatch("[{op: replace, path: /webhooks/0/clientConfig/caBundle, value: '" + rotated + "'}]")
	guard.await(firstCABundle, rotated)
	tenant.awaitBothWebhooks(web)

	// An upgrade brings a second configuration, whose certificate the replica does not serve yet.
	uid, nextCA := guard.uid(), mountCertificate(t, t.TempDir(), name, false)
	next := ns.generateAsOLM("template-operator.v1.1.0", port, nextCA)
	guard.await(`.metadata.ownerReferences[?(@.name=="`+next.name+`")].uid`, string(next.uid()))
	assert.Contains(t, string(guard.caBundle()), string(nextCA))
	tenant.awaitGuarded(web)

	old.remove()
	guard.await(firstCABundle, next.field(firstCABundle))
	guard.await(".metadata.ownerReferences[*].name", next.name)
	assert.Equal(t, uid, guard.uid(), "the guard was never away")
	for _, request := range allRequests(t)[start:].writes().to("validatingwebhookconfigurations") {
		assert.Equal(t, guard.name, request.Name, "OLM's own are never written")
	}

	require.NoError(t, running.Stop())
	next.remove()
	guard.awaitGone()
}

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/cert"

	"github.com/templateoperator/template-operator/tests/framework"
)

// staysThrough checks that a field keeps its value through a repair of its object, and through an edit of the Template.
// body renders the object with a value for the label "edit".
func staysThrough(app framework.Instance, o framework.Object, body func(edit string) string, path, want string) {
	app.NS.T.Helper()
	o.Patch("metadata: {labels: {edit: drifted}}")
	o.Await(".metadata.labels.edit", "first")
	o.AssertField(path, want)

	app.NS.Publish(framework.Revert, body("second"))
	app.Ready()
	o.AssertField(".metadata.labels.edit", "second")
	o.AssertField(path, want)
	app.Reaches(synced)
}

func newCABundle(t *testing.T) string {
	t.Helper()
	certificate, _, err := cert.GenerateSelfSignedCertKey("injector.example.com", nil, nil)
	require.NoError(t, err)
	return framework.Base64(string(certificate))
}

func injectorConfiguration(edit, bundle string) string {
	return framework.Manifest("MutatingWebhookConfiguration", "name: $NS, labels: {edit: "+edit+"}",
		"webhooks: [{name: a.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {url: 'https://a.example.com', caBundle: "+bundle+"}}]")
}

func TestAnInjectedCABundleStays(t *testing.T) {
	t.Parallel()
	injected := newCABundle(t)
	const path = ".webhooks[0].clientConfig.caBundle"
	inject := "[{op: add, path: /webhooks/0/clientConfig/caBundle, value: " + injected + "}]"
	for name, rendered := range map[string]string{"empty": "''", "null": "null", "placeholder": "Cg=="} {
		t.Run(name, func(t *testing.T) {
			ns := framework.Parallel(t)
			ns.Grant("admissionregistration.k8s.io", "mutatingwebhookconfigurations")
			body := func(edit string) string { return injectorConfiguration(edit, rendered) }
			app, webhook := ns.Deploy(framework.Revert, body("first")), ns.Object("MutatingWebhookConfiguration", "$NS")

			webhook.JSONPatch(inject)
			staysThrough(app, webhook, body, path, injected)

			own := newCABundle(t)
			ns.Publish(framework.Revert, injectorConfiguration("second", own))
			webhook.Await(path, own)
			webhook.JSONPatch(inject)
			webhook.Await(path, own)
		})
	}
}

func TestWhatTheClusterGivesAClaimStays(t *testing.T) {
	t.Parallel()
	for name, blanks := range map[string]string{"null": "storageClassName: null, volumeName: null", "empty": "storageClassName: null, volumeName: ''"} {
		t.Run(name, func(t *testing.T) {
			ns := framework.Parallel(t)
			ns.Apply("apiVersion: storage.k8s.io/v1\nkind: StorageClass\nmetadata: {name: $NS}\nprovisioner: example.com/none\nallowVolumeExpansion: true")
			sized := func(edit, size string) string {
				return framework.Manifest("PersistentVolumeClaim", "name: web, labels: {edit: "+edit+"}",
					"spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: "+size+"}}, "+blanks+"}")
			}
			body := func(edit string) string { return sized(edit, "1Gi") }
			app, claim := ns.Deploy(framework.Revert, body("first")), ns.Object("PersistentVolumeClaim", "web")

			claim.Patch("spec: {storageClassName: $NS}")
			claim.Patch("spec: {volumeName: bound}")
			claim.PatchStatus("status: {phase: Bound, capacity: {storage: 1Gi}}")
			framework.Eventually(t, func() error { return claim.TryPatch("spec: {resources: {requests: {storage: 5Gi}}}") })
			staysThrough(app, claim, body, ".spec['storageClassName', 'volumeName', 'resources']", `$NS bound {"requests":{"storage":"5Gi"}}`)

			ns.Publish(framework.Revert, sized("second", "8Gi"))
			claim.Await(".spec.resources.requests.storage", "8Gi")
		})
	}
}

func TestSecretsThatOthersAddToAnAccountStay(t *testing.T) {
	t.Parallel()
	for _, list := range []string{"imagePullSecrets", "secrets"} {
		t.Run(list, func(t *testing.T) {
			ns := framework.Parallel(t)
			with := func(edit, entries string) string {
				return framework.Manifest("ServiceAccount", "name: web, labels: {edit: "+edit+"}", entries)
			}
			body := func(edit string) string { return with(edit, list+": [{name: first}, {name: second}]") }
			app, account, names := ns.Deploy(framework.Revert, body("first")), ns.Object("ServiceAccount", "web"), "."+list+"[*].name"

			account.JSONPatch("[{op: replace, path: /" + list + "/1, value: {name: theirs}}]")
			account.AwaitChange(names, "first theirs")
			repaired := account.Field(names)
			assert.Contains(t, []string{"first second theirs", "first theirs second"}, repaired)
			staysThrough(app, account, body, names, repaired)

			for _, step := range [][2]string{{list + ": [{name: first}]", "first theirs"}, {"", "theirs"}, {"automountServiceAccountToken: false", "theirs"}} {
				ns.Publish(framework.Revert, with("second", step[0]))
				app.Ready()
				account.AssertField(names, step[1])
			}
		})
	}
}

func TestReplicasStayWhenAnAutoscalerTakesOver(t *testing.T) {
	ns := framework.Parallel(t)
	autoscaler := func(target string) string {
		return framework.Manifest("HorizontalPodAutoscaler", "name: web", "spec: {maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: "+target+"}}")
	}
	app, web := ns.Deploy(framework.Revert, workload("replicas: 6", "", "")), ns.Object("Deployment", "web")
	publish := func(body, replicas string) {
		t.Helper()
		ns.Publish(framework.Revert, body)
		app.Ready()
		web.AssertField(".spec.replicas", replicas)
	}

	publish(workload("", "", "")+autoscaler("web"), "6")
	publish(workload("minReadySeconds: 1", "", "")+autoscaler("web"), "6")
	ns.Kubectl("scale", "deployment/web", "--replicas=8")
	publish(workload("minReadySeconds: 2", "", "")+autoscaler("web"), "8")
	app.Reaches(synced)

	publish(workload("replicas: 6", "", "")+autoscaler("web"), "6")
	publish(workload("", "", "")+autoscaler("other"), "1")
}

func TestStrictStillRefusesWritersOfWhatTheClusterFillsIn(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Deploy("sync: {mode: strict}", framework.Manifest("ServiceAccount", "name: web", "imagePullSecrets: [{name: first}]"))
	editor, account := ns.Editor("tenant"), ns.Object("ServiceAccount", "web")
	editor.AwaitProtected(account)

	ns.AssertRefused(editor.TryPatch(account, "imagePullSecrets: [{name: first}, {name: theirs}]"), "imagePullSecrets")
}

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"

	"github.com/templateoperator/template-operator/tests/controlplane"
)

const (
	asDeployer = "serviceAccountRef: {name: deployer}\n"
	// takesText is a Template's spec for echoText.
	takesText = revert + "parameters: [{name: text}]\n"
	// vaultSecret is the source that newVault holds.
	vaultSecret = "secretKeyRef: {namespace: $NS-vault, name: db, key: password}"
)

var echoText = configMap("web", "{{ .parameters.text | toString | quote }}")

func textFrom(source string) string {
	return "parameters: [{name: text, valueFrom: {" + source + "}}]\n"
}

// newVault creates a namespace with a Secret that no tenant may read.
func (ns *namespace) newVault() *namespace {
	ns.t.Helper()
	vault := ns.sibling("vault")
	vault.apply(manifest("Secret", "name: db", "stringData: {password: hunter2}"))
	return vault
}

func (a actor) becomePublisher(scope string) {
	a.ns.t.Helper()
	a.ns.bindRole(scope, a.name, "template-operator-publisher",
		authorizationv1.ResourceAttributes{Verb: "escalate", Group: "templates.v2.stakater.com", Resource: "templates"})
}

func TestOnlyAPublisherMayUseTheOperatorsRights(t *testing.T) {
	ns := parallel(t)
	other, tenant := ns.sibling("other"), ns.editor("$NS-tenant")
	reachesOut := templateManifest("app", revert, configMaps("web, namespace: $NS-other"))

	ns.assertRefused(tenant.apply(reachesOut), `user "$NS-tenant" may not escalate templates.templates.v2.stakater.com cluster-wide`,
		"set spec.applyAs: InstanceServiceAccount", "template-operator-publisher")
	tenant.becomePublisher(ns.name)
	ns.assertRefused(tenant.apply(reachesOut), "escalate")

	tenant.becomePublisher("")
	require.NoError(t, tenant.apply(reachesOut+instanceManifest("app", "")))
	other.configMap("web").await(".data.key", "rendered")
}

func TestChangingASpecMakesOneItsAuthor(t *testing.T) {
	ns := parallel(t)
	ns.newVault()
	tenant := ns.editor("$NS-tenant")
	published, app := ns.publish(takesText, echoText), ns.instantiate("app", textFrom(vaultSecret))
	app.ready()

	ns.assertRefused(tenant.tryPatch(published.object, "spec: {gotemplate: other}"), "escalate")
	ns.assertRefused(tenant.tryPatch(app.object, "spec: {templateRef: {name: mine}}"), `may not get secrets "db"`)
	for _, o := range []object{published.object, app.object} {
		assert.NoError(t, tenant.tryPatch(o, "metadata: {labels: {team: blue}, finalizers: null}"), "the spec is left alone")
	}

	require.NoError(t, tenant.apply(templateManifest("mine", appliedAsOwn, echoText)))
	ns.assertRefused(tenant.tryPatch(ns.object("Template", "mine"), "spec: {applyAs: null}"), "escalate")
}

// silentChart returns the fields that name a chart in a repository that answers only when the test is over.
func silentChart(t *testing.T) string {
	t.Helper()
	repository := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-t.Context().Done() }))
	t.Cleanup(repository.Close)
	return fmt.Sprintf("url: %q, name: web, version: 1.0.0", repository.URL)
}

func TestTemplateAuthorMustBeAbleToReadWhatItNames(t *testing.T) {
	ns := parallel(t)
	for _, c := range []struct{ resource, field, spec string }{
		{"secrets", "auth.secretRef", "helm: {chart: {repository: {" + silentChart(t) + ", auth: {secretRef: {name: private}}}}}"},
		{"configmaps", "spec.status.includeFrom", "gotemplate: '# none'\nstatus: {includeFrom: {name: private, key: fields}}"},
	} {
		author, publisher := ns.actor("$NS-"+c.resource), ns.actor("$NS-publisher-"+c.resource)
		ns.permit(ns.name, author.name, "create,patch", "templates.templates.v2.stakater.com")
		naming := func(name string) string {
			return manifest("Template", "name: "+name+"-"+c.resource, "spec:\n"+indent(appliedAsOwn+c.spec))
		}

		ns.assertRefused(author.apply(naming("own")), c.field, `may not get `+c.resource+` "private" in namespace $NS`, "name one that you can read")
		ns.permit(ns.name, author.name, "get", c.resource, "private")
		assert.NoError(t, author.apply(naming("own")))
		publisher.becomePublisher("")
		assert.NoError(t, publisher.apply(naming("published")))
	}
	ns.kubectl("delete", "templates", "--all")
}

func TestInstanceAuthorMustBeAbleToReadEachSource(t *testing.T) {
	ns := parallel(t)
	vault, tenant := ns.newVault(), ns.editor("$NS-tenant")
	ns.publish(takesText, echoText)
	const secrets = "objectFieldRef: {apiVersion: v1, kind: Secret, jsonPath: .data, "
	for source, missing := range map[string]string{
		vaultSecret: `get secrets "db" in namespace $NS-vault`,
		"configMapKeyRef: {namespace: $NS-vault, name: db, key: host}": `get configmaps "db" in namespace $NS-vault`,
		secrets + "namespace: $NS-vault, name: db}":                    `get secrets "db" in namespace $NS-vault`,
		secrets + "namespace: $NS-vault}":                              "list secrets in namespace $NS-vault",
		secrets + "labelSelector: {}}":                                 "list secrets cluster-wide",
		secrets + "namespaceSelector: {}}":                             "list namespaces cluster-wide",

		"objectFieldRef: {apiVersion: v1, kind: Namespace, name: $NS-vault, jsonPath: .metadata}":       `get namespaces "$NS-vault"`,
		"objectFieldRef: {apiVersion: v1, kind: Node, namespace: $NS, name: one, jsonPath: .metadata}":  `get nodes "one" cluster-wide`,
		"objectFieldRef: {apiVersion: $NS.example.com/v1, kind: Later, name: one, jsonPath: .metadata}": `get *.$NS.example.com "one" cluster-wide`,
	} {
		ns.assertRefused(tenant.apply(instanceManifest("app", textFrom(source))), `parameter "text"`, "may not "+missing, "spec.serviceAccountRef")
	}
	ns.assertRefused(tenant.apply(instanceManifest("app", "parameters: [{name: text, defaultValue: x, valueFrom: {"+vaultSecret+"}}]")))
	ns.instance("app").assertAbsent()

	assert.NoError(t, tenant.apply(instanceManifest("app", textFrom("objectFieldRef: {apiVersion: v1, kind: Namespace, name: $NS, jsonPath: .metadata.name}"))))
	ns.configMap("web").await(".data.key", "$NS")
	ns.permit(vault.name, tenant.name, "get", "secrets", "db")
	assert.NoError(t, tenant.apply(instanceManifest("app", textFrom(vaultSecret))))
	ns.configMap("web").await(".data.key", "hunter2")
}

func TestNamingAnAccountNeedsImpersonate(t *testing.T) {
	ns := parallel(t)
	author := ns.actor("$NS-author")
	ns.permit(ns.name, author.name, "create,patch", "templateinstances.templates.v2.stakater.com")

	ns.assertRefused(author.apply(instanceManifest("app", asDeployer)),
		`may not impersonate serviceaccounts "deployer" in namespace $NS`, "name an account that you may impersonate")
	assert.NoError(t, ns.editor("$NS-tenant").apply(instanceManifest("edit", asDeployer)))
	ns.permit(ns.name, author.name, "impersonate", "serviceaccounts", "deployer")
	assert.NoError(t, author.apply(instanceManifest("app", asDeployer)))
}

func TestWebhookRefusesBothOrNeitherOfValueAndValueFrom(t *testing.T) {
	ns := parallel(t)
	err := ns.tryApply(instanceManifest("app", "parameters: [{name: neither}, {name: both, value: x, valueFrom: {"+vaultSecret+"}}]"))
	ns.assertRefused(err, `parameter "neither": set exactly one of value and valueFrom`, `parameter "both"`)

	assert.NoError(t, ns.tryApply(instanceManifest("app", `parameters: [{name: empty, value: ""}, {name: zero, value: 0}, {name: unset, value: false}]`)))
}

func TestApplyWarnsOfWhatStatusWillReport(t *testing.T) {
	ns := parallel(t)
	admin := ns.actor("$NS-admin", "system:masters")
	warns := func(spec string, fragments ...string) {
		t.Helper()
		// A new object each time, since an unchanged spec is not looked at.
		eventually(t, func() error {
			require.NoError(t, admin.apply(strings.Replace(spec, "$NEW", fmt.Sprint("try-", sequence.Add(1)), 1)))
			said := strings.Join(*admin.warnings, "\n")
			for _, fragment := range fragments {
				if !strings.Contains(said, ns.expand(fragment)) {
					return fmt.Errorf("the warnings %q lack %q", said, fragment)
				}
			}
			return nil
		})
	}
	warns(templateManifest("$NEW", "", "{{ nonsense }}"), "nonsense")
	warns(templateManifest("$NEW", "", `{{ fail "not today" }}`), "not today")
	warns(templateManifest("$NEW", "parameters: [{name: a}, {name: a}]\nsync: {ignoreFields: ['spec..x']}", "# none"),
		"spec.parameters", "spec.sync.ignoreFields")
	warns(manifest("Template", "name: $NEW", "spec: {helm: {valuesTemplate: '{{ nonsense }}', chart: {repository: {"+silentChart(t)+"}}}}"),
		"spec.helm.valuesTemplate", "nonsense")

	warns(instanceManifest("$NEW", ""), "Template $NS/app does not exist yet")
	require.NoError(t, admin.apply(templateManifest("app", "parameters: [{name: text, type: number, value: 1}]", echoText)))
	assert.Empty(t, *admin.warnings)
	warns(instanceManifest("$NEW", "parameters: [{name: text, value: two}, {name: typo, value: 1}]"), `"two"`, `parameter "typo"`)
	warns(instanceManifest("$NEW", textFrom("objectFieldRef: {apiVersion: v1, kind: Service, name: web, jsonPath: '.a[?('}")), "jsonPath")
	require.NoError(t, admin.apply(instanceManifest("app", "")))
	assert.Empty(t, *admin.warnings)

	ns.sibling("other")
	warns(manifest("TemplateInstance", "name: $NEW, namespace: $NS-other", "spec: {templateRef: {name: app, namespace: $NS}}"),
		"does not serve namespace $NS-other")
	ns.publish(appliedAsOwn, echoText)
	warns(instanceManifest("$NEW", ""), "needs spec.serviceAccountRef")
	assert.Contains(t, ns.kubectl("patch", "ti", "app", "--type=merge", `--patch={"spec":{"suspend":true}}`), "Warning: the Template")
	// The operator must not go on asking for a chart at a port that is no longer the test's.
	ns.kubectl("delete", "templateinstances,templates", "--all")
}

func TestTenantsTemplateHasOnlyTheRightsOfTheAccount(t *testing.T) {
	ns := parallel(t)
	vault, tenant, account := ns.newVault(), ns.editor("$NS-tenant"), ns.editingAccount()
	publish := func(body string) {
		require.NoError(t, tenant.apply(templateManifest("app", appliedAsOwn+takesText, body)))
	}
	app := ns.instance("app")

	require.NoError(t, tenant.apply(instanceManifest("app", "")), "the Template does not exist yet")
	publish(echoText)
	app.reaches("ParametersValid=False/ServiceAccountRequired", "spec.serviceAccountRef")
	require.NoError(t, tenant.apply(instanceManifest("app", asDeployer+textFrom(vaultSecret))))
	app.reaches("ParametersValid=False/ParameterAccessDenied", account.name)
	ns.configMap("web").assertAbsent()
	require.NoError(t, tenant.apply(instanceManifest("app", asDeployer)))
	app.ready()
	ns.configMap("web").assertAlive()

	// The operator itself could make each of these.
	const grantsSecrets = `rules: [{apiGroups: [""], resources: [secrets], verbs: [get]}]`
	for _, c := range []struct {
		wanted        object
		body, refusal string
	}{
		{vault.configMap("planted"), configMaps("planted, namespace: $NS-vault"), "forbidden"},
		{vault.object("Role", "reader"), manifest("Role", "name: reader, namespace: $NS-vault", grantsSecrets), "forbidden"},
		{ns.object("RoleBinding", "more"), manifest("RoleBinding", "name: more",
			"roleRef: {kind: ClusterRole, name: template-operator-renderer}\nsubjects: [{kind: User, name: $NS-tenant}]"), "forbidden"},
		{vault.object("TemplateInstance", "away"), manifest("TemplateInstance", "name: away, namespace: $NS-vault", "spec: {templateRef: {name: app}}"), "forbidden"},
		{ns.object("TemplateInstance", "child"), instanceManifest("child", textFrom(vaultSecret)), `may not get secrets "db"`},
	} {
		publish(c.body)
		app.reaches("Applied=False/ApplyFailed", c.wanted.String(), account.name, c.refusal)
		c.wanted.assertAbsent()
	}

	// Neither a refused apply nor a teardown reaches an object that the account may not touch.
	publish(manifest("Secret", "name: db, namespace: $NS-vault", ""))
	app.reaches("Applied=False/ApplyFailed", "Secret $NS-vault/db", "forbidden")
	app.remove()
	vault.object("Secret", "db").assertAlive()
}

func TestPublishersChildInstanceHasTheOperatorAsItsAuthor(t *testing.T) {
	ns := parallel(t)
	ns.newVault()
	tenant := ns.editor("$NS-tenant")
	ns.publish(takesText, echoText)
	ns.apply(templateManifest("parent", revert, instanceManifest("child", textFrom(vaultSecret))))

	require.NoError(t, tenant.apply(manifest("TemplateInstance", "name: parent", "spec: {templateRef: {name: parent}}")))
	ns.configMap("web").await(".data.key", "hunter2")
	ns.assertRefused(tenant.tryPatch(ns.instance("child").object, textInSpec("secretKeyRef: {namespace: $NS-vault, name: other, key: password}")), `"other"`)
}

func textInSpec(source string) string { return "spec:\n" + indent(textFrom(source)) }

func TestTenantCannotSmuggleAChildInstanceInAValue(t *testing.T) {
	ns := parallel(t)
	ns.newVault()
	ns.publish(takesText, configMap("web", "{{ .parameters.text }}"))
	smuggled := "x\n" + instanceManifest("child", textFrom(vaultSecret))

	require.NoError(t, ns.editor("$NS-tenant").apply(instanceManifest("app", fmt.Sprintf("parameters: [{name: text, value: %q}]", smuggled))))
	ns.instance("app").reaches("ParametersValid=False/InvalidParameter", "raw")
	ns.instance("child").assertAbsent()
}

func TestTeardownNeedsNoTenantIdentity(t *testing.T) {
	ns := parallel(t)
	ns.editingAccount()
	ns.publish(appliedAsOwn+revert, configMaps("web"))
	app := ns.instantiate("app", asDeployer)
	app.ready()

	ns.kubectl("delete", "rolebindings", "--all")
	ns.object("ServiceAccount", "deployer").remove()
	app.reaches("ParametersValid=False/ServiceAccountNotFound")
	app.remove()
	ns.configMap("web").assertAbsent()
}

func TestNothingThatATenantWritesIsReplayedAsOutput(t *testing.T) {
	ns := parallel(t)
	other := ns.sibling("other")
	tenant := other.editor("$NS-tenant")
	asked := ns.record()
	ns.deploy(revert+anywhere, configMap("web", "{{ randAlphaNum 24 | quote }}"))
	password := ns.configMap("web").field(".data.key")
	assert.Empty(t, asked().writes().to("secrets").where(func(r controlplane.Request) bool { return r.Namespace != controlplane.OperatorNamespace }),
		"the record is kept in the operator's namespace")

	// These marks claim that the tenant's instance is a restored copy of the first.
	require.NoError(t, tenant.apply(manifest("ConfigMap", `name: web,
  labels: {$P/instance-uid: x, $P/instance-name: app, $P/instance-namespace: $NS},
  annotations: {$P/instance-ref: $NS/app, $P/object: /ConfigMap/$NS/web}`, "data: {key: chosen}")+
		manifest("TemplateInstance", "name: app, annotations: {$P/tracked-gvks: /v1/ConfigMap}", "spec: {templateRef: {name: app, namespace: $NS}}")))
	other.instance("app").ready()
	assert.Len(t, other.configMap("web").field(".data.key"), 24)
	assert.NotEqual(t, password, other.configMap("web").field(".data.key"))
	assert.ErrorContains(t, tenant.client.Status().Patch(t.Context(), other.instance("app").stub(),
		other.instance("app").rawPatch("application/merge-patch+json", "status: {renderedCount: 0}")), "forbidden")
}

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

	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

const (
	asDeployer = "serviceAccountRef: {name: deployer}\n"
	// takesText is a Template's spec for echoText.
	takesText = framework.Revert + "parameters: [{name: text}]\n"
	// vaultSecret is the source that newVault holds.
	vaultSecret = "secretKeyRef: {namespace: $NS-vault, name: db, key: password}"
)

var echoText = framework.ConfigMap("web", "{{ .parameters.text | toString | quote }}")

func textFrom(source string) string {
	return "parameters: [{name: text, valueFrom: {" + source + "}}]\n"
}

// newVault creates a namespace with a Secret that no tenant may read.
func newVault(ns *framework.Namespace) *framework.Namespace {
	ns.T.Helper()
	vault := ns.Sibling("vault")
	vault.Apply(framework.Manifest("Secret", "name: db", "stringData: {password: hunter2}"))
	return vault
}

func becomePublisher(a framework.Actor, scope string) {
	a.NS.T.Helper()
	a.NS.BindRole(scope, a.Name, "template-operator-publisher",
		authorizationv1.ResourceAttributes{Verb: "escalate", Group: "templates.v2.stakater.com", Resource: "templates"})
}

func TestOnlyAPublisherMayUseTheOperatorsRights(t *testing.T) {
	ns := framework.Parallel(t)
	other, tenant := ns.Sibling("other"), ns.Editor("$NS-tenant")
	reachesOut := framework.TemplateManifest("app", framework.Revert, framework.ConfigMaps("web, namespace: $NS-other"))

	ns.AssertRefused(tenant.Apply(reachesOut), `user "$NS-tenant" may not escalate templates.templates.v2.stakater.com cluster-wide`,
		"set spec.applyAs: InstanceServiceAccount", "template-operator-publisher")
	becomePublisher(tenant, ns.Name)
	ns.AssertRefused(tenant.Apply(reachesOut), "escalate")

	becomePublisher(tenant, "")
	require.NoError(t, tenant.Apply(reachesOut+framework.InstanceManifest("app", "")))
	other.ConfigMap("web").Await(".data.key", "rendered")
}

func TestChangingASpecMakesOneItsAuthor(t *testing.T) {
	ns := framework.Parallel(t)
	newVault(ns)
	tenant := ns.Editor("$NS-tenant")
	published, app := ns.Publish(takesText, echoText), ns.Instantiate("app", textFrom(vaultSecret))
	app.Ready()

	ns.AssertRefused(tenant.TryPatch(published.Object, "spec: {gotemplate: other}"), "escalate")
	ns.AssertRefused(tenant.TryPatch(app.Object, "spec: {templateRef: {name: mine}}"), `may not get secrets "db"`)
	for _, o := range []framework.Object{published.Object, app.Object} {
		assert.NoError(t, tenant.TryPatch(o, "metadata: {labels: {team: blue}, finalizers: null}"), "the spec is left alone")
	}

	require.NoError(t, tenant.Apply(framework.TemplateManifest("mine", framework.AppliedAsOwn, echoText)))
	ns.AssertRefused(tenant.TryPatch(ns.Object("Template", "mine"), "spec: {applyAs: null}"), "escalate")
}

// silentChart returns the fields that name a chart in a repository that answers only when the test is over.
func silentChart(t *testing.T) string {
	t.Helper()
	repository := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-t.Context().Done() }))
	t.Cleanup(repository.Close)
	return fmt.Sprintf("url: %q, name: web, version: 1.0.0", repository.URL)
}

func TestTemplateAuthorMustBeAbleToReadWhatItNames(t *testing.T) {
	ns := framework.Parallel(t)
	for _, c := range []struct{ resource, field, spec string }{
		{"secrets", "auth.secretRef", "helm: {chart: {repository: {" + silentChart(t) + ", auth: {secretRef: {name: private}}}}}"},
		{"configmaps", "spec.status.includeFrom", "gotemplate: '# none'\nstatus: {includeFrom: {name: private, key: fields}}"},
	} {
		author, publisher := ns.Actor("$NS-"+c.resource), ns.Actor("$NS-publisher-"+c.resource)
		ns.Permit(ns.Name, author.Name, "create,patch", "templates.templates.v2.stakater.com")
		naming := func(name string) string {
			return framework.Manifest("Template", "name: "+name+"-"+c.resource, "spec:\n"+framework.Indent(framework.AppliedAsOwn+c.spec))
		}

		ns.AssertRefused(author.Apply(naming("own")), c.field, `may not get `+c.resource+` "private" in namespace $NS`, "name one that you can read")
		ns.Permit(ns.Name, author.Name, "get", c.resource, "private")
		assert.NoError(t, author.Apply(naming("own")))
		becomePublisher(publisher, "")
		assert.NoError(t, publisher.Apply(naming("published")))
	}
	ns.Kubectl("delete", "templates", "--all")
}

func TestInstanceAuthorMustBeAbleToReadEachSource(t *testing.T) {
	ns := framework.Parallel(t)
	vault, tenant := newVault(ns), ns.Editor("$NS-tenant")
	ns.Publish(takesText, echoText)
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
		ns.AssertRefused(tenant.Apply(framework.InstanceManifest("app", textFrom(source))), `parameter "text"`, "may not "+missing, "spec.serviceAccountRef")
	}
	ns.AssertRefused(tenant.Apply(framework.InstanceManifest("app", "parameters: [{name: text, defaultValue: x, valueFrom: {"+vaultSecret+"}}]")))
	ns.Instance("app").AssertAbsent()

	assert.NoError(t, tenant.Apply(framework.InstanceManifest("app", textFrom("objectFieldRef: {apiVersion: v1, kind: Namespace, name: $NS, jsonPath: .metadata.name}"))))
	ns.ConfigMap("web").Await(".data.key", "$NS")
	ns.Permit(vault.Name, tenant.Name, "get", "secrets", "db")
	assert.NoError(t, tenant.Apply(framework.InstanceManifest("app", textFrom(vaultSecret))))
	ns.ConfigMap("web").Await(".data.key", "hunter2")
}

func TestNamingAnAccountNeedsImpersonate(t *testing.T) {
	ns := framework.Parallel(t)
	author := ns.Actor("$NS-author")
	ns.Permit(ns.Name, author.Name, "create,patch", "templateinstances.templates.v2.stakater.com")

	ns.AssertRefused(author.Apply(framework.InstanceManifest("app", asDeployer)),
		`may not impersonate serviceaccounts "deployer" in namespace $NS`, "name an account that you may impersonate")
	assert.NoError(t, ns.Editor("$NS-tenant").Apply(framework.InstanceManifest("edit", asDeployer)))
	ns.Permit(ns.Name, author.Name, "impersonate", "serviceaccounts", "deployer")
	assert.NoError(t, author.Apply(framework.InstanceManifest("app", asDeployer)))
}

func TestWebhookRefusesBothOrNeitherOfValueAndValueFrom(t *testing.T) {
	ns := framework.Parallel(t)
	err := ns.TryApply(framework.InstanceManifest("app", "parameters: [{name: neither}, {name: both, value: x, valueFrom: {"+vaultSecret+"}}]"))
	ns.AssertRefused(err, `parameter "neither": set exactly one of value and valueFrom`, `parameter "both"`)

	assert.NoError(t, ns.TryApply(framework.InstanceManifest("app", `parameters: [{name: empty, value: ""}, {name: zero, value: 0}, {name: unset, value: false}]`)))
}

func TestApplyWarnsOfWhatStatusWillReport(t *testing.T) {
	ns := framework.Parallel(t)
	admin := ns.Actor("$NS-admin", "system:masters")
	warns := func(spec string, fragments ...string) {
		t.Helper()
		// A new object each time, since an unchanged spec is not looked at.
		framework.Eventually(t, func() error {
			require.NoError(t, admin.Apply(strings.Replace(spec, "$NEW", fmt.Sprint("try-", framework.NextID()), 1)))
			said := strings.Join(*admin.Warnings, "\n")
			for _, fragment := range fragments {
				if !strings.Contains(said, ns.Expand(fragment)) {
					return fmt.Errorf("the warnings %q lack %q", said, fragment)
				}
			}
			return nil
		})
	}
	warns(framework.TemplateManifest("$NEW", "", "{{ nonsense }}"), "nonsense")
	warns(framework.TemplateManifest("$NEW", "", `{{ fail "not today" }}`), "not today")
	warns(framework.TemplateManifest("$NEW", "parameters: [{name: a}, {name: a}]\nsync: {ignoreFields: ['spec..x']}", "# none"),
		"spec.parameters", "spec.sync.ignoreFields")
	warns(framework.Manifest("Template", "name: $NEW", "spec: {helm: {valuesTemplate: '{{ nonsense }}', chart: {repository: {"+silentChart(t)+"}}}}"),
		"spec.helm.valuesTemplate", "nonsense")

	warns(framework.InstanceManifest("$NEW", ""), "Template $NS/app does not exist yet")
	require.NoError(t, admin.Apply(framework.TemplateManifest("app", "parameters: [{name: text, type: number, value: 1}]", echoText)))
	assert.Empty(t, *admin.Warnings)
	warns(framework.InstanceManifest("$NEW", "parameters: [{name: text, value: two}, {name: typo, value: 1}]"), `"two"`, `parameter "typo"`)
	warns(framework.InstanceManifest("$NEW", textFrom("objectFieldRef: {apiVersion: v1, kind: Service, name: web, jsonPath: '.a[?('}")), "jsonPath")
	require.NoError(t, admin.Apply(framework.InstanceManifest("app", "")))
	assert.Empty(t, *admin.Warnings)

	ns.Sibling("other")
	warns(framework.Manifest("TemplateInstance", "name: $NEW, namespace: $NS-other", "spec: {templateRef: {name: app, namespace: $NS}}"),
		"does not serve namespace $NS-other")
	ns.Publish(framework.AppliedAsOwn, echoText)
	warns(framework.InstanceManifest("$NEW", ""), "needs spec.serviceAccountRef")
	assert.Contains(t, ns.Kubectl("patch", "ti", "app", "--type=merge", `--patch={"spec":{"suspend":true}}`), "Warning: the Template")
	// The operator must not go on asking for a chart at a port that is no longer the test's.
	ns.Kubectl("delete", "templateinstances,templates", "--all")
}

func TestTenantsTemplateHasOnlyTheRightsOfTheAccount(t *testing.T) {
	ns := framework.Parallel(t)
	vault, tenant, account := newVault(ns), ns.Editor("$NS-tenant"), ns.EditingAccount()
	publish := func(body string) {
		require.NoError(t, tenant.Apply(framework.TemplateManifest("app", framework.AppliedAsOwn+takesText, body)))
	}
	app := ns.Instance("app")

	require.NoError(t, tenant.Apply(framework.InstanceManifest("app", "")), "the Template does not exist yet")
	publish(echoText)
	app.Reaches("ParametersValid=False/ServiceAccountRequired", "spec.serviceAccountRef")
	require.NoError(t, tenant.Apply(framework.InstanceManifest("app", asDeployer+textFrom(vaultSecret))))
	app.Reaches("ParametersValid=False/ParameterAccessDenied", account.Name)
	ns.ConfigMap("web").AssertAbsent()
	require.NoError(t, tenant.Apply(framework.InstanceManifest("app", asDeployer)))
	app.Ready()
	ns.ConfigMap("web").AssertAlive()

	// The operator itself could make each of these.
	const grantsSecrets = `rules: [{apiGroups: [""], resources: [secrets], verbs: [get]}]`
	for _, c := range []struct {
		wanted        framework.Object
		body, refusal string
	}{
		{vault.ConfigMap("planted"), framework.ConfigMaps("planted, namespace: $NS-vault"), "forbidden"},
		{vault.Object("Role", "reader"), framework.Manifest("Role", "name: reader, namespace: $NS-vault", grantsSecrets), "forbidden"},
		{ns.Object("RoleBinding", "more"), framework.Manifest("RoleBinding", "name: more",
			"roleRef: {kind: ClusterRole, name: template-operator-renderer}\nsubjects: [{kind: User, name: $NS-tenant}]"), "forbidden"},
		{vault.Object("TemplateInstance", "away"), framework.Manifest("TemplateInstance", "name: away, namespace: $NS-vault", "spec: {templateRef: {name: app}}"), "forbidden"},
		{ns.Object("TemplateInstance", "child"), framework.InstanceManifest("child", textFrom(vaultSecret)), `may not get secrets "db"`},
	} {
		publish(c.body)
		app.Reaches("Applied=False/ApplyFailed", c.wanted.String(), account.Name, c.refusal)
		c.wanted.AssertAbsent()
	}

	// Neither a refused apply nor a teardown reaches an object that the account may not touch.
	publish(framework.Manifest("Secret", "name: db, namespace: $NS-vault", ""))
	app.Reaches("Applied=False/ApplyFailed", "Secret $NS-vault/db", "forbidden")
	app.Remove()
	vault.Object("Secret", "db").AssertAlive()
}

func TestPublishersChildInstanceHasTheOperatorAsItsAuthor(t *testing.T) {
	ns := framework.Parallel(t)
	newVault(ns)
	tenant := ns.Editor("$NS-tenant")
	ns.Publish(takesText, echoText)
	ns.Apply(framework.TemplateManifest("parent", framework.Revert, framework.InstanceManifest("child", textFrom(vaultSecret))))

	require.NoError(t, tenant.Apply(framework.Manifest("TemplateInstance", "name: parent", "spec: {templateRef: {name: parent}}")))
	ns.ConfigMap("web").Await(".data.key", "hunter2")
	ns.AssertRefused(tenant.TryPatch(ns.Instance("child").Object, textInSpec("secretKeyRef: {namespace: $NS-vault, name: other, key: password}")), `"other"`)
}

func textInSpec(source string) string { return "spec:\n" + framework.Indent(textFrom(source)) }

func TestTenantCannotSmuggleAChildInstanceInAValue(t *testing.T) {
	ns := framework.Parallel(t)
	newVault(ns)
	ns.Publish(takesText, framework.ConfigMap("web", "{{ .parameters.text }}"))
	smuggled := "x\n" + framework.InstanceManifest("child", textFrom(vaultSecret))

	require.NoError(t, ns.Editor("$NS-tenant").Apply(framework.InstanceManifest("app", fmt.Sprintf("parameters: [{name: text, value: %q}]", smuggled))))
	ns.Instance("app").Reaches("ParametersValid=False/InvalidParameter", "raw")
	ns.Instance("child").AssertAbsent()
}

func TestTeardownNeedsNoTenantIdentity(t *testing.T) {
	ns := framework.Parallel(t)
	ns.EditingAccount()
	ns.Publish(framework.AppliedAsOwn+framework.Revert, framework.ConfigMaps("web"))
	app := ns.Instantiate("app", asDeployer)
	app.Ready()

	ns.Kubectl("delete", "rolebindings", "--all")
	ns.Object("ServiceAccount", "deployer").Remove()
	app.Reaches("ParametersValid=False/ServiceAccountNotFound")
	app.Remove()
	ns.ConfigMap("web").AssertAbsent()
}

func TestNothingThatATenantWritesIsReplayedAsOutput(t *testing.T) {
	ns := framework.Parallel(t)
	other := ns.Sibling("other")
	tenant := other.Editor("$NS-tenant")
	asked := ns.RecordRequests()
	ns.Deploy(framework.Revert+framework.Anywhere, framework.ConfigMap("web", "{{ randAlphaNum 24 | quote }}"))
	password := ns.ConfigMap("web").Field(".data.key")
	assert.Empty(t, asked().Writes().To("secrets").Where(func(r controlplane.Request) bool { return r.Namespace != controlplane.OperatorNamespace }),
		"generated values are kept in the operator's namespace")

	// These marks claim that the tenant's instance is a restored copy of the first.
	require.NoError(t, tenant.Apply(framework.Manifest("ConfigMap", `name: web,
  labels: {$P/instance-uid: x, $P/instance-name: app, $P/instance-namespace: $NS},
  annotations: {$P/instance-ref: $NS/app, $P/object: /ConfigMap/$NS/web}`, "data: {key: chosen}")+
		framework.Manifest("TemplateInstance", "name: app, annotations: {$P/tracked-gvks: /v1/ConfigMap}", "spec: {templateRef: {name: app, namespace: $NS}}")))
	other.Instance("app").Ready()
	assert.Len(t, other.ConfigMap("web").Field(".data.key"), 24)
	assert.NotEqual(t, password, other.ConfigMap("web").Field(".data.key"))
	assert.ErrorContains(t, tenant.Client.Status().Patch(t.Context(), other.Instance("app").Stub(),
		other.Instance("app").RawPatch("application/merge-patch+json", "status: {renderedCount: 0}")), "forbidden")
}

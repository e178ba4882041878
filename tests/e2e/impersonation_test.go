package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	authorizationv1 "k8s.io/api/authorization/v1"

	"github.com/templateoperator/template-operator/tests/framework"
)

const asReader = "serviceAccountRef: {name: reader}\n"

func TestAccountReadsAndWatchesSources(t *testing.T) {
	ns := framework.Parallel(t)
	reader := ns.ReaderAccount("reader")
	ns.PermitUser(reader, "secrets/source", "get", "list", "watch")
	ns.Apply(framework.SecretWithKey("source", "first"))
	ns.PublishEcho(framework.Revert, "v")
	app := ns.Instantiate("app", asReader+framework.Sourced(framework.FromSecretKey("v", "source")))
	app.Echoes("v", `"first"`)
	app.Reaches("ParameterWatchesActive=True/WatchesActive")
	assert.Equal(t, reader, ns.AwaitOpenWatches(1, onItsSecrets(ns))[0].As)

	ns.Apply(framework.SecretWithKey("source", "second"))
	app.Echoes("v", `"second"`)
	for _, r := range framework.AllRequests(t).Where(onItsSecrets(ns)) {
		if r.Code != 0 {
			assert.Equal(t, reader, r.As, "%s %s", r.Verb, r.Resource)
		}
	}

	// The grant names one account.
	ns.Apply(framework.Manifest("ServiceAccount", "name: other", ""))
	ns.Instantiate("other", "serviceAccountRef: {name: other}").Reaches("ParametersValid=False/ImpersonationNotPermitted", "$NS/other")
}

func TestMissingIdentityNeverFallsBack(t *testing.T) {
	ns := framework.Parallel(t)
	ns.PublishEcho(framework.Revert, "v")
	app := ns.Instantiate("app", asReader+framework.Sourced(framework.FromSecretKey("v", "source")+framework.OrDefault))
	app.Reaches("ParametersValid=False/ServiceAccountNotFound", "$NS/reader")

	ns.Apply(framework.Manifest("ServiceAccount", "name: reader", ""))
	app.Reaches("ParametersValid=False/ImpersonationNotPermitted", `resourceNames: ["reader"]`, `verbs: ["impersonate"]`)
	ns.ConfigMap("app").AssertAbsent()
	ns.Settle()
	assert.Empty(t, framework.AllRequests(t).Where(onItsSecrets(ns)).Lines(), "both come before any read")

	ns.PermitImpersonation("reader")
	assert.EqualValues(t, "AccessDenied", app.Ready().ResolvedParameters[0].FallbackReason)

	ns.Object("ServiceAccount", "reader").Delete()
	app.Reaches("ParametersValid=False/ServiceAccountNotFound")
	ns.ConfigMap("app").AssertAlive()

	// Teardown needs neither the account nor the source.
	app.Remove()
	ns.ConfigMap("app").AssertAbsent()
}

func TestCacheNeverAnswersForAnotherIdentity(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Apply(framework.SecretWithKey("source", "cached"))
	ns.PermitUser(ns.ReaderAccount("reader"), "secrets", "get", "list", "watch")
	outsider := ns.ReaderAccount("outsider")
	ns.PublishEcho(framework.Revert, "v")
	reads := framework.Sourced(framework.FromSecretKey("v", "source"))
	ns.Instantiate("as-operator", reads).Ready()
	ns.Instantiate("as-reader", asReader+reads).Ready()

	app := ns.Instantiate("app", "serviceAccountRef: {name: outsider}\n"+reads)
	app.Reaches("ParametersValid=False/ParameterAccessDenied", outsider, `resources: ["secrets"]`)
	ns.ConfigMap("app").AssertAbsent()

	// Nor does it answer for an instance that has changed its account.
	ns.Instantiate("as-reader", "serviceAccountRef: {name: outsider}\n"+reads).Reaches("ParametersValid=False/ParameterAccessDenied")

	ns.PermitUser(outsider, "secrets", "get")
	app.Echoes("v", `"cached"`)
}

// The API server leaves a watch open after its user has lost the right to it.
func TestRevokedAccountIsToldNothingNew(t *testing.T) {
	t.Parallel()
	const otherKey = "name: v, valueFrom: {secretKeyRef: {name: source, key: other}}"
	for name, ask := range map[string]func(ns *framework.Namespace) framework.Instance{
		"a new value": func(ns *framework.Namespace) framework.Instance {
			ns.Object("Secret", "source").Patch("stringData: {key: withheld}")
			return ns.Instance("app")
		},
		"another key": func(ns *framework.Namespace) framework.Instance {
			return ns.Instantiate("app", asReader+framework.Sourced(otherKey))
		},
		"another instance": func(ns *framework.Namespace) framework.Instance {
			return ns.Instantiate("second", asReader+framework.Sourced(otherKey))
		},
	} {
		t.Run(name, func(t *testing.T) {
			ns := framework.Parallel(t)
			reader := ns.ReaderAccount("reader")
			revoke := ns.PermitUser(reader, "secrets", "get", "list", "watch")
			ns.Apply(framework.Manifest("Secret", "name: source", "stringData: {key: known, other: withheld}"))
			ns.PublishEcho(framework.Revert, "v")
			ns.Instantiate("app", asReader+framework.Sourced(framework.FromSecretKey("v", "source"))).Ready()
			ns.AwaitOpenWatches(1, onItsSecrets(ns))

			revoke()
			asker := ask(ns)
			asker.Reaches("ParametersValid=False/ParameterAccessDenied", reader)
			assert.NotContains(t, ns.Kubectl("get", "configmaps", "--output=yaml"), "withheld")
			ns.AwaitOpenWatches(0, onItsSecrets(ns))

			ns.PermitUser(reader, "secrets", "get", "list", "watch")
			asker.Echoes("v", `"withheld"`)
		})
	}
}

func TestRevokedImpersonationNeverFallsBack(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Apply(framework.Manifest("ServiceAccount", "name: reader", "") + framework.SecretWithKey("source", "first"))
	revoke := ns.PermitImpersonation("reader")
	ns.PermitUser("system:serviceaccount:"+ns.Name+":reader", "secrets", "get", "list", "watch")
	ns.PublishEcho(framework.Revert, "v")
	app := ns.Instantiate("app", asReader+framework.Sourced(framework.FromSecretKey("v", "source")+framework.OrDefault))
	app.Ready()

	revoke()
	ns.Apply(framework.SecretWithKey("source", "second"))
	app.Reaches("ParametersValid=False/ImpersonationNotPermitted", `resourceNames: ["reader"]`, `verbs: ["impersonate"]`)
	assert.Equal(t, `"first"`, ns.ConfigMap("app").Field(".data.v"))

	ns.PermitImpersonation("reader")
	app.Echoes("v", `"second"`)
}

func TestAccountNeedsEveryNamespaceThatItsSelectorMatches(t *testing.T) {
	ns := framework.Parallel(t)
	reader := ns.ReaderAccount("reader")
	first, second := ns.Sibling("a"), ns.Sibling("b")
	for _, member := range []*framework.Namespace{first, second} {
		member.Apply(framework.ConfigMap("source", member.Name))
		ns.Object("Namespace", member.Name).Patch("metadata: {labels: {team: $NS}}")
	}
	ns.PublishEcho(framework.Revert, "v")
	app := ns.Instantiate("app", asReader+framework.Sourced(framework.FromObjectField("v", "ConfigMap", "namespaceSelector: {matchLabels: {team: $NS}}", ".data.key")))
	app.Reaches("ParametersValid=False/ParameterAccessDenied", `resources: ["namespaces"]`)
	assert.Empty(t, app.Field(".status.matchedNamespaces"))

	first.PermitUser(reader, "configmaps", "list", "watch")
	ns.Apply(framework.Manifest("ClusterRole", "name: $NS", "rules: [{apiGroups: [''], resources: [namespaces], verbs: [list, watch]}]") +
		framework.Manifest("ClusterRoleBinding", "name: $NS", "roleRef: {kind: ClusterRole, name: $NS}\nsubjects: [{kind: User, name: '"+reader+"'}]"))
	ns.AwaitAccess(reader, authorizationv1.ResourceAttributes{Verb: "list", Resource: "namespaces"}, true)
	app.Reaches("ParametersValid=False/ParameterAccessDenied", `resources: ["configmaps"]`, "$NS-b")
	ns.ConfigMap("app").AssertAbsent()

	second.PermitUser(reader, "configmaps", "list", "watch")
	app.Echoes("v", `["$NS-a","$NS-b"]`)
}

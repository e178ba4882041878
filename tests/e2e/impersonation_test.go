package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	authorizationv1 "k8s.io/api/authorization/v1"
)

const asReader = "serviceAccountRef: {name: reader}\n"

func TestAccountReadsAndWatchesSources(t *testing.T) {
	ns := parallel(t)
	reader := ns.readerAccount("reader")
	ns.permitUser(reader, "secrets/source", "get", "list", "watch")
	ns.apply(secretWithKey("source", "first"))
	ns.publishEcho(revert, "v")
	app := ns.instantiate("app", asReader+sourced(fromSecretKey("v", "source")))
	app.echoes("v", `"first"`)
	app.reaches("ParameterWatchesActive=True/WatchesActive")
	assert.Equal(t, reader, ns.awaitOpenWatches(1, ns.onItsSecrets)[0].As)

	ns.apply(secretWithKey("source", "second"))
	app.echoes("v", `"second"`)
	for _, r := range allRequests(t).where(ns.onItsSecrets) {
		if r.Code != 0 {
			assert.Equal(t, reader, r.As, "%s %s", r.Verb, r.Resource)
		}
	}

	// The grant names one account.
	ns.apply(manifest("ServiceAccount", "name: other", ""))
	ns.instantiate("other", "serviceAccountRef: {name: other}").reaches("ParametersValid=False/ImpersonationNotPermitted", "$NS/other")
}

func TestMissingIdentityNeverFallsBack(t *testing.T) {
	ns := parallel(t)
	ns.publishEcho(revert, "v")
	app := ns.instantiate("app", asReader+sourced(fromSecretKey("v", "source")+orDefault))
	app.reaches("ParametersValid=False/ServiceAccountNotFound", "$NS/reader")

	ns.apply(manifest("ServiceAccount", "name: reader", ""))
	app.reaches("ParametersValid=False/ImpersonationNotPermitted", `resourceNames: ["reader"]`, `verbs: ["impersonate"]`)
	ns.configMap("app").assertAbsent()
	assert.Empty(t, allRequests(t).where(ns.onItsSecrets).lines(), "both come before any read")

	ns.permitImpersonation("reader")
	assert.EqualValues(t, "AccessDenied", app.ready().ResolvedParameters[0].FallbackReason)

	ns.object("ServiceAccount", "reader").delete()
	app.reaches("ParametersValid=False/ServiceAccountNotFound")
	ns.configMap("app").assertAlive()

	// Teardown needs neither the account nor the source.
	app.remove()
	ns.configMap("app").assertAbsent()
}

func TestCacheNeverAnswersForAnotherIdentity(t *testing.T) {
	ns := parallel(t)
	ns.apply(secretWithKey("source", "cached"))
	ns.permitUser(ns.readerAccount("reader"), "secrets", "get", "list", "watch")
	outsider := ns.readerAccount("outsider")
	ns.publishEcho(revert, "v")
	reads := sourced(fromSecretKey("v", "source"))
	ns.instantiate("as-operator", reads).ready()
	ns.instantiate("as-reader", asReader+reads).ready()

	app := ns.instantiate("app", "serviceAccountRef: {name: outsider}\n"+reads)
	app.reaches("ParametersValid=False/ParameterAccessDenied", outsider, `resources: ["secrets"]`)
	ns.configMap("app").assertAbsent()

	// Nor does it answer for an instance that has changed its account.
	ns.instantiate("as-reader", "serviceAccountRef: {name: outsider}\n"+reads).reaches("ParametersValid=False/ParameterAccessDenied")

	ns.permitUser(outsider, "secrets", "get")
	app.echoes("v", `"cached"`)
}

// The API server leaves a watch open after its user has lost the right to it.
func TestRevokedAccountIsToldNothingNew(t *testing.T) {
	t.Parallel()
	const otherKey = "name: v, valueFrom: {secretKeyRef: {name: source, key: other}}"
	for name, ask := range map[string]func(ns *namespace) instance{
		"a new value": func(ns *namespace) instance {
			ns.object("Secret", "source").patch("stringData: {key: withheld}")
			return ns.instance("app")
		},
		"another key":      func(ns *namespace) instance { return ns.instantiate("app", asReader+sourced(otherKey)) },
		"another instance": func(ns *namespace) instance { return ns.instantiate("second", asReader+sourced(otherKey)) },
	} {
		t.Run(name, func(t *testing.T) {
			ns := parallel(t)
			reader := ns.readerAccount("reader")
			revoke := ns.permitUser(reader, "secrets", "get", "list", "watch")
			ns.apply(manifest("Secret", "name: source", "stringData: {key: known, other: withheld}"))
			ns.publishEcho(revert, "v")
			ns.instantiate("app", asReader+sourced(fromSecretKey("v", "source"))).ready()
			ns.awaitOpenWatches(1, ns.onItsSecrets)

			revoke()
			asker := ask(ns)
			asker.reaches("ParametersValid=False/ParameterAccessDenied", reader)
			assert.NotContains(t, ns.kubectl("get", "configmaps", "--output=yaml"), "withheld")
			ns.awaitOpenWatches(0, ns.onItsSecrets)

			ns.permitUser(reader, "secrets", "get", "list", "watch")
			asker.echoes("v", `"withheld"`)
		})
	}
}

func TestRevokedImpersonationNeverFallsBack(t *testing.T) {
	ns := parallel(t)
	ns.apply(manifest("ServiceAccount", "name: reader", "") + secretWithKey("source", "first"))
	revoke := ns.permitImpersonation("reader")
	ns.permitUser("system:serviceaccount:"+ns.name+":reader", "secrets", "get", "list", "watch")
	ns.publishEcho(revert, "v")
	app := ns.instantiate("app", asReader+sourced(fromSecretKey("v", "source")+orDefault))
	app.ready()

	revoke()
	ns.apply(secretWithKey("source", "second"))
	app.reaches("ParametersValid=False/ImpersonationNotPermitted", `resourceNames: ["reader"]`, `verbs: ["impersonate"]`)
	assert.Equal(t, `"first"`, ns.configMap("app").field(".data.v"))

	ns.permitImpersonation("reader")
	app.echoes("v", `"second"`)
}

func TestAccountNeedsEveryNamespaceThatItsSelectorMatches(t *testing.T) {
	ns := parallel(t)
	reader := ns.readerAccount("reader")
	first, second := ns.sibling("a"), ns.sibling("b")
	for _, member := range []*namespace{first, second} {
		member.apply(configMap("source", member.name))
		ns.object("Namespace", member.name).patch("metadata: {labels: {team: $NS}}")
	}
	ns.publishEcho(revert, "v")
	app := ns.instantiate("app", asReader+sourced(fromObjectField("v", "ConfigMap", "namespaceSelector: {matchLabels: {team: $NS}}", ".data.key")))
	app.reaches("ParametersValid=False/ParameterAccessDenied", `resources: ["namespaces"]`)
	assert.Empty(t, app.field(".status.matchedNamespaces"))

	first.permitUser(reader, "configmaps", "list", "watch")
	ns.apply(manifest("ClusterRole", "name: $NS", "rules: [{apiGroups: [''], resources: [namespaces], verbs: [list, watch]}]") +
		manifest("ClusterRoleBinding", "name: $NS", "roleRef: {kind: ClusterRole, name: $NS}\nsubjects: [{kind: User, name: '"+reader+"'}]"))
	ns.awaitVerdict(reader, authorizationv1.ResourceAttributes{Verb: "list", Resource: "namespaces"}, true)
	app.reaches("ParametersValid=False/ParameterAccessDenied", `resources: ["configmaps"]`, "$NS-b")
	ns.configMap("app").assertAbsent()

	second.permitUser(reader, "configmaps", "list", "watch")
	app.echoes("v", `["$NS-a","$NS-b"]`)
}
